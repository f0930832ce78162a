/* Handles and their requests. */
#include <stdio.h>

#include "base/memory.h"
#include "library/internal.h"

void *handle_new(struct weft *weft, size_t size, void *context)
{
	const struct range_set *used = &weft->used_handles;
	uint64_t number = used->count > 0 && used->ranges[0].start == 0 ? used->ranges[0].end : 0;

	if (number == RING_HANDLES) {
		fail(-EMFILE, "an attachment is limited to %d streams, listeners and groups",
		     RING_HANDLES);
		return NULL;
	}

	struct handle *handle = memory_zeroed(1, size);

	*handle = (struct handle){.weft = weft, .number = (uint16_t)number, .context = context};
	TAILQ_INIT(&handle->requests);
	range_set_add(&weft->used_handles, number, number + 1);
	weft->handles[number] = handle;
	return handle;
}

static void request_free(struct request *request)
{
	TAILQ_REMOVE(&request->handle->requests, request, link);
	request->handle->weft->request_count--;
	free(request);
}

void handle_free(struct handle *handle)
{
	struct weft *weft = handle->weft;
	struct request *request, *next;

	TAILQ_FOREACH_SAFE(request, &handle->requests, link, next) {
		if (request != handle->last)
			TAILQ_REMOVE(&weft->ready, request, ready_link);
		request_free(request);
	}
	range_set_remove(&weft->used_handles, handle->number, handle->number + 1);
	weft->handles[handle->number] = NULL;
	free(handle);
	listeners_resume(weft);
}

static const char *cause_of(const struct request *request)
{
	switch (request->status) {
	case 0:
		return NULL;
	case -EMSGSIZE:
		return "the message was longer than the receive";
	case -ENOSPC:
		return "the attachment has as many registrations as it may";
	case -ENOKEY:
		return "the stream has no registration with that key";
	case -ENOTCONN:
		return request->handle->weft->stop_cause;
	default:
		return request->handle->cause;
	}
}

void request_finish(struct request *request, int status, uint32_t value)
{
	struct handle *handle = request->handle;

	request->done = true;
	request->status = status;
	request->value = value;
	if (cause_of(request) == handle->cause)
		snprintf(handle->cause, RING_CAUSE_SIZE, "%.*s", RING_CAUSE_SIZE - 1,
			 handle_note(handle)->cause);
	if (request->event != 0)
		TAILQ_INSERT_TAIL(&handle->weft->ready, request, ready_link);
}

static bool is_alone(const struct request *request)
{
	return TAILQ_FIRST(&request->handle->requests) == request &&
	       TAILQ_NEXT(request, link) == NULL;
}

/* A stream's end waits for requests that crossed it in the rings. */
static bool holds_back(struct request *request)
{
	struct handle *handle = request->handle;

	if (request->event != WEFT_ENDED &&
	    (request->event != WEFT_CONNECTED || request->status == 0))
		return false;
	handle->status = request->status;
	if (is_alone(request))
		return false;
	handle->last = request;
	ring_tell(handle->weft, WANT_ENTRIES);
	return true;
}

bool request_deliver(struct request *request, struct weft_completion *completion)
{
	struct handle *handle = request->handle;
	struct weft *weft = handle->weft;

	TAILQ_REMOVE(&weft->ready, request, ready_link);
	if (holds_back(request))
		return false;
	*completion = (struct weft_completion){
		.context = request->context,
		.cause = cause_of(request),
		.length = request->value,
		.event = request->event,
		.status = request->status,
	};
	request_free(request);
	if (handle->last != NULL && is_alone(handle->last)) {
		TAILQ_INSERT_TAIL(&weft->ready, handle->last, ready_link);
		handle->last = NULL;
	}
	return handle->follow_up == NULL || handle->follow_up(handle, completion);
}

int handle_call(struct handle *handle, struct ring_submission entry, uint32_t *value)
{
	struct request request = {.handle = handle};

	ring_submit(handle->weft, &request, &entry);
	ring_await(handle->weft, &request);
	TAILQ_REMOVE(&handle->requests, &request, link);
	if (request.status != 0)
		return fail(request.status, "%s", cause_of(&request));
	if (value != NULL)
		*value = request.value;
	return 0;
}

void handle_close(struct handle *handle)
{
	handle_call(handle, (struct ring_submission){.kind = RING_CLOSE}, NULL);
	handle_free(handle);
}

void *handle_abandon(struct handle *handle, int status)
{
	struct error reason;

	error_set(&reason, "%s", weft_error());
	handle_close(handle);
	fail(status, "%s", reason.text);
	return NULL;
}

struct request *handle_watch(struct handle *handle, struct ring_submission entry,
			     enum weft_event event, void *context)
{
	struct request *request = memory_raw(sizeof(*request));

	*request = (struct request){.handle = handle, .context = context, .event = event};
	handle->weft->request_count++;
	ring_submit(handle->weft, request, &entry);
	return request;
}

int handle_check(const struct handle *handle)
{
	if (handle->weft->stopped)
		return fail(-ENOTCONN, "%s", handle->weft->stop_cause);
	return handle->status != 0 ? fail(handle->status, "%s", handle->cause) : 0;
}

int handle_start(struct handle *handle, struct ring_submission entry, enum weft_event event,
		 void *context)
{
	int status = handle_check(handle);

	if (status != 0)
		return status;
	if (handle->weft->request_count >= WEFT_OPERATIONS_MAX)
		return fail(-EAGAIN, "%d operations are under way; take completions first",
			    WEFT_OPERATIONS_MAX);
	handle_watch(handle, entry, event, context);
	return 0;
}

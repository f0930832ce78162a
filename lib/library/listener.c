/* A listener keeps one request at the node, with a stream for the node to fill. */
#include "library/internal.h"

static void take_next(struct weft_listener *listener)
{
	struct handle *handle = &listener->handle;

	if (listener->next != NULL || handle->weft->stopped)
		return;
	listener->next = stream_reserve(handle->weft, NULL);
	if (listener->next == NULL)
		return;

	const struct ring_submission entry = {.kind = RING_TAKE,
					      .key = listener->next->handle.number};

	listener->taking = handle_watch(handle, entry, WEFT_REQUESTED, handle->context);
}

void listeners_resume(struct weft *weft)
{
	struct weft_listener *listener;

	LIST_FOREACH(listener, &weft->listeners, link)
		take_next(listener);
}

/* A listener has nothing to say when the node stops: weft_poll() itself does. */
static bool follow_up(struct handle *handle, struct weft_completion *completion)
{
	struct weft_listener *listener = CONTAINER_OF(handle, struct weft_listener, handle);
	struct weft_stream *stream = listener->next;

	listener->next = NULL;
	if (completion->status != 0) {
		handle_free(&stream->handle);
		return false;
	}
	stream_read_note(stream);
	stream->state = STREAM_ASKING;
	completion->stream = stream;
	take_next(listener);
	return true;
}

struct weft_listener *weft_listen(struct weft *weft, uint16_t port, void *context)
{
	struct weft_listener *listener = handle_new(weft, sizeof(*listener), context);
	const struct ring_submission entry = {.kind = RING_LISTEN, .key = port};
	uint32_t given;

	if (listener == NULL)
		return NULL;

	int status = handle_call(&listener->handle, entry, &given);

	if (status != 0)
		return handle_abandon(&listener->handle, status);
	listener->port = (uint16_t)given;
	listener->handle.follow_up = follow_up;
	LIST_INSERT_HEAD(&weft->listeners, listener, link);
	take_next(listener);
	return listener;
}

uint16_t weft_listener_port(const struct weft_listener *listener)
{
	return listener->port;
}

void weft_listener_close(struct weft_listener *listener)
{
	LIST_REMOVE(listener, link);
	handle_call(&listener->handle, (struct ring_submission){.kind = RING_CLOSE}, NULL);
	if (listener->next != NULL && listener->taking->status == 0)
		handle_close(&listener->next->handle);
	else if (listener->next != NULL)
		handle_free(&listener->next->handle);
	handle_free(&listener->handle);
}

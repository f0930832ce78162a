#include "control/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/request.h"

struct call {
	struct carrier *carrier;
	call_start_fn *start;
	void *start_context;
	struct invocation invocation;
	int descriptor;
	call_cancel_fn *cancel;
	void *context;
	bool started;
};

struct call *call_new(struct carrier *carrier, call_start_fn *start, void *context)
{
	struct call *call = NEW(struct call);

	call->carrier = carrier;
	call->descriptor = -1;
	call->start = start;
	call->start_context = context;
	return call;
}

const struct invocation *call_invocation(const struct call *call)
{
	return &call->invocation;
}

int call_take_descriptor(struct call *call)
{
	int descriptor = call->descriptor;

	call->descriptor = -1;
	return descriptor;
}

void call_on_cancel(struct call *call, call_cancel_fn *cancel, void *context)
{
	call->cancel = cancel;
	call->context = context;
}

static void send_text(struct call *call, enum message_kind kind, const char *text)
{
	struct message message = message_of_text(kind, text);

	call->carrier->send(call->carrier, &message);
}

static void send_json(struct call *call, enum message_kind kind, json_t *json)
{
	char *text = json_dumps(json, JSON_COMPACT);

	if (text != NULL)
		send_text(call, kind, text);
	else
		send_text(call, MESSAGE_FAILURE, "the node cannot express its result as JSON");
	free(text);
	json_decref(json);
}

static void end(struct call *call)
{
	struct carrier *carrier = call->carrier;

	if (call->descriptor >= 0)
		close(call->descriptor);
	invocation_release(&call->invocation);
	free(call);
	carrier->ended(carrier);
}

bool call_send_data(struct call *call, const void *data, size_t length)
{
	struct message message = {.kind = MESSAGE_DATA, .data = data, .length = length};

	return call->carrier->send(call->carrier, &message);
}

void call_progress(struct call *call, json_t *progress)
{
	send_json(call, MESSAGE_PROGRESS, progress);
}

void call_finish(struct call *call, json_t *result)
{
	send_json(call, MESSAGE_RESULT, result);
	end(call);
}

void call_fail(struct call *call, const char *format, ...)
{
	struct error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.text, sizeof(error.text), format, arguments);
	va_end(arguments);
	send_text(call, MESSAGE_FAILURE, error.text);
	end(call);
}

void call_cancel(struct call *call, const char *cause)
{
	call_cancel_fn *cancel = call->cancel;

	call->cancel = NULL;
	if (!call->started)
		call_fail(call, "%s", cause);
	else if (cancel != NULL)
		cancel(call->context, cause);
}

static void begin(struct call *call, const struct message *request)
{
	struct reader reader = reader_of(request->data, request->length);
	struct error error;

	call->started = true;
	if (request->has_descriptor)
		call->descriptor = request->descriptor;
	if (request_read(&reader, &call->invocation, &error))
		call->start(call->start_context, call, reader);
	else
		call_fail(call, "%s", error.text);
}

void call_receive(struct call *call, const struct message *message)
{
	if (message->kind == MESSAGE_REQUEST && !call->started) {
		begin(call, message);
		return;
	}
	message_close_descriptor(message);
	call_cancel(call, message->kind == MESSAGE_CANCEL
				  ? CALL_INTERRUPTED
				  : "the client sent a message out of turn");
}

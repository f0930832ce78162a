#include "control/call.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "control/request.h"

struct call {
	struct carrier *carrier;
	call_start_fn *start;
	void *start_context;
	struct invocation invocation;
	const struct call_handlers *handlers;
	void *context;
	bool started;
	bool cancelled;
};

struct call *call_new(struct carrier *carrier, call_start_fn *start, void *context)
{
	struct call *call = NEW(struct call);

	call->carrier = carrier;
	call->start = start;
	call->start_context = context;
	return call;
}

const struct invocation *call_invocation(const struct call *call)
{
	return &call->invocation;
}

void call_adopt(struct call *call, const struct call_handlers *handlers, void *context)
{
	call->handlers = handlers;
	call->context = context;
}

void call_send(struct call *call, const struct message *message)
{
	call->carrier->send(call->carrier, message);
}

static void send_text(struct call *call, enum message_kind kind, const char *text)
{
	struct message message = message_of_text(kind, text);

	call_send(call, &message);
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

	invocation_release(&call->invocation);
	free(call);
	carrier->ended(carrier);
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
	if (!call->started) {
		call_fail(call, "%s", cause);
	} else if (!call->cancelled && call->handlers != NULL) {
		call->cancelled = true;
		call->handlers->cancel(call->context, cause);
	}
}

static void begin(struct call *call, const struct message *request)
{
	struct reader reader = reader_of(request->data, request->length);
	struct error error;

	call->started = true;
	if (request_read(&reader, &call->invocation, &error))
		call->start(call->start_context, call, reader);
	else
		call_fail(call, "%s", error.text);
}

void call_receive(struct call *call, const struct message *message)
{
	if (message->kind == MESSAGE_DATA && call->handlers != NULL &&
	    call->handlers->data != NULL) {
		call->handlers->data(call->context, message);
		return;
	}
	message_close_descriptors(message);
	if (message->kind == MESSAGE_REQUEST && !call->started)
		begin(call, message);
	else if (message->kind == MESSAGE_CANCEL)
		call_cancel(call, "interrupted");
	else
		call_cancel(call, "the client sent a message out of turn");
}

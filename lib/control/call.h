/*
 * The node's end of one running command, whether the user is behind the socket or in the lab.
 * Everything here runs on the node's control loop, and nothing blocks.
 */
#pragma once

#include <jansson.h>

#include "base/bytes.h"
#include "control/invocation.h"
#include "control/message.h"

struct call;

/* Starts a command, which must end, now or later, with call_finish() or call_fail(). */
typedef void call_start_fn(void *context, struct call *call, struct reader attachment);

#define CALL_INTERRUPTED "interrupted" /* the cause when the user cancels and waits for the end */

/* Called at most once: the user cancelled or left, or the node stops. End the call soon. */
typedef void call_cancel_fn(void *context, const char *cause);

const struct invocation *call_invocation(const struct call *call);
/* The descriptor that came with the request, which the caller must close; or -1. */
int call_take_descriptor(struct call *call);
/* For a command that may take long. */
void call_on_cancel(struct call *call, call_cancel_fn *cancel, void *context);

/* Returns false, and sends nothing, while the user is far behind. */
bool call_send_data(struct call *call, const void *data, size_t length);
/* These take over the JSON. After the last two, the call is gone. */
void call_progress(struct call *call, json_t *progress);
void call_finish(struct call *call, json_t *result);
void call_fail(struct call *call, const char *format, ...) PRINTF_LIKE(2);

/* ---- For what carries calls ---- */

struct carrier {
	/* Returns false if it dropped the message, which only progress and data may be. */
	bool (*send)(struct carrier *carrier, const struct message *message);
	void (*ended)(struct carrier *carrier); /* after the last `send` */
};

struct call *call_new(struct carrier *carrier, call_start_fn *start, void *context);
void call_receive(struct call *call, const struct message *message);
/* `ended` follows, perhaps from inside this call. */
void call_cancel(struct call *call, const char *cause);

/*
 * What a user's command and the node say to each other. A conversation begins with a request and
 * ends with a result or a failure. On the socket, each has its own connection.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#include "base/time.h"

#define CONTROL_VERSION 1
#define CONTROL_ALIVE_NS (2 * SECOND_NS)
#define MESSAGE_MAX ((size_t)512 << 20) /* a dry run lists every file in one result */

/* The first two keep their numbers and forms in every version, so that a mismatch is reported. */
enum message_kind {
	MESSAGE_REQUEST = 1, /* the version, the command's words, and its attachment */
	MESSAGE_FAILURE,     /* a sentence */
	MESSAGE_RESULT,	     /* a JSON object */
	MESSAGE_PROGRESS,    /* a JSON object; dropped while the user is not reading */
	MESSAGE_CANCEL,	     /* the user wants it stopped, and still waits for its end */
	MESSAGE_ALIVE,	     /* from a daemon, so that a hung one can be told from a long command */
	MESSAGE_DATA,	     /* bytes in the command's own format */
};

/* Whoever is handed a message, to send or as received, takes over its descriptor. */
struct message {
	enum message_kind kind;
	const uint8_t *data;
	size_t length;
	bool has_descriptor; /* only a request may */
	int descriptor;
};

struct message message_of_text(enum message_kind kind, const char *text);
void message_close_descriptor(const struct message *message);

/* A copy that waits in a queue, with its descriptor. */
struct queued_message {
	STAILQ_ENTRY(queued_message) link;
	struct message message;
};

STAILQ_HEAD(message_queue, queued_message);

void message_queue_add(struct message_queue *queue, const struct message *message);
/* The oldest, or NULL. free() it. */
struct queued_message *message_queue_take(struct message_queue *queue);
void message_queue_discard(struct message_queue *queue);

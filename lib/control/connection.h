/* Messages and their descriptors on a Unix stream socket. Both ends use it, and it never blocks. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "control/message.h"

struct connection {
	int fd;
	struct message_queue output;
	size_t output_bytes;
	size_t output_sent; /* of the first message, counting its header */
	struct writer input;
	size_t input_taken;
	int descriptor; /* it comes with the first byte of its message; or -1 */
};

enum connection_state {
	CONNECTION_MESSAGE,
	CONNECTION_EMPTY, /* wait until the socket is readable */
	CONNECTION_CLOSED,
	CONNECTION_BROKEN,
};

/* Takes over `fd`. */
void connection_init(struct connection *connection, int fd);
void connection_release(struct connection *connection);

/* Sends what the socket takes, and queues the rest. What a closed socket refuses is dropped. */
void connection_send(struct connection *connection, const struct message *message);
void connection_flush(struct connection *connection);

static inline bool connection_is_flushed(const struct connection *connection)
{
	return STAILQ_EMPTY(&connection->output);
}

/* Whether connection_receive() has a message without reading. */
bool connection_has_message(const struct connection *connection);
/* Reads at most once. The message is valid until the next call. Only BROKEN sets the error. */
enum connection_state connection_receive(struct connection *connection, struct message *message,
					 struct error *error);

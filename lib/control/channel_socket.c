/* A channel to a daemon. */
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "control/channel.h"
#include "control/connection.h"
#include "control/interrupt.h"
#include "control/socket_path.h"

/* Many signs of life in a row must be missed, since a loaded host can starve the daemon. */
#define SILENCE_MAX_NS (15 * CONTROL_ALIVE_NS)

struct socket_channel {
	struct channel channel;
	struct connection connection;
	struct error failure;
};

static struct socket_channel *socket_channel_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct socket_channel, channel);
}

static void send_message(struct channel *channel, const struct message *message)
{
	connection_send(&socket_channel_of(channel)->connection, message);
}

/* Returns false, with the failure set, if the daemon has gone silent. */
static bool wait_for_daemon(struct socket_channel *self)
{
	struct pollfd watched = {
		.fd = self->connection.fd,
		.events = connection_is_flushed(&self->connection) ? POLLIN : POLLIN | POLLOUT,
	};

	if (!connection_has_message(&self->connection) &&
	    interrupt_poll(&watched, SILENCE_MAX_NS) == 0)
		return error_set(&self->failure, "weftd has not answered for %s; is it suspended?",
				 format_duration(SILENCE_MAX_NS).text);
	connection_flush(&self->connection);
	return true;
}

static bool receive_message(struct channel *channel, struct message *message)
{
	struct socket_channel *self = socket_channel_of(channel);

	while (wait_for_daemon(self)) {
		if (interrupt_take())
			return false;

		enum connection_state state =
			connection_receive(&self->connection, message, &self->failure);

		if (state == CONNECTION_MESSAGE && message->kind != MESSAGE_ALIVE)
			return true;
		if (state == CONNECTION_CLOSED)
			error_set(&self->failure, "weftd ended before the command did");
		if (state == CONNECTION_CLOSED || state == CONNECTION_BROKEN)
			break;
	}
	*message = message_of_text(MESSAGE_FAILURE, self->failure.text);
	return true;
}

static void close_channel(struct channel *channel)
{
	struct socket_channel *self = socket_channel_of(channel);

	connection_release(&self->connection);
	free(self);
}

struct channel *channel_open_socket(const char *path, struct error *error)
{
	int fd = socket_path_connect(path, error);

	if (fd < 0)
		return NULL;

	struct socket_channel *self = NEW(struct socket_channel);

	self->channel = (struct channel){send_message, receive_message, close_channel};
	connection_init(&self->connection, fd);
	return &self->channel;
}

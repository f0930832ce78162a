#include "control/connection.h"

#include <assert.h>
#include <endian.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"

#define READ_SIZE ((size_t)256 << 10) /* about what a Unix socket holds */

struct frame_header {
	uint32_t length; /* big-endian, of what follows */
	uint8_t kind;
} PACKED;

static_assert(sizeof(struct frame_header) == 5, "the header is the same in every version");

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

void connection_init(struct connection *connection, int fd)
{
	*connection = (struct connection){.fd = fd, .descriptor = -1};
	STAILQ_INIT(&connection->output);
}

void connection_release(struct connection *connection)
{
	if (connection->descriptor >= 0)
		close(connection->descriptor);
	message_queue_discard(&connection->output);
	free(connection->input.data);
	close(connection->fd);
}

/* Sends the message from byte `sent` on. */
static ssize_t send_rest(int fd, const struct message *message, size_t sent)
{
	struct frame_header header = {htobe32((uint32_t)message->length), (uint8_t)message->kind};
	size_t header_sent = MIN(sent, sizeof(header));
	size_t data_sent = sent - header_sent;
	struct iovec parts[] = {
		{(uint8_t *)&header + header_sent, sizeof(header) - header_sent},
		{(uint8_t *)message->data + data_sent, message->length - data_sent},
	};
	struct msghdr packet = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	union rights rights = {.space = {0}};

	if (sent == 0 && message->has_descriptor) {
		rights.header.cmsg_len = CMSG_LEN(sizeof(int));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), &message->descriptor, sizeof(int));
		packet.msg_control = &rights;
		packet.msg_controllen = sizeof(rights);
	}
	return sendmsg(fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void connection_flush(struct connection *connection)
{
	while (!connection_is_flushed(connection)) {
		const struct message *message = &STAILQ_FIRST(&connection->output)->message;
		ssize_t sent = send_rest(connection->fd, message, connection->output_sent);

		if (sent < 0 && errno == EAGAIN)
			return;
		if (sent < 0) {
			/* The other end must not wait for what will never come. */
			shutdown(connection->fd, SHUT_WR);
			message_queue_discard(&connection->output);
			connection->output_sent = 0;
			connection->output_bytes = 0;
			return;
		}
		connection->output_sent += (size_t)sent;
		if (connection->output_sent == sizeof(struct frame_header) + message->length) {
			connection->output_bytes -= message->length;
			message_close_descriptor(message);
			free(message_queue_take(&connection->output));
			connection->output_sent = 0;
		}
	}
}

void connection_send(struct connection *connection, const struct message *message)
{
	message_queue_add(&connection->output, message);
	connection->output_bytes += message->length;
	connection_flush(connection);
}

/* The header of the next message, if that much is there. */
static const struct frame_header *next_header(const struct connection *connection)
{
	if (connection->input.length - connection->input_taken < sizeof(struct frame_header))
		return NULL;
	return (const struct frame_header *)(connection->input.data + connection->input_taken);
}

bool connection_has_message(const struct connection *connection)
{
	const struct frame_header *header = next_header(connection);

	return header != NULL && connection->input.length - connection->input_taken >=
					 sizeof(*header) + be32toh(header->length);
}

static void drop_taken(struct connection *connection)
{
	struct writer *input = &connection->input;

	if (connection->input_taken == 0)
		return;
	input->length -= connection->input_taken;
	memmove(input->data, input->data + connection->input_taken, input->length);
	connection->input_taken = 0;
}

static enum connection_state broken(struct error *error, const char *cause)
{
	error_set(error, "%s", cause);
	return CONNECTION_BROKEN;
}

static enum connection_state read_more(struct connection *connection, struct error *error)
{
	struct writer *input = &connection->input;
	union rights rights;

	drop_taken(connection);
	RESERVE(input->data, input->capacity, input->length + READ_SIZE);

	struct msghdr packet = {.msg_iov = &(struct iovec){input->data + input->length, READ_SIZE},
				.msg_iovlen = 1,
				.msg_control = &rights,
				.msg_controllen =
					connection->descriptor < 0 ? CMSG_LEN(sizeof(int)) : 0};
	ssize_t length = recvmsg(connection->fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (length <= 0)
		return length < 0 && errno == EAGAIN ? CONNECTION_EMPTY : CONNECTION_CLOSED;
	input->length += (size_t)length;
	if (CMSG_FIRSTHDR(&packet) != NULL && rights.header.cmsg_type == SCM_RIGHTS)
		memcpy(&connection->descriptor, CMSG_DATA(&rights.header), sizeof(int));
	if ((packet.msg_flags & MSG_CTRUNC) != 0)
		return broken(error, "weftd has too many files open; raise its limit (ulimit -n)");
	return CONNECTION_MESSAGE;
}

enum connection_state connection_receive(struct connection *connection, struct message *message,
					 struct error *error)
{
	if (!connection_has_message(connection)) {
		enum connection_state state = read_more(connection, error);

		if (state != CONNECTION_MESSAGE)
			return state;
	}

	const struct frame_header *header = next_header(connection);

	if (header != NULL && be32toh(header->length) > MESSAGE_MAX)
		return broken(error, "a message on the control socket is too long");
	if (header == NULL || !connection_has_message(connection))
		return CONNECTION_EMPTY;
	*message = (struct message){
		.kind = header->kind,
		.data = (const uint8_t *)(header + 1),
		.length = be32toh(header->length),
		.has_descriptor = connection->descriptor >= 0,
		.descriptor = connection->descriptor,
	};
	connection->input_taken += sizeof(*header) + message->length;
	connection->descriptor = -1;
	return CONNECTION_MESSAGE;
}

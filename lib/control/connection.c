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
	uint8_t descriptor_count;
} PACKED;

static_assert(sizeof(struct frame_header) == 6, "the header is the same in every version");

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(MESSAGE_DESCRIPTORS_MAX * sizeof(int))];
};

void connection_init(struct connection *connection, int fd)
{
	*connection = (struct connection){.fd = fd};
	STAILQ_INIT(&connection->output);
}

void connection_release(struct connection *connection)
{
	for (size_t i = connection->descriptors_taken; i < connection->descriptor_count; i++)
		close(connection->descriptors[i]);
	parcels_discard(&connection->output);
	free(connection->input.data);
	close(connection->fd);
}

/* Sends the message from byte `sent` on. */
static ssize_t send_rest(int fd, const struct message *message, size_t sent)
{
	struct frame_header header = {htobe32((uint32_t)message->length), (uint8_t)message->kind,
				      (uint8_t)message->descriptor_count};
	size_t header_sent = MIN(sent, sizeof(header));
	size_t data_sent = sent - header_sent;
	struct iovec parts[] = {
		{(uint8_t *)&header + header_sent, sizeof(header) - header_sent},
		{(uint8_t *)message->data + data_sent, message->length - data_sent},
	};
	struct msghdr packet = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	size_t size = message->descriptor_count * sizeof(int);
	union rights rights = {.space = {0}};

	if (sent == 0 && size > 0) {
		rights.header.cmsg_len = CMSG_LEN(size);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), message->descriptors, size);
		packet.msg_control = &rights;
		packet.msg_controllen = CMSG_SPACE(size);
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
			parcels_discard(&connection->output);
			connection->output_sent = 0;
			return;
		}
		connection->output_sent += (size_t)sent;
		if (connection->output_sent == sizeof(struct frame_header) + message->length) {
			message_close_descriptors(message);
			free(parcels_take(&connection->output));
			connection->output_sent = 0;
		}
	}
}

void connection_send(struct connection *connection, const struct message *message)
{
	assert(message->descriptor_count <= MESSAGE_DESCRIPTORS_MAX);
	parcels_add(&connection->output, message);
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
	connection->descriptor_count -= connection->descriptors_taken;
	memmove(connection->descriptors, connection->descriptors + connection->descriptors_taken,
		connection->descriptor_count * sizeof(int));
	connection->input_taken = connection->descriptors_taken = 0;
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
	if (connection->descriptor_count > MESSAGE_DESCRIPTORS_MAX)
		return broken(error, "descriptors came without a message");
	RESERVE(input->data, input->capacity, input->length + READ_SIZE);

	struct msghdr packet = {.msg_iov = &(struct iovec){input->data + input->length, READ_SIZE},
				.msg_iovlen = 1,
				.msg_control = &rights,
				.msg_controllen = CMSG_LEN(MESSAGE_DESCRIPTORS_MAX * sizeof(int))};
	ssize_t length = recvmsg(connection->fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (length <= 0)
		return length < 0 && errno == EAGAIN ? CONNECTION_EMPTY : CONNECTION_CLOSED;
	input->length += (size_t)length;
	if (CMSG_FIRSTHDR(&packet) != NULL && rights.header.cmsg_type == SCM_RIGHTS) {
		size_t size = rights.header.cmsg_len - CMSG_LEN(0);

		memcpy(connection->descriptors + connection->descriptor_count,
		       CMSG_DATA(&rights.header), size);
		connection->descriptor_count += size / sizeof(int);
	}
	if ((packet.msg_flags & MSG_CTRUNC) != 0)
		return broken(error, "too many files are open; raise the limit (ulimit -n)");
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
	if (header->descriptor_count > connection->descriptor_count - connection->descriptors_taken)
		return broken(error, "a message on the control socket lacks its descriptors");
	*message = (struct message){
		.kind = header->kind,
		.data = (const uint8_t *)(header + 1),
		.length = be32toh(header->length),
		.descriptors = connection->descriptors + connection->descriptors_taken,
		.descriptor_count = header->descriptor_count,
	};
	connection->input_taken += sizeof(*header) + message->length;
	connection->descriptors_taken += message->descriptor_count;
	return CONNECTION_MESSAGE;
}

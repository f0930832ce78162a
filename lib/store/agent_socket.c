#include "store/agent_socket.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "store/file.h"
#include "store/parcel.h"

#define RECEIVE_STEP ((size_t)1 << 20) /* about what the socket holds */

struct envelope {
	uint16_t version;
	uint16_t kind;
	uint32_t length;
};

union rights {
	struct cmsghdr header;
	char space[CMSG_SPACE(LOANS_MAX * sizeof(int))];
};

static void skip_sent(struct msghdr *message, size_t sent)
{
	while (message->msg_iovlen > 0 && sent >= message->msg_iov->iov_len) {
		sent -= message->msg_iov->iov_len;
		message->msg_iov++;
		message->msg_iovlen--;
	}
	if (message->msg_iovlen > 0) {
		message->msg_iov->iov_base = (char *)message->msg_iov->iov_base + sent;
		message->msg_iov->iov_len -= sent;
	}
	message->msg_controllen = 0;
}

bool letter_send(int socket, enum letter_kind kind, const void *body, size_t length, const int *fds,
		 size_t fd_count)
{
	struct envelope envelope = {AGENT_VERSION, (uint16_t)kind, (uint32_t)length};
	struct iovec parts[] = {{&envelope, sizeof(envelope)}, {(void *)body, length}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	union rights rights = {.space = {0}};

	if (fd_count > 0) {
		rights.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(rights.space + CMSG_LEN(0), fds, fd_count * sizeof(int));
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	while (message.msg_iovlen > 0) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));

		if (sent < 0)
			return false;
		skip_sent(&message, (size_t)sent);
	}
	return true;
}

/* Memory follows the bytes that come, and not the length that the other end claims. */
static bool receive_body(int socket, struct writer *body, size_t length)
{
	body->length = 0;
	RESERVE(body->data, body->capacity, 1);
	while (body->length < length) {
		size_t step = MIN(length - body->length, RECEIVE_STEP);

		RESERVE(body->data, body->capacity, body->length + step);

		ssize_t got = TEMP_FAILURE_RETRY(recv(socket, body->data + body->length, step, 0));

		if (got <= 0)
			return false;
		body->length += (size_t)got;
	}
	return true;
}

bool letter_receive(int socket, struct letter *letter)
{
	struct envelope envelope;
	struct iovec part = {&envelope, sizeof(envelope)};
	union rights rights;
	struct msghdr message = {
		.msg_iov = &part,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC));

	letter->fd_count = 0;
	if (got > 0 && message.msg_controllen > 0 && rights.header.cmsg_type == SCM_RIGHTS) {
		letter->fd_count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(letter->fds, rights.space + CMSG_LEN(0), letter->fd_count * sizeof(int));
	}
	if (got != sizeof(envelope) || envelope.version != AGENT_VERSION ||
	    envelope.length > HEAD_SIZE_MAX)
		return false;
	letter->kind = envelope.kind;
	return receive_body(socket, &letter->body, envelope.length);
}

void letter_close_fds(struct letter *letter)
{
	while (letter->fd_count > 0)
		close_fd(&letter->fds[--letter->fd_count]);
}

#include "test/support/tcp_user.h"

#define PACKETS_PER_WRITE 44

const uint8_t *tcp_user_pattern(uint64_t offset)
{
	static uint8_t pattern[UINT16_MAX + TCP_USER_PERIOD];

	if (pattern[1] == 0)
		for (size_t i = 0; i < sizeof(pattern); i++)
			pattern[i] = i % TCP_USER_PERIOD;
	return &pattern[offset % TCP_USER_PERIOD];
}

static size_t next_size(const struct tcp_user *user)
{
	size_t mss = tcp_mss(user->connection);
	size_t size = MIN(tcp_room(user->connection), TRAIN_MAX_BYTES / mss * mss);

	size = MIN(MIN(size, PACKETS_PER_WRITE * mss), user->to_write - user->written);
	if (size == 0 || user->sizes == NULL)
		return size;
	return 1 + random_below(user->sizes, random_below(user->sizes, 2) ? size : MIN(size, mss));
}

void tcp_user_write(void *context)
{
	struct tcp_user *user = context;

	for (size_t size; (size = next_size(user)) > 0; user->written += size) {
		struct rte_mbuf *mbuf = pool_take(net_pools(user->net), size);

		if (mbuf == NULL) {
			timer_set_after(&user->retry, MILLISECOND_NS);
			return;
		}
		memcpy(rte_pktmbuf_append(mbuf, (uint16_t)size), tcp_user_pattern(user->written),
		       size);
		tcp_write(user->connection, mbuf);
	}
	if (user->written == user->to_write && !user->keeps_open)
		tcp_shutdown(user->connection);
}

static void connected(void *context)
{
	struct tcp_user *user = context;

	user->connected = true;
}

static void received(void *context, const uint8_t *data, size_t length)
{
	struct tcp_user *user = context;

	user->garbled |= user->finished || length == 0;
	for (size_t piece; length > 0; data += piece, length -= piece) {
		piece = MIN(length, UINT16_MAX);
		user->garbled |= memcmp(data, tcp_user_pattern(user->received), piece) != 0;
		user->received += piece;
	}
}

static void finished(void *context)
{
	struct tcp_user *user = context;

	user->garbled |= user->finished;
	user->finished = true;
}

static void closed(void *context, const char *cause)
{
	struct tcp_user *user = context;

	timer_cancel(&user->retry);
	user->connection = NULL;
	user->closed = true;
	user->cause = cause;
}

static const struct tcp_handlers handlers = {connected, received, tcp_user_write, finished, closed};

void tcp_user_connect(struct tcp_user *user, struct tcp *tcp, const struct tcp_address *to)
{
	timer_init(&user->retry, net_loop(user->net)->timers, tcp_user_write, user);
	user->connection = tcp_connect(tcp, to, &handlers, user);
}

void tcp_user_accept(void *context, struct tcp_connection *connection)
{
	struct tcp_user *user = context;

	if (user->connection != NULL) {
		tcp_abort(connection);
		return;
	}
	timer_init(&user->retry, net_loop(user->net)->timers, tcp_user_write, user);
	user->connection = connection;
	user->connected = true;
	tcp_adopt(connection, &handlers, user);
}

void tcp_user_abort(struct tcp_user *user)
{
	if (user->connection != NULL)
		tcp_abort(user->connection);
	timer_cancel(&user->retry);
	user->connection = NULL;
}

/* CLOSED and LISTEN: segments that belong to no connection. */
#include "base/memory.h"
#include "tcp/cookie.h"

#define HALF_OPEN_MAX 1024 /* a whole cluster may connect at once; past that, cookies */

struct tcp_listener {
	LIST_ENTRY(tcp_listener) link;
	uint16_t tcp_port;
	void (*accept)(void *context, struct tcp_connection *connection);
	void *context;
};

struct tcp_listener *tcp_listen(struct tcp *tcp, uint16_t tcp_port,
				void (*accept)(void *context, struct tcp_connection *connection),
				void *context)
{
	struct tcp_listener *listener = NEW(struct tcp_listener);

	*listener =
		(struct tcp_listener){.tcp_port = tcp_port, .accept = accept, .context = context};
	LIST_INSERT_HEAD(&tcp->listeners, listener, link);
	return listener;
}

void tcp_unlisten(struct tcp_listener *listener)
{
	LIST_REMOVE(listener, link);
	free(listener);
}

static struct tcp_listener *find_listener(const struct tcp *tcp, uint16_t tcp_port)
{
	struct tcp_listener *listener;

	LIST_FOREACH(listener, &tcp->listeners, link)
		if (listener->tcp_port == tcp_port)
			break;
	return listener;
}

void listener_accept(struct tcp_connection *connection)
{
	struct tcp_listener *listener = find_listener(connection->tcp, connection->key.local_port);

	if (listener != NULL)
		listener->accept(listener->context, connection);
	else
		tcp_abort(connection);
}

static struct tcp_connection *half_open(struct tcp *tcp, const struct tcp_address *peer,
					uint16_t local_port, const struct segment *syn)
{
	struct tcp_connection *connection = connection_new(tcp, peer, local_port);

	connection->passive = true;
	tcp->half_open++;
	handshake_take_syn(connection, syn);
	return connection;
}

static void send_cookie(struct tcp *tcp, const struct tcp_address *peer, const struct segment *syn)
{
	struct connection_key key = connection_key(peer, syn->destination_port);
	uint32_t cookie = cookie_make(tcp, &key, syn);
	struct segment answer = {
		.source_port = syn->destination_port,
		.destination_port = syn->source_port,
		.sequence = cookie,
		.ack = syn->sequence + 1,
		.window = UINT16_MAX,
		.flags = RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG,
		.options = syn->options,
		.timestamp = output_timestamp(tcp, cookie),
		.timestamp_echo = syn->timestamp,
	};

	answer.options.mss = handshake_own_mss(tcp, peer);
	if (answer.options.scale != TCP_NO_SCALE)
		answer.options.scale = WINDOW_SCALE;
	tcp->counters[TCP_COOKIES]++;
	tcp->cookies_valid_ns = loop_now_ns(tcp->loop) + 2 * COOKIE_PERIOD_NS;
	output_bare(tcp, peer, &answer);
}

/* A bad one is not reset: it may be a second segment that has overtaken the first. */
static struct tcp_connection *redeem_cookie(struct tcp *tcp, const struct tcp_address *peer,
					    const struct segment *ack)
{
	struct connection_key key = connection_key(peer, ack->destination_port);
	struct segment syn;

	if (!cookie_check(tcp, &key, ack, &syn)) {
		tcp->counters[TCP_NO_CONNECTION]++;
		return NULL;
	}

	struct tcp_connection *connection = half_open(tcp, peer, ack->destination_port, &syn);

	connection->sender.initial_sequence = ack->ack - 1;
	return connection;
}

static uint8_t control_flags(const struct segment *segment)
{
	return segment->flags & (RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG | RTE_TCP_RST_FLAG);
}

/* RFC 9293 section 3.6.1: not for a late copy of the old SYN, and with numbers past the old. */
bool listener_reopen(struct tcp_connection *old, const struct segment *segment)
{
	if (control_flags(segment) != RTE_TCP_SYN_FLAG ||
	    segment->sequence == old->receiver.initial_sequence ||
	    find_listener(old->tcp, old->key.local_port) == NULL)
		return false;
	connection_remove(old);

	struct tcp_connection *fresh =
		half_open(old->tcp, &old->peer, old->key.local_port, segment);

	fresh->sender.initial_sequence =
		old->sender.initial_sequence + (uint32_t)old->sender.board.sent + UINT16_MAX;
	handshake_begin(fresh);
	return true;
}

struct tcp_connection *listener_input(struct tcp *tcp, const struct tcp_address *peer,
				      const struct segment *segment)
{
	uint8_t flags = control_flags(segment);
	bool listens = find_listener(tcp, segment->destination_port) != NULL;
	bool may_hold_cookie =
		flags == RTE_TCP_ACK_FLAG && loop_now_ns(tcp->loop) < tcp->cookies_valid_ns;

	if (!listens || (flags != RTE_TCP_SYN_FLAG && !may_hold_cookie)) {
		tcp->counters[TCP_NO_CONNECTION]++;
		if (!listens || (flags & RTE_TCP_ACK_FLAG)) /* RFC 9293 section 3.10.7.2 */
			output_reset(tcp, peer, segment);
	} else if (HASH_COUNT(tcp->connections) >= CONNECTIONS_MAX) {
		tcp->counters[TCP_TOO_MANY]++;
		output_reset(tcp, peer, segment);
	} else if (may_hold_cookie) {
		return redeem_cookie(tcp, peer, segment);
	} else if (tcp->half_open >= HALF_OPEN_MAX) {
		send_cookie(tcp, peer, segment);
	} else {
		handshake_begin(half_open(tcp, peer, segment->destination_port, segment));
	}
	return NULL;
}

/* SYN-SENT and SYN-RECEIVED (RFC 9293 sections 3.5 and 3.10.7). */
#include <rte_ip.h>
#include <rte_udp.h>

#include "tcp/connection.h"

#define FIRST_RETRY_NS (4 * MILLISECOND_NS)
#define HANDSHAKE_MAX_NS (5 * SECOND_NS)
#define MIN_WINDOW_SEGMENTS 4

uint16_t handshake_own_mss(const struct tcp *tcp, const struct tcp_address *peer)
{
	/* Whoever dials along a route knows its MTU, and the other end follows. */
	size_t mtu = endpoint_is_routed(&peer->endpoint)
			     ? TRAIN_MAX_BYTES
			     : MIN(net_port(tcp->net, peer->endpoint.port)->mtu, TRAIN_MAX_BYTES);
	size_t headers = sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_tcp_hdr);

	if (peer->mtu != 0)
		mtu = MIN(mtu, peer->mtu);
	if (peer->in_udp)
		headers += sizeof(struct rte_udp_hdr) + sizeof(struct tcp_datagram_header);
	return (uint16_t)(MAX(mtu, headers + MSS_MIN) - headers);
}

static void send_syn(struct tcp_connection *connection)
{
	const struct tcp_options *offered = &connection->options;
	bool first = connection->state == TCP_SYN_SENT;
	struct segment syn = output_header(connection, 0, RTE_TCP_SYN_FLAG);

	if (first)
		syn.flags = RTE_TCP_SYN_FLAG;
	syn.window = UINT16_MAX;
	syn.options = (struct tcp_options){
		.mss = handshake_own_mss(connection->tcp, &connection->peer),
		.scale = first || offered->scale != TCP_NO_SCALE ? WINDOW_SCALE : TCP_NO_SCALE,
		.sack_permitted = first || offered->sack_permitted,
		.timestamps = first || offered->timestamps,
	};
	output_bare(connection->tcp, &connection->peer, &syn);
}

static void send_syn_and_wait(struct tcp_connection *connection)
{
	send_syn(connection);
	timer_set_after(&connection->retry_timer,
			MIN(FIRST_RETRY_NS << connection->recovery.backoff, RETRY_MAX_NS));
}

void handshake_begin(struct tcp_connection *connection)
{
	connection->recovery.armed_ns = connection_now_ns(connection);
	connection->expires_ns = connection->recovery.armed_ns + HANDSHAKE_MAX_NS;
	timer_set(&connection->life_timer, connection->expires_ns);
	send_syn_and_wait(connection);
}

void handshake_retry(struct tcp_connection *connection)
{
	connection->recovery.backoff++;
	send_syn_and_wait(connection);
}

void handshake_take_syn(struct tcp_connection *connection, const struct segment *syn)
{
	struct receiver *receiver = &connection->receiver;
	size_t mss = MAX(syn->options.mss != 0 ? syn->options.mss : MSS_DEFAULT, MSS_MIN);

	mss = MIN(mss, handshake_own_mss(connection->tcp, &connection->peer));
	if (syn->options.timestamps)
		mss -= TCP_TIMESTAMP_SIZE;
	connection->state = TCP_SYN_RECEIVED;
	connection->options = syn->options;
	connection->sender.mss = RTE_ALIGN_FLOOR(mss, sizeof(uint32_t));
	connection->sender.window_end = 1 + syn->window;
	connection->sender.largest_window = syn->window;
	receiver->initial_sequence = syn->sequence;
	receiver->recent_timestamp = syn->timestamp;
	receiver->next = receiver->delivered = receiver->reported = 1;
}

static void start_congestion_control(struct tcp_connection *connection, uint64_t now_ns)
{
	struct sender *sender = &connection->sender;
	struct congestion_config config = {
		.packet_size = sender->mss,
		.min_window = MIN_WINDOW_SEGMENTS * sender->mss,
		.jitter_ns = JITTER_NS,
		.times_trains = true,
		.port = connection_traffic(connection),
	};

	sender->congestion = congestion_new(&config, now_ns);
	/* Only a SYN that was sent once, and not as a cookie, gives an RTT. */
	if (connection->recovery.backoff == 0 && timer_is_set(&connection->retry_timer))
		sender->board.min_rtt_ns = sender->board.tally.rtt_ns =
			MAX(now_ns - connection->recovery.armed_ns, 1);
}

static void establish(struct tcp_connection *connection)
{
	uint64_t now_ns = connection_now_ns(connection);

	start_congestion_control(connection, now_ns);
	connection->tcp->counters[TCP_OPENED]++;
	connection->state = TCP_OPEN;
	connection->heard_ns = now_ns;
	connection->recovery.backoff = 0;
	timer_cancel(&connection->retry_timer);
	if (!connection->sender.shut || connection->handlers != &no_handlers)
		connection->expires_ns = TIME_NEVER;
	connection_check_life(connection);
	if (connection->state == TCP_CLOSED)
		return;
	if (connection->passive)
		listener_accept(connection);
	else
		connection->handlers->connected(connection->context);
	timer_set_now(&connection->work_timer);
}

static bool acknowledges_syn(const struct tcp_connection *connection, const struct segment *segment)
{
	return (segment->flags & RTE_TCP_ACK_FLAG) &&
	       segment->ack == connection->sender.initial_sequence + 1;
}

static void input_syn_sent(struct tcp_connection *connection, const struct segment *segment)
{
	if (segment->flags & RTE_TCP_RST_FLAG) {
		if (acknowledges_syn(connection, segment))
			connection_fail(connection, "the connection was refused");
	} else if (segment->flags & RTE_TCP_SYN_FLAG) {
		handshake_take_syn(connection, segment);
		if (acknowledges_syn(connection, segment)) {
			connection->receiver.ack_due_ns = 0;
			establish(connection);
		} else {
			handshake_retry(connection); /* both ends opened at once */
		}
	}
}

static bool input_syn_received(struct tcp_connection *connection, const struct segment *segment)
{
	int64_t distance =
		sequence_distance(segment->sequence, connection->receiver.initial_sequence, 1);
	bool repeats_syn = (segment->flags & RTE_TCP_SYN_FLAG) && distance == -1;

	if (segment->flags & RTE_TCP_RST_FLAG) {
		if (distance == 0)
			connection_fail(connection, "the connection was refused");
		else if (distance > 0 && distance < UINT16_MAX) /* the window of our SYN */
			input_challenge(connection);
	} else if (repeats_syn && !acknowledges_syn(connection, segment)) {
		send_syn(connection);
	} else if (!repeats_syn &&
		   (distance < 0 || distance > (int64_t)receiver_window_end(connection) ||
		    (segment->flags & RTE_TCP_SYN_FLAG))) {
		input_challenge(connection);
	} else if (acknowledges_syn(connection, segment)) {
		connection->tcp->half_open -= connection->passive;
		establish(connection);
	}
	return connection->state == TCP_OPEN;
}

bool handshake_input(struct tcp_connection *connection, const struct segment *segment)
{
	if ((segment->flags & RTE_TCP_ACK_FLAG) && !acknowledges_syn(connection, segment) &&
	    !(segment->flags & RTE_TCP_RST_FLAG)) {
		connection->tcp->counters[TCP_UNACCEPTABLE]++;
		output_reset(connection->tcp, &connection->peer, segment);
		return false;
	}
	if (connection->state == TCP_SYN_RECEIVED)
		return input_syn_received(connection, segment);
	input_syn_sent(connection, segment);
	return false;
}

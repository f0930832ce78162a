/* Headers, and the segments that carry no data. */
#include "tcp/connection.h"

/* It starts from the random sequence number, so it tells nothing of the host's uptime. */
uint32_t output_timestamp(const struct tcp *tcp, uint32_t initial_sequence)
{
	return initial_sequence + (uint32_t)(loop_now_ns(tcp->loop) / MILLISECOND_NS);
}

struct segment output_header(struct tcp_connection *connection, uint64_t offset, uint8_t flags)
{
	struct receiver *receiver = &connection->receiver;
	uint32_t initial_sequence = connection->sender.initial_sequence;
	uint64_t window = MAX(receiver_window_end(connection), receiver->next) - receiver->next;

	receiver->reported = receiver->next;
	receiver->unacknowledged_segments = 0;
	/* SACK blocks would make a data segment too long, so they need an ACK of their own. */
	if (receiver->fresh_blocks == 0 && receiver->duplicate.end == 0)
		receiver->ack_due_ns = TIME_NEVER;
	if (connection->options.scale != TCP_NO_SCALE)
		window >>= WINDOW_SCALE;
	return (struct segment){
		.source_port = connection->key.local_port,
		.destination_port = connection->key.peer_port,
		.sequence = initial_sequence + (uint32_t)offset,
		.ack = receiver->initial_sequence + (uint32_t)receiver->next,
		.window = (uint16_t)window,
		.flags = flags | RTE_TCP_ACK_FLAG,
		.options.timestamps = connection->options.timestamps,
		.timestamp = output_timestamp(connection->tcp, initial_sequence),
		.timestamp_echo = receiver->recent_timestamp,
	};
}

void output_bare(struct tcp *tcp, const struct tcp_address *to, const struct segment *segment)
{
	struct rte_mbuf *mbuf = pool_take_urgent(tcp->pools);

	if (mbuf == NULL) {
		tcp->counters[TCP_NO_BUFFER]++;
		return;
	}

	size_t size = segment_encode(segment, to->in_udp, rte_pktmbuf_mtod(mbuf, uint8_t *));

	rte_pktmbuf_append(mbuf, (uint16_t)size);
	if (to->in_udp)
		net_send_udp(tcp->net, &to->endpoint, mbuf, size);
	else
		net_send_tcp(tcp->net, &to->endpoint, mbuf, MSS_DEFAULT);
}

void output_control(struct tcp_connection *connection, uint64_t offset, uint8_t flags)
{
	struct segment segment = output_header(connection, offset, flags);

	output_bare(connection->tcp, &connection->peer, &segment);
}

/* A sequence number just before the window (RFC 9293 section 3.8.4). */
void output_probe(struct tcp_connection *connection)
{
	output_control(connection, connection->sender.board.acknowledged - 1, 0);
}

/* RFC 9293 section 3.10.7.1. */
void output_reset(struct tcp *tcp, const struct tcp_address *to, const struct segment *offending)
{
	struct segment reset = {
		.source_port = offending->destination_port,
		.destination_port = offending->source_port,
		.flags = RTE_TCP_RST_FLAG,
	};

	if (offending->flags & RTE_TCP_RST_FLAG)
		return;
	if (offending->flags & RTE_TCP_ACK_FLAG) {
		reset.sequence = offending->ack;
	} else {
		reset.ack = offending->sequence + (uint32_t)segment_span(offending);
		reset.flags |= RTE_TCP_ACK_FLAG;
	}
	output_bare(tcp, to, &reset);
}

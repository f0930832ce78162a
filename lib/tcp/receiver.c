/* Delivers the peer's bytes in order, and acknowledges them. */
#include "tcp/connection.h"

/* The window costs memory only under loss or a pause. It opens as the peer proves to need it. */
#define WINDOW_FIRST (UINT64_C(256) << 10)
#define WINDOW_MAX (UINT64_C(16) << 20)
static_assert(WINDOW_MAX >> WINDOW_SCALE <= UINT16_MAX, "the scaled window fits the header");

uint64_t receiver_window_end(const struct tcp_connection *connection)
{
	uint64_t delivered = connection->receiver.delivered;

	if (connection->options.scale == TCP_NO_SCALE)
		return delivered + UINT16_MAX;
	return delivered + MIN(WINDOW_FIRST + 2 * delivered, WINDOW_MAX);
}

static unsigned int sack_capacity(const struct tcp_connection *connection)
{
	if (!connection->options.sack_permitted)
		return 0;
	return connection->peer.in_udp ? DATAGRAM_SACKS_MAX : OPTION_SACKS_MAX;
}

/* The held range that `offset` is in, if a gap precedes it. */
static const struct range *block_at(const struct receiver *receiver, uint64_t offset)
{
	const struct range_set *held = &receiver->reassembly.held;

	return offset > receiver->next ? &held->ranges[range_set_find(held, offset)] : NULL;
}

static void add_sack(const struct receiver *receiver, struct segment *ack,
		     const struct range *range)
{
	ack->sacks[ack->sack_count++] = (struct sack_block){
		receiver->initial_sequence + (uint32_t)range->start,
		receiver->initial_sequence + (uint32_t)range->end,
	};
}

void receiver_send_ack(struct tcp_connection *connection)
{
	struct receiver *receiver = &connection->receiver;
	const struct sender *sender = &connection->sender;
	unsigned int capacity = sack_capacity(connection);
	struct sack_block sacks[DATAGRAM_SACKS_MAX];
	/* A peer that has shrunk its window would ignore a sequence number beyond it. */
	uint64_t offset = CLAMP(sender->window_end, sender->board.acknowledged, sender->board.sent);
	struct segment ack = output_header(connection, offset, 0);

	ack.sacks = sacks;
	if (receiver->duplicate.end != 0 && capacity > 0)
		add_sack(receiver, &ack, &receiver->duplicate);
	for (unsigned int i = 0; i < receiver->block_count && ack.sack_count < capacity; i++) {
		const struct range *block = block_at(receiver, receiver->blocks[i]);

		if (block != NULL)
			add_sack(receiver, &ack, block);
	}
	receiver->duplicate.end = 0;
	receiver->fresh_blocks = 0;
	receiver->ack_due_ns = TIME_NEVER;
	connection->tcp->counters[TCP_ACKS]++;
	output_bare(connection->tcp, &connection->peer, &ack);
}

/* Puts the block that holds `offset` first (RFC 2018 section 4), and forgets what it swallowed. */
static void promote_block(struct receiver *receiver, uint64_t offset)
{
	const struct range *block = block_at(receiver, offset);
	unsigned int fresh = 0;
	unsigned int kept = 0;

	if (receiver->fresh_blocks > 0 && receiver->blocks[0] == block->start)
		return;
	for (unsigned int i = 0; i < receiver->block_count && kept < DATAGRAM_SACKS_MAX - 1; i++) {
		uint64_t byte = receiver->blocks[i];

		if (byte <= receiver->next || (byte >= block->start && byte < block->end))
			continue;
		receiver->blocks[kept++] = byte;
		fresh += i < receiver->fresh_blocks;
	}
	memmove(&receiver->blocks[1], &receiver->blocks[0], kept * sizeof(receiver->blocks[0]));
	receiver->blocks[0] = block->start;
	receiver->block_count = kept + 1;
	receiver->fresh_blocks = fresh + 1;
}

static void note_out_of_order(struct tcp_connection *connection, uint64_t offset)
{
	struct receiver *receiver = &connection->receiver;

	connection->tcp->counters[TCP_OUT_OF_ORDER]++;
	promote_block(receiver, offset);
	/* News must not be pushed out unreported, and has a second chance if its ACK is lost. */
	if (2 * receiver->fresh_blocks > sack_capacity(connection))
		receiver_send_ack(connection);
}

static void hold(struct tcp_connection *connection, uint64_t offset, const uint8_t *data,
		 size_t length)
{
	struct receiver *receiver = &connection->receiver;
	struct range_set *held = &receiver->reassembly.held;

	if (range_set_covers(held, offset, offset + length))
		receiver->duplicate = (struct range){offset, offset + length};
	else if (!reassembly_store(&receiver->reassembly, receiver->delivered, offset, data,
				   length)) {
		connection->tcp->counters[TCP_NO_ROOM]++;
		return;
	}
	if (offset > receiver->next)
		note_out_of_order(connection, offset);
	else
		receiver->next = held->ranges[range_set_find(held, offset)].end;
}

/* After `next` has moved: over what was waiting for it, and over the FIN. */
static void advance(struct receiver *receiver)
{
	const struct range_set *held = &receiver->reassembly.held;

	if (held->count > 0) {
		size_t i = range_set_find(held, receiver->next);

		if (i < held->count && held->ranges[i].start <= receiver->next)
			receiver->next = held->ranges[i].end;
	}
	if (receiver->next == receiver->fin)
		receiver->next++;
}

void receiver_deliver(struct tcp_connection *connection)
{
	struct receiver *receiver = &connection->receiver;

	while (receiver->delivered < receiver->next && !receiver->paused &&
	       connection->state == TCP_OPEN) {
		const uint8_t *data;
		size_t length = reassembly_take(&receiver->reassembly, receiver->delivered, &data);

		receiver->ack_due_ns = 0;
		if (length > 0) {
			receiver->delivered += length;
			connection->handlers->received(connection->context, data, length);
		} else {
			receiver->delivered++;
			connection->handlers->finished(connection->context);
		}
	}
}

static void input_piece(struct tcp_connection *connection, uint64_t offset, const uint8_t *data,
			size_t length)
{
	struct receiver *receiver = &connection->receiver;
	uint64_t limit = receiver->fin != 0 ? receiver->fin : receiver_window_end(connection);
	uint64_t start = MAX(offset, receiver->next);
	uint64_t end = MIN(offset + length, limit);

	if (offset < start && length > 0)
		receiver->duplicate = (struct range){offset, MIN(offset + length, start)};
	if (start >= end)
		return;
	connection_traffic(connection)->received += end - start;
	data += start - offset;
	if (start > receiver->delivered || receiver->paused) {
		hold(connection, start, data, end - start);
		advance(receiver);
		return;
	}
	receiver->next = receiver->delivered = end;
	if (receiver->reassembly.held.count > 0)
		range_set_remove(&receiver->reassembly.held, 0, end);
	advance(receiver);
	connection->handlers->received(connection->context, data, end - start);
	receiver_deliver(connection);
}

static void input_payload(struct tcp_connection *connection, const struct segment *segment,
			  uint64_t offset)
{
	uint64_t end = offset + segment->length;

	input_piece(connection, offset, segment->data, segment->piece);
	offset += segment->piece;
	for (const struct rte_mbuf *mbuf = segment->more;
	     offset < end && connection->state == TCP_OPEN; mbuf = mbuf->next) {
		input_piece(connection, offset, rte_pktmbuf_mtod(mbuf, const uint8_t *),
			    MIN(mbuf->data_len, end - offset));
		offset += mbuf->data_len;
	}
}

/* The first FIN counts, unless data lies beyond it. */
static void input_fin(struct tcp_connection *connection, uint64_t offset)
{
	struct receiver *receiver = &connection->receiver;
	const struct range_set *held = &receiver->reassembly.held;

	if (receiver->fin != 0 || offset < receiver->next ||
	    offset > receiver_window_end(connection) || range_set_find(held, offset) < held->count)
		return;
	receiver->fin = offset;
	advance(receiver);
}

void receiver_input(struct tcp_connection *connection, const struct segment *segment,
		    uint64_t offset)
{
	struct receiver *receiver = &connection->receiver;
	uint64_t end = offset + segment->length;
	bool is_ordinary = offset == receiver->next && receiver->reassembly.held.count == 0 &&
			   !(segment->flags & RTE_TCP_FIN_FLAG) &&
			   segment->length <= connection->sender.mss;

	input_payload(connection, segment, offset);
	if (segment->flags & RTE_TCP_FIN_FLAG)
		input_fin(connection, end);
	if (is_ordinary && ++receiver->unacknowledged_segments == 1)
		receiver->ack_due_ns =
			MIN(receiver->ack_due_ns, connection_now_ns(connection) + ACK_DELAY_NS);
	else
		receiver->ack_due_ns = 0;
	timer_set_by(&connection->work_timer,
		     MAX(receiver->ack_due_ns, connection_now_ns(connection)));
}

void receiver_input_more(struct tcp_connection *connection, uint64_t offset, const uint8_t *data,
			 size_t length)
{
	input_piece(connection, offset, data, length);
	connection->receiver.ack_due_ns = 0;
	timer_set_now(&connection->work_timer);
}

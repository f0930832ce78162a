/* A segment of an open connection: its checks (RFC 9293 section 3.10.7.4, RFC 5961) and its ACK. */
#include "tcp/connection.h"

/* For each connection, as a shared limit would tell a stranger about the others. */
#define CHALLENGE_INTERVAL_NS (100 * MILLISECOND_NS)

void input_challenge(struct tcp_connection *connection)
{
	uint64_t now_ns = connection_now_ns(connection);

	connection->tcp->counters[TCP_UNACCEPTABLE]++;
	if (now_ns < connection->challenged_ns)
		return;
	connection->challenged_ns = now_ns + CHALLENGE_INTERVAL_NS;
	receiver_send_ack(connection);
}

static void input_reset(struct tcp_connection *connection, int64_t offset)
{
	const struct receiver *receiver = &connection->receiver;

	if (connection->state == TCP_TIME_WAIT || offset < (int64_t)receiver->reported ||
	    offset > (int64_t)receiver_window_end(connection))
		connection->tcp->counters[TCP_UNACCEPTABLE]++;
	else if (offset == (int64_t)receiver->next || offset == (int64_t)receiver->reported)
		connection_fail(connection, "the peer reset the connection");
	else
		input_challenge(connection);
}

static int64_t sent_offset(const struct sender *sender, uint32_t sequence)
{
	uint64_t acknowledged = sender->board.acknowledged;

	return (int64_t)acknowledged +
	       sequence_distance(sequence, sender->initial_sequence, acknowledged);
}

/* RFC 2883 section 4: a first block that is acknowledged, or inside the second, came twice. */
static bool reports_duplicate(const struct segment *segment)
{
	const struct sack_block *sacks = segment->sacks;

	return (int32_t)(sacks[0].end - segment->ack) <= 0 ||
	       (segment->sack_count > 1 && (int32_t)(sacks[0].start - sacks[1].start) >= 0 &&
		(int32_t)(sacks[0].end - sacks[1].end) <= 0);
}

/* Keeps the blocks that make sense, in order. Returns how many. */
static size_t sort_sacks(const struct sender *sender, const struct segment *segment,
			 struct range *sorted)
{
	size_t count = 0;

	/* Blocks come newest first, so from the last on they are almost sorted. */
	for (size_t i = segment->sack_count; i-- > 0;) {
		int64_t start = sent_offset(sender, segment->sacks[i].start);
		int64_t end = sent_offset(sender, segment->sacks[i].end);
		size_t place = count;

		if (start <= (int64_t)sender->board.acknowledged || start >= end ||
		    end > (int64_t)sender->board.sent)
			continue;
		for (; place > 0 && sorted[place - 1].start > (uint64_t)start; place--)
			sorted[place] = sorted[place - 1];
		sorted[place] = (struct range){(uint64_t)start, (uint64_t)end};
		count++;
	}
	return count;
}

/* Returns whether the window moved. */
static bool update_window(struct tcp_connection *connection, const struct segment *segment,
			  uint64_t offset, uint64_t ack)
{
	struct sender *sender = &connection->sender;
	uint8_t scale = connection->options.scale;
	uint64_t window = (uint64_t)segment->window << (scale == TCP_NO_SCALE ? 0 : scale);
	uint64_t old_end = sender->window_end;

	if (ack < sender->board.acknowledged ||
	    (ack == sender->board.acknowledged && offset < sender->window_offset))
		return false;
	sender->window_offset = offset;
	sender->window_end = ack + window;
	sender->largest_window = MAX(sender->largest_window, window);
	return sender->window_end != old_end;
}

static void input_ack(struct tcp_connection *connection, const struct segment *segment,
		      uint64_t offset, uint64_t ack)
{
	struct scoreboard *board = &connection->sender.board;
	bool window_moved = update_window(connection, segment, offset, ack);

	if (ack > board->acknowledged || segment->sack_count > 0) {
		struct range sacks[DATAGRAM_SACKS_MAX];
		size_t count = sort_sacks(&connection->sender, segment, sacks);

		if (segment->sack_count > 0 && reports_duplicate(segment))
			recovery_on_needless(
				connection,
				(uint64_t)sent_offset(&connection->sender, segment->sacks[0].end),
				segment->sacks[0].end - segment->sacks[0].start);
		if (ack > board->acknowledged)
			connection->recovery.duplicate_acks = 0;
		scoreboard_acknowledge(board, connection_now_ns(connection), ack, sacks, count);
	} else if (!window_moved) {
		if (connection->options.sack_permitted || segment_span(segment) > 0 ||
		    ack != board->acknowledged)
			return;
		recovery_on_duplicate_ack(connection);
	}
	timer_set_now(&connection->work_timer);
}

/* RFC 7323 section 5. Keepalives see to it that the recent timestamp never grows too old. */
static bool is_from_the_past(const struct tcp_connection *connection, const struct segment *segment)
{
	return connection->options.timestamps && segment->options.timestamps &&
	       (int32_t)(segment->timestamp - connection->receiver.recent_timestamp) < 0;
}

/* Old data passes, within reason, to be reported as a duplicate. */
static bool is_in_window(const struct tcp_connection *connection, const struct segment *segment,
			 int64_t offset)
{
	int64_t first = segment_span(segment) > 0 ? 1 : (int64_t)connection->receiver.next;

	return offset >= first && offset <= (int64_t)receiver_window_end(connection);
}

uint64_t input_segment(struct tcp_connection *connection, const struct segment *segment)
{
	struct receiver *receiver = &connection->receiver;
	const struct sender *sender = &connection->sender;
	int64_t offset =
		(int64_t)receiver->next +
		sequence_distance(segment->sequence, receiver->initial_sequence, receiver->next);
	int64_t ack = sent_offset(sender, segment->ack);

	if (segment->flags & RTE_TCP_RST_FLAG) {
		input_reset(connection, offset);
		return 0;
	}
	if (!(segment->flags & (RTE_TCP_SYN_FLAG | RTE_TCP_ACK_FLAG))) {
		connection->tcp->counters[TCP_UNACCEPTABLE]++;
		return 0;
	}
	if ((segment->flags & RTE_TCP_SYN_FLAG) || !is_in_window(connection, segment, offset) ||
	    is_from_the_past(connection, segment) || ack > (int64_t)sender->board.sent || ack < 1 ||
	    ack + (int64_t)sender->largest_window < (int64_t)sender->board.acknowledged) {
		input_challenge(connection);
		return 0;
	}
	connection->heard_ns = connection_now_ns(connection);
	if (segment->options.timestamps && offset <= (int64_t)receiver->reported &&
	    offset + (int64_t)segment_span(segment) >= (int64_t)receiver->reported)
		receiver->recent_timestamp = segment->timestamp;
	if (connection->state == TCP_TIME_WAIT && (segment->flags & RTE_TCP_FIN_FLAG))
		connection_restart_time_wait(connection);
	/* The data first, so that what its handler sends in reply can carry the acknowledgement. */
	if (segment_span(segment) > 0)
		receiver_input(connection, segment, (uint64_t)offset);
	if (connection->state != TCP_CLOSED)
		input_ack(connection, segment, (uint64_t)offset, (uint64_t)ack);
	return (uint64_t)offset;
}

/* Decides what leaves and when: losses first, then new data, as the windows and pacing allow. */
#include "tcp/train.h"

#define DRY_POOL_RETRY_NS MILLISECOND_NS

static size_t burst_of(const struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	size_t burst = MIN(congestion_burst(sender->congestion), tcp_train_capacity(connection));

	return MAX(burst - burst % sender->mss, sender->mss);
}

size_t tcp_room(const struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	const struct scoreboard *board = &sender->board;

	if (connection->state != TCP_OPEN || sender->shut)
		return 0;

	uint64_t window = congestion_window(sender->congestion);
	uint64_t pending = board->in_flight + board->lost + (board->written - board->sent);

	if (pending >= window)
		return 0;
	/* In whole bursts, so that the writer's buffers become whole trains. */
	return roundup(window - pending, burst_of(connection));
}

/* As much of [start, end) as `limit` allows, cut where the chunk's segments are. */
static size_t cut(const struct sender *sender, const struct chunk *chunk, uint64_t start,
		  uint64_t end, size_t limit)
{
	size_t skew = (start - chunk->start) % sender->mss;

	if (skew != 0)
		end = MIN(end, start + sender->mss - skew);
	return end - start <= limit ? end - start : limit - limit % sender->mss;
}

/* It waits for room for a whole burst, since a train costs little more than one packet. */
static size_t new_length(const struct sender *sender, size_t allowed, size_t burst)
{
	const struct scoreboard *board = &sender->board;
	const struct chunk *chunk = board->unsent;
	size_t open = MAX(sender->window_end, board->sent) - board->sent;
	size_t length = cut(sender, chunk, board->sent, chunk->end, MIN(allowed, open));

	if (length < MIN(burst, chunk->end - board->sent) && allowed < burst)
		return 0;
	/* A window smaller than a segment is used only if no acknowledgement will widen it. */
	if (length == 0 && board->acknowledged == board->sent)
		return MIN(open, chunk->end - board->sent);
	return length;
}

/* Sends one piece, of `lost` if that isn't NULL. Returns its flight, or NULL if none can leave. */
static struct flight *send_piece(struct tcp_train *train, struct flight *lost, size_t allowed)
{
	struct tcp_connection *connection = train->connection;
	struct sender *sender = &connection->sender;
	struct scoreboard *board = &sender->board;
	const struct chunk *chunk = lost != NULL ? lost->chunk : board->unsent;
	uint64_t start = lost != NULL ? lost->start : board->sent;
	size_t length = lost != NULL ? cut(sender, chunk, start, lost->end, allowed)
				     : new_length(sender, allowed, burst_of(connection));

	if (length == 0)
		return NULL;
	length = tcp_train_add(train, chunk, start, length);
	if (length == 0) {
		connection->tcp->counters[TCP_NO_BUFFER]++;
		timer_set_by(&connection->work_timer,
			     connection_now_ns(connection) + DRY_POOL_RETRY_NS);
		return NULL;
	}
	if (lost == NULL)
		return scoreboard_send(board, length);
	sender->retransmitted += length;
	connection->tcp->counters[TCP_RETRANSMITS] += howmany(length, sender->mss);
	return scoreboard_resend(board, lost, length);
}

/* How many bytes congestion control lets leave now. */
static size_t allowance(struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	uint64_t window = congestion_window(sender->congestion);
	uint64_t next_ns = congestion_next_send_ns(sender->congestion);

	/* What was to be probed may have been acknowledged while the pools were dry. */
	if (connection->recovery.probe_due && sender->board.lost > 0)
		return sender->mss;
	if (sender->board.in_flight >= window)
		return 0;
	/* The first train need not wait, so that no other sender can keep this one out. */
	if (sender->board.in_flight > TRAIN_MAX_BYTES)
		next_ns = MAX(next_ns,
			      net_ready_ns(connection->tcp->net, &connection->peer.endpoint));
	if (next_ns > connection_now_ns(connection)) {
		timer_set_by(&connection->work_timer, next_ns);
		return 0;
	}
	return MIN(window - sender->board.in_flight, burst_of(connection));
}

void sender_run(struct tcp_connection *connection)
{
	struct sender *sender = &connection->sender;
	struct scoreboard *board = &sender->board;
	struct recovery *recovery = &connection->recovery;
	struct tcp_train train = {.connection = connection};
	struct flight *lost = scoreboard_find_lost(board, TAILQ_FIRST(&board->flights));
	uint64_t now_ns = connection_now_ns(connection);

	if (board->acknowledged == board->sent)
		recovery->progress_ns = now_ns;
	while (lost != NULL || board->unsent != NULL) {
		uint64_t in_flight = board->in_flight;
		struct flight *flight = send_piece(&train, lost, allowance(connection));

		if (flight == NULL)
			break;
		flight->stamp = congestion_on_send(sender->congestion, now_ns,
						   flight->end - flight->start, in_flight);
		recovery->probe_due = false;
		recovery->armed_ns = now_ns;
		lost = scoreboard_find_lost(board, lost);
	}
	tcp_train_send(&train);
}

/*
 * What to do about silence. Probes (RFC 8985 section 7) come first, each twice as late as the last,
 * and cost one segment. Only after a long wait does everything count as lost.
 */
#include <rte_ip.h>

#include "tcp/connection.h"

#define UNMEASURED_RTT_NS (10 * MILLISECOND_NS)
#define PROBE_SLACK_NS (300 * MICROSECOND_NS)
#define PEER_ACK_DELAY_MAX_NS (200 * MILLISECOND_NS)
#define TIMEOUT_MIN_NS (250 * MILLISECOND_NS) /* past any common delayed acknowledgement */
#define TIMEOUT_RTTS 4
#define BACKOFF_MAX 16
#define DUPLICATE_ACKS 3
#define REORDER_MIN_NS (25 * MICROSECOND_NS)
#define LOSSES_TO_FORGET_REORDERING 64
#define BLACK_HOLE_TIMEOUTS 3
#define BLACK_HOLE_MSS 1024 /* RFC 4821 section 7.2 */

static uint64_t rtt_ns(const struct tcp_connection *connection)
{
	uint64_t measured_ns = congestion_rtt_ns(connection->sender.congestion);

	return measured_ns != 0 ? measured_ns : UNMEASURED_RTT_NS;
}

/* For a peer without SACK (RFC 5681 section 3.2). */
void recovery_on_duplicate_ack(struct tcp_connection *connection)
{
	struct scoreboard *board = &connection->sender.board;

	if (!TAILQ_EMPTY(&board->flights) &&
	    ++connection->recovery.duplicate_acks == DUPLICATE_ACKS)
		scoreboard_lose_first(board, TAILQ_FIRST(&board->flights), connection->sender.mss);
}

/* After a probe it shows a peer that delays its ACKs, and otherwise a path that reorders. */
void recovery_on_needless(struct tcp_connection *connection, uint64_t end, uint32_t length)
{
	struct recovery *recovery = &connection->recovery;
	struct sender *sender = &connection->sender;

	connection->tcp->counters[TCP_NEEDLESS]++;
	sender->needless = MIN(sender->needless + length, sender->retransmitted);
	if (end != recovery->probed_end) {
		recovery->reorder_ns = MIN(2 * recovery->reorder_ns + REORDER_MIN_NS,
					   rtt_ns(connection) + PROBE_SLACK_NS / 2);
		recovery->losses_since_reordering = 0;
	} else if (!connection->peer.in_udp) {
		recovery->peer_ack_delay_ns =
			MIN(4 * recovery->peer_ack_delay_ns + ACK_DELAY_NS, PEER_ACK_DELAY_MAX_NS);
	}
}

void recovery_update(struct tcp_connection *connection)
{
	struct scoreboard *board = &connection->sender.board;
	struct recovery *recovery = &connection->recovery;
	struct tally *tally = &board->tally;
	uint64_t now_ns = connection_now_ns(connection);

	if (tally->delivered == 0 && tally->rtt_ns == 0 && recovery->reorder_due_ns > now_ns)
		return;
	recovery->reorder_due_ns = scoreboard_detect_loss(board, now_ns, recovery->reorder_ns);
	if (tally->delivered > 0)
		recovery->armed_ns = now_ns;
	/* Or probes would fill a gap a segment at a time, each putting off the timeout. */
	if (tally->delivered > tally->doubtful)
		recovery->progress_ns = now_ns;
	/* A timeout forgets SACKs, so to hear them again is no reason to hurry the next. */
	if (tally->delivered > 0 && recovery->progress_ns >= recovery->timed_out_ns)
		recovery->backoff = 0;
	if (tally->lost > 0 &&
	    ++recovery->losses_since_reordering % LOSSES_TO_FORGET_REORDERING == 0)
		recovery->reorder_ns /= 2;

	struct congestion_ack ack = {
		.stamp = &board->newest,
		.delivered = tally->delivered,
		.lost = tally->lost,
		.in_flight = board->in_flight,
		.rtt_ns = tally->rtt_ns,
	};

	connection_traffic(connection)->delivered += tally->delivered;
	congestion_on_ack(connection->sender.congestion, now_ns, &ack);
	*tally = (struct tally){0};
}

static uint64_t retry_due_ns(const struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	const struct scoreboard *board = &sender->board;
	const struct recovery *recovery = &connection->recovery;
	uint64_t wait_ns = 2 * rtt_ns(connection) + PROBE_SLACK_NS;

	if (board->acknowledged == board->sent &&
	    (board->unsent == NULL || board->sent < sender->window_end))
		return TIME_NEVER;
	if (board->sent - board->acknowledged <= sender->mss)
		wait_ns += ACK_DELAY_NS + recovery->peer_ack_delay_ns;
	return recovery->armed_ns + MAX(wait_ns, MIN(wait_ns << recovery->backoff, RETRY_MAX_NS));
}

void recovery_arm(struct tcp_connection *connection)
{
	uint64_t due_ns = MIN(retry_due_ns(connection), connection->recovery.reorder_due_ns);

	if (due_ns == TIME_NEVER)
		timer_cancel(&connection->retry_timer);
	else
		timer_set(&connection->retry_timer, MAX(due_ns, connection_now_ns(connection) + 1));
}

static void shrink_segments(struct tcp_connection *connection, size_t mss)
{
	connection->tcp->counters[TCP_MTU_CUTS]++;
	connection->sender.mss = RTE_ALIGN_FLOOR(mss, sizeof(uint32_t));
	scoreboard_lose_all(&connection->sender.board);
	timer_set_now(&connection->work_timer);
}

/* RFC 1191, with the checks of RFC 5927 section 7. */
void recovery_on_too_big(struct tcp_connection *connection, uint32_t sequence, uint16_t mtu)
{
	const struct sender *sender = &connection->sender;
	const struct scoreboard *board = &sender->board;
	int64_t distance =
		sequence_distance(sequence, sender->initial_sequence, board->acknowledged);
	size_t headers =
		sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_tcp_hdr) + TCP_TIMESTAMP_SIZE;
	size_t mss = MAX(mtu, headers + MSS_MIN) - headers;

	if (distance >= 0 && board->acknowledged + (uint64_t)distance < board->sent &&
	    mss < sender->mss)
		shrink_segments(connection, mss);
}

/*
 * A peer that answers probes and never gets the first segment is behind a path that drops large
 * packets. SACKs prove nothing, as each timeout sends the small ones again.
 */
static void check_for_black_hole(struct tcp_connection *connection)
{
	struct recovery *recovery = &connection->recovery;
	size_t mss = connection->sender.mss;
	bool answered = connection->heard_ns > recovery->timed_out_ns;
	bool moved = recovery->timed_out_at != connection->sender.board.acknowledged;

	output_probe(connection);
	recovery->timed_out_ns = connection_now_ns(connection);
	recovery->timed_out_at = connection->sender.board.acknowledged;
	if (moved)
		recovery->answered_timeouts = 0;
	if (moved || !answered || mss <= MSS_MIN ||
	    connection->sender.board.sent > connection->sender.window_end ||
	    ++recovery->answered_timeouts < BLACK_HOLE_TIMEOUTS)
		return;
	recovery->answered_timeouts = 0;
	shrink_segments(connection, mss > BLACK_HOLE_MSS ? BLACK_HOLE_MSS : MAX(mss / 2, MSS_MIN));
	log_event(connection->tcp->loop->log, LOG_LEVEL_WARNING,
		  "the path to %s drops segments of %zu bytes and passes small ones: check its MTU",
		  address_text(connection->key.address).text, mss);
}

static void time_out(struct tcp_connection *connection)
{
	connection->tcp->counters[TCP_TIMEOUTS]++;
	check_for_black_hole(connection);
	scoreboard_lose_all(&connection->sender.board);
	congestion_on_timeout(connection->sender.congestion, connection_now_ns(connection));
}

static void probe_tail(struct tcp_connection *connection)
{
	struct scoreboard *board = &connection->sender.board;
	struct flight *last = TAILQ_LAST(&board->flights, flights);

	/* No SACK shows a FIN, so the answer to one would say nothing of the data before it. */
	if (last->chunk->mbuf == NULL && last != TAILQ_FIRST(&board->flights))
		last = TAILQ_PREV(last, flights, link);
	connection->tcp->counters[TCP_PROBES]++;
	connection->recovery.probed_end = last->end;
	connection->recovery.peer_ack_delay_ns /= 2;
	scoreboard_lose_last(board, last, connection->sender.mss);
}

static void retry(struct tcp_connection *connection, uint64_t now_ns)
{
	const struct scoreboard *board = &connection->sender.board;
	struct recovery *recovery = &connection->recovery;
	uint64_t timeout_ns = MAX(TIMEOUT_MIN_NS, TIMEOUT_RTTS * rtt_ns(connection));

	if (board->acknowledged == board->sent)
		output_probe(connection); /* of a shut window */
	else if (now_ns - recovery->progress_ns >= timeout_ns)
		time_out(connection);
	else if (!TAILQ_EMPTY(&board->flights))
		probe_tail(connection);
	recovery->probe_due = board->lost > 0;
	recovery->armed_ns = now_ns;
	recovery->backoff = MIN(recovery->backoff + 1, BACKOFF_MAX);
}

void recovery_retry(void *context)
{
	struct tcp_connection *connection = context;
	uint64_t now_ns = connection_now_ns(connection);

	if (connection->state < TCP_OPEN) {
		handshake_retry(connection);
		return;
	}
	recovery_update(connection);
	if (retry_due_ns(connection) <= now_ns)
		retry(connection, now_ns);
	timer_set_now(&connection->work_timer);
}

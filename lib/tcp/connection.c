/* A connection as its user sees it, and the ways in which it ends. */
#include "tcp/connection.h"

#define KEEPALIVE_IDLE_NS (15 * SECOND_NS)
#define KEEPALIVE_INTERVAL_NS SECOND_NS
#define SILENCE_MAX_NS (30 * SECOND_NS)
#define LINGER_NS (10 * SECOND_NS)
/* Long enough to answer a repeated FIN. Timestamps and random ports keep old segments out. */
#define TIME_WAIT_NS (2 * SECOND_NS)

static void ignore(void *context UNUSED)
{
}

static void ignore_data(void *context UNUSED, const uint8_t *data UNUSED, size_t length UNUSED)
{
}

static void ignore_end(void *context UNUSED, const char *cause UNUSED)
{
}

const struct tcp_handlers no_handlers = {ignore, ignore_data, ignore, ignore, ignore_end};

void tcp_adopt(struct tcp_connection *connection, const struct tcp_handlers *handlers,
	       void *context)
{
	connection->handlers = handlers;
	connection->context = context;
}

void tcp_write(struct tcp_connection *connection, struct rte_mbuf *data)
{
	if (data->data_len == 0 || connection->sender.shut) {
		rte_pktmbuf_free(data);
		return;
	}
	scoreboard_write(&connection->sender.board, data);
	if (tcp_room(connection) == 0)
		connection->sender.starved = true;
	timer_set_now(&connection->work_timer);
}

size_t tcp_mss(const struct tcp_connection *connection)
{
	return connection->sender.mss;
}

void tcp_set_bulk(struct tcp_connection *connection, bool bulk)
{
	congestion_set_jitter(connection->sender.congestion, bulk ? BULK_JITTER_NS : JITTER_NS);
}

void tcp_pause(struct tcp_connection *connection, bool paused)
{
	if (connection->receiver.paused && !paused)
		timer_set_now(&connection->work_timer);
	connection->receiver.paused = paused;
}

void tcp_shutdown(struct tcp_connection *connection)
{
	if (connection->sender.shut)
		return;
	connection->sender.shut = true;
	scoreboard_write(&connection->sender.board, NULL);
	timer_set_now(&connection->work_timer);
}

static void expire_within(struct tcp_connection *connection, uint64_t delay_ns)
{
	connection->expires_ns = connection_now_ns(connection) + delay_ns;
	timer_set_by(&connection->life_timer, connection->expires_ns);
}

void tcp_close(struct tcp_connection *connection)
{
	connection->handlers = &no_handlers;
	tcp_pause(connection, false);
	tcp_shutdown(connection);
	expire_within(connection, LINGER_NS);
}

void tcp_abort(struct tcp_connection *connection)
{
	if (connection->state == TCP_CLOSED)
		return;
	if (connection->state == TCP_OPEN || connection->state == TCP_SYN_RECEIVED)
		output_control(connection, connection->sender.board.sent, RTE_TCP_RST_FLAG);
	connection_remove(connection);
}

const struct tcp_address *tcp_peer(const struct tcp_connection *connection)
{
	return &connection->peer;
}

struct tcp_info tcp_info(const struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	const struct scoreboard *board = &sender->board;
	uint64_t data_end = board->written - sender->shut;
	struct tcp_info info = {
		.min_rtt_ns = board->min_rtt_ns == TIME_NEVER ? 0 : board->min_rtt_ns,
		.written = data_end - 1,
		.sent = MIN(board->sent, data_end) - 1,
		.acknowledged = MIN(board->acknowledged, data_end) - 1,
		.retransmitted = sender->retransmitted,
		.needless = sender->needless,
		.last_heard_ns = connection->heard_ns,
	};

	if (sender->congestion != NULL) {
		info.rate_bps = congestion_rate_bps(sender->congestion);
		info.rate_is_tried = congestion_rate_is_tried(sender->congestion);
		info.rtt_ns = congestion_rtt_ns(sender->congestion);
	}
	return info;
}

void connection_fail(struct tcp_connection *connection, const char *cause)
{
	const struct tcp_handlers *handlers = connection->handlers;

	connection->tcp->counters[TCP_FAILED]++;
	connection_remove(connection);
	handlers->closed(connection->context, cause);
}

/* Whether both FINs have arrived, though the user may not have been told. */
static bool both_ended(const struct tcp_connection *connection)
{
	const struct sender *sender = &connection->sender;
	const struct receiver *receiver = &connection->receiver;

	return sender->shut && sender->board.acknowledged == sender->board.written &&
	       receiver->fin != 0 && receiver->next > receiver->fin;
}

void connection_restart_time_wait(struct tcp_connection *connection)
{
	expire_within(connection, TIME_WAIT_NS);
}

static void enter_time_wait(struct tcp_connection *connection)
{
	const struct tcp_handlers *handlers = connection->handlers;

	connection->state = TCP_TIME_WAIT;
	connection->handlers = &no_handlers;
	reassembly_release(&connection->receiver.reassembly);
	connection_restart_time_wait(connection);
	handlers->closed(connection->context, NULL);
}

static void offer_room(struct tcp_connection *connection)
{
	struct sender *sender = &connection->sender;
	bool was_starved = sender->starved;

	sender->starved = tcp_room(connection) == 0;
	if (was_starved && !sender->starved)
		connection->handlers->writable(connection->context);
	else if (!sender->starved && sender->board.unsent == NULL)
		congestion_on_app_limited(sender->congestion, sender->board.in_flight);
}

/* An acknowledgement first lets the layers above have their turn, as it may ride on an answer. */
static void acknowledge(struct tcp_connection *connection)
{
	struct receiver *receiver = &connection->receiver;
	bool is_due = receiver->ack_due_ns <= connection_now_ns(connection);

	receiver->ack_has_yielded = is_due && !receiver->ack_has_yielded;
	if (receiver->ack_has_yielded)
		timer_set_now(&connection->work_timer);
	else if (is_due)
		receiver_send_ack(connection);
	else if (receiver->ack_due_ns != TIME_NEVER)
		timer_set_by(&connection->work_timer, receiver->ack_due_ns);
}

/* All that a pass's segments and calls have made due is done here, once. */
void connection_work(void *context)
{
	struct tcp_connection *connection = context;
	struct receiver *receiver = &connection->receiver;
	METER(connection->tcp->loop, METER_TCP, 0);

	if (connection->state < TCP_OPEN)
		return;
	receiver_deliver(connection);
	if (connection->state == TCP_CLOSED)
		return;
	recovery_update(connection);
	sender_run(connection);
	recovery_arm(connection);

	bool is_over = both_ended(connection) && receiver->delivered == receiver->next;

	if (connection->state == TCP_OPEN && !is_over)
		offer_room(connection);
	if (connection->state == TCP_CLOSED)
		return;
	acknowledge(connection);
	if (connection->state == TCP_OPEN && is_over && !receiver->ack_has_yielded)
		enter_time_wait(connection);
}

/* A peer that answers but keeps its window shut may do so for ever (RFC 9293 section 3.8.6.1). */
static const char *cause_of_death(const struct tcp_connection *connection, uint64_t now_ns)
{
	const struct sender *sender = &connection->sender;

	if (connection->failure != NULL)
		return connection->failure;
	if (now_ns >= connection->expires_ns)
		return "no answer";
	if (both_ended(connection))
		return NULL;
	if (now_ns - connection->heard_ns >= SILENCE_MAX_NS)
		return "the peer has been silent for 30 s";
	if (sender->board.acknowledged < sender->board.sent &&
	    sender->board.sent <= sender->window_end &&
	    now_ns - connection->recovery.progress_ns >= SILENCE_MAX_NS)
		return "the peer answers, but no data has reached it for 30 s";
	return NULL;
}

void connection_check_life(void *context)
{
	struct tcp_connection *connection = context;
	uint64_t now_ns = connection_now_ns(connection);
	uint64_t next_ns = connection->heard_ns + KEEPALIVE_IDLE_NS;
	const char *cause = cause_of_death(connection, now_ns);

	if (cause != NULL && connection->state == TCP_TIME_WAIT) {
		connection_remove(connection);
		return;
	}
	if (cause != NULL) {
		if (connection->state == TCP_OPEN)
			output_control(connection, connection->sender.board.sent, RTE_TCP_RST_FLAG);
		connection_fail(connection, cause);
		return;
	}
	if (next_ns <= now_ns) {
		next_ns = now_ns + KEEPALIVE_INTERVAL_NS;
		if (!both_ended(connection))
			output_probe(connection);
	}
	if (connection->receiver.reassembly.held.count == 0)
		reassembly_release(&connection->receiver.reassembly);
	timer_set(&connection->life_timer, MIN(next_ns, connection->expires_ns));
}

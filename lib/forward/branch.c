/*
 * Sends trains down branches. Little is left waiting below this layer, where it would be served in
 * order of arrival: when a port falls behind, its branches wait here and take turns.
 */
#include "forward/internal.h"

/* Two trains, so that a system call has more than one to send. */
#define BACKLOG_BYTES ((size_t)2 * TRAIN_MAX_BYTES)
/* Feedback is this short. It goes ahead of the line, until the port is far behind. */
#define FEEDBACK_BYTES 256
#define FEEDBACK_BACKLOG_BYTES (2 * BACKLOG_BYTES)
#define TURN_BYTES (TRAIN_MAX_BYTES / 2)
#define POOL_RETRY_NS (100 * MICROSECOND_NS)

static bool is_ready(const struct branch *branch)
{
	return branch->next < branch->channel->end && branch->spent < branch->limit;
}

static size_t backlog(const struct outport *port)
{
	return net_backlog_bytes(port->forwarder->net, port->index);
}

static bool is_copied(const struct outport *port, const struct rte_mbuf *frame, size_t packets)
{
	return !(port->capabilities & PORT_CHAINS) &&
	       (frame->nb_segs > 1 || (packets > 1 && !(port->capabilities & PORT_UDP_TRAINS)));
}

/* Returns the train's length, or 0 if the pools are dry. */
static size_t send_next(struct branch *branch)
{
	struct channel *channel = branch->channel;
	struct forwarder *forwarder = channel->forwarder;
	struct waiting_train *train = channel_train(channel, branch->next);
	size_t length = train->mbuf->pkt_len;
	/* With one branch, the new headers can stand where the old ones did. */
	bool in_place = channel->branch_count == 1 && RTE_MBUF_DIRECT(train->mbuf);
	struct rte_mbuf *frame =
		in_place ? train->mbuf : reference_behind_head(forwarder->pools, train->mbuf);

	if (unlikely(frame == NULL)) {
		forwarder->counters[FORWARD_NO_BUFFER]++;
		timer_set_after(&branch->port->timer, POOL_RETRY_NS);
		return 0;
	}
	forwarder->counters[FORWARD_SENT] += train->packets;
	if (unlikely(is_copied(branch->port, frame, train->packets)))
		forwarder->counters[FORWARD_COPIED] += train->packets;
	net_send_udp(forwarder->net, &branch->hop.endpoint, frame, train->datagram_size);
	branch->next++;
	branch->spent += train->cost;
	if (unlikely(branch->spent >= branch->report_at))
		credit_report(branch);
	if (--train->branches_left == 0) {
		if (!in_place)
			rte_pktmbuf_free(train->mbuf);
		channel_retire(channel);
	}
	return length;
}

static void join_line(struct branch *branch)
{
	struct outport *port = branch->port;

	if (branch->in_line)
		return;
	branch->in_line = true;
	TAILQ_INSERT_TAIL(&port->waiting, branch, link);
	net_watch_backlog(port->forwarder->net, port->index, &port->timer);
}

void branch_leave_line(struct branch *branch)
{
	if (branch->in_line)
		TAILQ_REMOVE(&branch->port->waiting, branch, link);
	branch->in_line = false;
}

static bool may_send_at_once(const struct branch *branch)
{
	const struct outport *port = branch->port;

	if (likely(TAILQ_EMPTY(&port->waiting) && backlog(port) < BACKLOG_BYTES))
		return true;
	return channel_train(branch->channel, branch->next)->mbuf->pkt_len <= FEEDBACK_BYTES &&
	       backlog(port) < FEEDBACK_BACKLOG_BYTES;
}

void branch_run(struct branch *branch)
{
	while (is_ready(branch)) {
		if (!may_send_at_once(branch) || send_next(branch) == 0) {
			join_line(branch);
			return;
		}
	}
}

/* Returns false if the pools are dry. */
static bool take_turn(struct branch *branch)
{
	for (size_t sent = 0, length; sent < TURN_BYTES && is_ready(branch); sent += length) {
		length = send_next(branch);
		if (length == 0)
			return false;
	}
	branch_leave_line(branch);
	if (is_ready(branch))
		join_line(branch);
	return true;
}

void outport_serve(void *context)
{
	struct outport *port = context;

	while (!TAILQ_EMPTY(&port->waiting))
		if (backlog(port) >= BACKLOG_BYTES || !take_turn(TAILQ_FIRST(&port->waiting)))
			return;
	net_watch_backlog(port->forwarder->net, port->index, NULL);
}

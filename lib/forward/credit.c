/*
 * Credit on one hop of one channel. The sender reports the total that it has spent, and the next
 * node answers with that total plus the room that it has. Neither counts what arrives, so trains
 * that are lost or doubled change nothing, and a lost report or limit is made good by the next.
 */
#include "forward/internal.h"

/* What a branch may send without asking: enough for a handshake, or an idle path's pings. */
#define STANDING_CREDIT ((uint64_t)8 * PACKET_COST)
/* A window takes this share of what is free, which leaves some for every newcomer. */
#define WINDOW_DIVISOR 4
/* But no more than its route spends in this time, which is longer than a busy hop's round trip. */
#define DEMAND_NS (40 * MILLISECOND_NS)
#define RETRY_MIN_NS MILLISECOND_NS
#define RETRY_MAX_NS (16 * MILLISECOND_NS)
#define IDLE_NS (50 * MILLISECOND_NS)
#define LAPSE_NS (4 * IDLE_NS) /* by when a sender that is idle has surely given up its credit */
#define SEAT_SHIFT 48
#define SIGNED_SIZE offsetof(struct credit_datagram, tag)

uint32_t credit_cost(size_t length, size_t packets)
{
	return MAX(packets * PACKET_COST, length > POOL_SMALL_ROOM ? POOL_LARGE_ROOM : 0);
}

static struct aead *key_of(struct channel *channel)
{
	if (unlikely(channel->key == NULL))
		channel->key = aead_new(&channel->secret, "route credit",
					rte_be_to_cpu_64(channel->label));
	return channel->key;
}

/* One that can't be sent is as good as lost. */
static void send_credit(struct channel *channel, const struct channel_hop *to,
			enum credit_type type, uint64_t total)
{
	struct forwarder *forwarder = channel->forwarder;
	struct rte_mbuf *mbuf = pool_take_urgent(forwarder->pools);

	if (mbuf == NULL)
		return;

	struct credit_datagram *credit = (void *)rte_pktmbuf_append(mbuf, sizeof(*credit));

	memcpy(&credit->label, &channel->label, LABEL_SIZE);
	credit->label.datagram.kind = DATAGRAM_CREDIT;
	credit->type = type;
	credit->to_seat = rte_cpu_to_be_16(to->seat);
	credit->nonce = rte_cpu_to_be_64(++channel->nonce);
	credit->total = rte_cpu_to_be_64(total);
	aead_seal(key_of(channel), channel->nonce, credit, SIGNED_SIZE, credit->tag, 0,
		  credit->tag);
	net_send_udp(forwarder->net, &to->endpoint, mbuf, sizeof(*credit));
	forwarder->counters[FORWARD_CREDIT_SENT]++;
}

/* ---- The sender ---- */

static bool is_blocked(const struct branch *branch)
{
	return branch->spent >= branch->limit;
}

static void set_limit(struct branch *branch, uint64_t limit)
{
	branch->limit = limit;
	branch->report_at = is_blocked(branch) ? limit : limit - (limit - branch->spent) / 2;
}

static void arm(struct branch *branch)
{
	branch->spent_at_timer = branch->spent;
	timer_set_after(&branch->timer, is_blocked(branch) ? branch->retry_ns : IDLE_NS);
}

void credit_report(struct branch *branch)
{
	branch->channel->forwarder->counters[FORWARD_CREDIT_WAITS] +=
		is_blocked(branch) && branch->reported != branch->spent;
	branch->asking = true;
	branch->reported = branch->spent;
	branch->report_at = branch->limit;
	send_credit(branch->channel, &branch->hop, CREDIT_SPENT, branch->spent);
	arm(branch);
}

static void on_timer(void *context)
{
	struct branch *branch = context;

	if (is_blocked(branch)) {
		branch->retry_ns = MIN(2 * branch->retry_ns, RETRY_MAX_NS);
		credit_report(branch);
	} else if (branch->spent != branch->spent_at_timer || branch->in_line) {
		arm(branch);
	} else {
		branch->asking = false;
		set_limit(branch, MIN(branch->limit, branch->spent + STANDING_CREDIT));
		send_credit(branch->channel, &branch->hop, CREDIT_RETURNED, branch->spent);
	}
}

static void take_limit(struct branch *branch, uint64_t limit)
{
	if (!branch->asking)
		return;
	set_limit(branch, limit);
	if (is_blocked(branch) && branch->reported != branch->spent) {
		credit_report(branch);
	} else if (!is_blocked(branch)) {
		branch->retry_ns = RETRY_MIN_NS;
		arm(branch);
		branch_run(branch);
	}
}

/* ---- The next node ---- */

static void set_window(struct channel *channel, size_t wanted)
{
	struct forwarder *forwarder = channel->forwarder;

	forwarder->unreserved += channel->window;
	channel->window = MIN(forwarder->unreserved / WINDOW_DIVISOR, wanted);
	forwarder->unreserved -= channel->window;
}

/* An empty queue always earns one more train, however short of buffers the node is. */
void credit_grant(struct channel *channel)
{
	size_t queued = channel->statistics.queued_bytes;

	if (queued > channel->window / 2)
		return;
	channel->owes_limit = false;
	send_credit(channel, &channel->upstream, CREDIT_LIMIT,
		    channel->upstream_spent + MAX(channel->window - queued, 1));
}

/* So that the many routes that carry only feedback leave the buffers to those that need them. */
static void measure_demand(struct channel *channel, uint64_t spent)
{
	uint64_t now_ns = loop_now_ns(net_loop(channel->forwarder->net));
	uint64_t since_ns = CLAMP(now_ns - channel->reported_ns, 1, DEMAND_NS);
	uint64_t more = MIN(spent - channel->upstream_spent, WINDOW_MAX);

	if (more == 0)
		return;
	channel->demand = CLAMP(more * DEMAND_NS / since_ns, STANDING_CREDIT, WINDOW_MAX);
	channel->reported_ns = now_ns;
	channel->upstream_spent = spent;
}

/* Nothing repeats a return of credit, and a lost one must not keep a window from other routes. */
static void check_lapse(void *context)
{
	struct channel *channel = context;
	uint64_t activity = channel->statistics.packets + channel->heard;

	if (activity == channel->activity_at_check)
		set_window(channel, 0);
	channel->activity_at_check = activity;
	if (channel->window > 0)
		timer_set_after(&channel->lapse, LAPSE_NS);
}

static void take_report(struct channel *channel, const struct credit_datagram *credit)
{
	measure_demand(channel, rte_be_to_cpu_64(credit->total));
	channel->owes_limit = credit->type == CREDIT_SPENT;
	set_window(channel, channel->owes_limit ? channel->demand : 0);
	if (channel->window > 0 && !timer_is_set(&channel->lapse))
		timer_set_after(&channel->lapse, LAPSE_NS);
	if (channel->owes_limit)
		credit_grant(channel);
}

/* ---- Both ---- */

/* Whether it is for us, from that hop, newer than the last, and authentic. */
static bool admit(struct channel *channel, const struct credit_datagram *credit,
		  const struct channel_hop *from, uint64_t *heard)
{
	uint64_t nonce = rte_be_to_cpu_64(credit->nonce);
	uint8_t nothing;

	if (nonce >> SEAT_SHIFT != from->seat || nonce <= *heard ||
	    rte_be_to_cpu_16(credit->to_seat) != channel->nonce >> SEAT_SHIFT ||
	    !aead_open(key_of(channel), nonce, credit, SIGNED_SIZE, credit->tag, 0, &nothing))
		return false;
	*heard = nonce;
	return true;
}

static bool take_credit(struct channel *channel, const struct credit_datagram *credit)
{
	if (credit->type != CREDIT_LIMIT) {
		if (channel->is_source ||
		    !admit(channel, credit, &channel->upstream, &channel->heard))
			return false;
		take_report(channel, credit);
		return true;
	}
	for (size_t i = 0; i < channel->branch_count; i++) {
		struct branch *branch = &channel->branches[i];

		if (admit(channel, credit, &branch->hop, &branch->heard)) {
			take_limit(branch, rte_be_to_cpu_64(credit->total));
			return true;
		}
	}
	return false;
}

static struct channel *channel_of(struct forwarder *forwarder, struct label_header header)
{
	rte_be64_t label;

	header.datagram.kind = DATAGRAM_ROUTED;
	memcpy(&label, &header, sizeof(label));
	return forwarder_find(forwarder, label);
}

void credit_receive(void *context, const struct datagram *datagram)
{
	struct forwarder *forwarder = context;
	const struct credit_datagram *credit = (const void *)datagram->data;

	if (datagram->length != sizeof(*credit)) {
		forwarder->counters[FORWARD_DROP_CREDIT]++;
		return;
	}

	struct channel *channel = channel_of(forwarder, credit->label);

	if (channel == NULL)
		forwarder->counters[FORWARD_DROP_LABEL]++;
	else if (!take_credit(channel, credit))
		forwarder->counters[FORWARD_DROP_CREDIT]++;
}

void credit_init(struct channel *channel, uint16_t seat)
{
	channel->nonce = (uint64_t)seat << SEAT_SHIFT;
	timer_init(&channel->lapse, net_loop(channel->forwarder->net)->timers, check_lapse,
		   channel);
	for (size_t i = 0; i < channel->branch_count; i++) {
		struct branch *branch = &channel->branches[i];

		branch->retry_ns = RETRY_MIN_NS;
		set_limit(branch, branch->hop.relays ? STANDING_CREDIT : UINT64_MAX);
		timer_init(&branch->timer, net_loop(channel->forwarder->net)->timers, on_timer,
			   branch);
	}
}

void credit_release(struct channel *channel)
{
	for (size_t i = 0; i < channel->branch_count; i++)
		timer_cancel(&channel->branches[i].timer);
	timer_cancel(&channel->lapse);
	set_window(channel, 0);
	if (channel->key != NULL)
		aead_free(channel->key);
	secret_wipe(&channel->secret);
}

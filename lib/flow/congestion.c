/*
 * Each round moves the window halfway to the size at which the flow would hold its target in the
 * bottleneck's queue. The queue is read from the least RTT of two rounds, so that delay which comes
 * and goes, as a busy CPU's does, is not mistaken for one. doc/congestion.md has the reasoning.
 */
#include "flow/controller.h"

#define INITIAL_PACKETS 32
#define WINDOW_MAX (UINT64_C(1) << 30)
#define EMPTY_ROUNDS_TO_RESTART 3
#define BACKLOG_MIN_BYTES (2 * TRAIN_BYTES) /* less may have stood behind others' traffic only */

#define CROWDED_ROUNDS_TO_DIP 3
#define JOIN_RTT_RATIO 0.9 /* a fall of the RTT to this is taken for another flow's dip */

static void begin_round(struct congestion *congestion, uint64_t now_ns)
{
	congestion->round = (struct round){
		.began_ns = now_ns,
		.first_send = congestion->sends + 1,
		.least_rtt_ns = TIME_NEVER,
		.dipped = dip_is_active(&congestion->dip),
	};
}

static void set_window(struct congestion *congestion, uint64_t window)
{
	window = MAX(window, two_way_window(&congestion->two_way, congestion->rate,
					    congestion->base_rtt_ns));
	window = MIN(window, MIN(congestion->ceiling.bytes, WINDOW_MAX));
	congestion->window = MAX(window, congestion->config.min_window);
}

struct congestion *congestion_new(const struct congestion_config *config, uint64_t now_ns)
{
	struct congestion *congestion = NEW(struct congestion);

	congestion->config = *config;
	congestion->path_is_new = true;
	congestion->starting = true;
	congestion->ceiling.bytes = CEILING_NONE;
	congestion->base_rtt_ns = TIME_NEVER;
	dip_init(&congestion->dip, now_ns);
	congestion->paced_ns = now_ns;
	if (config->port != NULL)
		congestion->two_way.seen = *config->port;
	set_window(congestion, INITIAL_PACKETS * config->packet_size);
	begin_round(congestion, now_ns);
	return congestion;
}

void congestion_free(struct congestion *congestion)
{
	free(congestion);
}

void congestion_set_forwarders(struct congestion *congestion, unsigned int forwarders)
{
	congestion->path_is_new |= forwarders != congestion->forwarders;
	congestion->forwarders = forwarders;
}

void congestion_set_jitter(struct congestion *congestion, uint64_t jitter_ns)
{
	congestion->config.jitter_ns = jitter_ns;
}

uint64_t congestion_window(const struct congestion *congestion)
{
	if (congestion->dip.phase == DIP_NONE)
		return congestion->window;

	uint64_t half_path = (uint64_t)(congestion->rate * (double)congestion->base_rtt_ns / 2);

	return CLAMP(half_path + pacing_forwarded_bytes(congestion), congestion->config.min_window,
		     congestion->window);
}

struct congestion_stamp congestion_on_send(struct congestion *congestion, uint64_t now_ns,
					   size_t bytes, uint64_t in_flight)
{
	struct round *round = &congestion->round;

	struct congestion_stamp stamp = {
		.sent_ns = now_ns, .number = ++congestion->sends, .in_flight = in_flight + bytes};

	round->most_in_flight = MAX(round->most_in_flight, in_flight + bytes);
	if (congestion->dip.phase != DIP_NONE && in_flight <= congestion_window(congestion))
		dip_on_send(&congestion->dip, &stamp);
	pacing_on_send(congestion, now_ns, bytes);
	return stamp;
}

static bool is_window_limited(const struct congestion *congestion)
{
	return 2 * congestion->round.most_in_flight > congestion->window;
}

/*
 * Bursts escape the rounds: each begins with an empty queue and ends short of data, so window and
 * rate would only rise. But a flight that has stood long behind the flow's own shows both.
 */
static void sample_backlog(struct congestion *congestion, const struct congestion_ack *ack)
{
	if (!congestion->round.app_limited || ack->stamp->in_flight < BACKLOG_MIN_BYTES)
		return;

	/* On a long path, or beside a rival, the flow's own target is the longer of the two. */
	uint64_t bearable_ns =
		congestion->base_rtt_ns + MAX(STALL_MAX_NS, (uint64_t)target_queue_ns(congestion));
	double rate = (double)ack->stamp->in_flight / (double)ack->rtt_ns;

	if (ack->rtt_ns < bearable_ns)
		return;
	congestion->rate -= MAX(congestion->rate - rate, 0) / 4;
	congestion->starting = false;
	set_window(congestion, MIN(congestion->window, (uint64_t)(rate * (double)bearable_ns)));
	/* The queue has gone with the burst, and the next will not meet it. */
	if (ack->in_flight == 0)
		congestion->smoothed_rtt_ns = congestion->standing_rtt_ns;
}

static void steer_window(struct congestion *congestion)
{
	uint64_t rtt_ns = congestion->standing_rtt_ns;
	double queue_ns = (double)(rtt_ns - congestion->base_rtt_ns);
	double target_ns = target_queue_ns(congestion);
	double window = (double)congestion->window;
	double rate = MIN(congestion->rate, window / (double)rtt_ns);

	congestion->empty_rounds = queue_ns < target_ns / 4 ? congestion->empty_rounds + 1 : 0;
	congestion->crowded_rounds =
		queue_ns > target_ns * 1.5 ? congestion->crowded_rounds + 1 : 0;
	if (congestion->empty_rounds == 0)
		congestion->starting = false;
	else if (congestion->empty_rounds >= EMPTY_ROUNDS_TO_RESTART)
		congestion->starting = !is_shallow(congestion);
	set_window(congestion, (uint64_t)(window + rate * (target_ns - queue_ns) / 2));
}

static void end_round(struct congestion *congestion, uint64_t now_ns)
{
	const struct round *round = &congestion->round;

	estimate_on_round(congestion, now_ns);
	if (congestion->config.port != NULL)
		two_way_on_round(&congestion->two_way, congestion->config.port, round->delivered,
				 is_window_limited(congestion) && !round->app_limited);
	if (!round->dipped && is_window_limited(congestion))
		steer_window(congestion);
	begin_round(congestion, now_ns);
}

static void consider_dip(struct congestion *congestion, uint64_t now_ns, uint64_t rtt_ns)
{
	struct dip *dip = &congestion->dip;
	uint64_t standing_ns = congestion->standing_rtt_ns;

	if (congestion->round.dipped || congestion->starting || !is_window_limited(congestion) ||
	    two_way_holds(&congestion->two_way))
		return;

	bool joins = rtt_ns < dip->floor_rtt_ns &&
		     (double)rtt_ns < JOIN_RTT_RATIO * (double)standing_ns &&
		     now_ns > dip->hold_until_ns + 4 * standing_ns;
	bool urgent = joins || congestion->crowded_rounds >= CROWDED_ROUNDS_TO_DIP;

	if (!urgent && !dip_is_due(dip, now_ns, standing_ns))
		return;

	dip_begin(dip, now_ns, standing_ns - congestion->base_rtt_ns,
		  urgent || target_suspects_rival(congestion,
						  MAX(dip->depths_ns[0], dip->depths_ns[1])));
	congestion->round.dipped = true;
	congestion->crowded_rounds = 0;
}

static void count_loss(struct congestion *congestion, const struct congestion_ack *ack)
{
	if (ack->stamp->number < congestion->ceiling_send || !is_window_limited(congestion) ||
	    !ceiling_count(&congestion->ceiling, ack->delivered, ack->lost, congestion->window,
			   congestion->config.packet_size))
		return;
	congestion->ceiling_send = congestion->sends + 1;
	congestion->starting = false;
	set_window(congestion, congestion->window);
}

/* Doubles the window in each RTT, for as long as it is used and no queue shows. */
static void start_up(struct congestion *congestion, const struct congestion_ack *ack)
{
	double queue_ns = (double)(ack->rtt_ns - congestion->base_rtt_ns);
	bool unmeasured = congestion->rate == 0 && queue_ns < ROUND_MIN_NS / 4.0;

	if (is_window_limited(congestion) &&
	    (unmeasured || queue_ns < target_queue_ns(congestion) / 2))
		set_window(congestion, congestion->window + ack->delivered);
}

void congestion_on_ack(struct congestion *congestion, uint64_t now_ns,
		       const struct congestion_ack *ack)
{
	struct round *round = &congestion->round;

	round->delivered += ack->delivered;
	round->most_in_flight = MAX(round->most_in_flight, ack->in_flight + ack->delivered);
	count_loss(congestion, ack);
	if (ack->in_flight == 0)
		pacing_on_empty_path(congestion, now_ns);
	if (ack->rtt_ns == 0)
		return;
	consider_dip(congestion, now_ns, ack->rtt_ns);
	estimate_on_rtt(congestion, ack);
	if (congestion->config.times_trains)
		sample_backlog(congestion, ack);
	if (congestion->starting)
		start_up(congestion, ack);
	if (ack->stamp->number >= round->first_send && now_ns - round->began_ns >= ROUND_MIN_NS)
		end_round(congestion, now_ns);
}

void congestion_on_app_limited(struct congestion *congestion, uint64_t in_flight)
{
	if (in_flight < congestion->window / 2)
		congestion->round.app_limited = true;
}

void congestion_on_timeout(struct congestion *congestion, uint64_t now_ns)
{
	congestion->starting = true;
	congestion->two_way = (struct two_way){.seen = congestion->two_way.seen};
	congestion->ceiling = (struct ceiling){.bytes = CEILING_NONE,
					       .random_loss = congestion->ceiling.random_loss};
	congestion->ceiling_send = congestion->sends + 1;
	set_window(congestion, 0);
	begin_round(congestion, now_ns);
}

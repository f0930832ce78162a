/*
 * Each round moves the window halfway to the size at which the flow would hold its target in the
 * bottleneck's queue. The queue is read from the least RTT of two rounds, so that delay which comes
 * and goes, as a busy CPU's does, is not mistaken for one. doc/congestion.md has the reasoning.
 */
#include "flow/congestion.h"

#include <math.h>

#include "base/memory.h"
#include "base/time.h"
#include "flow/ceiling.h"
#include "flow/dip.h"

#define INITIAL_PACKETS 32
#define WINDOW_MAX (UINT64_C(1) << 30)
#define ROUND_MIN_NS MILLISECOND_NS	   /* a shorter round has too few samples to filter */
#define STALL_MAX_NS (10 * MILLISECOND_NS) /* a longer round outlasts a wait for the CPU */
#define EMPTY_ROUNDS_TO_RESTART 3
/* A round tries the path if it carries this much, and is too short to hold an idle time. */
#define TRIAL_PACKETS 4
#define TRIAL_RTTS 4
#define BACKLOG_MIN_BYTES (2 * TRAIN_BYTES) /* less may have stood behind others' traffic only */

/*
 * A flow queues sqrt(this x its bytes per second): 25 KB at 1 Gbit/s. As that grows more slowly
 * than the rate, flows that see the same delay settle at the same rate.
 */
#define QUEUE_BYTE_SECONDS 5.0
/* And this part of the least RTT: room to grow, and a share if a rival's queue is part of that. */
#define QUEUE_RTT_DIVISOR 3
#define STEADY_JITTER_DIVISOR 4

/*
 * When a link is full both ways, acknowledgements wait behind the other direction's data. Both
 * flows then see the sum of two queues, and the one with the smaller window leaves its direction
 * partly idle. On a slow link this least window makes them equal. Only loss brings it lower.
 */
#define TWO_WAY_WINDOW UINT64_C(100000)

#define CROWDED_ROUNDS_TO_DIP 3
#define JOIN_RTT_RATIO 0.9 /* a fall of the RTT to this is taken for another flow's dip */

/*
 * Traffic that doesn't yield to delay would starve the flow. A queue that dips don't remove is
 * tolerated up to a bound, and one that never goes away is outbid. Many of our own flows would
 * outbid each other without end, so that takes a queue that 50 of them would make.
 */
#define SUSPECT_QUEUES 3
#define FIRM_QUEUES 6
#define RIVAL_QUEUES 7
#define RIVAL_GAIN 1.75 /* a share of 43% */

#define PACING_GAIN 1.25
#define START_PACING_GAIN 2.5
#define PACING_CREDIT_NS (2 * MILLISECOND_NS)	 /* a timer this late costs nothing */
#define PACING_QUANTUM_NS (200 * MICROSECOND_NS) /* one wake-up sends at least this long */
#define BURSTS_PER_WINDOW 3
/* Trains are kept so short that all forwarders together hold one for this long. */
#define FORWARDING_NS (3 * MILLISECOND_NS)
#define FORWARDED_PACKETS_MIN 4
#define TRAIN_BYTES 65536 /* a longer burst is several trains */
#define SHALLOW_BURST_MIN_NS (20 * MICROSECOND_NS)

/* At least one RTT: it ends when something that was sent in it is acknowledged. */
struct round {
	uint64_t began_ns;
	uint64_t first_send;
	uint64_t least_rtt_ns;
	uint64_t most_in_flight;
	uint64_t delivered;
	bool app_limited;
	bool dipped;
};

struct congestion {
	struct congestion_config config;
	uint64_t window;
	uint64_t sends;
	unsigned int forwarders;
	bool path_is_new;
	bool two_way;
	bool starting;
	unsigned int empty_rounds;
	unsigned int crowded_rounds;
	struct round round;
	struct dip dip;
	struct ceiling ceiling;
	uint64_t ceiling_send; /* the first under the current ceiling */

	double rate; /* bytes per nanosecond */
	double peak_rate;
	bool rate_is_tried;
	uint64_t base_rtt_ns;
	uint64_t round_rtt_ns;	  /* the least of the last round */
	uint64_t standing_rtt_ns; /* and of the last two if they are short, so that one stall
				     doesn't count */
	uint64_t smoothed_rtt_ns;

	uint64_t paced_ns; /* when all that was sent has left, at the pacing rate */
	uint64_t next_send_ns;
};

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
	window = MAX(window, congestion->two_way ? TWO_WAY_WINDOW : 0);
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

void congestion_set_two_way(struct congestion *congestion, bool two_way)
{
	congestion->two_way = two_way;
	if (two_way)
		set_window(congestion, congestion->window);
}

uint64_t congestion_next_send_ns(const struct congestion *congestion)
{
	return congestion->next_send_ns;
}

/* The longest train that forwarders don't delay too much. */
static uint64_t forwarded_burst(const struct congestion *congestion)
{
	if (congestion->forwarders == 0)
		return UINT64_MAX;

	uint64_t burst = (uint64_t)(congestion->rate * FORWARDING_NS) / congestion->forwarders;

	return MAX(burst, FORWARDED_PACKETS_MIN * congestion->config.packet_size);
}

/* The bytes that forwarders hold while the path is full and nothing queues. */
static uint64_t forwarded_bytes(const struct congestion *congestion)
{
	return congestion->forwarders * MIN(forwarded_burst(congestion), TRAIN_BYTES);
}

/* Twice their time, since short and long trains mix, and acknowledgements are forwarded too. */
static double forwarding_ns(const struct congestion *congestion)
{
	return congestion->rate > 0 ? 2 * (double)forwarded_bytes(congestion) / congestion->rate
				    : 0;
}

uint64_t congestion_window(const struct congestion *congestion)
{
	if (congestion->dip.phase == DIP_NONE)
		return congestion->window;

	uint64_t half_path = (uint64_t)(congestion->rate * (double)congestion->base_rtt_ns / 2);

	return CLAMP(half_path + forwarded_bytes(congestion), congestion->config.min_window,
		     congestion->window);
}

static bool is_shallow(const struct congestion *congestion)
{
	return congestion->ceiling.bytes != CEILING_NONE;
}

/* A buffer that has overflowed is trusted with half of the queue that it is seen to hold. */
static uint64_t shallow_burst_ns(const struct congestion *congestion)
{
	uint64_t rtt_ns = congestion->smoothed_rtt_ns;

	return MAX((rtt_ns - MIN(rtt_ns, congestion->base_rtt_ns)) / 2, SHALLOW_BURST_MIN_NS);
}

size_t congestion_burst(const struct congestion *congestion)
{
	const struct congestion_config *config = &congestion->config;
	uint64_t burst =
		MIN(congestion_window(congestion) / BURSTS_PER_WINDOW, forwarded_burst(congestion));

	if (is_shallow(congestion))
		burst = MIN(burst,
			    (uint64_t)(congestion->rate * (double)shallow_burst_ns(congestion)));
	if (config->max_rate_bps != 0)
		burst = MIN(burst, config->max_rate_bps / 8 / (SECOND_NS / PACING_CREDIT_NS));
	return MAX(burst, config->packet_size);
}

uint64_t congestion_rate_bps(const struct congestion *congestion)
{
	return (uint64_t)(congestion->rate * 8 * SECOND_NS);
}

bool congestion_rate_is_tried(const struct congestion *congestion)
{
	return congestion->rate_is_tried;
}

uint64_t congestion_rtt_ns(const struct congestion *congestion)
{
	return congestion->smoothed_rtt_ns;
}

static uint64_t pacing_gap_ns(const struct congestion *congestion, size_t bytes)
{
	double gain = congestion->starting ? START_PACING_GAIN : PACING_GAIN;
	uint64_t rtt_ns = MIN(congestion->standing_rtt_ns, congestion->round.least_rtt_ns);
	double byte_ns = (double)rtt_ns / (gain * (double)congestion->window);

	if (congestion->config.max_rate_bps != 0)
		byte_ns = MAX(byte_ns, 8.0 * SECOND_NS / (double)congestion->config.max_rate_bps);
	return (uint64_t)(byte_ns * (double)bytes);
}

static void pace(struct congestion *congestion, uint64_t now_ns, size_t bytes)
{
	bool shallow = is_shallow(congestion);
	uint64_t credit_ns = shallow ? shallow_burst_ns(congestion)
				     : PACING_CREDIT_NS + congestion->config.jitter_ns;

	congestion->paced_ns = MAX(congestion->paced_ns, now_ns - MIN(now_ns, credit_ns)) +
			       pacing_gap_ns(congestion, bytes);
	congestion->next_send_ns = congestion->paced_ns;
	if (congestion->paced_ns > now_ns && !shallow)
		congestion->next_send_ns += PACING_QUANTUM_NS;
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
	pace(congestion, now_ns, bytes);
	return stamp;
}

/* How long the bytes take that a flow of this rate keeps in the queue. */
static double own_queue_ns(const struct congestion *congestion, double rate)
{
	double bytes = sqrt(QUEUE_BYTE_SECONDS * rate * SECOND_NS);

	return rate > 0 ? MAX(bytes, (double)congestion->config.min_window) / rate : 0;
}

/* On a steady path the allowance for jitter would only stand in the queue, so it follows the RTTs.
 */
static uint64_t jitter_ns(const struct congestion *congestion)
{
	uint64_t most_ns = congestion->config.jitter_ns;
	uint64_t rtt_ns = congestion->smoothed_rtt_ns;

	/* The average is about halfway from the least RTT to the greatest. */
	return CLAMP(2 * (rtt_ns - MIN(rtt_ns, congestion->standing_rtt_ns)),
		     most_ns / STEADY_JITTER_DIVISOR, most_ns);
}

static double slack_ns(const struct congestion *congestion)
{
	return (double)jitter_ns(congestion) + forwarding_ns(congestion) +
	       (double)congestion->base_rtt_ns / QUEUE_RTT_DIVISOR;
}

/* Whether an RTT shows more of a queue than this many times that of a lone flow. */
static bool exceeds(const struct congestion *congestion, uint64_t rtt_ns, double queues)
{
	return (double)rtt_ns > (double)congestion->base_rtt_ns + slack_ns(congestion) +
					queues * own_queue_ns(congestion, congestion->peak_rate);
}

/* The queue that the flow leaves to others before it yields. */
static double tolerance_ns(const struct congestion *congestion)
{
	uint64_t floor_ns = dip_floor_ns(&congestion->dip);

	if (exceeds(congestion, floor_ns, RIVAL_QUEUES))
		return RIVAL_GAIN * (double)(floor_ns - congestion->base_rtt_ns);
	if (exceeds(congestion, dip_depth_ns(&congestion->dip), SUSPECT_QUEUES))
		return slack_ns(congestion) +
		       FIRM_QUEUES * own_queue_ns(congestion, congestion->peak_rate);
	return slack_ns(congestion);
}

static double target_queue_ns(const struct congestion *congestion)
{
	return own_queue_ns(congestion, congestion->rate) + tolerance_ns(congestion);
}

static bool is_window_limited(const struct congestion *congestion)
{
	return 2 * congestion->round.most_in_flight > congestion->window;
}

static void sample_rtt(struct congestion *congestion, const struct congestion_ack *ack)
{
	uint64_t rtt_ns = ack->rtt_ns;

	if (congestion->path_is_new)
		congestion->smoothed_rtt_ns = congestion->standing_rtt_ns =
			congestion->round_rtt_ns = congestion->base_rtt_ns =
				congestion->round.least_rtt_ns = rtt_ns;
	congestion->path_is_new = false;
	congestion->smoothed_rtt_ns = (7 * congestion->smoothed_rtt_ns + rtt_ns) / 8;
	congestion->base_rtt_ns = MIN(congestion->base_rtt_ns, rtt_ns);
	congestion->round.least_rtt_ns = MIN(congestion->round.least_rtt_ns, rtt_ns);
	dip_on_rtt(&congestion->dip, ack->stamp, rtt_ns);
}

static void sample_rate(struct congestion *congestion, uint64_t now_ns)
{
	const struct round *round = &congestion->round;
	double rate = (double)round->delivered / (double)(now_ns - round->began_ns);

	if (round->delivered >= TRIAL_PACKETS * congestion->config.packet_size &&
	    now_ns - round->began_ns < TRIAL_RTTS * MAX(congestion->smoothed_rtt_ns, ROUND_MIN_NS))
		congestion->rate_is_tried = true;
	if (rate < congestion->rate && (round->app_limited || round->dipped))
		return;
	if (congestion->starting && rate > congestion->rate)
		congestion->rate = rate;
	else
		congestion->rate += (rate - congestion->rate) / 4;
	congestion->peak_rate = MAX(congestion->peak_rate, congestion->rate);
}

/*
 * Bursts escape the rounds: each begins with an empty queue and ends short of data, so window and
 * rate would only rise. But a flight that has stood long behind the flow's own shows both.
 */
static void sample_backlog(struct congestion *congestion, const struct congestion_ack *ack)
{
	uint64_t bearable_ns = congestion->base_rtt_ns + STALL_MAX_NS;
	double rate = (double)ack->stamp->in_flight / (double)ack->rtt_ns;

	if (!congestion->round.app_limited || ack->stamp->in_flight < BACKLOG_MIN_BYTES ||
	    ack->rtt_ns < bearable_ns)
		return;
	congestion->rate -= MAX(congestion->rate - rate, 0) / 4;
	congestion->starting = false;
	set_window(congestion, MIN(congestion->window, (uint64_t)(rate * (double)bearable_ns)));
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
	sample_rate(congestion, now_ns);
	if (!congestion->round.dipped) {
		uint64_t least_ns = congestion->round.least_rtt_ns;

		congestion->standing_rtt_ns = congestion->round_rtt_ns < STALL_MAX_NS
						      ? MIN(congestion->round_rtt_ns, least_ns)
						      : least_ns;
		congestion->round_rtt_ns = least_ns;
		if (is_window_limited(congestion))
			steer_window(congestion);
	}
	begin_round(congestion, now_ns);
}

static void consider_dip(struct congestion *congestion, uint64_t now_ns, uint64_t rtt_ns)
{
	struct dip *dip = &congestion->dip;
	uint64_t standing_ns = congestion->standing_rtt_ns;

	if (congestion->round.dipped || congestion->starting || !is_window_limited(congestion) ||
	    congestion->two_way)
		return;

	bool joins = rtt_ns < dip->floor_rtt_ns &&
		     (double)rtt_ns < JOIN_RTT_RATIO * (double)standing_ns &&
		     now_ns > dip->hold_until_ns + 4 * standing_ns;
	bool urgent = joins || congestion->crowded_rounds >= CROWDED_ROUNDS_TO_DIP;

	if (!urgent && !dip_is_due(dip, now_ns, standing_ns))
		return;

	dip_begin(dip, now_ns, standing_ns - congestion->base_rtt_ns,
		  urgent || exceeds(congestion, MAX(dip->depths_ns[0], dip->depths_ns[1]),
				    SUSPECT_QUEUES));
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
	/* An empty path needs no pause, whatever the estimates were when the last train left. */
	if (ack->in_flight == 0 && congestion->config.max_rate_bps == 0 && !is_shallow(congestion))
		congestion->next_send_ns = congestion->paced_ns = MIN(congestion->paced_ns, now_ns);
	if (ack->rtt_ns == 0)
		return;
	consider_dip(congestion, now_ns, ack->rtt_ns);
	sample_rtt(congestion, ack);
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
	congestion->two_way = false;
	congestion->ceiling = (struct ceiling){.bytes = CEILING_NONE,
					       .random_loss = congestion->ceiling.random_loss};
	congestion->ceiling_send = congestion->sends + 1;
	set_window(congestion, 0);
	begin_round(congestion, now_ns);
}

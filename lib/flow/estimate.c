/* What acknowledgements say of a path: its rate and its RTTs. */
#include "flow/controller.h"

/* A round tries the path if it carries this much, and is too short to hold an idle time. */
#define TRIAL_PACKETS 4
#define TRIAL_RTTS 4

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

void estimate_on_rtt(struct congestion *congestion, const struct congestion_ack *ack)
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

void estimate_on_round(struct congestion *congestion, uint64_t now_ns)
{
	uint64_t least_ns = congestion->round.least_rtt_ns;

	sample_rate(congestion, now_ns);
	if (congestion->round.dipped)
		return;
	congestion->standing_rtt_ns = congestion->round_rtt_ns < STALL_MAX_NS
					      ? MIN(congestion->round_rtt_ns, least_ns)
					      : least_ns;
	congestion->round_rtt_ns = least_ns;
}

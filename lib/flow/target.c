/* How long a queue a flow aims for: its own bytes, and what it leaves to jitter and to others. */
#include <math.h>

#include "flow/controller.h"

/*
 * A flow queues sqrt(this x its bytes per second): 25 KB at 1 Gbit/s. As that grows more slowly
 * than the rate, flows that see the same delay settle at the same rate.
 */
#define QUEUE_BYTE_SECONDS 5.0
/* And this part of the least RTT: room to grow, and a share if a rival's queue is part of that. */
#define QUEUE_RTT_DIVISOR 3
#define STEADY_JITTER_DIVISOR 4

/*
 * Traffic that doesn't yield to delay would starve the flow. A queue that dips don't remove is
 * tolerated up to a bound, and one that never goes away is outbid. Many of our own flows would
 * outbid each other without end, so that takes a queue that 50 of them would make.
 */
#define SUSPECT_QUEUES 3
#define FIRM_QUEUES 6
#define RIVAL_QUEUES 7
#define RIVAL_GAIN 1.75 /* a share of 43% */

/* Twice their time, since short and long trains mix, and acknowledgements are forwarded too. */
static double forwarding_ns(const struct congestion *congestion)
{
	return congestion->rate > 0
		       ? 2 * (double)pacing_forwarded_bytes(congestion) / congestion->rate
		       : 0;
}

/* How long the bytes take that a flow of this rate keeps in the queue. */
static double own_queue_ns(const struct congestion *congestion, double rate)
{
	double bytes = sqrt(QUEUE_BYTE_SECONDS * rate * SECOND_NS);

	return rate > 0 ? MAX(bytes, (double)congestion->config.min_window) / rate : 0;
}

/* On a steady path an allowance for jitter would only stand in the queue, so it follows RTTs. */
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

bool target_suspects_rival(const struct congestion *congestion, uint64_t rtt_ns)
{
	return exceeds(congestion, rtt_ns, SUSPECT_QUEUES);
}

/* The queue that the flow leaves to others before it yields. */
static double tolerance_ns(const struct congestion *congestion)
{
	uint64_t floor_ns = dip_floor_ns(&congestion->dip);

	if (exceeds(congestion, floor_ns, RIVAL_QUEUES))
		return RIVAL_GAIN * (double)(floor_ns - congestion->base_rtt_ns);
	if (target_suspects_rival(congestion, dip_depth_ns(&congestion->dip)))
		return slack_ns(congestion) +
		       FIRM_QUEUES * own_queue_ns(congestion, congestion->peak_rate);
	return slack_ns(congestion);
}

double target_queue_ns(const struct congestion *congestion)
{
	return own_queue_ns(congestion, congestion->rate) + tolerance_ns(congestion);
}

#include "flow/dip.h"

#include "base/macros.h"

#define INTERVAL_NS (100 * MILLISECOND_NS)
#define INTERVAL_RTTS 16
#define DULL_DOUBLINGS_MAX 4
#define HOLD_QUEUES 2 /* one for the queue to drain, and one for others to see it and follow */

/* Up to here the hold is doubled, which costs little and keeps many flows in better step. */
#define CHEAP_QUEUE_NS MILLISECOND_NS

void dip_init(struct dip *dip, uint64_t now_ns)
{
	*dip = (struct dip){.floor_rtt_ns = TIME_NEVER, .floor_ns = now_ns};
}

bool dip_is_due(const struct dip *dip, uint64_t now_ns, uint64_t rtt_ns)
{
	uint64_t interval_ns = INTERVAL_NS;

	/* Powers of two, so that flows with different intervals still meet. */
	while (interval_ns < INTERVAL_RTTS * rtt_ns)
		interval_ns *= 2;
	return now_ns - dip->floor_ns >= interval_ns << dip->dull_count;
}

void dip_begin(struct dip *dip, uint64_t now_ns, uint64_t queue_ns, bool urgent)
{
	dip->phase = DIP_DRAINING;
	dip->hold_until_ns = now_ns + HOLD_QUEUES * (queue_ns + MIN(queue_ns, CHEAP_QUEUE_NS));
	dip->dull_count = urgent ? 0 : MIN(dip->dull_count + 1, DULL_DOUBLINGS_MAX);
}

void dip_on_send(struct dip *dip, const struct congestion_stamp *stamp)
{
	if (dip->phase == DIP_DRAINING)
		dip->bottom_send = stamp->number;
	dip->last_send = stamp->number;
	dip->phase = stamp->sent_ns < dip->hold_until_ns ? DIP_HOLDING : DIP_NONE;
}

void dip_on_rtt(struct dip *dip, const struct congestion_stamp *stamp, uint64_t rtt_ns)
{
	if (dip->bottom_send != 0 && stamp->number >= dip->bottom_send) {
		dip->bottom_send = 0;
		dip->depths_ns[2] = dip->depths_ns[1];
		dip->depths_ns[1] = dip->depths_ns[0];
		dip->depths_ns[0] = rtt_ns;
		dip->last_floor_rtt_ns = dip->floor_rtt_ns;
		dip->floor_rtt_ns = TIME_NEVER;
	} else if (dip->bottom_send == 0 && stamp->number <= dip->last_send) {
		dip->depths_ns[0] = MIN(dip->depths_ns[0], rtt_ns);
	}
	if (rtt_ns < dip->floor_rtt_ns) {
		dip->floor_rtt_ns = rtt_ns;
		dip->floor_ns = stamp->sent_ns;
	}
}

uint64_t dip_depth_ns(const struct dip *dip)
{
	const uint64_t *depths = dip->depths_ns;

	return CLAMP(depths[0], MIN(depths[1], depths[2]), MAX(depths[1], depths[2]));
}

uint64_t dip_floor_ns(const struct dip *dip)
{
	return MIN(dip->floor_rtt_ns, dip->last_floor_rtt_ns);
}

#include "flow/dip.h"

#include "base/macros.h"

#define INTERVAL_NS (100 * MILLISECOND_NS)
#define INTERVAL_RTTS 16
#define DULL_DOUBLINGS_MAX 4
#define HOLD_QUEUES 2 /* one for the queue to drain, and one for others to see it and follow */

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
	dip->hold_until_ns = now_ns + HOLD_QUEUES * queue_ns;
	dip->dull_count = urgent ? 0 : MIN(dip->dull_count + 1, DULL_DOUBLINGS_MAX);
}

void dip_on_send(struct dip *dip, const struct congestion_stamp *stamp)
{
	if (dip->phase == DIP_DRAINING)
		dip->bottom_send = stamp->number;
	dip->phase = stamp->sent_ns < dip->hold_until_ns ? DIP_HOLDING : DIP_NONE;
}

void dip_on_rtt(struct dip *dip, const struct congestion_stamp *stamp, uint64_t rtt_ns)
{
	if (dip->bottom_send != 0 && stamp->number >= dip->bottom_send) {
		dip->bottom_send = 0;
		dip->last_floor_rtt_ns = dip->floor_rtt_ns;
		dip->floor_rtt_ns = TIME_NEVER;
	}
	if (rtt_ns < dip->floor_rtt_ns) {
		dip->floor_rtt_ns = rtt_ns;
		dip->floor_ns = stamp->sent_ns;
	}
}

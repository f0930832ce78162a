/*
 * Now and then a flow takes its bytes out of the queue for a moment. The RTT that remains is the
 * path's own, which a latecomer has never seen, plus the queue of traffic that doesn't yield.
 *
 * Flows on one bottleneck fall into step, so that the queue really empties: each joins a dip that
 * it notices, and counts the time to its next from the lowest RTT, which all see at once.
 */
#pragma once

#include <stdbool.h>

#include "base/time.h"
#include "flow/congestion.h"

enum dip_phase {
	DIP_NONE,
	DIP_DRAINING,
	DIP_HOLDING, /* for others to join */
};

struct dip {
	enum dip_phase phase;
	uint64_t hold_until_ns;
	uint64_t bottom_send;  /* the first after draining, until it is acknowledged; or 0 */
	uint64_t floor_rtt_ns; /* the least RTT since the last dip */
	uint64_t floor_ns;     /* when that was */
	uint64_t last_floor_rtt_ns;
	uint64_t last_send;	 /* the last of the dip */
	uint64_t depths_ns[3];	 /* the least RTTs of the last dips, newest first */
	unsigned int dull_count; /* dips in a row that showed nothing new */
};

void dip_init(struct dip *dip, uint64_t now_ns);
bool dip_is_due(const struct dip *dip, uint64_t now_ns, uint64_t rtt_ns);
/* `urgent` is for one that something other than time has called for. */
void dip_begin(struct dip *dip, uint64_t now_ns, uint64_t queue_ns, bool urgent);
/* For each send that finds the queue drained. */
void dip_on_send(struct dip *dip, const struct congestion_stamp *stamp);
void dip_on_rtt(struct dip *dip, const struct congestion_stamp *stamp, uint64_t rtt_ns);
/* The RTT that dips leave. It is a median, as one dip may meet a busy CPU or a rival's pause. */
uint64_t dip_depth_ns(const struct dip *dip);
/* The least RTT since the dip before last. */
uint64_t dip_floor_ns(const struct dip *dip);

/* Whether RTTs are lower than the window would make them. */
static inline bool dip_is_active(const struct dip *dip)
{
	return dip->phase != DIP_NONE || dip->bottom_send != 0;
}

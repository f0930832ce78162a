/* Flows under the congestion controller that share one drop-tail queue, in seeded virtual time. */
#pragma once

#include "base/time.h"
#include "flow/congestion.h"

#define BOTTLENECK_FLOWS_MAX 8
#define BOTTLENECK_PACKET 1440

/* Zero gives one flow, a buffer of 100 ms, and no disturbance. */
struct bottleneck {
	uint64_t seed;
	double rate_bps;
	uint64_t rtt_ns;
	uint64_t duration_ns;
	uint64_t warm_up_ns; /* results count from here on */
	size_t buffer_bytes;
	double loss;
	unsigned int flows;
	uint64_t stagger_ns;	/* between the starts of flows */
	uint64_t late_timer_ns; /* each pacing timer fires up to this late */
	uint64_t ack_jitter_ns; /* each acknowledgement comes up to this late */
	size_t poll_bytes;	/* one acknowledgement for this much, as in a cast */
	uint64_t max_rate_bps;
	size_t rival_bytes; /* flow 0 keeps this in flight, whatever happens */
	uint64_t rival_ends_ns;
};

struct bottleneck_result {
	double shares[BOTTLENECK_FLOWS_MAX]; /* of the link's time */
	double busy;			     /* their sum */
	double overflow;		     /* the fraction of packets that met a full buffer */
	double queue_ns;		     /* that a packet meets, on average */
	double wake_ups_per_second;	     /* of pacing timers */
};

struct bottleneck_result bottleneck_run(const struct bottleneck *setup);

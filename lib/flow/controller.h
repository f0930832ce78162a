/* The state of a congestion controller, for the files that make it up. See congestion.h. */
#pragma once

#include "base/memory.h"
#include "base/time.h"
#include "flow/ceiling.h"
#include "flow/congestion.h"
#include "flow/dip.h"

#define ROUND_MIN_NS MILLISECOND_NS	   /* a shorter round has too few samples to filter */
#define STALL_MAX_NS (10 * MILLISECOND_NS) /* a longer round outlasts a wait for the CPU */
#define TRAIN_BYTES 65536		   /* a longer burst is several trains */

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
	bool starting;
	unsigned int empty_rounds;
	unsigned int crowded_rounds;
	struct round round;
	struct dip dip;
	struct two_way two_way;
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

static inline bool is_shallow(const struct congestion *congestion)
{
	return congestion->ceiling.bytes != CEILING_NONE;
}

/* estimate.c */
void estimate_on_rtt(struct congestion *congestion, const struct congestion_ack *ack);
/* As a round ends. */
void estimate_on_round(struct congestion *congestion, uint64_t now_ns);

/* pacing.c */
void pacing_on_send(struct congestion *congestion, uint64_t now_ns, size_t bytes);
void pacing_on_empty_path(struct congestion *congestion, uint64_t now_ns);
/* The bytes that forwarders hold while the path is full and nothing queues. */
uint64_t pacing_forwarded_bytes(const struct congestion *congestion);

/* target.c */
double target_queue_ns(const struct congestion *congestion);
/* Whether the RTT that a dip left suggests traffic that doesn't yield. */
bool target_suspects_rival(const struct congestion *congestion, uint64_t rtt_ns);

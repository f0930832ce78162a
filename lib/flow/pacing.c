/* When a flow's next train may leave, and how long it may be. */
#include "flow/controller.h"

#define PACING_GAIN 1.25
#define START_PACING_GAIN 2.5
#define PACING_CREDIT_NS (2 * MILLISECOND_NS)	 /* a timer this late costs nothing */
#define PACING_QUANTUM_NS (200 * MICROSECOND_NS) /* one wake-up sends at least this long */
#define BURSTS_PER_WINDOW 3
/* Trains are kept so short that all forwarders together hold one for this long. */
#define FORWARDING_NS (3 * MILLISECOND_NS)
#define FORWARDED_PACKETS_MIN 4
#define SHALLOW_BURST_MIN_NS (20 * MICROSECOND_NS)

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

uint64_t pacing_forwarded_bytes(const struct congestion *congestion)
{
	return congestion->forwarders * MIN(forwarded_burst(congestion), TRAIN_BYTES);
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

static uint64_t pacing_gap_ns(const struct congestion *congestion, size_t bytes)
{
	double gain = congestion->starting ? START_PACING_GAIN : PACING_GAIN;
	uint64_t rtt_ns = MIN(congestion->standing_rtt_ns, congestion->round.least_rtt_ns);
	double byte_ns = (double)rtt_ns / (gain * (double)congestion->window);

	if (congestion->config.max_rate_bps != 0)
		byte_ns = MAX(byte_ns, 8.0 * SECOND_NS / (double)congestion->config.max_rate_bps);
	return (uint64_t)(byte_ns * (double)bytes);
}

void pacing_on_send(struct congestion *congestion, uint64_t now_ns, size_t bytes)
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

/* An empty path needs no pause, whatever the estimates were when the last train left. */
void pacing_on_empty_path(struct congestion *congestion, uint64_t now_ns)
{
	if (congestion->config.max_rate_bps == 0 && !is_shallow(congestion))
		congestion->next_send_ns = congestion->paced_ns = MIN(congestion->paced_ns, now_ns);
}

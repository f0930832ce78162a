/*
 * The congestion controller of TCP and cast. It follows delivery rate and delay: queues stay short,
 * and random loss doesn't slow it.
 *
 * A flight is what one acknowledgement can settle: a train for TCP, and all that was sent between
 * two polls for a cast. The caller keeps a stamp for each flight, and counts its bytes in flight.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "flow/two_way.h"

struct congestion_config {
	size_t packet_size;
	size_t min_window;     /* bytes that may always be in flight */
	uint64_t jitter_ns;    /* how late acknowledgements may be for reasons other than a queue */
	uint64_t max_rate_bps; /* 0 for no limit */
	bool times_trains; /* each RTT is that of one train, so it shows what stood ahead of it */
	const struct port_traffic *port; /* NULL for a flow that ignores traffic the other way */
};

/* The state of the flow when a flight left. */
struct congestion_stamp {
	uint64_t sent_ns;
	uint64_t number;    /* counts the flow's sends, from 1 */
	uint64_t in_flight; /* with this flight */
};

struct congestion_ack {
	const struct congestion_stamp *stamp; /* of the newest flight that arrived */
	uint64_t delivered;		      /* bytes newly known to have arrived */
	uint64_t lost;			      /* bytes newly known not to have */
	uint64_t in_flight;		      /* after both */
	uint64_t rtt_ns;		      /* 0 if this gives no sample */
};

struct congestion;

struct congestion *congestion_new(const struct congestion_config *config, uint64_t now_ns);
void congestion_free(struct congestion *congestion);
void congestion_set_jitter(struct congestion *congestion, uint64_t jitter_ns);

/*
 * Says how many nodes on the path wait for a whole train before they send it on, which delays it as
 * a queue would. Another number than before means another path, whose delay is then learned anew.
 */
void congestion_set_forwarders(struct congestion *congestion, unsigned int forwarders);

/* When pacing allows the next train, and how many bytes it should have at most. */
uint64_t congestion_next_send_ns(const struct congestion *congestion);
size_t congestion_burst(const struct congestion *congestion);
/* Bytes that may be in flight. */
uint64_t congestion_window(const struct congestion *congestion);
/* Estimates; 0 before the first sample. */
uint64_t congestion_rate_bps(const struct congestion *congestion);
uint64_t congestion_rtt_ns(const struct congestion *congestion);
/* Until the flow has had enough to send, its rate says nothing of what the path can carry. */
bool congestion_rate_is_tried(const struct congestion *congestion);

/* `in_flight` excludes these bytes. */
struct congestion_stamp congestion_on_send(struct congestion *congestion, uint64_t now_ns,
					   size_t bytes, uint64_t in_flight);
void congestion_on_ack(struct congestion *congestion, uint64_t now_ns,
		       const struct congestion_ack *ack);
/* The sender could send, and has nothing. */
void congestion_on_app_limited(struct congestion *congestion, uint64_t in_flight);
/* Nothing was heard for so long that all in flight counts as lost. */
void congestion_on_timeout(struct congestion *congestion, uint64_t now_ns);

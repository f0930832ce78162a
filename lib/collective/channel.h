/*
 * The data between this site and another: RDMA Writes from one's parcels straight into the other's.
 * Each direction has a stream, which its receiver opens, so a receiver always hears of a failure.
 */
#pragma once

#include "collective/script.h"

struct channel {
	struct group *group;
	uint16_t site;
	struct stream *inlet, *outlet; /* NULL until needed */
	uint64_t rate_bps;	       /* the most that its links can carry; 0 if unknown */
	uint64_t idle_ns;	       /* when they will have sent all that they were given */

	/* The rest is for one round. */
	struct term **terms;
	struct flow **flows;
	size_t term_count, flow_count;
	size_t term_capacity, flow_capacity;
	size_t terms_open, flows_open;
	size_t writes; /* that still use memory */
	bool granted;
	TAILQ_HEAD(, flow) queue; /* those with something ready */
};

void channels_init(struct group *group);
/* Forgets the round. */
void channels_clear(struct group *group);
/* What has been sent is still delivered, but no memory is used any more. */
void channels_release(struct group *group);

void channel_expect(struct channel *channel, struct term *term);
void channel_carry(struct channel *channel, struct flow *flow);
/* Tells each sender where its data goes. */
void channels_grant(struct group *group);
/* More of the flow's parcel is ready. */
void channel_offer(struct flow *flow);
void channels_send(struct group *group);

/* Takes over a stream whose first message this is, unless it returns false. */
bool channel_admit(struct collectives *collectives, struct stream *stream, struct reader *reader);

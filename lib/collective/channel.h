/*
 * The data between this site and another: RDMA Writes from one's parcels straight into the other's.
 * Each direction has a stream, which its receiver opens, so a receiver always hears of a failure.
 */
#pragma once

#include "collective/script.h"

/* A trunk that channels leave the site by. exit.h has its functions. */
struct exit {
	uint64_t idle_ns; /* when it will have sent all that it was given */

	/* The rest is for one round. */
	LIST_ENTRY(exit) link;
	uint32_t trunk;
	uint64_t inflow; /* bytes that come the other way */
	TAILQ_HEAD(, channel) turns;
};

struct channel {
	struct group *group;
	uint16_t site;
	struct stream *inlet, *outlet; /* NULL until needed */
	struct writer grant;	       /* that waits for this site to reach its round; else empty */
	struct exit own_exit;	       /* which others may share */

	/* The rest is for one round. */
	struct term **terms;
	struct flow **flows;
	size_t term_count, flow_count;
	size_t term_capacity, flow_capacity;
	size_t terms_open, flows_open;
	size_t writes; /* that still use memory */
	bool granted;
	bool full;	      /* until its outlet is writable */
	uint64_t inflow;      /* the bytes of its terms */
	uint64_t granted_bps; /* 0 for no limit */
	uint64_t due_ns;      /* when what it has sent would have left at that rate */
	struct way way;
	struct exit *exit;
	TAILQ_ENTRY(channel) turn;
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
/* Acts on the grants that have waited for this round. */
void channels_take_grants(struct group *group);
/* Sends a piece of the flow that is most behind, and returns its length; 0 if it cannot. */
uint32_t channel_advance(struct channel *channel);

/* Takes over a stream whose first message this is, unless it returns false. */
bool channel_admit(struct collectives *collectives, struct stream *stream, struct reader *reader);

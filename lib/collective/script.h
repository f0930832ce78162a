/*
 * One round at one site, as data that flows. A parcel is a run of bytes that becomes ready from its
 * start onwards, as its terms arrive. What is ready goes to its sinks, and out on its flows.
 */
#pragma once

#include "collective/state.h"

/* A source of a parcel: a member's memory, or what another site sends. Several are reduced. */
struct term {
	struct parcel *parcel;
	uint8_t *data;
	uint64_t arrived;
	uint32_t stag;
};

struct flow {
	TAILQ_ENTRY(flow) link; /* in its channel's queue */
	bool queued;
	struct parcel *parcel;
	struct channel *channel;
	uint32_t number; /* among the channel's */
	uint32_t hops;	 /* that its data has left after this one */
	uint32_t stag;
	uint64_t sent;
};

struct parcel {
	STAILQ_ENTRY(parcel) link; /* in the script's queue */
	bool queued;
	SLIST_ENTRY(parcel) all;
	uint8_t *data;
	uint64_t length;
	uint64_t ready;
	uint32_t term_count, sink_count, flow_count;
	struct term *terms;
	uint8_t **sinks;
	struct flow *flows;
};

struct script {
	struct group *group;
	const struct collective_call *call; /* any member's, so not for its pointers */
	uint64_t slice;			    /* of each block, from the group's offset */
	uint64_t piece;			    /* the most that is sent at a time */
	uint64_t lead;	 /* that a flow keeps ahead for each hop that its data has left */
	uint64_t digest; /* of its pattern and call */
	bool agreed;	 /* the leader has found that all made this call */
	SLIST_HEAD(, parcel) parcels;
	STAILQ_HEAD(, parcel) queue; /* those that may have work */
	size_t unfinished;	     /* parcels, flows, Writes, casts, and the agreement */
	struct scratchpad scratch;
	size_t scratch_used;
};

/* script.c */
/* Also tells the channels what they carry. NULL if the node has no memory left for it. */
struct script *script_new(struct group *group, const struct pattern *pattern, struct error *error);
/* For a broadcast that a cast carries. It has one parcel, with one term. */
struct script *script_new_cast(struct group *group);

/* parcel.c */
struct parcel *parcel_new(struct script *script, uint64_t length, uint32_t terms, uint32_t sinks,
			  uint32_t flows);
void term_arrive(struct script *script, struct term *term, uint64_t length);
/* Reduces and copies for a short while. Returns whether there is more to do. */
bool script_work(struct script *script);
void script_free(struct script *script);
void scratchpad_release(struct collectives *collectives, struct scratchpad *scratch);

/*
 * The sending end of a cast's lanes: a multicast group on a rail, or a tree over cables. Each has
 * its own congestion controller. Whichever lane has room takes the next blocks, which stripes them
 * by rate.
 */
#pragma once

#include "cast/reach.h"

struct lane;

struct lanes {
	struct cast *cast;
	struct lane *lanes;
	struct route_lanes *trees;
	size_t first_tree; /* the lanes from here on are those */
	uint64_t next_block;
	uint16_t live; /* a bit for each lane that all pacers hear */
};

/* Takes over the trees. */
void lanes_init(struct lanes *lanes, struct cast *cast, const struct reach *reach);
void lanes_release(struct lanes *lanes);

void lanes_acknowledge(struct lanes *lanes, const struct feedback *feedback);
/* Sends blocks, as far as pacing and windows allow. */
void lanes_send(struct lanes *lanes);
/* Sends an empty packet on each lane that has been idle. */
void lanes_probe(struct lanes *lanes);
/* The first block that may still be on its way. */
uint64_t lanes_settled(const struct lanes *lanes);

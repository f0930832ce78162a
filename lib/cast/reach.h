/* The ways from a sender to its members, as they are when a cast starts. */
#pragma once

#include "cast/state.h"
#include "route/route.h"

#define SMALL_BYTES (UINT64_C(64) * 1024) /* relayed in the time that joining a group takes */

struct reach {
	size_t present; /* members that are on the network */
	size_t mtu;	/* the least on any way */
	bool relayed;	/* by choice, so it has no lanes */
	/* The lanes: our ports that reach all members by multicast, then trees over the cables. */
	uint8_t ports[LANES_MAX];
	size_t port_count;
	struct route_lanes *trees;
	size_t tree_count;
};

/* Finds the members, the MTU and the lanes. The trees kick `cast` when they change. */
struct reach reach_survey(const struct casts *casts, const struct cast_request *request,
			  struct cast *cast);
/* The members' indices, in an order that keeps those together that are near. free() it. */
uint32_t *reach_order(const struct casts *casts, const struct cast_request *request);

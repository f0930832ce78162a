/* How hellos write to the tables of neighbours. Private to this layer. */
#pragma once

#include "net/neighbour.h"

#define NEIGHBOUR_LINKS_MAX UINT8_MAX

/* A neighbour comes with its first link, and goes with its last. */
struct neighbour_change {
	struct neighbour neighbour; /* without links */
	struct neighbour_link link;
	bool up;
};

void neighbours_set_own_incarnation(struct neighbours *neighbours, uint64_t incarnation);
/* On the table's own lcore. Returns the neighbour, which stays in place until it goes. */
const struct neighbour *neighbours_apply(struct neighbours *neighbours,
					 const struct neighbour_change *change);
/* From any other. */
void neighbours_post(struct neighbours *neighbours, const struct neighbour_change *change);

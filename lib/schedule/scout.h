/* A breadth-first search back from a router, over the arcs that a step has not used yet. */
#pragma once

#include "schedule/fabric.h"

struct scout {
	const struct fabric *fabric;
	bool *used;	  /* of each arc */
	uint32_t *found;  /* vertices, the nearest first */
	uint32_t *onward; /* of each vertex that was found: its arc towards the goal */
	uint32_t found_count;
	uint32_t ring_start; /* those from here on are the farthest so far */
	uint64_t work;
};

struct scout scout_make(const struct fabric *fabric);
void scout_release(struct scout *scout);
/* Frees every arc. */
void scout_next_step(struct scout *scout);

/* The first ring is the goal alone. */
void scout_start(struct scout *scout, uint32_t goal);
/* Finds the vertices that are one arc farther, and returns whether there are any. */
bool scout_widen(struct scout *scout);
/* Uses up the path from a vertex that was found, and returns its length. */
size_t scout_claim(struct scout *scout, uint32_t vertex, uint32_t *arcs);

static inline bool scout_has_found(const struct scout *scout, uint32_t vertex)
{
	return scout->onward[vertex] != TOPOLOGY_NONE;
}

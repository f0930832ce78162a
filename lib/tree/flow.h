/*
 * Walks over open links that share none, one from each tree of a grove to the same node. By
 * Edmonds' branching theorem, the trees can all be completed if every node has such walks. The
 * search runs back from the node, so it stays close to it when the trees are near.
 */
#pragma once

#include "tree/grove.h"

struct flow {
	struct grove *grove;
	bool *carries; /* each link */
	uint32_t *touched;
	size_t touched_count, touched_capacity;
	uint64_t served;		   /* a bit for each tree that has a walk */
	uint32_t starts[FOREST_TREES_MAX]; /* where it begins */

	/* Of one search: the vertices, then one for each tree. */
	struct flow_step *steps;
	uint32_t *queue;
	uint32_t search;
};

struct flow flow_new(struct grove *grove);
void flow_release(struct flow *flow);

/* Forgets the last walks, and finds as many as there are to `node`, up to `limit`. */
size_t flow_find(struct flow *flow, uint32_t node, size_t limit);

/* The most walks that share no link from the root to each member, up to `limit`. */
size_t flow_least_cut(const struct link_set *links, const struct members *members, size_t limit);

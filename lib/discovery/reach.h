/* The nodes that one node can reach through contacts that both ends list, by shortest ways. */
#pragma once

#include "discovery/record.h"

#define REACH_NONE UINT32_MAX

/* The nodes that a message passes, from its sender to its addressee. free() `at`. */
struct hops {
	uint64_t *at;
	size_t count;
};

/* Nodes are places in the set, which must not change meanwhile. */
struct reach {
	const struct record_set *set;
	uint32_t *previous; /* for each node: its own for the first, REACH_NONE if not reached */
	uint32_t *order;    /* those that are reached, nearest first */
	size_t count;
};

/* The set has a record of `from`. */
struct reach reach_from(const struct record_set *set, uint64_t from);
void reach_release(struct reach *reach);
/* The node's place, or REACH_NONE unless it is reached. */
uint32_t reach_find(const struct reach *reach, uint64_t incarnation);
/* The way to a node that is reached, and on to its contact `beyond` unless that is 0. */
struct hops reach_hops(const struct reach *reach, uint32_t node, uint64_t beyond);

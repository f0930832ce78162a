/*
 * How nodes are cabled: the one graph type for a described topology and for the discovered map.
 * Nodes, segments and ends are numbered from 0 in the order they were added. A graph only grows;
 * after a change, build another. Any thread may read one that nobody adds to.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/limits.h"

#define TOPOLOGY_NONE UINT32_MAX

/* One port of a node, plugged into a segment. It carries `rate_bps` each way. */
struct topology_end {
	uint32_t node;
	uint32_t segment;
	uint32_t port;	   /* its index on the node */
	uint64_t rate_bps; /* 0 if unknown, which counts as fast */
};

/* Indices into the topology's ends. */
struct topology_ends {
	uint32_t *at;
	size_t count;
	size_t capacity;
};

struct topology_node {
	char name[NODE_NAME_SIZE];
	struct topology_ends ends;
};

/*
 * A cable joins two nodes, however many ports each has on it, and a rail joins more. A segment
 * with one node is a looped cable. Parallel cables are separate segments.
 */
struct topology_segment {
	struct topology_ends ends;
	size_t node_count;
};

struct topology {
	struct topology_node *nodes;
	struct topology_segment *segments;
	struct topology_end *ends;
	size_t node_count, segment_count, end_count;

	size_t node_capacity, segment_capacity, end_capacity;
	struct topology_name *names;
};

struct topology *topology_new(void);
void topology_free(struct topology *topology);

/* The node of that name, which is added if it is new. */
uint32_t topology_add_node(struct topology *topology, const char *name);
uint32_t topology_add_segment(struct topology *topology);
/* Returns the new end. With a `port` of TOPOLOGY_NONE, the node's ends are numbered in turn. */
uint32_t topology_attach(struct topology *topology, uint32_t segment, uint32_t node, uint32_t port,
			 uint64_t rate_bps);
/* A new segment between the next ports of two nodes, of unknown rate. */
uint32_t topology_add_cable(struct topology *topology, uint32_t a, uint32_t b);

/* TOPOLOGY_NONE if there is none. */
uint32_t topology_find_node(const struct topology *topology, const char *name);
/* The same for a name that a user typed, with an error that offers a near one. */
bool topology_lookup(const struct topology *topology, const char *name, uint32_t *node,
		     struct error *error);
/* The node at the far end of a cable from `end`; its own for a loop, TOPOLOGY_NONE on a rail. */
uint32_t topology_peer(const struct topology *topology, uint32_t end);

bool topology_is_on(const struct topology *topology, uint32_t node, uint32_t segment);
bool topology_holds_all(const struct topology *topology, uint32_t segment, const uint32_t *nodes,
			size_t count);

static inline bool topology_is_rail(const struct topology *topology, uint32_t segment)
{
	return topology->segments[segment].node_count > 2;
}

/* Fills in each node's hops from `from`, or TOPOLOGY_NONE where it can't be reached. */
void topology_distances(const struct topology *topology, uint32_t from, uint32_t *distances);

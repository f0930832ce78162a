/*
 * A topology as a directed graph, for this layer alone. Its vertices are the nodes and then the
 * segments. Each end is two links, one from its node to its segment and one back, so a hop is two
 * links and a rail is no special case.
 */
#pragma once

#include "tree/tree.h"

/* An end or a tree that has less than one part in this many of the best rate is far slower. */
#define SLOW_FACTOR 8

struct link_set {
	const struct topology *topology;
	size_t vertex_count;
	uint64_t fastest_bps; /* which stands for an unknown rate too */
	bool *open;	      /* each link: it may be used */
};

/* Who can be reached, each once and without the root, the nearest first. */
struct members {
	uint32_t root;
	uint32_t *at;
	size_t count;
};

static inline uint32_t link_out(uint32_t end)
{
	return 2 * end;
}

static inline uint32_t link_in(uint32_t end)
{
	return 2 * end + 1;
}

static inline uint32_t link_end(uint32_t link)
{
	return link / 2;
}

static inline uint32_t link_reverse(uint32_t link)
{
	return link ^ 1;
}

static inline uint32_t link_tail(const struct link_set *links, uint32_t link)
{
	const struct topology_end *end = &links->topology->ends[link_end(link)];

	return link % 2 == 0 ? end->node : links->topology->node_count + end->segment;
}

static inline uint32_t link_head(const struct link_set *links, uint32_t link)
{
	return link_tail(links, link_reverse(link));
}

static inline bool vertex_is_node(const struct link_set *links, uint32_t vertex)
{
	return vertex < links->topology->node_count;
}

static inline const struct topology_ends *vertex_ends(const struct link_set *links, uint32_t vertex)
{
	const struct topology *topology = links->topology;

	return vertex_is_node(links, vertex)
		       ? &topology->nodes[vertex].ends
		       : &topology->segments[vertex - topology->node_count].ends;
}

/* The link that leaves a vertex by one of its ends. */
static inline uint32_t vertex_exit(const struct link_set *links, uint32_t vertex, uint32_t end)
{
	return vertex_is_node(links, vertex) ? link_out(end) : link_in(end);
}

/* With every link open. */
struct link_set link_set_new(const struct topology *topology);
struct link_set link_set_copy(const struct link_set *links);
void link_set_release(struct link_set *links);

void link_set_close_end(struct link_set *links, uint32_t end);
void link_set_close_rails(struct link_set *links);
void link_set_close_below(struct link_set *links, uint64_t rate_bps);
/* The next class of rates below `rate_bps`, as the slowest in it; 0 after the last. */
uint64_t link_set_next_rate(const struct link_set *links, uint64_t rate_bps);

/* For each vertex, the open links from `from` to it, or TOPOLOGY_NONE. free() it. */
uint32_t *link_set_distances(const struct link_set *links, uint32_t from);
/* free() its `at`. */
struct members link_set_members(const struct link_set *links, const struct tree_group *group);

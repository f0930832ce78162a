/*
 * Trees and paths through a topology, for routes. Nodes that are not members forward too. A hop
 * across a rail is a unicast: it takes up the way out of one end and the way in of another, and
 * those are the directed links that trees and paths do not share.
 *
 * A member that can't be reached is left out. The root and repeats among the members are ignored.
 * The same graph always gives the same result. Any thread may call these.
 */
#pragma once

#include <jansson.h>

#include "topology/topology.h"

#define FOREST_TREES_MAX 64

/* Two ends of one segment, as indices into the topology's ends. */
struct tree_hop {
	uint32_t from;
	uint32_t to;
};

/* Every leaf is a member. A tree with one member is a path. */
struct tree {
	uint32_t root;
	struct tree_hop *hops; /* each after the one that reaches its sender */
	size_t hop_count;
	size_t depth;	   /* the most hops to any member */
	uint64_t rate_bps; /* of its slowest end; 0 if no rate is known */
};

struct forest {
	struct tree *trees;
	size_t count;
};

/* Who a tree is for. */
struct tree_group {
	uint32_t root;
	const uint32_t *members;
	size_t member_count;
};

/*
 * Reaches every member by a shortest path, and shares links where it can. It keeps off ends far
 * slower than the rest, such as a management rail's, unless a member can't be reached without.
 */
struct tree tree_shortest(const struct topology *topology, const struct tree_group *group);
/*
 * The quad-branch tree, if the cables form a 2D mesh of at least 2x2: at most one branch from the
 * root into each quadrant, and shortest to every member.
 */
bool tree_quad_branch(const struct topology *topology, const struct tree_group *group,
		      struct tree *tree);
/* The quad-branch tree on a mesh, and the shortest-path tree elsewhere. */
struct tree tree_multicast(const struct topology *topology, const struct tree_group *group);

/*
 * Up to `limit` trees that share no directed link, as many as the cabling allows and shallow, the
 * fastest first. Trees of cables alone come before any that cross a rail, so that a rail which is
 * slower than it claims holds back only its own. Trees far slower than the first are left out.
 * None if no member can be reached.
 */
struct forest tree_pack(const struct topology *topology, const struct tree_group *group,
			size_t limit);
/*
 * Up to `limit` paths that share no link in either direction, with the fewest hops in all, and the
 * shortest first. Rails and slow ends are treated as in tree_pack().
 */
struct forest tree_paths(const struct topology *topology, uint32_t from, uint32_t to, size_t limit);

/* [{"from", "to"}] with the names of nodes, as topology_dot() takes a route's hops. */
json_t *tree_to_json(const struct topology *topology, const struct tree *tree);

void tree_release(struct tree *tree);
void forest_release(struct forest *forest);

/* What other ways to reach a group would cost, to set beside a tree. */
#pragma once

#include "tree/mesh.h"
#include "tree/tree.h"

struct multicast_cost {
	size_t links;  /* crossings of a link by the message */
	size_t depth;  /* the most hops on its way to a member */
	size_t rounds; /* of sending it, each after the one before */
};

/* The members must be reachable, distinct, and not the root. */

/* The root sends to each member in turn, by a shortest path. */
struct multicast_cost cost_of_unicasts(const struct topology *topology,
				       const struct tree_group *group);
/*
 * Lin and Ni's dual-path multicast. The nodes are numbered along a snake through the rows. One
 * message visits the members above the root in rising order, and another those below.
 */
struct multicast_cost cost_of_dual_path(const struct mesh *mesh, const struct tree_group *group);
/*
 * McKinley, Xu, Esfahanian and Ni's U-mesh. The root and members form a chain in dimension order.
 * Whoever has the message hands half of its part of the chain to the nearest node of that half.
 */
struct multicast_cost cost_of_u_mesh(const struct mesh *mesh, const struct tree_group *group);

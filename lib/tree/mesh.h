/* Finds a 2D mesh in a topology's cables, whatever its nodes are called. */
#pragma once

#include <stdlib.h>

#include "topology/topology.h"

struct mesh_place {
	int x, y;
};

struct mesh {
	int width, height;	   /* each at least 2 */
	struct mesh_place *places; /* of each node; free() it */
};

static inline int mesh_distance(struct mesh_place a, struct mesh_place b)
{
	return abs(a.x - b.x) + abs(a.y - b.y);
}

/* Rails, loops and parallel cables don't matter. A generated mesh keeps its own axes. */
bool mesh_recognise(const struct topology *topology, struct mesh *mesh);

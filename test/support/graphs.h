/* Topologies for tests. */
#pragma once

#include "base/random.h"
#include "topology/topology.h"

/* A shape such as "mesh:4x4", or else the text of a file. Fails the test if it is refused. */
struct topology *graph_of(const char *text);
/* Connected: a random tree, and `extra` more cables, some of them parallel or looped. */
struct topology *graph_random(struct random *random, uint32_t nodes, size_t extra);

/* How two topologies differ, going by the names of nodes alone and not by ports or rates. */
#pragma once

#include <jansson.h>

#include "topology/topology.h"

/*
 * {"matches", "missing_nodes", "extra_nodes", "missing_cables", "extra_cables", "missing_rails",
 * "extra_rails"}. Nodes are names, a cable is {"a", "b"} and a rail is {"nodes"}. What is missing
 * is in `expected` only. Each of several parallel cables counts.
 */
json_t *topology_compare(const struct topology *expected, const struct topology *found);

/* Whether topology_compare() would find nothing. */
bool topology_equal(const struct topology *a, const struct topology *b);

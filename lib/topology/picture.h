/* A topology as JSON, and pictures made from that JSON, so that a client can draw a node's map. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "topology/topology.h"

/*
 * {"nodes": [{"name"}], "cables": [{"a", "b", "a_ports", "b_ports", "rate_bps"}],
 *  "rails": [{"nodes", "ports", "rate_bps"}]}, where a rail has one entry for each end.
 * `loads_bps` is NULL, or what each end is sending: cables then have "a_load_bps" and
 * "b_load_bps", and rails "loads_bps". Nodes are in the topology's order.
 */
json_t *topology_to_json(const struct topology *topology, const uint64_t *loads_bps);
/* The reverse, without the loads. Returns NULL with an error. */
struct topology *topology_from_json(const json_t *map, struct error *error);

/*
 * Graphviz's language. It draws the loads that `map` has, and its "routes" if it has any:
 * [{"name", "hops": [{"from", "to"}]}] with the names of nodes. free() it.
 */
char *topology_dot(const json_t *map);
/* The same, laid out by running Graphviz. It blocks. free() it; NULL with an error. */
char *topology_svg(const json_t *map, struct error *error);
/* Writes any text as a quoted name or label of that language. */
void dot_put_quoted(FILE *out, const char *text);

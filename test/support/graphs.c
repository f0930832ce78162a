#include "support/graphs.h"

#include <stdio.h>

#include "support/test.h"
#include "topology/load.h"

struct topology *graph_of(const char *text)
{
	struct error error;
	struct topology *topology = topology_is_shape(text) ? topology_generate(text, &error)
							    : topology_import(text, "file", &error);

	if (topology == NULL)
		fail_msg("%s", error.text);
	return topology;
}

struct topology *graph_random(struct random *random, uint32_t nodes, size_t extra)
{
	struct topology *topology = topology_new();
	char name[NODE_NAME_SIZE];

	for (uint32_t node = 0; node < nodes; node++) {
		snprintf(name, sizeof(name), "n%u", node + 1);
		topology_add_node(topology, name);
		if (node > 0)
			topology_add_cable(topology, node, random_below(random, node));
	}
	for (size_t i = 0; i < extra; i++) {
		uint32_t from = random_below(random, nodes);

		topology_add_cable(topology, from, random_below(random, nodes));
	}
	return topology;
}

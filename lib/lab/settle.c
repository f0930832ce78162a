/* Waits until the nodes know what the lab knows. */
#include "lab/lab.h"

#define STEP_NS (100 * MICROSECOND_NS)
#define LIMIT_NS (30 * SECOND_NS)

static bool knows_neighbours(const struct node *node, const struct topology *wiring)
{
	const struct neighbours *neighbours = node->lcores[node->owner_count - 1].neighbours;
	const struct topology_ends *ends =
		&wiring->nodes[topology_find_node(wiring, node->name)].ends;
	size_t links[PORTS_MAX] = {0};

	for (const struct neighbour *at = NULL; (at = neighbours_next(neighbours, at)) != NULL;)
		for (unsigned int i = 0; i < at->link_count; i++)
			links[at->links[i].endpoint.port]++;
	for (size_t i = 0; i < ends->count; i++) {
		const struct topology_end *end = &wiring->ends[ends->at[i]];

		if (links[end->port] < wiring->segments[end->segment].node_count - 1)
			return false;
	}
	return true;
}

bool lab_settle(struct lab *lab)
{
	uint64_t end_ns = lab->timers.now_ns + LIMIT_NS;
	struct topology *wiring = lab_wiring(lab);
	size_t settled = 0;

	while (settled < lab->size && lab->timers.now_ns < end_ns) {
		const struct node *node = lab_node(&lab->members[settled]);

		if (node == NULL || topology_find_node(wiring, node->name) == TOPOLOGY_NONE ||
		    knows_neighbours(node, wiring))
			settled++;
		else
			lab_run(lab, STEP_NS);
	}
	topology_free(wiring);
	return settled == lab->size;
}

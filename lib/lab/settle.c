/* Waits until the nodes know what the lab knows. */
#include "base/memory.h"
#include "discovery/discovery.h"
#include "lab/lab.h"

#define STEP_NS (100 * MICROSECOND_NS)
#define STEP_DIVISOR 32 /* a look at a large lab is slow, so steps grow with the wait */
#define LIMIT_NS (30 * SECOND_NS)

static const struct lcore *last_lcore(const struct node *node)
{
	return &node->lcores[node->lcore_count - 1];
}

static void count_links(const struct neighbour *neighbour, size_t *links)
{
	for (unsigned int i = 0; i < neighbour->link_count; i++)
		links[neighbour->links[i].endpoint.port]++;
}

static bool knows_neighbours(const struct node *node, const struct topology *wiring, uint32_t index)
{
	const struct neighbours *neighbours = last_lcore(node)->adjacent;
	const struct topology_ends *ends = &wiring->nodes[index].ends;
	size_t links[PORTS_MAX] = {0};

	count_links(neighbours_self(neighbours), links);
	for (const struct neighbour *at = NULL; (at = neighbours_next(neighbours, at)) != NULL;)
		count_links(at, links);
	for (size_t i = 0; i < ends->count; i++) {
		const struct topology_end *end = &wiring->ends[ends->at[i]];

		if (links[end->port] < wiring->segments[end->segment].ends.count - 1)
			return false;
	}
	return true;
}

static bool share_maps(const struct node **nodes, const struct topology *wiring, uint32_t index)
{
	const struct topology_ends *ends = &wiring->nodes[index].ends;

	for (size_t i = 0; i < ends->count; i++) {
		uint32_t segment = wiring->ends[ends->at[i]].segment;
		uint32_t first = wiring->ends[wiring->segments[segment].ends.at[0]].node;

		if (maps_version(last_lcore(nodes[first])->maps) !=
		    maps_version(last_lcore(nodes[index])->maps))
			return false;
	}
	return true;
}

/* The living nodes, in the wiring's order. free() it. */
static const struct node **list_nodes(const struct lab *lab, const struct topology *wiring)
{
	const struct node **nodes = NEW_ARRAY(const struct node *, wiring->node_count);

	for (size_t i = 0; i < lab->size; i++) {
		const struct node *node = lab_node(&lab->members[i]);

		if (node != NULL)
			nodes[topology_find_node(wiring, node->name)] = node;
	}
	return nodes;
}

static bool is_settled(const struct lab *lab)
{
	for (size_t i = 0; i < lab->size; i++)
		if (lab_node(&lab->members[i]) != NULL &&
		    !discovery_settled(lab_node(&lab->members[i])->discovery))
			return false;

	struct topology *wiring = lab_wiring(lab);
	const struct node **nodes = list_nodes(lab, wiring);
	bool settled = true;

	for (uint32_t i = 0; settled && i < wiring->node_count; i++)
		settled = share_maps(nodes, wiring, i) && knows_neighbours(nodes[i], wiring, i);
	free(nodes);
	topology_free(wiring);
	return settled;
}

bool lab_settle(struct lab *lab)
{
	uint64_t start_ns = lab->timers.now_ns;

	while (!is_settled(lab)) {
		uint64_t waited_ns = lab->timers.now_ns - start_ns;

		if (waited_ns >= LIMIT_NS)
			return false;
		lab_run(lab, MAX(STEP_NS, waited_ns / STEP_DIVISOR));
	}
	return true;
}

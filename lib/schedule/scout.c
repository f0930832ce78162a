#include "schedule/scout.h"

#include <string.h>

#include "base/memory.h"

#define AT_GOAL (TOPOLOGY_NONE - 1)

struct scout scout_make(const struct fabric *fabric)
{
	struct scout scout = {
		.fabric = fabric,
		.used = NEW_ARRAY(bool, fabric->arc_count),
		.found = NEW_ARRAY(uint32_t, fabric->vertices),
		.onward = NEW_ARRAY(uint32_t, fabric->vertices),
	};

	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++)
		scout.onward[vertex] = TOPOLOGY_NONE;
	return scout;
}

void scout_release(struct scout *scout)
{
	free(scout->used);
	free(scout->found);
	free(scout->onward);
}

void scout_next_step(struct scout *scout)
{
	memset(scout->used, 0, scout->fabric->arc_count * sizeof(*scout->used));
}

void scout_start(struct scout *scout, uint32_t goal)
{
	for (uint32_t i = 0; i < scout->found_count; i++)
		scout->onward[scout->found[i]] = TOPOLOGY_NONE;
	scout->onward[goal] = AT_GOAL;
	scout->found[0] = goal;
	scout->found_count = 1;
	scout->ring_start = 0;
}

bool scout_widen(struct scout *scout)
{
	const struct fabric *fabric = scout->fabric;
	uint32_t ring_end = scout->found_count;

	for (; scout->ring_start < ring_end; scout->ring_start++) {
		uint32_t vertex = scout->found[scout->ring_start];

		scout->work += fabric_degree(fabric, vertex);
		FOREACH_EXIT(arc, fabric, vertex) {
			uint32_t neighbour = fabric->arcs[arc].head;

			if (!scout->used[arc ^ 1] && !scout_has_found(scout, neighbour)) {
				scout->onward[neighbour] = arc ^ 1;
				scout->found[scout->found_count++] = neighbour;
			}
		}
	}
	return scout->found_count > ring_end;
}

size_t scout_claim(struct scout *scout, uint32_t vertex, uint32_t *arcs)
{
	size_t count = 0;

	while (scout->onward[vertex] != AT_GOAL) {
		uint32_t arc = scout->onward[vertex];

		scout->used[arc] = true;
		arcs[count++] = arc;
		vertex = scout->fabric->arcs[arc].head;
	}
	return count;
}

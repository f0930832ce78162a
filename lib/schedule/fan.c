#include "schedule/fan.h"

#include <string.h>

#include "base/memory.h"

/* In `via`, which otherwise holds the arc by which the search came. */
#define UNREACHED UINT32_MAX
#define SOURCE (UINT32_MAX - 1)

struct fan fan_make(const struct fabric *fabric)
{
	return (struct fan){
		.fabric = fabric,
		.supply = NEW_ARRAY(uint32_t, fabric->vertices),
		.started = NEW_ARRAY(uint32_t, fabric->vertices),
		.cut_off = NEW_ARRAY(bool, fabric->vertices),
		.flow = NEW_ARRAY(int8_t, fabric->arc_count),
		.via = NEW_ARRAY(uint32_t, fabric->vertices),
	};
}

void fan_release(struct fan *fan)
{
	free(fan->supply);
	free(fan->started);
	free(fan->cut_off);
	free(fan->flow);
	free(fan->via);
}

void fan_clear(struct fan *fan)
{
	size_t vertices = fan->fabric->vertices;

	memset(fan->supply, 0, vertices * sizeof(*fan->supply));
	memset(fan->started, 0, vertices * sizeof(*fan->started));
	memset(fan->cut_off, 0, vertices * sizeof(*fan->cut_off));
	memset(fan->flow, 0, fan->fabric->arc_count * sizeof(*fan->flow));
}

static bool search(struct fan *fan, uint32_t router)
{
	const struct fabric *fabric = fan->fabric;
	uint32_t queue[FABRIC_VERTICES_MAX];
	uint32_t count = 0;

	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++) {
		fan->via[vertex] = fan->supply[vertex] > 0 ? SOURCE : UNREACHED;
		if (fan->supply[vertex] > 0)
			queue[count++] = vertex;
	}
	fan->work += fabric->vertices;
	for (uint32_t i = 0; i < count && fan->via[router] == UNREACHED; i++) {
		fan->work += fabric_degree(fabric, queue[i]);
		FOREACH_EXIT(arc, fabric, queue[i]) {
			uint32_t head = fabric->arcs[arc].head;

			if (fan->flow[arc] < 1 && fan->via[head] == UNREACHED) {
				fan->via[head] = arc;
				queue[count++] = head;
			}
		}
	}
	return fan->via[router] != UNREACHED;
}

bool fan_extend(struct fan *fan, uint32_t router)
{
	if (fan->cut_off[router])
		return false;
	if (!search(fan, router)) {
		for (uint32_t vertex = 0; vertex < fan->fabric->vertices; vertex++)
			fan->cut_off[vertex] = fan->via[vertex] == UNREACHED;
		return false;
	}

	uint32_t vertex = router;

	for (; fan->via[vertex] != SOURCE; vertex = fan->fabric->arcs[fan->via[vertex]].tail) {
		fan->flow[fan->via[vertex]]++;
		fan->flow[fan->via[vertex] ^ 1]--;
	}
	fan->supply[vertex]--;
	fan->started[vertex]++;
	return true;
}

/* Removes the flow of one arc into the vertex, and returns that arc. */
static uint32_t take_entry(struct fan *fan, uint32_t vertex)
{
	const uint32_t *exit = &fan->fabric->exits[fan->fabric->first_exit[vertex]];

	while (fan->flow[*exit] >= 0)
		exit++;
	fan->flow[*exit] = fan->flow[*exit ^ 1] = 0;
	return *exit ^ 1;
}

size_t fan_take(struct fan *fan, uint32_t router, uint32_t *source, uint32_t *arcs)
{
	const struct fabric *fabric = fan->fabric;
	uint32_t backward[FABRIC_VERTICES_MAX];
	uint32_t vertex = router;
	size_t count = 0;

	while (fan->started[vertex] == 0) {
		backward[count++] = take_entry(fan, vertex);
		vertex = fabric->arcs[backward[count - 1]].tail;
		/* A flow may hold loops, which a path has no use for. */
		for (size_t i = 0; i < count; i++)
			if (fabric->arcs[backward[i]].head == vertex)
				count = i;
	}
	fan->started[vertex]--;
	*source = vertex;
	for (size_t i = 0; i < count; i++)
		arcs[i] = backward[count - 1 - i];
	return count;
}

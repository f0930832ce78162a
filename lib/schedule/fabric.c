#include "schedule/fabric.h"

#include <string.h>

#include "base/memory.h"
#include "schedule/tour.h"

static void add_link(struct fabric *fabric, uint32_t a, uint32_t a_end, uint32_t b, uint32_t b_end)
{
	fabric->arcs[fabric->arc_count++] = (struct arc){a, b, a_end};
	fabric->arcs[fabric->arc_count++] = (struct arc){b, a, b_end};
}

static void add_segment(struct fabric *fabric, const struct topology *topology,
			const struct topology_ends *ends)
{
	if (ends->count == 2) {
		add_link(fabric, topology->ends[ends->at[0]].node, ends->at[0],
			 topology->ends[ends->at[1]].node, ends->at[1]);
		return;
	}
	for (size_t i = 0; i < ends->count; i++)
		add_link(fabric, topology->ends[ends->at[i]].node, ends->at[i], fabric->vertices,
			 TOPOLOGY_NONE);
	fabric->vertices++;
}

static void index_exits(struct fabric *fabric)
{
	fabric->exits = NEW_ARRAY(uint32_t, fabric->arc_count);
	fabric->first_exit = NEW_ARRAY(uint32_t, fabric->vertices + 1);
	for (uint32_t arc = 0; arc < fabric->arc_count; arc++)
		fabric->first_exit[fabric->arcs[arc].tail]++;
	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++)
		fabric->first_exit[vertex + 1] += fabric->first_exit[vertex];
	for (uint32_t arc = fabric->arc_count; arc-- > 0;)
		fabric->exits[--fabric->first_exit[fabric->arcs[arc].tail]] = arc;
}

static void measure_distances(struct fabric *fabric, uint32_t router)
{
	uint16_t *distances = &fabric->distances[(size_t)router * fabric->vertices];
	uint32_t queue[FABRIC_VERTICES_MAX];
	uint32_t count = 0;

	memset(distances, 0xff, fabric->vertices * sizeof(*distances));
	distances[router] = 0;
	queue[count++] = router;
	for (uint32_t i = 0; i < count; i++) {
		FOREACH_EXIT(arc, fabric, queue[i]) {
			uint32_t head = fabric->arcs[arc].head;

			if (distances[head] == UINT16_MAX) {
				distances[head] = distances[queue[i]] + 1;
				queue[count++] = head;
			}
		}
	}
}

struct fabric *fabric_new(const struct topology *topology, const struct plan_request *request)
{
	struct fabric *fabric = NEW(struct fabric);

	fabric->routers = fabric->vertices = topology->node_count;
	fabric->fat = request->fat;
	fabric->processors = fabric->routers * fabric->fat;
	fabric->root = request->root;
	fabric->arcs = NEW_ARRAY(struct arc, 2 * topology->end_count);
	for (size_t i = 0; i < topology->segment_count; i++)
		if (topology->segments[i].node_count > 1)
			add_segment(fabric, topology, &topology->segments[i].ends);
	index_exits(fabric);

	fabric->distances = NEW_ARRAY(uint16_t, (size_t)fabric->routers * fabric->vertices);
	for (uint32_t router = 0; router < fabric->routers; router++) {
		measure_distances(fabric, router);
		fabric->degree_max = MAX(fabric->degree_max, fabric_degree(fabric, router));
	}
	fabric->ports = request->ports > 0 ? request->ports : MAX(fabric->degree_max, 1);
	fabric->ports = MIN(fabric->ports, fabric->processors - 1);

	fabric->tour = NEW_ARRAY(uint32_t, fabric->routers);
	fabric->spidergon = tour_spidergon(fabric, fabric->tour);
	if (!fabric->spidergon && !tour_ring(fabric, fabric->tour))
		tour_depth_first(fabric, fabric->tour);
	return fabric;
}

void fabric_free(struct fabric *fabric)
{
	free(fabric->arcs);
	free(fabric->exits);
	free(fabric->first_exit);
	free(fabric->distances);
	free(fabric->tour);
	free(fabric);
}

uint32_t fabric_arc(const struct fabric *fabric, uint32_t tail, uint32_t head)
{
	FOREACH_EXIT(arc, fabric, tail)
		if (fabric->arcs[arc].head == head)
			return arc;
	return TOPOLOGY_NONE;
}

void fabric_add_transfer(const struct fabric *fabric, struct plan *plan,
			 struct plan_transfer transfer, const uint32_t *arcs, size_t count)
{
	struct tree_hop path[PLAN_PROCESSORS_MAX];
	size_t hops = 0;

	for (size_t i = 0; i < count; i++) {
		const struct arc *arc = &fabric->arcs[arcs[i]];

		if (arc->tail < fabric->routers)
			path[hops].from = arc->end;
		if (arc->head < fabric->routers)
			path[hops++].to = fabric->arcs[arcs[i] ^ 1].end;
	}
	plan_add(plan, transfer, path, hops);
}

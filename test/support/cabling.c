#include "support/cabling.h"

#include "base/memory.h"
#include "discovery/discovery.h"
#include "support/test.h"
#include "topology/compare.h"

const struct map *cabling_map(const struct lab_member *member)
{
	const struct node *node = lab_node(member);

	return maps_current(node->lcores[node->lcore_count - 1].maps);
}

struct lab_member *cabling_manager(struct lab *lab, const struct lab_member *asked)
{
	const struct map *map = cabling_map(asked);

	return &lab->members[topology_find_node(lab->config.topology,
						map->topology->nodes[map->manager].name)];
}

static struct topology *partition_of(const struct topology *wiring, const char *name)
{
	uint32_t *distances = NEW_ARRAY(uint32_t, wiring->node_count);
	struct topology *partition = topology_new();

	topology_distances(wiring, topology_find_node(wiring, name), distances);
	topology_add_node(partition, name);
	for (size_t i = 0; i < wiring->segment_count; i++) {
		const struct topology_ends *ends = &wiring->segments[i].ends;

		if (ends->count < 2 || distances[wiring->ends[ends->at[0]].node] == TOPOLOGY_NONE)
			continue;

		uint32_t segment = topology_add_segment(partition);

		for (size_t j = 0; j < ends->count; j++) {
			const struct topology_end *end = &wiring->ends[ends->at[j]];

			topology_attach(partition, segment,
					topology_add_node(partition, wiring->nodes[end->node].name),
					end->port, end->rate_bps);
		}
	}
	free(distances);
	return partition;
}

static uint32_t segment_at(const struct topology *topology, const char *name, uint32_t port)
{
	const struct topology_ends *ends =
		&topology->nodes[topology_find_node(topology, name)].ends;

	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].port == port)
			return topology->ends[ends->at[i]].segment;
	return TOPOLOGY_NONE;
}

/* Names alone would not show that two parallel cables have been swapped. */
static bool has_same_ports(const struct topology *wiring, const struct topology *map)
{
	for (size_t i = 0; i < wiring->end_count; i++) {
		const struct topology_end *end = &wiring->ends[i];
		const struct topology_end *first =
			&wiring->ends[wiring->segments[end->segment].ends.at[0]];
		uint32_t segment = segment_at(map, wiring->nodes[end->node].name, end->port);

		if (segment == TOPOLOGY_NONE ||
		    segment != segment_at(map, wiring->nodes[first->node].name, first->port))
			return false;
	}
	return wiring->end_count == map->end_count;
}

static bool is_right(const struct lab_member *member, const struct topology *wiring)
{
	struct topology *partition = partition_of(wiring, lab_node(member)->name);
	const struct topology *map = cabling_map(member)->topology;
	bool right = topology_equal(partition, map) && has_same_ports(partition, map);

	topology_free(partition);
	return right;
}

bool cabling_is_right(const struct lab *lab, const struct lab_member *member)
{
	struct topology *wiring = lab_wiring(lab);
	bool right = is_right(member, wiring);

	topology_free(wiring);
	return right;
}

const struct lab_member *cabling_find_wrong(const struct lab *lab)
{
	const struct lab_member *end = lab->members + lab->size;
	const struct lab_member *member;

	for (member = lab->members; member < end; member++)
		if (lab_node(member) != NULL && !discovery_settled(lab_node(member)->discovery))
			return member;

	struct topology *wiring = lab_wiring(lab);

	for (member = lab->members; member < end; member++)
		if (lab_node(member) != NULL && !is_right(member, wiring))
			break;
	topology_free(wiring);
	return member < end ? member : NULL;
}

uint64_t cabling_converge(struct lab *lab, uint64_t step_ns, uint64_t limit_ns)
{
	for (uint64_t waited_ns = step_ns; waited_ns <= limit_ns; waited_ns += step_ns) {
		lab_run(lab, step_ns);
		if (cabling_find_wrong(lab) == NULL)
			return waited_ns;
	}
	return TIME_NEVER;
}

uint64_t cabling_count(const struct lab *lab, const char *name)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < lab->size; i++) {
		const struct node *node = lab_node(&lab->members[i]);

		for (unsigned int j = 0; node != NULL && j < node->lcore_count; j++) {
			const uint64_t *value =
				counters_find(&node->lcores[j].loop->counters, name);

			sum += value != NULL ? *value : 0;
		}
	}
	return sum;
}

void cabling_assert_no_drops(const struct lab *lab)
{
	assert_int_equal(cabling_count(lab, "forward.drop_overrun"), 0);
	assert_int_equal(cabling_count(lab, "forward.drop_no_buffer"), 0);
	assert_int_equal(cabling_count(lab, "net.drop_backlog"), 0);
	for (size_t i = 0; i < lab->size; i++)
		for (size_t port = 0; port < lab->members[i].port_count; port++)
			assert_int_equal(wire_counts(lab->members[i].ports[port])->no_buffer, 0);
}

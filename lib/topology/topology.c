#include "topology/topology.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"

struct topology_name {
	char text[NODE_NAME_SIZE];
	uint32_t node;
	UT_hash_handle hh;
};

struct topology *topology_new(void)
{
	return NEW(struct topology);
}

void topology_free(struct topology *topology)
{
	if (topology == NULL)
		return;

	struct topology_name *name = topology->names;

	HASH_CLEAR(hh, topology->names);
	for (struct topology_name *next; name != NULL; name = next) {
		next = name->hh.next;
		free(name);
	}
	for (size_t i = 0; i < topology->node_count; i++)
		free(topology->nodes[i].ends.at);
	for (size_t i = 0; i < topology->segment_count; i++)
		free(topology->segments[i].ends.at);
	free(topology->nodes);
	free(topology->segments);
	free(topology->ends);
	free(topology);
}

uint32_t topology_find_node(const struct topology *topology, const char *name)
{
	struct topology_name *found;

	HASH_FIND_STR(topology->names, name, found);
	return found != NULL ? found->node : TOPOLOGY_NONE;
}

uint32_t topology_add_node(struct topology *topology, const char *name)
{
	uint32_t known = topology_find_node(topology, name);

	if (known != TOPOLOGY_NONE)
		return known;

	struct topology_name *entry = NEW(struct topology_name);

	snprintf(entry->text, sizeof(entry->text), "%s", name);
	entry->node = topology->node_count++;
	HASH_ADD_STR(topology->names, text, entry);
	RESERVE(topology->nodes, topology->node_capacity, topology->node_count);
	topology->nodes[entry->node] = (struct topology_node){0};
	memcpy(topology->nodes[entry->node].name, entry->text, sizeof(entry->text));
	return entry->node;
}

uint32_t topology_add_segment(struct topology *topology)
{
	RESERVE(topology->segments, topology->segment_capacity, topology->segment_count + 1);
	topology->segments[topology->segment_count] = (struct topology_segment){0};
	return topology->segment_count++;
}

static void append(struct topology_ends *ends, uint32_t end)
{
	RESERVE(ends->at, ends->capacity, ends->count + 1);
	ends->at[ends->count++] = end;
}

bool topology_is_on(const struct topology *topology, uint32_t node, uint32_t segment)
{
	const struct topology_ends *ends = &topology->nodes[node].ends;

	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].segment == segment)
			return true;
	return false;
}

bool topology_holds_all(const struct topology *topology, uint32_t segment, const uint32_t *nodes,
			size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!topology_is_on(topology, nodes[i], segment))
			return false;
	return true;
}

uint32_t topology_attach(struct topology *topology, uint32_t segment, uint32_t node, uint32_t port,
			 uint64_t rate_bps)
{
	uint32_t end = topology->end_count++;

	RESERVE(topology->ends, topology->end_capacity, topology->end_count);
	topology->ends[end] = (struct topology_end){
		.node = node,
		.segment = segment,
		.port = port != TOPOLOGY_NONE ? port : topology->nodes[node].ends.count,
		.rate_bps = rate_bps,
	};
	topology->segments[segment].node_count += !topology_is_on(topology, node, segment);
	append(&topology->nodes[node].ends, end);
	append(&topology->segments[segment].ends, end);
	return end;
}

uint32_t topology_add_cable(struct topology *topology, uint32_t a, uint32_t b)
{
	uint32_t segment = topology_add_segment(topology);

	topology_attach(topology, segment, a, TOPOLOGY_NONE, 0);
	topology_attach(topology, segment, b, TOPOLOGY_NONE, 0);
	return segment;
}

bool topology_lookup(const struct topology *topology, const char *name, uint32_t *node,
		     struct error *error)
{
	*node = topology_find_node(topology, name);
	if (*node != TOPOLOGY_NONE)
		return true;

	size_t count = topology->node_count;
	const char **names = NEW_ARRAY(const char *, count);

	for (size_t i = 0; i < count; i++)
		names[i] = topology->nodes[i].name;

	const char *nearest = text_nearest(name, names, count);

	error_set(error, "no node \"%s\"; the topology has %s to %s%s%s", name, names[0],
		  names[count - 1], nearest != NULL ? ", and the nearest is " : "",
		  nearest != NULL ? nearest : "");
	free(names);
	return false;
}

uint32_t topology_peer(const struct topology *topology, uint32_t end)
{
	const struct topology_end *near = &topology->ends[end];
	const struct topology_ends *ends = &topology->segments[near->segment].ends;

	if (topology_is_rail(topology, near->segment))
		return TOPOLOGY_NONE;
	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].node != near->node)
			return topology->ends[ends->at[i]].node;
	return near->node;
}

void topology_distances(const struct topology *topology, uint32_t from, uint32_t *distances)
{
	uint32_t *queue = NEW_ARRAY(uint32_t, topology->node_count);
	bool *crossed = NEW_ARRAY(bool, topology->segment_count);
	size_t queued = 1;

	for (size_t i = 0; i < topology->node_count; i++)
		distances[i] = TOPOLOGY_NONE;
	distances[from] = 0;
	queue[0] = from;
	for (size_t head = 0; head < queued; head++) {
		const struct topology_ends *exits = &topology->nodes[queue[head]].ends;

		for (size_t i = 0; i < exits->count; i++) {
			uint32_t segment = topology->ends[exits->at[i]].segment;
			const struct topology_ends *far = &topology->segments[segment].ends;

			for (size_t j = 0; !crossed[segment] && j < far->count; j++) {
				uint32_t node = topology->ends[far->at[j]].node;

				if (distances[node] == TOPOLOGY_NONE) {
					distances[node] = distances[queue[head]] + 1;
					queue[queued++] = node;
				}
			}
			crossed[segment] = true;
		}
	}
	free(crossed);
	free(queue);
}

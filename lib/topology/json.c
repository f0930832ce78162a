/* A topology as JSON, and back. */
#include "control/json.h"
#include "topology/import.h"
#include "topology/picture.h"

/* A cable's two sides. */
static const struct {
	const char *node, *ports, *load;
} sides[] = {{"a", "a_ports", "a_load_bps"}, {"b", "b_ports", "b_load_bps"}};

static json_t *name_of(const struct topology *topology, uint32_t end)
{
	return json_text(topology->nodes[topology->ends[end].node].name);
}

static json_t *slowest_rate(const struct topology *topology, const struct topology_ends *ends)
{
	uint64_t slowest = UINT64_MAX;

	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].rate_bps != 0)
			slowest = MIN(slowest, topology->ends[ends->at[i]].rate_bps);
	return slowest != UINT64_MAX ? json_count(slowest) : json_null();
}

static json_t *describe_cable(const struct topology *topology, const struct topology_segment *cable,
			      const uint64_t *loads_bps)
{
	uint32_t first = topology->ends[cable->ends.at[0]].node;
	json_t *result = json_pack("{snsns[]s[]}", "a", "b", "a_ports", "b_ports");

	for (size_t i = 0; i < cable->ends.count; i++) {
		uint32_t end = cable->ends.at[i];
		bool side = cable->node_count == 1 ? i > 0 : topology->ends[end].node != first;

		json_object_set_new(result, sides[side].node, name_of(topology, end));
		json_array_append_new(json_object_get(result, sides[side].ports),
				      json_count(topology->ends[end].port));
		if (loads_bps != NULL)
			json_object_set_new(result, sides[side].load,
					    json_count(json_get_count(result, sides[side].load) +
						       loads_bps[end]));
	}
	json_object_set_new(result, "rate_bps", slowest_rate(topology, &cable->ends));
	return result;
}

static json_t *describe_rail(const struct topology *topology, const struct topology_ends *ends,
			     const uint64_t *loads_bps)
{
	json_t *nodes = json_array();
	json_t *ports = json_array();
	json_t *loads = loads_bps != NULL ? json_array() : NULL;

	for (size_t i = 0; i < ends->count; i++) {
		json_array_append_new(nodes, name_of(topology, ends->at[i]));
		json_array_append_new(ports, json_count(topology->ends[ends->at[i]].port));
		if (loads != NULL)
			json_array_append_new(loads, json_count(loads_bps[ends->at[i]]));
	}
	return json_pack("{sosososo*}", "nodes", nodes, "ports", ports, "rate_bps",
			 slowest_rate(topology, ends), "loads_bps", loads);
}

json_t *topology_to_json(const struct topology *topology, const uint64_t *loads_bps)
{
	json_t *nodes = json_array();
	json_t *cables = json_array();
	json_t *rails = json_array();

	for (size_t i = 0; i < topology->node_count; i++)
		json_array_append_new(
			nodes, json_pack("{so}", "name", json_text(topology->nodes[i].name)));
	for (uint32_t i = 0; i < topology->segment_count; i++) {
		const struct topology_segment *segment = &topology->segments[i];

		if (topology_is_rail(topology, i))
			json_array_append_new(rails,
					      describe_rail(topology, &segment->ends, loads_bps));
		else if (segment->ends.count > 1)
			json_array_append_new(cables, describe_cable(topology, segment, loads_bps));
	}
	return json_pack("{sososo}", "nodes", nodes, "cables", cables, "rails", rails);
}

/* Plugs a port into the newest segment. */
static bool attach(struct topology *topology, const json_t *segment, const json_t *name,
		   const json_t *port, struct error *error)
{
	uint32_t node;

	if (!import_node(topology, json_is_string(name) ? json_string_value(name) : "", &node,
			 error))
		return false;
	topology_attach(topology, topology->segment_count - 1, node,
			port != NULL ? (uint32_t)json_integer_value(port) : TOPOLOGY_NONE,
			json_get_count(segment, "rate_bps"));
	return true;
}

static bool read_cable(struct topology *topology, const json_t *cable, struct error *error)
{
	topology_add_segment(topology);
	for (size_t side = 0; side < ARRAY_SIZE(sides); side++) {
		const json_t *ports = json_object_get(cable, sides[side].ports);

		for (size_t i = 0; i < MAX(1, json_array_size(ports)); i++)
			if (!attach(topology, cable, json_object_get(cable, sides[side].node),
				    json_array_get(ports, i), error))
				return false;
	}
	return true;
}

static bool read_rail(struct topology *topology, const json_t *rail, struct error *error)
{
	const json_t *nodes = json_object_get(rail, "nodes");

	topology_add_segment(topology);
	for (size_t i = 0; i < json_array_size(nodes); i++)
		if (!attach(topology, rail, json_array_get(nodes, i),
			    json_array_get(json_object_get(rail, "ports"), i), error))
			return false;
	return true;
}

static bool read_node(struct topology *topology, const json_t *node, struct error *error)
{
	uint32_t index;

	return import_node(topology, json_get_text(node, "name"), &index, error);
}

struct topology *topology_from_json(const json_t *map, struct error *error)
{
	static const struct {
		const char *key;
		bool (*read)(struct topology *topology, const json_t *item, struct error *error);
	} lists[] = {{"nodes", read_node}, {"cables", read_cable}, {"rails", read_rail}};
	struct topology *topology = topology_new();
	bool ok = true;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		const json_t *list = json_object_get(map, lists[i].key);

		for (size_t j = 0; ok && j < json_array_size(list); j++)
			ok = lists[i].read(topology, json_array_get(list, j), error) ||
			     error_prefix(error, "%s[%zu]", lists[i].key, j);
	}
	if (ok && topology->node_count > 0)
		return topology;
	if (ok)
		error_set(error, "the map has no \"nodes\"");
	topology_free(topology);
	return NULL;
}

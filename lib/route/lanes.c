/* Trees from this node to a group, planned anew with each map. */
#include <stdio.h>

#include "base/memory.h"
#include "route/internal.h"

/* A group's nodes on one map. */
struct roll {
	struct tree_group group;
	uint32_t *nodes;
	bool *members;
};

static struct roll roll_start(const struct map *map, size_t count)
{
	uint32_t *nodes = NEW_ARRAY(uint32_t, count);

	return (struct roll){
		.group = {.root = map->self, .members = nodes},
		.nodes = nodes,
		.members = NEW_ARRAY(bool, map->topology->node_count),
	};
}

/* Returns the node, or TOPOLOGY_NONE if it is not on the map, is this one, or is there already. */
static uint32_t roll_add(struct roll *roll, const struct map *map, const char *name)
{
	uint32_t node = topology_find_node(map->topology, name);

	if (node == TOPOLOGY_NONE || node == map->self || roll->members[node])
		return TOPOLOGY_NONE;
	roll->members[node] = true;
	roll->nodes[roll->group.member_count++] = node;
	return node;
}

void route_find_rails(const struct routes *routes, const struct route_group *group, uint16_t *mtus)
{
	const struct map *map = maps_current(routes->maps);
	const struct topology_ends *ours = &map->topology->nodes[map->self].ends;
	struct roll roll = roll_start(map, group->member_count);

	for (size_t i = 0; i < group->member_count; i++)
		roll_add(&roll, map, group->members[i]);
	for (size_t i = 0; i < ours->count && roll.group.member_count > 0; i++) {
		const struct topology_end *end = &map->topology->ends[ours->at[i]];
		const struct topology_ends *all = &map->topology->segments[end->segment].ends;

		if (!topology_holds_all(map->topology, end->segment, roll.nodes,
					roll.group.member_count))
			continue;
		mtus[end->port] = UINT16_MAX;
		for (size_t j = 0; j < all->count; j++)
			mtus[end->port] = MIN(mtus[end->port], map->mtus[all->at[j]]);
	}
	free(roll.members);
	free(roll.nodes);
}

static bool crosses(const struct topology *topology, const struct tree *tree, uint32_t segment)
{
	for (size_t i = 0; i < tree->hop_count; i++)
		if (topology->ends[tree->hops[i].from].segment == segment)
			return true;
	return false;
}

static void leave_to_multicast(const struct topology *topology, const struct roll *roll,
			       struct forest *forest)
{
	const struct topology_ends *ends = &topology->nodes[roll->group.root].ends;

	for (size_t i = 0; i < ends->count; i++) {
		uint32_t segment = topology->ends[ends->at[i]].segment;
		size_t kept = 0;

		if (!topology_holds_all(topology, segment, roll->nodes, roll->group.member_count))
			continue;
		for (size_t j = 0; j < forest->count; j++) {
			if (crosses(topology, &forest->trees[j], segment))
				tree_release(&forest->trees[j]);
			else
				forest->trees[kept++] = forest->trees[j];
		}
		forest->count = kept;
	}
}

static struct forest single_tree(const struct topology *topology, const struct tree_group *group)
{
	struct tree tree = tree_multicast(topology, group);

	if (tree.hop_count > 0)
		return (struct forest){memory_copy(&tree, sizeof(tree)), 1};
	tree_release(&tree);
	return (struct forest){0};
}

/* Once the lanes are open, a rail is as good a way round a fault as any. */
static void plan_forest(struct route_lanes *lanes, size_t limit, bool opening)
{
	const struct map *map = maps_current(lanes->routes->maps);
	struct roll roll = roll_start(map, lanes->name_count);

	for (size_t i = 0; i < lanes->name_count; i++)
		roll_add(&roll, map, lanes->names[i]);
	forest_release(&lanes->forest);
	lanes->forest = lanes->single ? single_tree(map->topology, &roll.group)
				      : tree_pack(map->topology, &roll.group, limit);
	if (opening)
		leave_to_multicast(map->topology, &roll, &lanes->forest);
	free(lanes->members);
	lanes->members = roll.members;
	free(roll.nodes);
}

void lanes_replan(struct route_lanes *lanes)
{
	plan_forest(lanes, lanes->count, false);
	for (size_t i = 0; i < lanes->count; i++)
		outlet_want(&lanes->outlets[i].outlet);
}

static struct seating plan_lane(struct outlet *outlet)
{
	const struct lane_outlet *lane = CONTAINER_OF(outlet, struct lane_outlet, outlet);
	const struct route_lanes *lanes = lane->lanes;
	const struct map *map = maps_current(outlet->routes->maps);
	size_t index = lane - lanes->outlets;

	if (index >= lanes->forest.count ||
	    !seating_fits(map, &lanes->forest.trees[index], lanes->mtu))
		return (struct seating){0};
	return seating_of_tree(map->topology, &lanes->forest.trees[index], lanes->members);
}

static void tell_changed(struct outlet *outlet)
{
	const struct route_lanes *lanes = CONTAINER_OF(outlet, struct lane_outlet, outlet)->lanes;

	lanes->changed(lanes->context);
}

struct route_lanes *route_lanes_open(struct routes *routes,
				     const struct route_lanes_request *request)
{
	static const struct outlet_ops ops = {plan_lane, tell_changed};

	if (maps_is_flat(routes->maps))
		return NULL;

	struct route_lanes *lanes = NEW(struct route_lanes);

	*lanes = (struct route_lanes){
		.routes = routes,
		.names = memory_zeroed(request->group.member_count, NODE_NAME_SIZE),
		.name_count = request->group.member_count,
		.single = request->limit == 1,
		.changed = request->changed,
		.context = request->context,
	};
	TAILQ_INSERT_TAIL(&routes->lanes, lanes, link);
	for (size_t i = 0; i < lanes->name_count; i++)
		snprintf(lanes->names[i], NODE_NAME_SIZE, "%s", request->group.members[i]);
	plan_forest(lanes, request->limit, true);
	if (lanes->forest.count == 0) {
		route_lanes_close(lanes);
		return NULL;
	}
	lanes->count = lanes->forest.count;
	lanes->mtu = seating_mtu(maps_current(routes->maps), lanes->forest.trees, lanes->count);
	lanes->outlets = NEW_ARRAY(struct lane_outlet, lanes->count);
	for (size_t i = 0; i < lanes->count; i++) {
		lanes->outlets[i].lanes = lanes;
		outlet_init(&lanes->outlets[i].outlet, routes, &ops, 0);
		outlet_want(&lanes->outlets[i].outlet);
	}
	return lanes;
}

void route_lanes_close(struct route_lanes *lanes)
{
	for (size_t i = 0; i < lanes->count; i++)
		outlet_release(&lanes->outlets[i].outlet);
	TAILQ_REMOVE(&lanes->routes->lanes, lanes, link);
	forest_release(&lanes->forest);
	free(lanes->outlets);
	free(lanes->members);
	free(lanes->names);
	free(lanes);
}

size_t route_lanes_count(const struct route_lanes *lanes)
{
	return lanes->count;
}

uint64_t route_lanes_rate_bps(const struct route_lanes *lanes)
{
	return lanes->forest.count > 0 ? lanes->forest.trees[0].rate_bps : 0;
}

uint16_t route_lanes_mtu(const struct route_lanes *lanes)
{
	return lanes->mtu;
}

struct endpoint route_lane_endpoint(const struct route_lanes *lanes, size_t lane)
{
	struct endpoint endpoint = routed_endpoint(lanes->outlets[lane].outlet.id);

	if (lane < lanes->forest.count)
		endpoint.forwarders = lanes->forest.trees[lane].depth - 1;
	return endpoint;
}

bool route_lane_is_up(const struct route_lanes *lanes, size_t lane)
{
	return lanes->outlets[lane].outlet.channel != NULL;
}

bool route_lane_has_room(struct route_lanes *lanes, size_t lane)
{
	return route_lane_is_up(lanes, lane) &&
	       channel_has_room(lanes->outlets[lane].outlet.channel);
}

bool route_arrange(const struct routes *routes, const struct route_group *group, uint32_t *order)
{
	if (maps_is_flat(routes->maps))
		return false;

	const struct map *map = maps_current(routes->maps);
	struct roll roll = roll_start(map, group->member_count);
	uint32_t *indices = NEW_ARRAY(uint32_t, map->topology->node_count);
	bool *placed = NEW_ARRAY(bool, group->member_count);
	size_t count = 0;

	for (size_t i = 0; i < group->member_count; i++) {
		uint32_t node = roll_add(&roll, map, group->members[i]);

		if (node != TOPOLOGY_NONE)
			indices[node] = i;
	}

	struct tree tree = tree_multicast(map->topology, &roll.group);
	uint32_t *nodes = seating_preorder(map->topology, &tree);

	for (size_t i = 1; i <= tree.hop_count; i++) {
		if (!roll.members[nodes[i]])
			continue;
		order[count++] = indices[nodes[i]];
		placed[indices[nodes[i]]] = true;
	}
	for (size_t i = 0; i < group->member_count; i++)
		if (!placed[i])
			order[count++] = i;
	tree_release(&tree);
	free(nodes);
	free(placed);
	free(indices);
	free(roll.members);
	free(roll.nodes);
	return true;
}

#include "tree/rivals.h"

#include "base/memory.h"

struct multicast_cost cost_of_unicasts(const struct topology *topology,
				       const struct tree_group *group)
{
	uint32_t *distances = NEW_ARRAY(uint32_t, topology->node_count);
	struct multicast_cost cost = {.rounds = group->member_count};

	topology_distances(topology, group->root, distances);
	for (size_t i = 0; i < group->member_count; i++) {
		cost.links += distances[group->members[i]];
		cost.depth = MAX(cost.depth, distances[group->members[i]]);
	}
	free(distances);
	return cost;
}

/* The root and the members, in some order. */
struct chain {
	struct stop {
		int rank;
		struct mesh_place place;
	} * stops;
	size_t count;
	size_t root;
};

static int by_rank(const void *a, const void *b)
{
	return ((const struct stop *)a)->rank - ((const struct stop *)b)->rank;
}

static struct chain make_chain(const struct mesh *mesh, const struct tree_group *group,
			       int (*rank_of)(const struct mesh *mesh, struct mesh_place place))
{
	struct chain chain = {NEW_ARRAY(struct stop, group->member_count + 1),
			      group->member_count + 1, 0};
	int root_rank = rank_of(mesh, mesh->places[group->root]);

	for (size_t i = 0; i < chain.count; i++) {
		struct mesh_place place = mesh->places[i > 0 ? group->members[i - 1] : group->root];

		chain.stops[i] = (struct stop){rank_of(mesh, place), place};
		chain.root += chain.stops[i].rank < root_rank;
	}
	qsort(chain.stops, chain.count, sizeof(chain.stops[0]), by_rank);
	return chain;
}

static int snake_rank(const struct mesh *mesh, struct mesh_place place)
{
	return place.y * mesh->width + (place.y % 2 == 0 ? place.x : mesh->width - 1 - place.x);
}

/* Between two nodes, there is always a shortest path whose numbers only rise or only fall. */
struct multicast_cost cost_of_dual_path(const struct mesh *mesh, const struct tree_group *group)
{
	struct chain chain = make_chain(mesh, group, snake_rank);
	size_t lengths[2] = {0};

	for (size_t i = 1; i < chain.count; i++)
		lengths[i > chain.root] +=
			mesh_distance(chain.stops[i - 1].place, chain.stops[i].place);
	free(chain.stops);
	return (struct multicast_cost){lengths[0] + lengths[1], MAX(lengths[0], lengths[1]), 1};
}

static int dimension_rank(const struct mesh *mesh, struct mesh_place place)
{
	return place.x * mesh->height + place.y;
}

/* `holder` serves the stops from `low` to before `high`. */
static struct multicast_cost halve(const struct stop *stops, size_t low, size_t high, size_t holder)
{
	if (high - low == 1)
		return (struct multicast_cost){0};

	size_t middle = low + (high - low) / 2;
	bool below = holder < middle;
	size_t helper = below ? middle : middle - 1;
	size_t hops = mesh_distance(stops[holder].place, stops[helper].place);
	struct multicast_cost lower = halve(stops, low, middle, below ? holder : helper);
	struct multicast_cost upper = halve(stops, middle, high, below ? helper : holder);

	return (struct multicast_cost){
		.links = hops + lower.links + upper.links,
		.depth = MAX(lower.depth + (below ? 0 : hops), upper.depth + (below ? hops : 0)),
		.rounds = 1 + MAX(lower.rounds, upper.rounds),
	};
}

struct multicast_cost cost_of_u_mesh(const struct mesh *mesh, const struct tree_group *group)
{
	struct chain chain = make_chain(mesh, group, dimension_rank);
	struct multicast_cost cost = halve(chain.stops, 0, chain.count, chain.root);

	free(chain.stops);
	return cost;
}

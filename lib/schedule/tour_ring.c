/*
 * A Hamiltonian cycle by rotations: a path grows at its tip while it can. When it can't, the tip is
 * joined to a router on the path, and what followed that router is turned round to give a new tip.
 */
#include "base/memory.h"
#include "base/random.h"
#include "schedule/synthesis.h"
#include "schedule/tour.h"

/* Routers and arcs visited: about 5 ms. */
#define SEARCH_WORK 2000000
#define MOVE_WORK 10
#define OFF_PATH UINT32_MAX

struct walk {
	const struct fabric *fabric;
	uint32_t path[PLAN_PROCESSORS_MAX];
	uint32_t place[FABRIC_VERTICES_MAX];
	uint32_t length;
	struct random random;
	uint64_t work;
};

static void turn_round(struct walk *walk, uint32_t first)
{
	walk->work += walk->length - first;
	for (uint32_t last = walk->length - 1; first < last; first++, last--) {
		uint32_t router = walk->path[first];

		walk->path[first] = walk->path[last];
		walk->path[last] = router;
		walk->place[walk->path[first]] = first;
		walk->place[router] = last;
	}
}

static bool is_open(const struct walk *walk, uint32_t vertex)
{
	return vertex < walk->fabric->routers && walk->place[vertex] == OFF_PATH;
}

/* To the neighbour with the fewest ways on, which would be the hardest to come back for. */
static bool extend(struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t fewest = UINT32_MAX;

	FOREACH_EXIT(arc, fabric, walk->path[walk->length - 1]) {
		uint32_t next = fabric->arcs[arc].head;
		uint32_t ways = 0;

		walk->work++;
		if (!is_open(walk, next))
			continue;
		FOREACH_EXIT(onward, fabric, next)
			ways += is_open(walk, fabric->arcs[onward].head);
		if (ways < fewest) {
			fewest = ways;
			walk->path[walk->length] = next;
		}
	}
	if (fewest == UINT32_MAX)
		return false;
	walk->place[walk->path[walk->length]] = walk->length;
	walk->length++;
	return true;
}

/* Now and then the whole path is turned, so that its other end moves too. */
static void rotate(struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t tip = walk->path[walk->length - 1];
	uint32_t exit =
		fabric->first_exit[tip] + random_below(&walk->random, fabric_degree(fabric, tip));
	uint32_t place = walk->place[fabric->arcs[fabric->exits[exit]].head];

	walk->work += MOVE_WORK;
	turn_round(walk, place == OFF_PATH || place + 2 == walk->length ? 0 : place + 1);
}

/* The cables off the path that lead from its tip to its start: 1, 2, or UINT32_MAX for more. */
static uint32_t closing_hops(const struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t tip = walk->path[walk->length - 1];
	const uint16_t *to_start = fabric_distances(fabric, walk->path[0]);

	if (to_start[tip] == 1)
		return 1;
	FOREACH_EXIT(arc, fabric, tip) {
		uint32_t between = fabric->arcs[arc].head;

		if (to_start[between] == 1 && between != walk->path[1] &&
		    between != walk->path[walk->length - 2])
			return 2;
	}
	return UINT32_MAX;
}

bool tour_ring(const struct fabric *fabric, uint32_t *tour)
{
	uint32_t root = fabric->root / fabric->fat;
	uint32_t best = UINT32_MAX;

	for (uint32_t router = 0; router < fabric->routers; router++)
		if (fabric_degree(fabric, router) < 2)
			return false;

	struct walk *walk = NEW(struct walk);

	*walk = (struct walk){.fabric = fabric,
			      .path = {root},
			      .length = 1,
			      .random = random_seeded(SEARCH_SEED)};
	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++)
		walk->place[vertex] = vertex == root ? 0 : OFF_PATH;
	while (best > 1 && walk->work < SEARCH_WORK) {
		if (!extend(walk))
			rotate(walk);
		if (walk->length < fabric->routers || closing_hops(walk) >= best)
			continue;
		best = closing_hops(walk);
		for (uint32_t place = 0; place < fabric->routers; place++)
			tour[place] = walk->path[place];
	}
	free(walk);
	return best != UINT32_MAX;
}

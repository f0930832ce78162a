#include "schedule/tour.h"

#include "base/memory.h"

#define SPIDERGON_DEGREE 3

static bool adjacent(const struct fabric *fabric, uint32_t a, uint32_t b)
{
	return fabric_arc(fabric, a, b) != TOPOLOGY_NONE;
}

/* Finds the two opposite routers that follow those at `place`. */
static bool climb_rung(const struct fabric *fabric, uint32_t *tour, uint32_t place, bool *seen)
{
	uint32_t half = fabric->routers / 2;

	FOREACH_EXIT(near_arc, fabric, tour[place]) {
		FOREACH_EXIT(far_arc, fabric, tour[place + half]) {
			uint32_t near = fabric->arcs[near_arc].head;
			uint32_t far = fabric->arcs[far_arc].head;

			if (seen[near] || seen[far] || !adjacent(fabric, near, far))
				continue;
			tour[place + 1] = near;
			tour[place + 1 + half] = far;
			seen[near] = seen[far] = true;
			return true;
		}
	}
	return false;
}

/* A Spidergon is a ladder whose rungs are the cross links, closed with a twist. */
static bool climb_ladder(const struct fabric *fabric, const struct arc *rung, uint32_t *tour)
{
	uint32_t half = fabric->routers / 2;
	bool *seen = NEW_ARRAY(bool, fabric->routers);
	uint32_t place = 0;

	tour[0] = rung->tail;
	tour[half] = rung->head;
	seen[rung->tail] = seen[rung->head] = true;
	while (place + 1 < half && climb_rung(fabric, tour, place, seen))
		place++;
	free(seen);
	return place + 1 == half && adjacent(fabric, tour[place], tour[half]) &&
	       adjacent(fabric, tour[place + half], tour[0]);
}

bool tour_spidergon(const struct fabric *fabric, uint32_t *tour)
{
	if (fabric->vertices != fabric->routers || fabric->routers <= SPIDERGON_DEGREE ||
	    fabric->degree_max != SPIDERGON_DEGREE ||
	    fabric->arc_count != SPIDERGON_DEGREE * fabric->routers)
		return false;
	FOREACH_EXIT(arc, fabric, fabric->root / fabric->fat)
		if (climb_ladder(fabric, &fabric->arcs[arc], tour))
			return true;
	return false;
}

/* Returns where the next router goes. */
static uint32_t *descend(const struct fabric *fabric, uint32_t vertex, bool *seen, uint32_t *tour)
{
	seen[vertex] = true;
	if (vertex < fabric->routers)
		*tour++ = vertex;
	FOREACH_EXIT(arc, fabric, vertex)
		if (!seen[fabric->arcs[arc].head])
			tour = descend(fabric, fabric->arcs[arc].head, seen, tour);
	return tour;
}

void tour_depth_first(const struct fabric *fabric, uint32_t *tour)
{
	bool *seen = NEW_ARRAY(bool, fabric->vertices);

	descend(fabric, fabric->root / fabric->fat, seen, tour);
	free(seen);
}

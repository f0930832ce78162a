/*
 * Alltoall on a Spidergon of 4q routers in q * q steps, with every ring link busy in every step.
 *
 * A tile covers q links of the ring: a direct path of a hops, then one that comes across and takes
 * the other q - a. Four copies, q apart, cover one direction. Places that are equal modulo q thus
 * act alike, and a tile is a pair of such classes: `start`, where the direct path starts, and
 * `joint`, where it ends. Only those two send and receive, once each. A step has a tile for each
 * direction, with no class in common, so one port is enough.
 */
#include "schedule/packing.h"

#define QUARTERS 4
/* Two tiles take four classes. */
#define CLASSES_MIN 4

struct stretch {
	uint32_t start; /* a place on the tour */
	bool across;	/* it comes from the opposite place first */
	uint32_t hops;	/* along the ring */
	bool backward;
};

/* On fat nodes, a step is repeated for each pair of seats. */
static void place_stretch(struct packing *packing, uint32_t step, struct stretch stretch)
{
	const struct fabric *fabric = packing->fabric;
	uint32_t count = fabric->routers;
	uint32_t seat_pairs = fabric->fat * fabric->fat;
	uint32_t place = stretch.start;
	uint32_t from = fabric->tour[(place + (stretch.across ? count / 2 : 0)) % count];
	uint32_t arcs[PLAN_ALLTOALL_MAX];
	uint32_t length = 0;

	if (stretch.across)
		arcs[length++] = fabric_arc(fabric, from, fabric->tour[place]);
	for (uint32_t hop = 0; hop < stretch.hops; hop++) {
		uint32_t next = (place + (stretch.backward ? count - 1 : 1)) % count;

		arcs[length++] = fabric_arc(fabric, fabric->tour[place], fabric->tour[next]);
		place = next;
	}
	for (uint32_t pair = 0; pair < seat_pairs; pair++) {
		uint32_t message = (from * fabric->fat + pair / fabric->fat) * fabric->processors +
				   fabric->tour[place] * fabric->fat + pair % fabric->fat;

		packing->steps[message] = step * seat_pairs + pair;
		for (uint32_t i = 0; i < length; i++)
			packing->uses[packing->first_use[message] + 1 + i] = arcs[i];
	}
}

/* The stretch from every place of its class. */
static void place_copies(struct packing *packing, uint32_t step, struct stretch stretch)
{
	uint32_t classes = packing->fabric->routers / QUARTERS;

	stretch.start %= classes;
	for (uint32_t copy = 0; copy < QUARTERS; copy++, stretch.start += classes)
		place_stretch(packing, step, stretch);
}

void packing_tile(struct packing *packing)
{
	const struct fabric *fabric = packing->fabric;
	uint32_t classes = fabric->routers / QUARTERS;
	uint32_t step = 0;

	if (!fabric->spidergon || fabric->routers % QUARTERS != 0 || classes < CLASSES_MIN)
		return;
	for (uint32_t direct = 1; direct <= classes; direct++) {
		uint32_t rest = classes - direct;
		/* The backward tile has the forward one's classes, turned until they miss them. */
		uint32_t turn = direct == 1 || rest == 1 ? 2 : 1;

		for (uint32_t start = 0; start < classes; start++, step++) {
			uint32_t joint = start + direct;

			place_copies(packing, step, (struct stretch){start, false, direct, false});
			place_copies(packing, step,
				     (struct stretch){joint + turn, false, direct, true});
			if (rest == 0) {
				/* These tiles have one class each, so a third can go straight
				 * across. */
				place_copies(packing, step,
					     (struct stretch){start + 2, true, 0, false});
				continue;
			}
			place_copies(packing, step, (struct stretch){joint, true, rest, false});
			place_copies(packing, step,
				     (struct stretch){start + turn, true, rest, true});
		}
	}
}

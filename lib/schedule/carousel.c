/*
 * An allgather in which every processor does the same, seen from its place on the tour, and every
 * step uses the same paths. Each lane brings one new message a step: the first from behind, the
 * second from ahead, and on a slim Spidergon the third from across.
 */
#include "schedule/scout.h"
#include "schedule/synthesis.h"

enum lane {
	LANE_BEHIND,
	LANE_AHEAD,
	LANE_ACROSS,
	LANE_COUNT
};

/* How many places ahead of its receiver the origin of a lane's message is. In step 0, the sender.
 */
static uint32_t origin_offset(uint32_t processors, enum lane lane, uint32_t step)
{
	if (lane == LANE_BEHIND)
		return processors - 1 - step;
	if (lane == LANE_AHEAD)
		return 1 + step;
	/* The opposite processor gives its own, then what it got from either side in turn. */
	return step % 2 == 0 ? processors / 2 + step / 2 : processors / 2 - (step + 1) / 2;
}

/* Adds step 0 of a lane, or nothing if it has no room. */
static bool route_lane(struct scout *scout, enum lane lane, struct plan *first)
{
	const struct fabric *fabric = scout->fabric;
	size_t count_before = first->transfer_count;
	uint32_t arcs[FABRIC_VERTICES_MAX];

	for (uint32_t place = 0; place < fabric->processors; place++) {
		struct plan_transfer transfer = {
			.from = fabric_visit(fabric,
					     place + origin_offset(fabric->processors, lane, 0)),
			.to = fabric_visit(fabric, place),
			.target = PLAN_EVERYONE,
		};
		uint32_t source = transfer.from / fabric->fat;

		scout_start(scout, transfer.to / fabric->fat);
		while (!scout_has_found(scout, source)) {
			if (!scout_widen(scout)) {
				first->transfer_count = count_before;
				return false;
			}
		}
		fabric_add_transfer(fabric, first, transfer, arcs,
				    scout_claim(scout, source, arcs));
	}
	return true;
}

/* Repeats step 0 until each has all. The lanes' stretches of origins then just meet. */
static void turn(const struct fabric *fabric, const struct plan *first, uint32_t lanes,
		 struct plan *plan)
{
	uint32_t count = fabric->processors;
	bool held[PLAN_ALLGATHER_MAX] = {true};

	for (uint32_t i = 0, missing = count - 1; missing > 0; i++) {
		uint32_t offset = origin_offset(count, i % lanes, i / lanes);

		if (held[offset])
			continue;
		held[offset] = true;
		missing--;
		for (uint32_t place = 0; place < count; place++) {
			struct plan_transfer transfer = first->transfers[i % lanes * count + place];

			transfer.step = i / lanes;
			transfer.origin = fabric_visit(fabric, place + offset);
			plan_add(plan, transfer, plan_path(first, &transfer), transfer.hop_count);
		}
	}
}

void synthesize_carousel(const struct fabric *fabric, struct plan *plan)
{
	uint32_t possible = fabric->spidergon && fabric->fat == 1 ? LANE_COUNT : LANE_ACROSS;
	struct scout scout = scout_make(fabric);
	struct plan first = {0};
	uint32_t lanes = 0;

	while (lanes < MIN(possible, fabric->ports) && route_lane(&scout, lanes, &first))
		lanes++;
	if (lanes > 0)
		turn(fabric, &first, lanes, plan);
	plan_release(&first);
	scout_release(&scout);
}

/*
 * An allgather in which every router does the same, seen from its place on the tour, and every step
 * uses the same paths. Each lane brings a processor one new message a step: the first from behind,
 * the second from ahead, and on a Spidergon the third from across. On a fat node, what comes across
 * goes from the opposite router's last seat to the first, and on from seat to seat.
 */
#include "schedule/scout.h"
#include "schedule/synthesis.h"

enum lane {
	LANE_BEHIND,
	LANE_AHEAD,
	LANE_ACROSS,
	LANE_COUNT
};

/* Offsets count places on the tour, ahead of the receiver. */
static uint32_t sender_offset(const struct fabric *fabric, enum lane lane, uint32_t seat)
{
	if (lane == LANE_AHEAD)
		return 1;
	if (lane == LANE_ACROSS && seat == 0)
		return fabric->processors / 2 + fabric->fat - 1;
	return fabric->processors - 1;
}

/* 0, the receiver's own, while the lane has nothing to bring. */
static uint32_t origin_offset(const struct fabric *fabric, enum lane lane, uint32_t seat,
			      uint32_t step)
{
	if (lane == LANE_BEHIND)
		return fabric->processors - 1 - step;
	if (lane == LANE_AHEAD)
		return 1 + step;
	if (step < seat)
		return 0;

	/* The opposite processor gives its own, then what it got from either side in turn. */
	uint32_t opposite = sender_offset(fabric, lane, 0) - seat;
	uint32_t nth = step - seat;

	return (nth % 2 == 0 ? opposite + nth / 2 : opposite - (nth + 1) / 2) % fabric->processors;
}

static bool route(struct scout *scout, enum lane lane, uint32_t place, struct plan *paths)
{
	const struct fabric *fabric = scout->fabric;
	struct plan_transfer transfer = {
		.from = fabric_visit(fabric,
				     place + sender_offset(fabric, lane, place % fabric->fat)),
		.to = fabric_visit(fabric, place),
		.step = lane * fabric->processors + place, /* its index, once they are sorted */
		.target = PLAN_EVERYONE,
	};
	uint32_t source = transfer.from / fabric->fat;
	uint32_t arcs[FABRIC_VERTICES_MAX];

	scout_start(scout, transfer.to / fabric->fat);
	while (!scout_has_found(scout, source))
		if (!scout_widen(scout))
			return false;
	fabric_add_transfer(fabric, paths, transfer, arcs, scout_claim(scout, source, arcs));
	return true;
}

/* Those that close the tour come last, since they may have to make do with the links left over. */
static bool route_lanes(struct scout *scout, uint32_t lanes, struct plan *paths)
{
	uint32_t count = scout->fabric->processors;

	scout_next_step(scout);
	plan_release(paths);
	for (uint32_t place = 1; place <= count; place++)
		for (enum lane lane = 0; lane < lanes; lane++)
			if (!route(scout, lane, (place - (lane == LANE_AHEAD)) % count, paths))
				return false;
	plan_sort(paths);
	return true;
}

/* Serves one seat of every router, until the lanes' stretches of origins meet. */
static void turn(const struct fabric *fabric, const struct plan *paths, uint32_t lanes,
		 uint32_t seat, struct plan *plan)
{
	uint32_t count = fabric->processors;
	bool held[PLAN_ALLGATHER_MAX] = {true};

	for (uint32_t i = 0, missing = count - 1; missing > 0; i++) {
		uint32_t offset = origin_offset(fabric, i % lanes, seat, i / lanes);

		if (held[offset])
			continue;
		held[offset] = true;
		missing--;
		for (uint32_t place = seat; place < count; place += fabric->fat) {
			struct plan_transfer transfer = paths->transfers[i % lanes * count + place];

			transfer.step = i / lanes;
			transfer.origin = fabric_visit(fabric, place + offset);
			plan_add(plan, transfer, plan_path(paths, &transfer), transfer.hop_count);
		}
	}
}

void synthesize_carousel(const struct fabric *fabric, struct plan *plan)
{
	uint32_t lanes = MIN(fabric->spidergon ? LANE_COUNT : LANE_ACROSS, fabric->ports);
	struct scout scout = scout_make(fabric);
	struct plan paths = {0};

	while (lanes > 0 && !route_lanes(&scout, lanes, &paths))
		lanes--;
	for (uint32_t seat = 0; lanes > 0 && seat < fabric->fat; seat++)
		turn(fabric, &paths, lanes, seat, plan);
	plan_release(&paths);
	scout_release(&scout);
}

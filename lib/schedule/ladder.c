/*
 * An allgather on a torus that is two wide: two rings, and two cables in each rung between them.
 * A message goes forward on its own ring and backward on the other, and the rungs copy it across.
 * In the first step a router has only one message for its rung, so the spare cable starts that
 * message on the other ring, without which the far corner would be a step too far.
 */
#include "base/macros.h"
#include "schedule/synthesis.h"

#define RINGS 2
#define RUNG_CABLES 2
#define DEGREE (2 + RUNG_CABLES)

struct ladder {
	const struct fabric *fabric;
	uint32_t length;
	uint32_t routers[PLAN_ALLGATHER_MAX / RINGS][RINGS];
};

/* A router as another sees it. */
struct offset {
	int along;
	bool across;
};

/* What each router gets in a step. */
struct delivery {
	struct offset origin, sender;
	uint32_t cable; /* of the rung, if it crosses one */
};

/* The `nth` of the arcs from one router to another, or TOPOLOGY_NONE. */
static uint32_t nth_arc(const struct fabric *fabric, uint32_t tail, uint32_t head, uint32_t nth)
{
	FOREACH_EXIT(arc, fabric, tail)
		if (fabric->arcs[arc].head == head && nth-- == 0)
			return arc;
	return TOPOLOGY_NONE;
}

/* The other end of the router's rung, or else a neighbour on its ring that is not `before`. */
static uint32_t find_neighbour(const struct fabric *fabric, uint32_t router, bool across,
			       uint32_t before)
{
	FOREACH_EXIT(arc, fabric, router) {
		uint32_t head = fabric->arcs[arc].head;

		if (head != before && across == (nth_arc(fabric, router, head, 1) != TOPOLOGY_NONE))
			return head;
	}
	return TOPOLOGY_NONE;
}

static uint32_t router_at(const struct ladder *ladder, uint32_t place, bool ring,
			  struct offset offset)
{
	return ladder->routers[(place + ladder->length + offset.along) % ladder->length]
			      [ring != offset.across];
}

static bool walk_ring(struct ladder *ladder)
{
	const struct fabric *fabric = ladder->fabric;
	bool seen[PLAN_ALLGATHER_MAX] = {0};
	uint32_t before = TOPOLOGY_NONE;
	uint32_t router = 0;

	for (uint32_t place = 0; place < ladder->length; place++) {
		uint32_t partner = find_neighbour(fabric, router, true, router);
		uint32_t next = find_neighbour(fabric, router, false, before);

		if (MAX(partner, next) >= fabric->routers || seen[router] || seen[partner])
			return false;
		seen[router] = seen[partner] = true;
		ladder->routers[place][0] = before = router;
		ladder->routers[place][1] = partner;
		router = next;
	}
	return true;
}

static bool rings_close(const struct ladder *ladder)
{
	for (uint32_t place = 0; place < ladder->length; place++)
		for (uint32_t ring = 0; ring < RINGS; ring++)
			if (fabric_arc(ladder->fabric, ladder->routers[place][ring],
				       router_at(ladder, place, ring,
						 (struct offset){.along = 1})) == TOPOLOGY_NONE)
				return false;
	return true;
}

static void deliver(const struct ladder *ladder, const struct delivery *delivery, uint32_t step,
		    struct plan *plan)
{
	const struct fabric *fabric = ladder->fabric;

	for (uint32_t i = 0; i < fabric->routers; i++) {
		uint32_t place = i / RINGS;
		uint32_t ring = i % RINGS;
		const struct plan_transfer transfer = {
			.step = step,
			.from = router_at(ladder, place, ring, delivery->sender),
			.to = ladder->routers[place][ring],
			.origin = router_at(ladder, place, ring, delivery->origin),
			.target = PLAN_EVERYONE,
		};
		uint32_t corner = router_at(ladder, place, ring,
					    (struct offset){.along = delivery->sender.along});
		uint32_t arcs[2];
		size_t count = 0;

		if (transfer.from != corner)
			arcs[count++] = nth_arc(fabric, transfer.from, corner, delivery->cable);
		if (corner != transfer.to)
			arcs[count++] = fabric_arc(fabric, corner, transfer.to);
		fabric_add_transfer(fabric, plan, transfer, arcs, count);
	}
}

void synthesize_ladder(const struct fabric *fabric, struct plan *plan)
{
	struct ladder ladder = {fabric, .length = fabric->routers / RINGS};
	bool held[PLAN_ALLGATHER_MAX] = {true}; /* by the first router; the others are alike */

	if (fabric->fat > 1 || fabric->ports < DEGREE || fabric->degree_max != DEGREE ||
	    fabric->routers % RINGS != 0 || !walk_ring(&ladder) || !rings_close(&ladder))
		return;
	for (int step = 0; (uint32_t)step < howmany(ladder.length, 2); step++) {
		const struct delivery deliveries[DEGREE] = {
			{.origin = {-step - 1, false}, .sender = {-1, false}},
			{.origin = {step + 1, true}, .sender = {1, step == 0}, .cable = 1},
			{.origin = {-step, true}, .sender = {0, true}},
			{.origin = {step, false}, .sender = {0, true}, .cable = 1},
		};

		for (size_t i = 0; i < DEGREE; i++) {
			uint32_t origin = router_at(&ladder, 0, 0, deliveries[i].origin);

			if (!held[origin])
				deliver(&ladder, &deliveries[i], step, plan);
			held[origin] = true;
		}
	}
}

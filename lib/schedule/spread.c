/*
 * Broadcast and scatter. Each step serves as many waiting processors as a maximum flow allows, in
 * an order of preference. So an order stands for a plan, and the search is for a good order.
 */
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "schedule/fan.h"
#include "schedule/synthesis.h"

/* Vertices and arcs visited: about 15 ms. */
#define SEARCH_WORK 5000000
/* Tours are split in up to this many parts at a time. More suit only switches, where any will do.
 */
#define PARTS_MAX 5
#define WAITING UINT32_MAX

struct spread {
	const struct fabric *fabric;
	bool relays; /* a processor that has been served sends too */
	struct fan fan;
	uint32_t *served_in; /* for each processor, the first step in which it has the message */
	uint32_t *order;     /* every processor */
	uint32_t *best_order;
	uint32_t best_cost;
};

static bool may_send(const struct spread *spread, uint32_t processor, uint32_t step)
{
	return spread->relays ? spread->served_in[processor] <= step
			      : processor == spread->fabric->root;
}

/* Returns how many it served. */
static uint32_t serve_step(struct spread *spread, uint32_t step)
{
	const struct fabric *fabric = spread->fabric;
	uint32_t served = 0;

	fan_clear(&spread->fan);
	spread->fan.work += fabric->processors;
	for (uint32_t processor = 0; processor < fabric->processors; processor++)
		if (may_send(spread, processor, step))
			spread->fan.supply[processor / fabric->fat] += fabric->ports;
	for (uint32_t i = 0; i < fabric->processors; i++) {
		uint32_t processor = spread->order[i];

		if (spread->served_in[processor] == WAITING &&
		    fan_extend(&spread->fan, processor / fabric->fat)) {
			spread->served_in[processor] = step + 1;
			served++;
		}
	}
	return served;
}

static void record_step(struct spread *spread, uint32_t step, struct plan *plan)
{
	const struct fabric *fabric = spread->fabric;
	uint32_t *sent = NEW_ARRAY(uint32_t, fabric->processors);
	uint32_t arcs[FABRIC_VERTICES_MAX];

	for (uint32_t to = 0; to < fabric->processors; to++) {
		if (spread->served_in[to] != step + 1)
			continue;

		uint32_t source;
		size_t length = fan_take(&spread->fan, to / fabric->fat, &source, arcs);
		struct plan_transfer transfer = {.step = step,
						 .from = source * fabric->fat,
						 .to = to,
						 .origin = fabric->root,
						 .target = spread->relays ? PLAN_EVERYONE : to};

		while (!may_send(spread, transfer.from, step) ||
		       sent[transfer.from] == fabric->ports)
			transfer.from++;
		sent[transfer.from]++;
		fabric_add_transfer(fabric, plan, transfer, arcs, length);
	}
	free(sent);
}

/* Returns the order's cost: steps first, then how many the last one serves. `plan` may be NULL. */
static uint32_t follow_order(struct spread *spread, struct plan *plan)
{
	const struct fabric *fabric = spread->fabric;
	uint32_t step = 0;
	uint32_t served = 0;

	for (uint32_t processor = 0; processor < fabric->processors; processor++)
		spread->served_in[processor] = processor == fabric->root ? 0 : WAITING;
	for (uint32_t waiting = fabric->processors - 1; waiting > 0; waiting -= served, step++) {
		served = serve_step(spread, step);
		if (plan != NULL)
			record_step(spread, step, plan);
	}
	return step * fabric->processors + served;
}

/* Keeps an order that is as good as the best too, so that the search can cross a plateau. */
static void try_order(struct spread *spread)
{
	uint32_t cost = follow_order(spread, NULL);

	if (cost > spread->best_cost)
		return;
	spread->best_cost = cost;
	memcpy(spread->best_order, spread->order, spread->fabric->processors * sizeof(uint32_t));
}

static struct spread spread_make(const struct fabric *fabric, bool relays)
{
	return (struct spread){
		.fabric = fabric,
		.relays = relays,
		.fan = fan_make(fabric),
		.served_in = NEW_ARRAY(uint32_t, fabric->processors),
		.order = NEW_ARRAY(uint32_t, fabric->processors),
		.best_order = NEW_ARRAY(uint32_t, fabric->processors),
		.best_cost = UINT32_MAX,
	};
}

/* Improves the best order by swaps, records its plan, and releases the rest. */
static void spread_finish(struct spread *spread, uint32_t bound, struct plan *plan)
{
	uint32_t count = spread->fabric->processors;
	struct random random = random_seeded(SEARCH_SEED);

	while (spread->best_cost / count > bound && spread->fan.work < SEARCH_WORK) {
		/* The first few decide most, so they are picked most. */
		uint32_t early = random_below(&random, 1 + random_below(&random, count));
		uint32_t other = random_below(&random, count);

		memcpy(spread->order, spread->best_order, count * sizeof(uint32_t));
		spread->order[early] = spread->best_order[other];
		spread->order[other] = spread->best_order[early];
		try_order(spread);
	}
	memcpy(spread->order, spread->best_order, count * sizeof(uint32_t));
	follow_order(spread, plan);
	fan_release(&spread->fan);
	free(spread->served_in);
	free(spread->order);
	free(spread->best_order);
}

/*
 * The routers that split the tour evenly in `first` parts, then those that split each part in
 * `later`, and so on. Each router's further processors come last.
 */
static void order_by_splitting(struct spread *spread, uint32_t first, uint32_t later)
{
	const struct fabric *fabric = spread->fabric;
	bool *listed = NEW_ARRAY(bool, fabric->routers);
	uint32_t start = 0;
	uint32_t count = 0;

	while (fabric->tour[start] != fabric->root / fabric->fat)
		start++;
	for (uint32_t parts = first; count < fabric->routers; parts *= later) {
		for (uint32_t part = 0; part < parts; part++) {
			uint32_t router = fabric->tour[(start + part * fabric->routers / parts) %
						       fabric->routers];

			if (!listed[router])
				spread->order[count++] =
					router * fabric->fat + fabric->root % fabric->fat;
			listed[router] = true;
		}
	}
	for (; count < fabric->processors; count++) {
		uint32_t before = spread->order[count - fabric->routers];

		spread->order[count] = before - before % fabric->fat + (before + 1) % fabric->fat;
	}
	free(listed);
}

void synthesize_broadcast(const struct fabric *fabric, uint32_t bound, struct plan *plan)
{
	struct spread spread = spread_make(fabric, true);
	uint32_t parts = MIN(fabric->ports + 1, PARTS_MAX);

	for (uint32_t first = 2; first <= parts; first++) {
		for (uint32_t later = 2; later <= parts; later++) {
			order_by_splitting(&spread, first, later);
			try_order(&spread);
		}
	}
	spread_finish(&spread, bound, plan);
}

/* The farthest come first, since they are the likeliest to lie behind a narrow cut. */
void synthesize_scatter(const struct fabric *fabric, uint32_t bound, struct plan *plan)
{
	struct spread spread = spread_make(fabric, false);
	const uint16_t *distances = fabric_distances(fabric, fabric->root / fabric->fat);
	uint32_t count = 0;

	for (uint32_t distance = fabric->vertices; distance-- > 0;)
		for (uint32_t processor = 0; processor < fabric->processors; processor++)
			if (distances[processor / fabric->fat] == distance)
				spread.order[count++] = processor;
	try_order(&spread);
	spread_finish(&spread, bound, plan);
}

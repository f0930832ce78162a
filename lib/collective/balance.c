/*
 * Trees for links of unequal rates. Each block is cut into shares, and each share takes the
 * cheapest tree, at prices that rise steeply with the time that a link is busy. Later passes move
 * shares to what has become cheaper. All is in integers, so that every machine finds the same
 * trees.
 */
#include <string.h>

#include "base/memory.h"
#include "collective/weave.h"

#define PASSES 4
#define SHARES_MAX 32
#define SHARES_MIN 4
#define WORK_MAX (UINT64_C(1) << 25) /* ends looked at: about 0.1 s */

/* A link's use is its busy time over that of the busiest, in fixed point. */
#define ONE (UINT64_C(1) << 16)
#define USE_MAX (4 * ONE)
#define SLOWNESS_MAX (1024 * ONE)
#define DEPTH_PRICE (ONE / 64) /* of each hop from the origin: that of a link in 55% use */

enum direction {
	OUT,
	IN,
	DIRECTIONS,
};

struct strand {
	struct reach reach;
	uint32_t shares;
};

/* Data that has one origin and one target. */
struct cargo {
	struct branch tree;
	uint64_t share_load;
	struct strand *strands;
	size_t strand_count, strand_capacity;
};

struct link {
	uint64_t load;
	uint64_t price;
};

struct balance {
	const struct chart *chart;
	struct link (*links)[DIRECTIONS]; /* by trunk */
	enum direction in;		  /* OUT where every hop is taken both ways */
	struct cargo *cargoes;
	size_t cargo_count, cargo_capacity;
	uint32_t shares;
	uint64_t peak; /* the load of the busiest link, as chart_scale() gives it */
};

struct offer {
	struct tree_hop hop;
	uint64_t price;
};

/* What one more share adds to the sum of the eighth powers of all uses. */
static void set_price(struct balance *balance, uint32_t trunk, enum direction direction)
{
	struct link *link = &balance->links[trunk][direction];
	uint64_t load =
		chart_scale(balance->chart, trunk, link->load + balance->cargoes[0].share_load / 2);
	uint64_t use = MIN(MIN(load, USE_MAX / ONE * balance->peak) * ONE / balance->peak, USE_MAX);

	link->price = MIN(chart_scale(balance->chart, trunk, ONE), SLOWNESS_MAX);
	for (int power = 0; power < 7; power++)
		link->price = link->price * use / ONE;
}

static void load_hop(struct balance *balance, struct tree_hop hop, int64_t load)
{
	balance->links[hop.from][OUT].load += load;
	balance->links[hop.to][balance->in].load += load;
	set_price(balance, hop.from, OUT);
	set_price(balance, hop.to, balance->in);
}

static void load_tree(struct balance *balance, const struct reach *reach, int64_t load)
{
	for (uint32_t site = 0; site < balance->chart->topology->node_count; site++)
		if (reach->parents[site] != NO_SITE)
			load_hop(balance, reach->hops[site], load);
}

/* The cheapest hop on a segment from a site that has a toll, and so is reached, to one without. */
static struct offer offer_on(const struct balance *balance, uint32_t segment, const uint64_t *tolls)
{
	const struct topology *topology = balance->chart->topology;
	const struct topology_ends *ends = &topology->segments[segment].ends;
	uint64_t prices[DIRECTIONS] = {UINT64_MAX, UINT64_MAX};
	uint32_t best[DIRECTIONS] = {0};

	for (const uint32_t *end = ends->at; end < ends->at + ends->count; end++) {
		uint64_t toll = tolls[topology->ends[*end].node];
		enum direction direction = toll > 0 ? OUT : IN;
		uint64_t price = toll + balance->links[*end][toll > 0 ? OUT : balance->in].price;

		if (balance->chart->trunk_of[*end] == *end && price < prices[direction]) {
			prices[direction] = price;
			best[direction] = *end;
		}
	}
	return (struct offer){{best[OUT], best[IN]},
			      MAX(prices[OUT], prices[IN]) < UINT64_MAX ? prices[OUT] + prices[IN]
									: UINT64_MAX};
}

static struct offer best_offer(const struct balance *balance, const uint64_t *tolls)
{
	struct offer best = offer_on(balance, 0, tolls);

	for (uint32_t segment = 1; segment < balance->chart->topology->segment_count; segment++) {
		struct offer offer = offer_on(balance, segment, tolls);

		if (offer.price < best.price)
			best = offer;
	}
	return best;
}

/* Prim's algorithm for a tree to all, and Dijkstra's for a path. It loads the links. */
static void grow(struct balance *balance, const struct cargo *cargo, struct reach *reach)
{
	const struct topology *topology = balance->chart->topology;
	const struct branch *tree = &cargo->tree;
	bool for_all = tree->target == NO_SITE;
	uint64_t tolls[GROUP_MEMBERS_MAX] = {0};

	reach_start(reach);
	tolls[tree->origin] = DEPTH_PRICE;
	for (size_t i = 1; i < topology->node_count && (for_all || tolls[tree->target] == 0); i++) {
		struct offer offer = best_offer(balance, tolls);
		uint32_t to = topology->ends[offer.hop.to].node;

		reach_follow(reach, topology, tree->origin, &offer.hop, 1);
		tolls[to] = DEPTH_PRICE + (for_all ? tolls[reach->parents[to]] : offer.price);
		if (for_all)
			load_hop(balance, offer.hop, (int64_t)cargo->share_load);
	}
	if (for_all)
		return;
	reach_prune(reach, tree->target, false);
	load_tree(balance, reach, (int64_t)cargo->share_load);
}

static void place_share(struct balance *balance, struct cargo *cargo)
{
	struct strand fresh = {0};
	size_t i = 0;

	grow(balance, cargo, &fresh.reach);
	while (i < cargo->strand_count &&
	       memcmp(&cargo->strands[i].reach, &fresh.reach, sizeof(fresh.reach)) != 0)
		i++;
	if (i == cargo->strand_count) {
		RESERVE(cargo->strands, cargo->strand_capacity, i + 1);
		cargo->strands[cargo->strand_count++] = fresh;
	}
	cargo->strands[i].shares++;
}

static void lift_share(struct balance *balance, struct cargo *cargo, uint32_t share)
{
	struct strand *strand = cargo->strands;

	for (; share >= strand->shares; strand++)
		share -= strand->shares;
	load_tree(balance, &strand->reach, -(int64_t)cargo->share_load);
	if (--strand->shares == 0)
		*strand = cargo->strands[--cargo->strand_count];
}

static void run_pass(struct balance *balance, bool is_first)
{
	size_t end_count = balance->chart->topology->end_count;

	for (uint32_t end = 0; end < end_count; end++)
		for (enum direction each = OUT; each < DIRECTIONS; each++)
			set_price(balance, balance->chart->trunk_of[end], each);
	for (uint32_t share = 0; share < balance->shares; share++) {
		for (size_t i = 0; i < balance->cargo_count; i++) {
			if (!is_first)
				lift_share(balance, &balance->cargoes[i], share);
			place_share(balance, &balance->cargoes[i]);
		}
	}
	balance->peak = 1;
	for (uint32_t end = 0; end < end_count; end++)
		for (enum direction each = OUT; each < DIRECTIONS; each++)
			balance->peak =
				MAX(balance->peak, chart_scale(balance->chart, end,
							       balance->links[end][each].load));
}

static void add_cargo(struct balance *balance, uint32_t origin, uint32_t target)
{
	RESERVE(balance->cargoes, balance->cargo_capacity, balance->cargo_count + 1);
	balance->cargoes[balance->cargo_count++] =
		(struct cargo){.tree = {.origin = origin, .target = target}};
}

static void list_cargoes(struct balance *balance, const struct pattern_request *request)
{
	uint32_t count = request->lineup->site_count;

	for (uint32_t site = 0; site < count; site++) {
		if (request->operation == PLAN_GATHER)
			add_cargo(balance, site, request->root);
		else if (is_origin(request, site) && spreads(request->operation))
			add_cargo(balance, site, NO_SITE);
		else if (is_origin(request, site))
			for (uint32_t target = 0; target < count; target++)
				add_cargo(balance, site, target);
	}
}

static void weave_cargo(struct weaver *weaver, struct cargo *cargo, uint32_t shares)
{
	struct portion *portion = &cargo->tree.portion;

	*portion = (struct portion){.whole = shares};
	for (size_t i = 0; i < cargo->strand_count; i++) {
		portion->first += portion->count;
		portion->count = cargo->strands[i].shares;
		weaver_add(weaver, cargo->tree, &cargo->strands[i].reach);
	}
	free(cargo->strands);
}

void weave_balanced(struct weaver *weaver, uint64_t load)
{
	const struct pattern_request *request = weaver->request;
	const struct topology *topology = weaver->topology;
	struct balance balance = {
		.chart = request->chart,
		.links = memory_zeroed(topology->end_count, sizeof(*balance.links)),
		.in = request->operation == PLAN_ALLREDUCE ? OUT : IN,
		.peak = MAX(load, 1),
	};

	list_cargoes(&balance, request);

	uint64_t work = PASSES * balance.cargo_count * topology->node_count * topology->end_count;

	balance.shares = MIN(WORK_MAX / work, SHARES_MAX);
	if (balance.shares >= SHARES_MIN) {
		for (size_t i = 0; i < balance.cargo_count; i++)
			balance.cargoes[i].share_load =
				branch_load(request, &balance.cargoes[i].tree) / balance.shares;
		for (int pass = 0; pass < PASSES; pass++)
			run_pass(&balance, pass == 0);
		for (size_t i = 0; i < balance.cargo_count; i++)
			weave_cargo(weaver, &balance.cargoes[i], balance.shares);
	}
	free(balance.cargoes);
	free(balance.links);
}

/* The kinds of pattern, from plans and forests. */
#include "base/memory.h"
#include "collective/weave.h"

#define STRIPES_MAX 8	 /* as many as an association has paths */
#define STRIPE_SHARES 64 /* of the fastest tree */
/* For patterns that need a forest for every site, or an association for every pair. */
#define DENSE_SITES_MAX 64

static const struct portion all = {.count = 1, .whole = 1};

static void add_tree(struct weaver *weaver, const struct tree *tree, struct portion portion)
{
	struct reach reach;

	reach_start(&reach);
	reach_follow(&reach, weaver->topology, tree->root, tree->hops, tree->hop_count);
	weaver_add(weaver, (struct branch){tree->root, NO_SITE, .portion = portion}, &reach);
}

/* Every node of a chart has members, so one that a message passes keeps it. */
static void add_spreading(struct weaver *weaver, const struct plan *plan, uint32_t origin)
{
	struct reach reach;

	reach_start(&reach);
	for (size_t i = 0; i < plan->transfer_count; i++)
		if (plan->transfers[i].origin == origin)
			reach_follow(&reach, weaver->topology, origin,
				     plan_path(plan, &plan->transfers[i]),
				     plan->transfers[i].hop_count);
	weaver_add(weaver, (struct branch){origin, NO_SITE, .portion = all}, &reach);
}

static void add_path(struct weaver *weaver, const struct plan *plan,
		     const struct plan_transfer *transfer)
{
	bool backward = weaver->request->operation == PLAN_GATHER;
	struct reach reach;

	reach_start(&reach);
	reach_follow(&reach, weaver->topology, transfer->from, plan_path(plan, transfer),
		     transfer->hop_count);
	reach_prune(&reach, transfer->to, backward);
	weaver_add(weaver,
		   (struct branch){.origin = backward ? transfer->to : transfer->from,
				   .target = backward ? transfer->from : transfer->to,
				   .portion = all},
		   &reach);
}

static enum plan_operation basis_of(enum plan_operation operation)
{
	return operation == PLAN_REDUCE	     ? PLAN_BROADCAST
	       : operation == PLAN_GATHER    ? PLAN_SCATTER
	       : operation == PLAN_ALLREDUCE ? PLAN_ALLGATHER
					     : operation;
}

static bool weave_planned(struct weaver *weaver, struct error *error)
{
	const struct pattern_request *request = weaver->request;
	const struct plan_request wanted = {basis_of(request->operation), .fat = 1,
					    .root = request->root};
	struct plan plan;

	if (!plan_make(weaver->topology, &wanted, &plan, error))
		return false;
	for (size_t i = 0; !spreads(request->operation) && i < plan.transfer_count; i++)
		add_path(weaver, &plan, &plan.transfers[i]);
	for (uint32_t site = 0; site < weaver->topology->node_count; site++) {
		if (is_origin(request, site) && spreads(request->operation))
			add_spreading(weaver, &plan, site);
		else if (is_origin(request, site))
			add_path(weaver, &plan, &(struct plan_transfer){.from = site, .to = site});
	}
	plan_release(&plan);
	return true;
}

static uint32_t shares_of(const struct tree *tree, uint64_t fastest_bps)
{
	return fastest_bps > 0 ? MAX(STRIPE_SHARES * tree->rate_bps / fastest_bps, 1) : 1;
}

static void add_striped(struct weaver *weaver, const struct tree_group *group)
{
	struct forest forest = tree_pack(weaver->topology, group, STRIPES_MAX);
	struct portion portion = {0};
	uint64_t fastest_bps = 0;

	for (size_t i = 0; i < forest.count; i++)
		fastest_bps = MAX(fastest_bps, forest.trees[i].rate_bps);
	for (size_t i = 0; i < forest.count; i++)
		portion.whole += shares_of(&forest.trees[i], fastest_bps);
	for (size_t i = 0; i < forest.count; i++) {
		portion.first += portion.count;
		portion.count = shares_of(&forest.trees[i], fastest_bps);
		add_tree(weaver, &forest.trees[i], portion);
	}
	forest_release(&forest);
}

static void add_shortest(struct weaver *weaver, const struct tree_group *group)
{
	struct tree tree = tree_shortest(weaver->topology, group);

	add_tree(weaver, &tree, all);
	tree_release(&tree);
}

static void weave_origins(struct weaver *weaver,
			  void (*add)(struct weaver *weaver, const struct tree_group *group))
{
	uint32_t sites[GROUP_MEMBERS_MAX];
	uint32_t count = weaver->topology->node_count;

	for (uint32_t site = 0; site < count; site++)
		sites[site] = site;
	for (uint32_t site = 0; site < count; site++)
		if (is_origin(weaver->request, site))
			add(weaver, &(struct tree_group){site, sites, count});
}

static void weave_dealt(struct weaver *weaver)
{
	uint32_t root = weaver->request->root;
	uint32_t count = weaver->topology->node_count;
	struct tree_hop hops[GROUP_MEMBERS_MAX];
	struct portion portion = {.count = 1, .whole = count - 1};

	for (; portion.first < portion.whole; portion.first++) {
		uint32_t relay = (root + 1 + portion.first) % count;
		struct tree tree = {root, hops, .hop_count = 1};

		hops[0] = chart_way(weaver->request->chart, root, relay).hop;
		for (uint32_t site = 0; site < count; site++)
			if (site != root && site != relay)
				hops[tree.hop_count++] =
					chart_way(weaver->request->chart, relay, site).hop;
		add_tree(weaver, &tree, portion);
	}
}

static bool applies(const struct pattern_request *request, enum pattern_kind kind)
{
	uint32_t count = request->lineup->site_count;
	bool dense = spreads(request->operation) && count <= DENSE_SITES_MAX;
	bool rooted = spreads(request->operation) && plan_has_root(request->operation);

	switch (kind) {
	case PATTERN_DEALT:
		return dense && rooted && count > 2 && chart_is_flat(request->chart);
	case PATTERN_BALANCED:
		return !chart_is_even(request->chart);
	default:
		return dense || rooted;
	}
}

static void weave_other(struct weaver *weaver, enum pattern_kind kind, uint64_t planned_load)
{
	if (kind == PATTERN_STRIPED)
		weave_origins(weaver, add_striped);
	else if (kind == PATTERN_SHORTEST)
		weave_origins(weaver, add_shortest);
	else if (kind == PATTERN_DEALT)
		weave_dealt(weaver);
	else
		weave_balanced(weaver, planned_load);
}

bool patterns_make(const struct pattern_request *request, struct pattern patterns[PATTERN_KINDS],
		   struct error *error)
{
	struct weaver weaver = weaver_start(request, &patterns[PATTERN_PLANNED]);
	bool made = weave_planned(&weaver, error);

	weaver_finish(&weaver);
	for (enum pattern_kind kind = PATTERN_PLANNED + 1; kind < PATTERN_KINDS; kind++) {
		weaver = weaver_start(request, &patterns[kind]);
		if (made && request->lineup->site_count > 1 && applies(request, kind))
			weave_other(&weaver, kind, patterns[PATTERN_PLANNED].load);
		weaver_finish(&weaver);
	}
	return made;
}

void patterns_release(struct pattern patterns[PATTERN_KINDS])
{
	for (size_t kind = 0; kind < PATTERN_KINDS; kind++) {
		free(patterns[kind].branches);
		free(patterns[kind].children);
	}
}

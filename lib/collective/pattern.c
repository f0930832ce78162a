/* From plans and forests to patterns. */
#include "collective/pattern.h"

#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "schedule/planner.h"

#define STRIPES_MAX 8	     /* as many as an association has paths */
#define STRIPED_SITES_MAX 64 /* where every site is an origin, and so needs a forest */

struct weaver {
	const struct pattern_request *request;
	const struct topology *topology;
	struct pattern *pattern;
	uint64_t *out, *in; /* by end: loads */
};

/* How each site is first reached. A plan's paths may pass a site more than once. */
struct reach {
	struct tree_hop hops[GROUP_MEMBERS_MAX];
	uint16_t parents[GROUP_MEMBERS_MAX];
	uint16_t depths[GROUP_MEMBERS_MAX];
};

static void reach_start(struct reach *reach)
{
	memset(reach->parents, UINT8_MAX, sizeof(reach->parents));
	memset(reach->depths, 0, sizeof(reach->depths));
}

static void reach_follow(struct reach *reach, const struct topology *topology, uint32_t origin,
			 const struct tree_hop *hops, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t from = topology->ends[hops[i].from].node;
		uint32_t to = topology->ends[hops[i].to].node;

		if (to == origin || reach->parents[to] != NO_SITE)
			continue;
		reach->hops[to] = hops[i];
		reach->parents[to] = from;
		reach->depths[to] = reach->depths[from] + 1;
	}
}

/* Keeps only the way to `target`, or with `backward`, that from it. */
static void reach_prune(struct reach *reach, uint32_t target, bool backward)
{
	struct reach all = *reach;

	reach_start(reach);
	for (uint32_t at = target; all.parents[at] != NO_SITE; at = all.parents[at]) {
		struct tree_hop hop = all.hops[at];
		uint32_t to = backward ? all.parents[at] : at;

		reach->hops[to] = backward ? (struct tree_hop){hop.to, hop.from} : hop;
		reach->parents[to] = backward ? at : all.parents[at];
		reach->depths[to] = all.depths[at];
	}
}

static uint64_t load_of(const struct pattern_request *request, const struct branch *tree)
{
	const struct lineup *lineup = request->lineup;
	uint64_t givers = PATTERN_BLOCK * lineup_ranks(lineup, tree->origin).count;

	switch (request->operation) {
	case PLAN_SCATTER:
		return PATTERN_BLOCK * lineup_ranks(lineup, tree->target).count;
	case PLAN_ALLTOALL:
		return givers * lineup_ranks(lineup, tree->target).count;
	case PLAN_GATHER:
	case PLAN_ALLGATHER:
		return givers;
	case PLAN_ALLREDUCE:
		return PATTERN_BLOCK / lineup->site_count;
	default:
		return PATTERN_BLOCK;
	}
}

static void weigh(struct weaver *weaver, const struct branch *tree, const struct reach *reach)
{
	enum plan_operation operation = weaver->request->operation;
	bool up = operation == PLAN_REDUCE || operation == PLAN_ALLREDUCE;
	bool down = operation != PLAN_REDUCE;
	uint64_t load = load_of(weaver->request, tree) / tree->stripes;

	if (weaver->pattern->grain == 0 || load < weaver->pattern->grain)
		weaver->pattern->grain = load;
	for (uint32_t site = 0; site < weaver->topology->node_count; site++) {
		struct tree_hop hop = reach->hops[site];

		if (reach->parents[site] == NO_SITE)
			continue;
		weaver->out[hop.from] += down * load;
		weaver->in[hop.to] += down * load;
		weaver->out[hop.to] += up * load;
		weaver->in[hop.from] += up * load;
		weaver->pattern->depth =
			MAX(weaver->pattern->depth, (uint32_t)(up + down) * reach->depths[site]);
	}
}

/* The most hops from each site to a leaf. */
static void find_heights(const struct reach *reach, size_t count, uint16_t *heights)
{
	memset(heights, 0, count * sizeof(*heights));
	for (uint32_t site = 0; site < count; site++)
		for (uint32_t at = site;
		     reach->parents[at] != NO_SITE && heights[reach->parents[at]] <= heights[at];
		     at = reach->parents[at])
			heights[reach->parents[at]] = heights[at] + 1;
}

static void add_to_digest(struct weaver *weaver, const struct branch *tree,
			  const struct reach *reach)
{
	const uint16_t name[] = {tree->origin, tree->target, tree->stripe, tree->stripes};
	uint64_t seed = XXH3_64bits_withSeed(name, sizeof(name), weaver->pattern->digest);

	weaver->pattern->digest = XXH3_64bits_withSeed(
		reach->parents, weaver->topology->node_count * sizeof(reach->parents[0]), seed);
}

static void add_tree(struct weaver *weaver, struct branch tree, const struct reach *reach)
{
	struct pattern *pattern = weaver->pattern;
	uint32_t self = weaver->request->site;
	uint16_t heights[GROUP_MEMBERS_MAX];

	weigh(weaver, &tree, reach);
	add_to_digest(weaver, &tree, reach);
	if (tree.origin != self && reach->parents[self] == NO_SITE)
		return;
	tree.parent = reach->parents[self];
	find_heights(reach, weaver->topology->node_count, heights);
	if (tree.parent != NO_SITE)
		tree.sum_hops =
			reach->depths[tree.parent] +
			(weaver->request->operation == PLAN_ALLREDUCE ? heights[tree.origin] : 0);
	tree.first_child = pattern->child_count;
	for (uint32_t site = 0; site < weaver->topology->node_count; site++) {
		if (reach->parents[site] != self)
			continue;
		RESERVE(pattern->children, pattern->child_capacity, pattern->child_count + 1);
		pattern->children[pattern->child_count++] = (struct onward){site, heights[site]};
		tree.child_count++;
	}
	RESERVE(pattern->branches, pattern->branch_capacity, pattern->branch_count + 1);
	pattern->branches[pattern->branch_count++] = tree;
}

static bool is_origin(const struct pattern_request *request, uint32_t site)
{
	return !plan_has_root(request->operation) || site == request->root;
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
	add_tree(weaver, (struct branch){.origin = origin, .target = NO_SITE, .stripes = 1},
		 &reach);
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
	add_tree(weaver,
		 (struct branch){.origin = backward ? transfer->to : transfer->from,
				 .target = backward ? transfer->from : transfer->to,
				 .stripes = 1},
		 &reach);
}

static enum plan_operation basis_of(enum plan_operation operation)
{
	return operation == PLAN_REDUCE	     ? PLAN_BROADCAST
	       : operation == PLAN_GATHER    ? PLAN_SCATTER
	       : operation == PLAN_ALLREDUCE ? PLAN_ALLGATHER
					     : operation;
}

static bool spreads(enum plan_operation operation)
{
	return basis_of(operation) == PLAN_BROADCAST || basis_of(operation) == PLAN_ALLGATHER;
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

static void add_forest(struct weaver *weaver, uint32_t origin)
{
	uint32_t sites[GROUP_MEMBERS_MAX];
	const struct tree_group group = {origin, sites, weaver->topology->node_count};

	for (uint32_t site = 0; site < group.member_count; site++)
		sites[site] = site;

	struct forest forest = tree_pack(weaver->topology, &group, STRIPES_MAX);

	for (size_t i = 0; i < forest.count; i++) {
		struct reach reach;

		reach_start(&reach);
		reach_follow(&reach, weaver->topology, origin, forest.trees[i].hops,
			     forest.trees[i].hop_count);
		add_tree(weaver,
			 (struct branch){origin, NO_SITE, .stripe = i, .stripes = forest.count},
			 &reach);
	}
	forest_release(&forest);
}

static void weave_striped(struct weaver *weaver)
{
	const struct pattern_request *request = weaver->request;
	uint32_t count = weaver->topology->node_count;

	if (!spreads(request->operation) ||
	    (!plan_has_root(request->operation) && count > STRIPED_SITES_MAX))
		return;
	for (uint32_t site = 0; site < count; site++)
		if (is_origin(request, site))
			add_forest(weaver, site);
}

static void note_link(struct pattern *pattern, uint64_t load, uint64_t counter)
{
	if (load > pattern->load || (load == pattern->load && counter > pattern->counter)) {
		pattern->load = load;
		pattern->counter = counter;
	}
}

/* Readies the weaver for the next pattern. */
static void find_busiest(struct weaver *weaver)
{
	for (size_t end = 0; end < weaver->topology->end_count; end++) {
		note_link(weaver->pattern, weaver->out[end], weaver->in[end]);
		note_link(weaver->pattern, weaver->in[end], weaver->out[end]);
		weaver->out[end] = weaver->in[end] = 0;
	}
}

static bool is_flat(const struct topology *topology)
{
	for (size_t i = 0; i < topology->segment_count; i++)
		if (topology->segments[i].node_count < topology->node_count)
			return false;
	return true;
}

bool patterns_make(const struct pattern_request *request, struct pattern patterns[PATTERN_KINDS],
		   struct error *error)
{
	const struct topology *topology = request->chart->topology;
	struct weaver weaver = {
		.request = request,
		.topology = topology,
		.pattern = &patterns[PATTERN_PLANNED],
		.out = NEW_ARRAY(uint64_t, topology->end_count + 1),
		.in = NEW_ARRAY(uint64_t, topology->end_count + 1),
	};

	memset(patterns, 0, PATTERN_KINDS * sizeof(*patterns));

	bool made = weave_planned(&weaver, error);

	find_busiest(&weaver);
	patterns[PATTERN_PLANNED].flat = patterns[PATTERN_STRIPED].flat = is_flat(topology);
	weaver.pattern = &patterns[PATTERN_STRIPED];
	weave_striped(&weaver);
	find_busiest(&weaver);
	free(weaver.out);
	free(weaver.in);
	return made;
}

void patterns_release(struct pattern patterns[PATTERN_KINDS])
{
	for (size_t kind = 0; kind < PATTERN_KINDS; kind++) {
		free(patterns[kind].branches);
		free(patterns[kind].children);
	}
}

#include "collective/weave.h"

#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

void reach_start(struct reach *reach)
{
	*reach = (struct reach){0};
	memset(reach->parents, UINT8_MAX, sizeof(reach->parents));
}

void reach_follow(struct reach *reach, const struct topology *topology, uint32_t origin,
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

void reach_prune(struct reach *reach, uint32_t target, bool backward)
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

uint64_t branch_load(const struct pattern_request *request, const struct branch *tree)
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

static void load_hop(struct weaver *weaver, uint32_t from, uint32_t to, uint64_t load)
{
	const struct topology *topology = weaver->topology;
	const uint32_t *trunk_of = weaver->request->chart->trunk_of;
	bool *talks = &weaver->talks[topology->ends[from].node * topology->node_count +
				     topology->ends[to].node];

	weaver->out[trunk_of[from]] += load;
	weaver->in[trunk_of[to]] += load;
	weaver->senders[trunk_of[to]] += !*talks;
	*talks = true;
}

static void weigh(struct weaver *weaver, const struct branch *tree, const struct reach *reach)
{
	enum plan_operation operation = weaver->request->operation;
	bool up = operation == PLAN_REDUCE || operation == PLAN_ALLREDUCE;
	bool down = operation != PLAN_REDUCE;
	uint64_t load =
		branch_load(weaver->request, tree) * tree->portion.count / tree->portion.whole;

	if (weaver->pattern->grain == 0 || load < weaver->pattern->grain)
		weaver->pattern->grain = load;
	for (uint32_t site = 0; site < weaver->topology->node_count; site++) {
		struct tree_hop hop = reach->hops[site];

		if (reach->parents[site] == NO_SITE)
			continue;
		if (down)
			load_hop(weaver, hop.from, hop.to, load);
		if (up)
			load_hop(weaver, hop.to, hop.from, load);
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
	const uint16_t name[] = {tree->origin, tree->target, tree->portion.first,
				 tree->portion.count, tree->portion.whole};
	uint64_t seed = XXH3_64bits_withSeed(name, sizeof(name), weaver->pattern->digest);

	weaver->pattern->digest = XXH3_64bits_withSeed(
		reach->parents, weaver->topology->node_count * sizeof(reach->parents[0]), seed);
}

void weaver_add(struct weaver *weaver, struct branch tree, const struct reach *reach)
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

struct weaver weaver_start(const struct pattern_request *request, struct pattern *pattern)
{
	const struct topology *topology = request->chart->topology;

	*pattern = (struct pattern){.needs_scratch = request->operation != PLAN_BROADCAST &&
						     request->operation != PLAN_ALLGATHER};
	return (struct weaver){
		.request = request,
		.topology = topology,
		.pattern = pattern,
		.out = NEW_ARRAY(uint64_t, topology->end_count + 1),
		.in = NEW_ARRAY(uint64_t, topology->end_count + 1),
		.senders = NEW_ARRAY(uint16_t, topology->end_count + 1),
		.talks = NEW_ARRAY(bool, topology->node_count * topology->node_count),
	};
}

static void note_link(struct pattern *pattern, uint64_t load, uint64_t counter)
{
	if (load > pattern->load || (load == pattern->load && counter > pattern->counter)) {
		pattern->load = load;
		pattern->counter = counter;
	}
}

void weaver_finish(struct weaver *weaver)
{
	const struct chart *chart = weaver->request->chart;

	for (size_t end = 0; end < weaver->topology->end_count; end++) {
		uint64_t out = chart_scale(chart, end, weaver->out[end]);
		uint64_t in = chart_scale(chart, end, weaver->in[end]);

		note_link(weaver->pattern, out, in);
		note_link(weaver->pattern, in, out);
		weaver->pattern->fan = MAX(weaver->pattern->fan, weaver->senders[end]);
	}
	free(weaver->out);
	free(weaver->in);
	free(weaver->senders);
	free(weaver->talks);
}

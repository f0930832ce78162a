/* Chooses which links the next trees or paths may use: the fast before the slow, cables first. */
#include "base/memory.h"
#include "tree/flow.h"
#include "tree/packers.h"

/* Growing may search all links for each node and pair of trees. This much takes under a second. */
#define GROWING_WORK_MAX (UINT64_C(1) << 28)

struct packing {
	struct link_set links; /* those that no tree has taken */
	struct members members;
	packer_fn *pack;
	bool both_ways; /* a tree takes each of its links in both directions */
	size_t limit;
	struct forest forest;
};

/* Depth is delay, and each link is work for a forwarder. */
static size_t cost_of(const struct forest *forest)
{
	size_t depth = 0;
	size_t hops = 0;

	for (size_t i = 0; i < forest->count; i++) {
		depth = MAX(depth, forest->trees[i].depth);
		hops += forest->trees[i].hop_count;
	}
	return depth * hops;
}

static void keep_better(struct forest *best, struct forest other)
{
	if (other.count > best->count ||
	    (other.count == best->count && cost_of(&other) < cost_of(best))) {
		forest_release(best);
		*best = other;
	} else {
		forest_release(&other);
	}
}

static struct forest pack_trees(const struct link_set *links, const struct members *members,
				size_t count)
{
	uint64_t work = (uint64_t)links->topology->node_count * links->topology->end_count;
	struct forest best = {0};

	for (; count > best.count; count--) {
		keep_better(&best, pack_by_joining(links, members, count));
		if (work * count * (count - 1) < GROWING_WORK_MAX)
			keep_better(&best, pack_by_growing(links, members, count));
	}
	return best;
}

static int shallowest_first(const void *left, const void *right)
{
	const struct tree *a = left, *b = right;

	if (a->depth != b->depth)
		return a->depth < b->depth ? -1 : 1;
	return a->hops[0].from < b->hops[0].from ? -1 : 1;
}

static void take(struct packing *packing, const struct tree *tree)
{
	bool *open = packing->links.open;

	packing->forest.trees[packing->forest.count++] = *tree;
	for (const struct tree_hop *hop = tree->hops; hop < tree->hops + tree->hop_count; hop++) {
		open[link_out(hop->from)] = open[link_in(hop->to)] = false;
		if (packing->both_ways)
			open[link_in(hop->from)] = open[link_out(hop->to)] = false;
	}
}

static size_t room_in(const struct packing *packing, const struct link_set *links)
{
	return flow_least_cut(links, &packing->members, packing->limit - packing->forest.count);
}

/* The rate, not below `least_bps`, at which the trees that still fit carry most; 0 if none fits. */
static uint64_t best_rate(const struct packing *packing, uint64_t least_bps)
{
	uint64_t best_bps = 0;
	double most = 0;

	for (uint64_t rate_bps = UINT64_MAX;
	     (rate_bps = link_set_next_rate(&packing->links, rate_bps)) >= least_bps;) {
		struct link_set links = link_set_copy(&packing->links);

		link_set_close_below(&links, rate_bps);

		double carried = (double)rate_bps * (double)room_in(packing, &links);

		if (carried > most) {
			most = carried;
			best_bps = rate_bps;
		}
		link_set_release(&links);
	}
	return best_bps;
}

static size_t add_trees(struct packing *packing, uint64_t rate_bps, bool on_rails)
{
	if (packing->forest.count == packing->limit)
		return 0;

	struct link_set links = link_set_copy(&packing->links);

	link_set_close_below(&links, rate_bps);
	if (!on_rails)
		link_set_close_rails(&links);

	size_t room = room_in(packing, &links);
	struct forest found = {0};

	if (room > 0) {
		found = packing->pack(&links, &packing->members, room);
		qsort(found.trees, found.count, sizeof(found.trees[0]), shallowest_first);
	}
	for (size_t i = 0; i < found.count; i++)
		take(packing, &found.trees[i]);
	free(found.trees);
	link_set_release(&links);
	return found.count;
}

static struct forest pack(const struct topology *topology, const struct tree_group *group,
			  struct packing packing)
{
	uint64_t least_bps = 1;

	packing.links = link_set_new(topology);
	packing.members = link_set_members(&packing.links, group);
	packing.limit = packing.members.count > 0 ? MIN(packing.limit, FOREST_TREES_MAX) : 0;
	packing.forest.trees = NEW_ARRAY(struct tree, packing.limit);
	for (size_t added = 1; added > 0 && packing.forest.count < packing.limit;) {
		uint64_t rate_bps = best_rate(&packing, least_bps);

		if (rate_bps == 0)
			break;
		added = add_trees(&packing, rate_bps, false);
		added += add_trees(&packing, rate_bps, true);
		least_bps = MAX(least_bps, rate_bps / SLOW_FACTOR);
	}
	free(packing.members.at);
	link_set_release(&packing.links);
	return packing.forest;
}

struct forest tree_pack(const struct topology *topology, const struct tree_group *group,
			size_t limit)
{
	return pack(topology, group, (struct packing){.pack = pack_trees, .limit = limit});
}

struct forest tree_paths(const struct topology *topology, uint32_t from, uint32_t to, size_t limit)
{
	return pack(topology, &(struct tree_group){from, &to, 1},
		    (struct packing){.pack = pack_paths, .both_ways = true, .limit = limit});
}

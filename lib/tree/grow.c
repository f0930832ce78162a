/*
 * Lovász's proof of Edmonds' theorem, with all trees grown at once and breadth first to keep them
 * shallow. A tree may take a hop if every other can still reach the node that it leads to. A hop
 * that is refused once would be refused again, so each tree tries each only once.
 */
#include "base/memory.h"
#include "tree/flow.h"
#include "tree/packers.h"

/* The next hop that a tree will try. */
struct frontier {
	size_t sender; /* 0 for the root, and then the receivers of its hops */
	size_t exit;   /* among that node's ends */
	size_t entry;  /* among the ends of that one's segment */
};

static uint32_t sender_of(const struct grove *grove, size_t tree, const struct frontier *frontier)
{
	const struct tree_hop *hops = grove->saplings[tree].hops;

	return frontier->sender == 0
		       ? grove->members->root
		       : grove->links.topology->ends[hops[frontier->sender - 1].to].node;
}

static bool try_hop(struct flow *flow, size_t tree, struct tree_hop hop)
{
	struct grove *grove = flow->grove;
	uint32_t node = grove->links.topology->ends[hop.to].node;

	if (!grove->links.open[link_in(hop.to)] || grove_holds(grove, tree, node))
		return false;
	grove_add(grove, tree, hop);
	if (flow_find(flow, node, grove->count) == grove->count)
		return true;
	grove_undo(grove, tree);
	return false;
}

/* Tries the hops of one sender until one is taken. */
static void advance(struct flow *flow, size_t tree, struct frontier *frontier)
{
	const struct link_set *links = &flow->grove->links;
	const struct topology_ends *exits =
		vertex_ends(links, sender_of(flow->grove, tree, frontier));

	for (; frontier->exit < exits->count; frontier->exit++, frontier->entry = 0) {
		uint32_t from = exits->at[frontier->exit];
		const struct topology_ends *entries =
			vertex_ends(links, link_head(links, link_out(from)));

		while (links->open[link_out(from)] && frontier->entry < entries->count)
			if (try_hop(flow, tree,
				    (struct tree_hop){from, entries->at[frontier->entry++]}))
				return;
	}
	*frontier = (struct frontier){.sender = frontier->sender + 1};
}

/* The tree whose next sender is nearest to the root, and of those the smallest. */
static size_t next_turn(const struct grove *grove, const struct frontier *frontiers)
{
	uint64_t best_rank = UINT64_MAX;
	size_t best = grove->count;

	for (size_t tree = 0; tree < grove->count; tree++) {
		const struct sapling *sapling = &grove->saplings[tree];

		if (frontiers[tree].sender > sapling->hop_count)
			continue;

		uint64_t depth = sapling->depths[sender_of(grove, tree, &frontiers[tree])];
		uint64_t rank = depth * grove->links.topology->node_count + sapling->hop_count;

		if (rank < best_rank) {
			best_rank = rank;
			best = tree;
		}
	}
	return best;
}

struct forest pack_by_growing(const struct link_set *links, const struct members *members,
			      size_t count)
{
	struct grove *grove = grove_new(links, members, count);
	struct frontier frontiers[FOREST_TREES_MAX] = {0};
	struct flow flow = flow_new(grove);

	for (size_t tree; (tree = next_turn(grove, frontiers)) < count;)
		advance(&flow, tree, &frontiers[tree]);
	flow_release(&flow);
	return grove_harvest(grove);
}

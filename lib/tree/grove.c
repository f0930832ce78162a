#include "tree/grove.h"

#include "base/memory.h"

struct grove *grove_new(const struct link_set *links, const struct members *members, size_t count)
{
	size_t nodes = links->topology->node_count;
	struct grove *grove = NEW(struct grove);

	grove->links = link_set_copy(links);
	grove->members = members;
	grove->count = count;
	grove->holders = NEW_ARRAY(uint64_t, nodes);
	grove->holders[members->root] = grove_all(grove);
	for (size_t i = 0; i < count; i++) {
		grove->saplings[i].hops = NEW_ARRAY(struct tree_hop, nodes);
		grove->saplings[i].depths = NEW_ARRAY(uint32_t, nodes);
	}
	return grove;
}

void grove_free(struct grove *grove)
{
	for (size_t i = 0; i < grove->count; i++) {
		free(grove->saplings[i].hops);
		free(grove->saplings[i].depths);
	}
	link_set_release(&grove->links);
	free(grove->holders);
	free(grove);
}

static uint32_t node_at(const struct grove *grove, uint32_t end)
{
	return grove->links.topology->ends[end].node;
}

static void toggle(struct grove *grove, size_t tree, struct tree_hop hop)
{
	grove->links.open[link_out(hop.from)] ^= true;
	grove->links.open[link_in(hop.to)] ^= true;
	grove->holders[node_at(grove, hop.to)] ^= grove_bit(tree);
}

void grove_add(struct grove *grove, size_t tree, struct tree_hop hop)
{
	struct sapling *sapling = &grove->saplings[tree];

	sapling->hops[sapling->hop_count++] = hop;
	sapling->depths[node_at(grove, hop.to)] = sapling->depths[node_at(grove, hop.from)] + 1;
	toggle(grove, tree, hop);
}

void grove_undo(struct grove *grove, size_t tree)
{
	struct sapling *sapling = &grove->saplings[tree];

	toggle(grove, tree, sapling->hops[--sapling->hop_count]);
}

void grove_add_walk(struct grove *grove, size_t tree, const uint32_t *walk, size_t length)
{
	size_t start = length;

	while (start > 0 && !grove_holds(grove, tree, link_head(&grove->links, walk[start - 1])))
		start--;
	for (size_t i = start; i < length; i += 2)
		if (!grove_holds(grove, tree, link_head(&grove->links, walk[i + 1])))
			grove_add(grove, tree,
				  (struct tree_hop){link_end(walk[i]), link_end(walk[i + 1])});
}

void grove_follow(struct grove *grove, size_t tree, bool *carries, uint32_t from, uint32_t to)
{
	const struct link_set *links = &grove->links;
	uint32_t *walk = NULL;
	size_t length = 0, capacity = 0;

	for (uint32_t vertex = from; vertex != to; vertex = link_head(links, walk[length++])) {
		const uint32_t *end = vertex_ends(links, vertex)->at;

		while (!carries[vertex_exit(links, vertex, *end)])
			end++;
		RESERVE(walk, capacity, length + 1);
		walk[length] = vertex_exit(links, vertex, *end);
		carries[walk[length]] = false;
	}
	grove_add_walk(grove, tree, walk, length);
	free(walk);
}

static void note_rate(struct tree *tree, uint64_t rate_bps)
{
	if (rate_bps != 0 && (tree->rate_bps == 0 || rate_bps < tree->rate_bps))
		tree->rate_bps = rate_bps;
}

struct tree grove_prune(const struct grove *grove, size_t index)
{
	const struct topology *topology = grove->links.topology;
	const struct sapling *sapling = &grove->saplings[index];
	struct tree tree = {grove->members->root,
			    .hops = NEW_ARRAY(struct tree_hop, sapling->hop_count)};
	bool *needed = NEW_ARRAY(bool, topology->node_count);

	for (size_t i = 0; i < grove->members->count; i++)
		needed[grove->members->at[i]] = true;
	for (size_t i = sapling->hop_count; i-- > 0;)
		needed[node_at(grove, sapling->hops[i].from)] |=
			needed[node_at(grove, sapling->hops[i].to)];
	for (size_t i = 0; i < sapling->hop_count; i++) {
		struct tree_hop hop = sapling->hops[i];

		if (!needed[node_at(grove, hop.to)])
			continue;
		tree.hops[tree.hop_count++] = hop;
		tree.depth = MAX(tree.depth, sapling->depths[node_at(grove, hop.to)]);
		note_rate(&tree, topology->ends[hop.from].rate_bps);
		note_rate(&tree, topology->ends[hop.to].rate_bps);
	}
	free(needed);
	return tree;
}

struct forest grove_harvest(struct grove *grove)
{
	struct forest forest = {NEW_ARRAY(struct tree, grove->count), 0};
	uint64_t whole = grove_all(grove);

	for (size_t i = 0; i < grove->members->count; i++)
		whole &= grove->holders[grove->members->at[i]];
	for (size_t i = 0; i < grove->count; i++)
		if ((whole & grove_bit(i)) != 0)
			forest.trees[forest.count++] = grove_prune(grove, i);
	grove_free(grove);
	return forest;
}

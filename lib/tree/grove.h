/* Trees while they grow from one root. A hop that one of them takes is closed to the others. */
#pragma once

#include "tree/link_set.h"

struct sapling {
	struct tree_hop *hops;
	size_t hop_count;
	uint32_t *depths; /* of each node that it holds */
};

struct grove {
	struct link_set links; /* its own copy */
	const struct members *members;
	uint64_t *holders; /* for each node, a bit for each tree that holds it */
	size_t count;
	struct sapling saplings[FOREST_TREES_MAX];
};

static inline uint64_t grove_bit(size_t tree)
{
	return UINT64_C(1) << tree;
}

static inline uint64_t grove_all(const struct grove *grove)
{
	return UINT64_MAX >> (FOREST_TREES_MAX - grove->count);
}

static inline bool grove_holds(const struct grove *grove, size_t tree, uint32_t vertex)
{
	return vertex_is_node(&grove->links, vertex) &&
	       (grove->holders[vertex] & grove_bit(tree)) != 0;
}

/* At least one tree, each of them the root alone. */
struct grove *grove_new(const struct link_set *links, const struct members *members, size_t count);
void grove_free(struct grove *grove);

void grove_add(struct grove *grove, size_t tree, struct tree_hop hop);
/* Takes back the tree's last hop. */
void grove_undo(struct grove *grove, size_t tree);
/* Adds the links of a walk that starts in the tree, from where it last leaves the tree. */
void grove_add_walk(struct grove *grove, size_t tree, const uint32_t *walk, size_t length);
/* The same for one of the walks that the links marked in `carries` make up, which it unmarks. */
void grove_follow(struct grove *grove, size_t tree, bool *carries, uint32_t from, uint32_t to);

/* The tree without the branches that lead to no member. */
struct tree grove_prune(const struct grove *grove, size_t tree);
/* Each tree that holds every member, pruned. Frees the grove. */
struct forest grove_harvest(struct grove *grove);

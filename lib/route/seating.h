/* What a root decides about a route, and the message that carries it from hop to hop. No I/O. */
#pragma once

#include "base/bytes.h"
#include "discovery/discovery.h"
#include "tree/tree.h"

#define ROUTE_VERSION 1

/* One node of a route. */
struct seat {
	char name[NODE_NAME_SIZE];
	uint16_t descendants; /* they follow it */
	uint8_t from_port;    /* its parent's */
	uint8_t to_port;      /* its own */
	bool member;
};

/* A tree in preorder, or the part of one that hangs from the first seat. Empty when zeroed. */
struct seating {
	struct seat *seats;
	size_t count;
};

/* What a line is to both of its ends, either of which may set up its route. */
struct line_terms {
	uint8_t rank; /* among the disjoint paths between them */
	uint16_t mtu;
};

struct setup {
	uint64_t label;
	struct secret secret;
	uint64_t endpoint_id;
	bool is_line;
	struct line_terms line;
	char root[NODE_NAME_SIZE];
	uint16_t parent_seat;
	uint16_t seat; /* the number of the plan's first, on the whole route */
	struct seating plan;
};

/* The tree's nodes, the root first, each before those that hang from it. Free it. */
uint32_t *seating_preorder(const struct topology *topology, const struct tree *tree);
/* `members` has a flag for each node of the map. With NULL, the members are the leaves. */
struct seating seating_of_tree(const struct topology *topology, const struct tree *tree,
			       const bool *members);
/* Turns a path round, so that its leaf is its root. */
void seating_reverse_path(const struct topology *topology, struct tree *path);
/*
 * The MTU, less the label, that holds on these trees and on any that a repair may make of the map's
 * cables.
 */
uint16_t seating_mtu(const struct map *map, const struct tree *trees, size_t count);
bool seating_fits(const struct map *map, const struct tree *tree, uint16_t mtu);
bool seating_equal(const struct seating *a, const struct seating *b);
void seating_release(struct seating *plan);

/* The index of the next seat that doesn't hang from this one. */
static inline size_t seating_skip(const struct seating *plan, size_t index)
{
	return index + 1 + plan->seats[index].descendants;
}

/* Writes the message for the child at `index` of the plan. */
void setup_encode(const struct setup *setup, size_t index, struct writer *writer);
/* On success, release its plan. */
bool setup_decode(struct reader reader, struct setup *setup);

/*
 * The nodes that have answered a fresh challenge under the cluster key. Lcore 0 says the hellos;
 * every lcore has its own copy of this table. A pointer into it is valid until the end of the call
 * from the loop.
 */
#pragma once

#include "base/limits.h"
#include "net/net.h"

/* One of a neighbour's ports, as seen from one of ours. */
struct neighbour_link {
	struct endpoint endpoint;
	uint8_t far_port; /* its index on the neighbour */
	uint16_t mtu;	  /* the lesser of the two ports' */
	bool speaks_tcp;  /* both ports can carry real TCP */
	bool mtu_problem; /* small frames pass, but those of `mtu` bytes don't */
};

struct neighbour {
	char name[NODE_NAME_SIZE];
	uint64_t incarnation; /* drawn at each start */
	bool has_inbox;
	/* As it goes: our own port went down, or a cable's short timeout ran out. */
	bool may_return;
	struct stage_map stages;
	uint8_t link_count; /* 0 for a node that only a route can reach */
	struct neighbour_link *links;
};

struct neighbours;

/* Told when a neighbour comes, restarts or its links change, and with `present` false when it goes.
 */
struct neighbour_watch {
	TAILQ_ENTRY(neighbour_watch) link;
	void (*changed)(struct neighbour_watch *watch, const struct neighbour *neighbour,
			bool present);
	void (*looped)(struct neighbour_watch *watch); /* optional: neighbours_self() has changed */
};

/* What stands behind a table that is worked out on demand, as that of routes is. */
struct neighbour_view {
	size_t (*count)(struct neighbour_view *view);
	const struct neighbour *(*find)(struct neighbour_view *view, const char *name);
	const struct neighbour *(*next)(struct neighbour_view *view,
					const struct neighbour *previous);
};

/* A table of the same node as `base`, whose entries come from the view. */
struct neighbours *neighbours_new_view(const struct neighbours *base, struct neighbour_view *view);
/* Calls the watches of such a table. */
void neighbours_tell(struct neighbours *neighbours, const struct neighbour *neighbour,
		     bool present);

/* An empty table for one lcore. hellos_new() fills it. */
struct neighbours *neighbours_new(struct net *net, const char *own_name);
/* After hellos_free(), once the executors have been run until empty. */
void neighbours_free(struct neighbours *neighbours);

const char *neighbours_own_name(const struct neighbours *neighbours);
uint64_t neighbours_own_incarnation(const struct neighbours *neighbours);
/* This node, with the links between its own ports. Not for a view. */
const struct neighbour *neighbours_self(const struct neighbours *neighbours);
size_t neighbours_count(const struct neighbours *neighbours);
const struct neighbour *neighbours_find(const struct neighbours *neighbours, const char *name);
/* The first for NULL, and NULL after the last. */
const struct neighbour *neighbours_next(const struct neighbours *neighbours,
					const struct neighbour *previous);
void neighbours_watch(struct neighbours *neighbours, struct neighbour_watch *watch);
void neighbours_unwatch(struct neighbours *neighbours, struct neighbour_watch *watch);

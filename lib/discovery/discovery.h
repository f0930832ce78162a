/*
 * The map of the cluster. Owner 0 runs the protocol of doc/discovery.md, and posts each version to
 * every owner's `struct maps`. That enters the map's nodes in the owner's table of neighbours,
 * with no links unless they are next door, and then tells its watches.
 */
#pragma once

#include "stream/stream.h"
#include "topology/topology.h"

struct map_node {
	uint64_t incarnation;
	bool has_inbox;
	uint8_t owner_count;
};

/* The graph's ends have their ports and rates. Nodes that hold one version number it alike. */
struct map {
	uint64_t version;
	struct topology *topology;
	struct map_node *nodes; /* for each of the graph's nodes */
	uint16_t *mtus;		/* for each of its ends */
	uint32_t self;
	uint32_t manager;
};

/* Told of each new version, whose graph may be the same as the last. */
struct map_watch {
	TAILQ_ENTRY(map_watch) link;
	void (*changed)(struct map_watch *watch);
};

/* ---- On each owner ---- */

struct maps;

struct maps *maps_new(struct net *net, struct neighbours *neighbours);
/* After discovery_free(), once the executors have been run until empty. */
void maps_free(struct maps *maps);
/*
 * Never NULL, and valid until the watches are next told. The graph is built by the first call for
 * a version, so a watch that has nothing to repair shouldn't ask for it.
 */
const struct map *maps_current(struct maps *maps);
void maps_watch(struct maps *maps, struct map_watch *watch);
void maps_unwatch(struct maps *maps, struct map_watch *watch);

/* ---- On owner 0 ---- */

struct discovery;

struct discovery_setup {
	struct net *net;
	struct neighbours *neighbours;
	struct streams *streams;
	bool has_inbox;
	struct maps *maps[LCORES_MAX]; /* one for each owner */
};

/* Call after hellos_new(), before the lcores run. */
struct discovery *discovery_new(const struct discovery_setup *setup);
/* Before the streams are freed. */
void discovery_free(struct discovery *discovery);

/* Whether the map shows all that this node sees, and the manager had nothing left to probe. */
bool discovery_settled(const struct discovery *discovery);

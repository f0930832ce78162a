/*
 * The map of the cluster. Lcore 0 runs the protocol of doc/discovery.md, and posts each version to
 * every lcore's `struct maps`, which tells its watches.
 */
#pragma once

#include "stream/stream.h"
#include "topology/topology.h"

struct map_node {
	uint64_t incarnation;
	bool has_inbox;
	struct stage_map stages;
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

/* ---- On each lcore ---- */

struct maps;

struct maps *maps_new(struct net *net, struct neighbours *neighbours);
/* After discovery_free(), once the executors have been run until empty. */
void maps_free(struct maps *maps);
/*
 * Never NULL, and valid until the watches are next told. The graph is built by the first call for
 * a version, so a watch that has nothing to repair shouldn't ask for it.
 */
const struct map *maps_current(struct maps *maps);
uint64_t maps_version(const struct maps *maps);
/* Whether every node is on every segment, so that none needs a route. It builds no graph. */
bool maps_is_flat(const struct maps *maps);
/* Visits the nodes, this one too, without building the graph. A name may come twice. */
void maps_each_node(const struct maps *maps,
		    void (*each)(void *context, const char *name, const struct map_node *node),
		    void *context);
void maps_watch(struct maps *maps, struct map_watch *watch);
void maps_unwatch(struct maps *maps, struct map_watch *watch);

/* ---- On lcore 0 ---- */

struct discovery;

struct discovery_setup {
	struct net *net;
	struct neighbours *neighbours;
	struct streams *streams;
	bool has_inbox;
	struct maps *maps[LCORES_MAX]; /* one for each lcore */
	struct net *nets[LCORES_MAX];  /* likewise */
	unsigned int lcore_count;
};

/* Call after hellos_new(), before the lcores run. */
struct discovery *discovery_new(const struct discovery_setup *setup);
/* Before the streams are freed, with no rediscovery or gauge under way. */
void discovery_free(struct discovery *discovery);

/* Whether the map shows all that this node sees, and the manager had nothing left to probe. */
bool discovery_settled(const struct discovery *discovery);

/* A request that the manager look again. The caller fills in the first two fields. */
struct rediscovery {
	bool full; /* at every node, not just this one and its contacts */
	void (*done)(struct rediscovery *rediscovery);

	const char *failure; /* NULL if it worked; valid during `done` */
	uint64_t version;
	uint32_t node_count;
	uint32_t probes;
	uint64_t elapsed_ns; /* at the manager */

	struct discovery *discovery;
	TAILQ_ENTRY(rediscovery) link;
	uint32_t id;
	unsigned int repeats;
	struct timer timer;
};

/* `done` is called from the loop, once this node has the map that resulted. */
void rediscovery_start(struct discovery *discovery, struct rediscovery *rediscovery);
/* Calls `done` at once, with `cause` as the failure. */
void rediscovery_cancel(struct rediscovery *rediscovery, const char *cause);

/* A measurement of what every port in the map is sending. The caller fills in `done`. */
struct gauge {
	void (*done)(struct gauge *gauge);

	struct map map;	     /* these two are valid during `done` */
	uint64_t *loads_bps; /* for each of its ends */
	size_t unanswered;   /* nodes, whose loads stay 0 */

	struct discovery *discovery;
	TAILQ_ENTRY(gauge) link;
	uint32_t id;
	struct timer timeout;
};

/* `done` is called from the loop. */
void gauge_start(struct discovery *discovery, struct gauge *gauge);
/* Waits for no more answers. */
void gauge_cut_short(struct gauge *gauge);

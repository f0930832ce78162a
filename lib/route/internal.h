/*
 * What the files of this layer share. A route is one label's state at one node. An outlet is what
 * a routed endpoint stands for, and outlives the routes that serve it. Lines and lanes are outlets.
 */
#pragma once

#include "base/hash.h"
#include "forward/forward.h"
#include "route/route.h"
#include "route/seating.h"

/* clang-format off */
#define ROUTE_COUNTERS(X) \
	X(ROUTE_PLANNED, "planned", "routes that this node began to set up") \
	X(ROUTE_JOINED, "joined", "other nodes' routes that it took a seat on") \
	X(ROUTE_BROKEN, "broken", "routes that failed here, or beyond") \
	X(ROUTE_EXPIRED, "expired", "lines closed for being idle") \
	X(ROUTE_DROP_DOWN, "drop_down", "trains for a line or lane that had no route")
/* clang-format on */

enum {
	ROUTE_COUNTERS(COUNTER_ID)
};

/* The most lines that one lcore opens to a peer. */
#define LINES_MAX 8
#define HELD_MAX 16

TAILQ_HEAD(route_list, route);

struct routes {
	struct net *net;
	struct loop *loop;
	struct neighbours *adjacent;
	struct streams *streams;
	struct maps *maps;
	struct forwarder *forwarder;
	uint64_t *counters;
	struct neighbour_watch adjacent_watch;
	struct map_watch map_watch;
	uint64_t map_serial; /* counts the versions, from 1 */

	struct route_list all;
	size_t route_count;
	uint64_t log_again_ns;	/* no failure is logged before then */
	struct outlet *outlets; /* by id */
	TAILQ_HEAD(, line) lines;
	TAILQ_HEAD(, route_lanes) lanes;
	struct peers *peers;
};

/* A route's way to its parent or to a child. The route lasts as long as these streams do. */
struct leg {
	struct route *route;
	struct stream *stream;
	char name[NODE_NAME_SIZE];
	struct channel_hop hop;
	uint8_t far_port;
	bool ready;
};

struct route {
	struct routes *routes;
	TAILQ_ENTRY(route) link;
	struct setup setup; /* only a root keeps the plan */
	struct leg parent;
	struct leg *children;
	size_t child_count;
	size_t unready;
	bool member;
	struct channel *outward;
	struct channel *backward; /* of a line */

	struct outlet *outlet; /* at the root, and at a line's far end */
	TAILQ_ENTRY(route) outlet_link;
};

struct outlet_ops {
	/* The route that it should have now. Empty if there is none. */
	struct seating (*plan)(struct outlet *outlet);
	/* It is wanted, has come up, has gone down, or has room. */
	void (*changed)(struct outlet *outlet);
};

struct outlet {
	struct routes *routes;
	const struct outlet_ops *ops;
	uint64_t id;
	UT_hash_handle hh;
	bool is_line;
	struct line_terms line;

	struct route_list served_by; /* those that are ready, the newest first; then the rest */
	struct channel *channel;     /* of the first, if it is ready */
	bool wanted;		     /* it keeps a route of its own */
	bool used;		     /* since its user last cleared this */
	struct timer retry;
	uint64_t retry_ns;
	struct timer news;

	size_t held_count; /* trains that wait for a line to open */
	struct held_train {
		struct rte_mbuf *mbuf;
		size_t datagram_size;
	} held[HELD_MAX];
};

struct line {
	struct outlet outlet;
	TAILQ_ENTRY(line) link;
	char peer[NODE_NAME_SIZE];
	bool ours; /* this end opened it */
	struct timer idle;
};

static inline bool route_is_root(const struct route *route)
{
	return route->setup.seat == 0;
}

/* route.c */
/* Takes over the plan. It may fail at once. */
void route_start(struct outlet *outlet, struct seating plan);
void route_accept(void *context, struct stream *stream);
/* Takes it down in both directions. `cause` is NULL if it is just no longer wanted. */
void route_end(struct route *route, const char *cause);
/* Ends it if it used a link to that node which is no more. `neighbour` is NULL if it has gone. */
void route_check_links(struct route *route, const char *name, const struct neighbour *neighbour);

/* outlet.c */
/* With an `id` of 0, it draws one that names this lcore. */
void outlet_init(struct outlet *outlet, struct routes *routes, const struct outlet_ops *ops,
		 uint64_t id);
void outlet_release(struct outlet *outlet);
struct outlet *outlet_find(const struct routes *routes, uint64_t id);
void outlet_send(void *context, uint64_t id, struct rte_mbuf *payload, size_t datagram_size);
/* Makes it keep a route of its own, and plans that anew. The old one serves until it is ready. */
void outlet_want(struct outlet *outlet);
/* Gives up its own routes, and what it holds. */
void outlet_rest(struct outlet *outlet);
void outlet_attach(struct outlet *outlet, struct route *route);
void outlet_on_ready(struct route *route);
void outlet_detach(struct route *route, bool broken);

/* line.c */
struct line *line_open(struct routes *routes, const char *peer, struct line_terms terms);
/* The outlet for a line that ends here. NULL if its id is taken by something else. */
struct outlet *line_accept(struct routes *routes, const struct setup *setup);
/* Those with that peer, or all for NULL. */
void lines_close(struct routes *routes, const char *peer);
/* The disjoint paths between two nodes of the map, those that need no forwarder last. */
struct forest line_paths(const struct map *map, uint32_t from, uint32_t to, size_t *forwarded);

/* lanes.c */
void lanes_replan(struct route_lanes *lanes);

/* peers.c */
struct peers *peers_new(struct routes *routes);
void peers_free(struct peers *peers);
struct neighbours *peers_table(const struct peers *peers);
bool peers_has(const struct peers *peers, const char *name);
void peers_on_adjacent(struct peers *peers, const struct neighbour *neighbour, bool present);
void peers_on_map(struct peers *peers);

struct lane_outlet {
	struct outlet outlet;
	struct route_lanes *lanes;
};

struct route_lanes {
	struct routes *routes;
	TAILQ_ENTRY(route_lanes) link;
	char (*names)[NODE_NAME_SIZE];
	size_t name_count;
	bool single;
	void (*changed)(void *context);
	void *context;
	uint16_t mtu;
	bool *members; /* these two go with the current map */
	struct forest forest;
	size_t count;
	struct lane_outlet *outlets;
};

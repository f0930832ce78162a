/*
 * Routes through other nodes, for one owning lcore: lines, which appear as links in its table of
 * peers, and trees, which casts use as lanes. doc/routes.md has the protocol.
 *
 * Both are endpoints whose port is PORT_ROUTED. One stays valid while its route is repaired or
 * planned anew, and datagrams that end here reach the handlers of net_on_datagram() as any others.
 */
#pragma once

#include "forward/forward.h"
#include "route/seating.h"

struct routes;
struct route_lanes;

struct routes_setup {
	struct net *net;
	struct neighbours *adjacent;
	struct streams *streams; /* to adjacent nodes */
	struct maps *maps;
	struct forwarder *forwarder;
};

struct routes *routes_new(const struct routes_setup *setup);
/* After all lanes are closed and all users of the table are freed, and before its streams are. */
void routes_free(struct routes *routes);
/*
 * The adjacent nodes, and all others on the map. neighbours_find() gives a node's direct links and
 * then its lines, shortest first, which open when they are used; neighbours_next() leaves lines
 * out. A node that the map has lost stays for a few seconds, in case it was only cut off.
 */
struct neighbours *routes_neighbours(const struct routes *routes);

/* One route at this node. */
struct route_report {
	uint64_t label;
	bool is_line;
	const char *root;
	bool is_root;
	bool member;
	bool ready;
	const char *parent;
	const char **children;
	size_t child_count;
	const struct seating *plan; /* at the root */
	uint64_t packets;
	uint64_t bytes;
	size_t queued_bytes;
};

void routes_report(const struct routes *routes,
		   void (*each)(void *context, const struct route_report *report), void *context);

/* Names that are not on the map are left out. */
struct route_group {
	const char *const *members;
	size_t member_count;
};

/*
 * For each port that the map puts on one segment with all the members, sets `mtus[port]` to the
 * least MTU there. The map may know of a member whose own hello was lost.
 */
void route_find_rails(const struct routes *routes, const struct route_group *group, uint16_t *mtus);

struct route_lanes_request {
	struct route_group group; /* copied */
	size_t limit; /* the most lanes wanted; with 1, it is the shortest or quad-branch tree */
	/* Called from the loop when a lane has come up, gone down, or has room again. */
	void (*changed)(void *context);
	void *context;
};

/*
 * Trees from this node to the members that share no directed link. They keep off every rail that
 * holds all the members, where IP multicast does better. NULL if there is none, as behind a switch.
 */
struct route_lanes *route_lanes_open(struct routes *routes,
				     const struct route_lanes_request *request);
void route_lanes_close(struct route_lanes *lanes);

/* These two never change. The MTU is that of IP packets, less the label. */
size_t route_lanes_count(const struct route_lanes *lanes);
uint16_t route_lanes_mtu(const struct route_lanes *lanes);
/* Of the slowest port on the first tree; 0 if none is known. */
uint64_t route_lanes_rate_bps(const struct route_lanes *lanes);
/* For net_send_udp(). What is sent while the lane is down is dropped. */
struct endpoint route_lane_endpoint(const struct route_lanes *lanes, size_t lane);
/*
 * Whether it reaches every member that is still on the map. A lane is down until it has been set
 * up, while it is repaired, and for as long as the cabling allows fewer trees.
 */
bool route_lane_is_up(const struct route_lanes *lanes, size_t lane);
/* Whether it is up and takes another train now. After false, wait for `changed`. */
bool route_lane_has_room(struct route_lanes *lanes, size_t lane);

/*
 * Arranges the members along the shortest-path tree from this node, so that a parent and its
 * children are as near as they can be. `order` gets the members' indices in preorder.
 * Members that can't be reached come last. Returns false, and leaves `order` alone, if all nodes
 * are on one rail, where any order is as good as another.
 */
bool route_arrange(const struct routes *routes, const struct route_group *group, uint32_t *order);

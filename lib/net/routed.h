/* Where forwarding joins the stack, on each lcore. */
#pragma once

#include "net/label.h"
#include "net/net.h"

/* Datagrams that follow each other in a frame, with one label. Valid during the call. */
struct labelled_run {
	struct rte_mbuf *mbuf; /* may be chained at any offset */
	struct endpoint from;
	uint32_t offset;
	uint32_t length;
	uint32_t datagram_size;
	rte_be64_t label;
};

static inline struct endpoint routed_endpoint(uint64_t id)
{
	return (struct endpoint){
		.port = PORT_ROUTED, .udp_port = (uint16_t)id, .address = (uint32_t)(id >> 16)};
}

static inline uint64_t routed_id(const struct endpoint *endpoint)
{
	return (uint64_t)endpoint->address << 16 | endpoint->udp_port;
}

/*
 * The lcore of a node that has an endpoint and its routes: where it was opened, the one that opened
 * it, and elsewhere one that forwards. A node whose mark is the opener's by chance loses nothing
 * but its choice of lcore.
 */
static inline unsigned int route_lcore(const struct stage_map *stages, uint64_t incarnation,
				       struct route_origin origin)
{
	bool opened_here = origin.mark == route_mark(incarnation);

	return stage_lcore(stages, opened_here ? STAGE_ANY : STAGE_FORWARD, origin.home);
}

typedef void labelled_fn(void *context, const struct labelled_run *run);
/* Takes over the mbuf, as net_send_udp() was given it. */
typedef void routed_send_fn(void *context, uint64_t id, struct rte_mbuf *payload,
			    size_t datagram_size);

/* A run is at most a train. If it is all of its frame, the stack doesn't read that again. */
void net_on_labelled(struct net *net, labelled_fn *receive, void *context);
/* Gets what any lcore sends to the routed endpoints of this one. */
void net_on_routed_send(struct net *net, routed_send_fn *send, void *context);
/* Hands up the datagrams behind a run's labels, each on its owner, as having come from `source`. */
void net_deliver(struct net *net, const struct labelled_run *run, const struct endpoint *source);
/* Sets the timer whenever the port has taken some of this lcore's backlog. NULL ends that. */
void net_watch_backlog(struct net *net, unsigned int port, struct timer *timer);

/* Another program's UDP multicast, which one lcore gets as runs without a label. Embed it. */
struct feed {
	struct endpoint source; /* our port, the group and the UDP port */
	labelled_fn *receive;
	void *context;
	struct net *net;
	LIST_ENTRY(feed) link;
};

/* Call both while none of the lcores runs. They join and leave the group. */
void net_add_feed(struct net *net, struct feed *feed);
void net_remove_feed(struct feed *feed);

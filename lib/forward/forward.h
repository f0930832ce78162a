/*
 * Forwards labelled trains, on one owning lcore. A channel is one direction of a route at one node:
 * it takes trains from its upstream neighbour, or from this node if it is the source, and sends
 * references to them down each branch. Each has its own queue and its own credit on every hop, so
 * none can hold up another.
 */
#pragma once

#include "net/routed.h"
#include "seal/secret.h"

struct forwarder;
struct channel;

/* The next node along a channel, in either direction. */
struct channel_hop {
	struct endpoint endpoint;
	uint16_t seat; /* its number on the route */
	bool relays;   /* it has branches of its own, so it must give credit */
};

/* Copied. */
struct channel_config {
	uint64_t label;
	const struct secret *secret; /* of the route, for its credit */
	uint16_t seat;
	const struct channel_hop *upstream; /* NULL at the source */
	const struct channel_hop *branches;
	size_t branch_count;
	const struct endpoint *deliver_as; /* NULL unless this node is a member */
	struct timer *room;		   /* see channel_has_room() */
};

struct channel_statistics {
	uint64_t packets;
	uint64_t bytes;
	size_t queued_bytes; /* of buffers */
};

/*
 * Channels share `buffer_bytes` of credit. Beyond that, each may hold a few small packets and one
 * train, which is all that it needs to make progress.
 */
struct forwarder *forwarder_new(struct net *net, size_t buffer_bytes);
/* After its channels. */
void forwarder_free(struct forwarder *forwarder);

/* NULL if the label is in use. */
struct channel *channel_open(struct forwarder *forwarder, const struct channel_config *config);
/* Drops what is queued. */
void channel_close(struct channel *channel);

/* At the source. Takes over a train with gaps for its labels, as net_send_udp() describes it. */
void channel_send(struct channel *channel, struct rte_mbuf *payload, size_t datagram_size);
/* Whether a bulk sender should send now. After false, the `room` timer fires when it should. */
bool channel_has_room(struct channel *channel);
struct channel_statistics channel_statistics(const struct channel *channel);

/* What the files of this layer share. */
#pragma once

#include "base/hash.h"
#include "forward/forward.h"
#include "forward/wire.h"

/* clang-format off */
#define FORWARD_COUNTERS(X) \
	X(FORWARD_RECEIVED, "received", "labelled packets taken from an upstream neighbour") \
	X(FORWARD_FEED_RECEIVED, "feed_received", "packets taken for a [tree]") \
	X(FORWARD_SENT, "sent", "packets sent down a branch") \
	X(FORWARD_COPIED, "copied", "packets copied because a driver takes no chains") \
	X(FORWARD_CREDIT_SENT, "credit_sent", "credit datagrams sent") \
	X(FORWARD_CREDIT_WAITS, "credit_waits", "times that a branch ran out of credit") \
	X(FORWARD_NO_BUFFER, "no_buffer", "times that a branch waited for a packet buffer") \
	X(FORWARD_DROP_LABEL, "drop_unknown_label", "packets and credit of no route here") \
	X(FORWARD_DROP_UPSTREAM, "drop_not_upstream", "packets from off their route") \
	X(FORWARD_DROP_CREDIT, "drop_bad_credit", "credit that was malformed, forged or stale") \
	X(FORWARD_DROP_OVERRUN, "drop_overrun", "packets far beyond their route's credit") \
	X(FORWARD_DROP_NO_BUFFER, "drop_no_buffer", "packets not forwarded, as the pools were dry") \
	X(FORWARD_DROP_FEED, "drop_slow_port", "packets of a [tree] for a port that was behind") \
	X(FORWARD_DROP_CLOSED, "drop_closed", "packets still queued when their route ended")
/* clang-format on */

enum {
	FORWARD_COUNTERS(COUNTER_ID)
};

/* Small buffers count double, because their pool is the smaller. */
#define PACKET_COST (2 * POOL_SMALL_ROOM)
/* The most credit that one hop gets: about 20 full trains. */
#define WINDOW_MAX ((size_t)4 << 20)

/* The branches that wait for one port, and take turns. */
struct outport {
	struct forwarder *forwarder;
	unsigned int index;
	unsigned int capabilities;
	TAILQ_HEAD(, branch) waiting;
	struct timer timer;
};

struct forwarder {
	struct net *net;
	struct pools *pools;
	uint64_t *counters;
	struct channel *channels; /* by label */
	struct channel *recent;
	struct outport *ports;
	size_t unreserved; /* bytes of buffers that no window has */
};

/* A train on its way through, from its first label on. */
struct waiting_train {
	struct rte_mbuf *mbuf;
	uint32_t cost;
	uint32_t datagram_size;
	uint16_t packets;
	uint16_t branches_left;
};

struct branch {
	struct channel *channel;
	struct channel_hop hop;
	struct outport *port;
	TAILQ_ENTRY(branch) link;
	bool in_line;
	uint64_t next; /* the number of the first train that it has yet to send */

	uint64_t spent; /* running totals of credit */
	uint64_t limit;
	uint64_t report_at;
	uint64_t reported;
	uint64_t spent_at_timer;
	uint64_t heard; /* the nonce of the newest limit */
	uint64_t retry_ns;
	bool asking; /* it has reported since it was last idle */
	struct timer timer;
};

struct channel {
	rte_be64_t label; /* as on the wire */
	UT_hash_handle hh;
	struct forwarder *forwarder;
	struct channel_hop upstream;
	bool is_source;
	bool delivers;
	struct endpoint deliver_as;
	struct timer *room;
	bool wants_room;
	struct channel_statistics statistics;

	struct waiting_train *trains; /* a ring, whose size is a power of two */
	size_t capacity;
	uint64_t first;
	uint64_t end;

	struct secret secret;
	struct aead *key; /* made when first needed */
	uint64_t nonce;
	uint64_t heard; /* the nonce of upstream's newest report */
	uint64_t upstream_spent;
	uint64_t reported_ns;
	size_t demand;
	size_t window;
	bool owes_limit;
	struct timer lapse;
	uint64_t activity_at_check;

	size_t branch_count;
	struct branch branches[];
};

static inline struct waiting_train *channel_train(const struct channel *channel, uint64_t number)
{
	return &channel->trains[number & (channel->capacity - 1)];
}

static inline struct channel *forwarder_find(struct forwarder *forwarder, rte_be64_t label)
{
	if (unlikely(forwarder->recent == NULL || forwarder->recent->label != label))
		HASH_FIND(hh, forwarder->channels, &label, sizeof(label), forwarder->recent);
	return forwarder->recent;
}

/* channel.c */
void channel_receive(void *context, const struct labelled_run *run);
/* Takes over the mbuf. */
void channel_enqueue(struct channel *channel, struct rte_mbuf *mbuf, uint32_t datagram_size,
		     uint32_t packets);
/* Call when every branch has sent the oldest train, whose mbuf is no longer the channel's. */
void channel_retire(struct channel *channel);

/* branch.c */
/* Sends what credit and the port allow, and waits in line for the rest. */
void branch_run(struct branch *branch);
void branch_leave_line(struct branch *branch);
void outport_serve(void *context);

/* credit.c */
/* What a train is charged: the bytes of the buffers that may hold it, whole or cut up. */
uint32_t credit_cost(size_t length, size_t packets);
void credit_init(struct channel *channel, uint16_t seat);
void credit_release(struct channel *channel);
void credit_receive(void *context, const struct datagram *datagram);
/* Call when `spent` has reached `report_at`. */
void credit_report(struct branch *branch);
/* Call when the queue has shrunk while a limit is owed. */
void credit_grant(struct channel *channel);

/* reference.c */
/* The run as an mbuf of the caller's, without a copy. NULL if the pools are dry. */
struct rte_mbuf *reference_run(struct pools *pools, const struct labelled_run *run);

/* An empty buffer for headers, before a new reference to the payload. NULL if the pools are dry. */
static inline struct rte_mbuf *reference_behind_head(struct pools *pools, struct rte_mbuf *payload)
{
	struct rte_mbuf *head = pool_take_urgent(pools);

	if (unlikely(head == NULL))
		return NULL;
	rte_pktmbuf_refcnt_update(payload, 1);
	head->next = payload;
	head->nb_segs += payload->nb_segs;
	head->pkt_len = payload->pkt_len;
	return head;
}

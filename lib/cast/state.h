/*
 * What the files of this layer share. A cast at any node is a cache of blocks and the links to its
 * children; the sender and a member each embed it and add a role.
 *
 * Handlers only take note of what has happened and call cast_kick(). The role's `work` then acts
 * on all of it at the end of the pass, and at least once a tick.
 */
#pragma once

#include "cast/cache.h"
#include "cast/message.h"

#define TICK_NS (10 * MILLISECOND_NS)
#define ENDED_MEMORY 64

#define CAST_COUNTERS(X)                                                                          \
	X(CAST_BLOCKS_SENT, "blocks_sent", "blocks put on a lane")                                \
	X(CAST_BLOCKS_RECEIVED, "blocks_received", "new blocks taken from a lane")                \
	X(CAST_PROBES_SENT, "probes_sent", "empty packets put on an idle lane")                   \
	X(CAST_REPAIRS_SENT, "repairs_sent", "blocks repaired or relayed to a child")             \
	X(CAST_REPAIRS_RECEIVED, "repairs_received", "new blocks taken from the parent")          \
	X(CAST_FEEDBACK, "feedback", "acknowledgements, reports and notices from children")       \
	X(CAST_FEEDBACK_BYTES, "feedback_bytes", "bytes in those")                                \
	X(CAST_RESHAPES, "reshapes", "times that the sender changed a tree")                      \
	X(CAST_FALLBACKS, "fallbacks", "times that multicast did not pass")                       \
	X(CAST_EXCUSES, "excuses", "times that this node let a cast run ahead of it, as a trial") \
	X(CAST_DETACHES, "detaches", "times that this node could not keep up with a cast")        \
	X(CAST_BAD_MESSAGES, "bad_messages", "malformed messages, each of which ends its link")   \
	X(CAST_DROP_MALFORMED, "drop_malformed", "packets of an impossible length")               \
	X(CAST_DROP_UNKNOWN, "drop_unknown_cast", "lane packets of no cast that is received")     \
	X(CAST_DROP_FORGED, "drop_bad_seal", "lane packets altered, or under another key")        \
	X(CAST_DROP_REPLAYED, "drop_replayed", "lane packets seen before")                        \
	X(CAST_DROP_STRAY_ACK, "drop_stray_ack", "acknowledgements from no present child")        \
	X(CAST_DROP_UNWANTED, "drop_unwanted", "blocks already held, or too far ahead")
enum {
	CAST_COUNTERS(COUNTER_ID)
};

struct uplink;
struct child;

struct casts {
	struct net *net;
	struct loop *loop;
	struct neighbours *neighbours;
	struct streams *streams;
	struct routes *routes;
	struct acceptor {
		cast_accept_fn *accept;
		void *context;
	} services[CAST_SERVICE_END];
	uint64_t *counters;
	TAILQ_HEAD(, cast) all;
	LIST_HEAD(, uplink) uplinks;
	char *stopped; /* the cause */
	/* Ids of casts that have ended here, so that a late offer doesn't start one again. */
	uint64_t ended[ENDED_MEMORY];
	size_t ended_count;
};

struct cast_role {
	void (*work)(struct cast *cast);
	/* News of members in the subtree. */
	void (*notice)(struct cast *cast, const struct notice *notice);
	/* Optional. Returns false if the packet is not this cast's. */
	bool (*packet)(struct cast *cast, const struct datagram *datagram);
	void (*cancel)(struct cast *cast, const char *cause);
	struct cast_progress (*progress)(const struct cast *cast);
	/* The last call, once the store has been released. */
	void (*free)(struct cast *cast);
};

/* Holds all that a node sends for a cast to the rate that the user asked for. */
struct throttle {
	uint64_t rate_bps; /* 0 for no limit */
	uint64_t next_ns;
};

struct cast {
	TAILQ_ENTRY(cast) link;
	const struct cast_role *role;
	struct casts *casts;
	struct timer timer;
	struct terms terms;
	struct shape shape;
	struct mark mark;
	struct cache cache;
	struct throttle throttle;
	TAILQ_HEAD(, child) children;
	uint64_t answer_ns; /* the longest that a child has taken to answer its offer */
	uint64_t relayed;   /* no block from here on has gone to a child */
	bool ending;
};

/* Takes over what `terms` owns. */
void cast_init(struct cast *cast, struct casts *casts, const struct cast_role *role,
	       const struct terms *terms);
/* The role's `work` is not called again, and its `free` follows when the store is idle. */
void cast_end(struct cast *cast);
struct cast *casts_find(const struct casts *casts, uint64_t id);
bool casts_have_ended(const struct casts *casts, uint64_t id);
/* Why the store cannot go on, or NULL. */
const char *cast_store_fault(const struct cast *cast);
/* Gives the role a notice about one member. */
void cast_notify(struct cast *cast, enum notice_kind kind, unsigned int member, const void *text,
		 size_t length);

/* How many bytes may be sent now. After 0, the cast is kicked when there are more. */
size_t cast_allowance(struct cast *cast);
void cast_spend(struct cast *cast, size_t bytes);

static inline void cast_kick(struct cast *cast)
{
	timer_set_now(&cast->timer);
}

static inline uint64_t cast_now_ns(const struct cast *cast)
{
	return loop_now_ns(cast->casts->loop);
}

/*
 * How long all wait for one member that has slowed down or paused. Leaving it behind costs a second
 * transfer of the rest, so a long cast sits out longer pauses: 20 ms more for each gigabyte.
 */
static inline uint64_t cast_patience_ns(const struct cast *cast)
{
	return 50 * MILLISECOND_NS + cast->terms.length / 50;
}

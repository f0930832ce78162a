/*
 * Reliable multicast of a sequence of bytes, in numbered blocks, from a source to a sink on each
 * member. What the bytes mean is the caller's business. doc/cast.md has the protocol.
 *
 * Everything here runs on the lcore that owns the cast. A source or sink does its I/O elsewhere,
 * and comes back to this lcore to complete it. No callback, in either direction, is made from
 * inside the call that caused it.
 */
#pragma once

#include "base/error.h"
#include "stream/stream.h"

#define CAST_DESCRIPTION_MAX 16384
#define CAST_ANSWER_MAX (256 * 1024)
#define CAST_FANOUT_DEFAULT 4
#define CAST_FANOUT_MAX 64

struct casts;
struct cast;
struct routes;

/* Whose casts they are. A member gives each to the accept function of its service. */
enum cast_service {
	CAST_SERVICE_TRANSFER,
	CAST_SERVICE_COLLECTIVE,
	CAST_SERVICE_END,
};

/* One read or write. The cast owns it and its buffer; `task` is for whoever carries it out. */
struct cast_io {
	struct task task;
	void *context; /* likewise */
	uint64_t offset;
	uint8_t *data;
	size_t length;
};

/* Completes a read or write. A `failure` ends this node's part, and becomes its result. */
void cast_io_done(struct cast_io *io, const char *failure);

/* A source, or a sink, which is the source of its children's repairs. Embed it. */
struct cast_store {
	/*
	 * Several may be pending, and complete in order. Each byte of a source is first read in
	 * sequence, and may be read again. A sink is asked only for what it has written, also after
	 * it has called cast_sink_done().
	 */
	void (*read)(struct cast_store *store, struct cast_io *io);
	/* Sinks only. Writes come in sequence; several may be pending, and complete in order. */
	void (*write)(struct cast_store *store, struct cast_io *io);
	/* Sinks only. When the pending writes are done, check all, sync, and call cast_sink_done().
	 */
	void (*finish)(struct cast_store *store);
	/* The last call, with no read or write pending. If `finish` is, don't answer it any more.
	 */
	void (*release)(struct cast_store *store);
};

/* ---- Receiving ---- */

struct cast_offer {
	const char *sender;
	uint64_t length;
	const uint8_t *description;
	size_t description_length;
};

/*
 * Returns the sink for a cast, or NULL with the reason, which the sender gets. It must not block:
 * a sink that finds a fault later fails a write, or calls cast_sink_done() early.
 */
typedef struct cast_store *cast_accept_fn(void *context, struct cast *cast,
					  const struct cast_offer *offer, struct error *error);

/* Gives this member's result. The answer of one that failed is the cause, as text. */
void cast_sink_done(struct cast *cast, bool ok, const void *answer, size_t length);

/* ---- Sending ---- */

enum cast_outcome {
	CAST_PENDING,
	CAST_DELIVERED,
	CAST_FAILED,	  /* the member said why, or the whole cast failed */
	CAST_UNREACHABLE, /* away at the start, or lost on the way */
};

/* Equal results travel up the tree as one, so an answer should not name its node. */
struct cast_result {
	enum cast_outcome outcome;
	const uint8_t *answer; /* followed by a NUL */
	size_t answer_length;
};

enum cast_route {
	CAST_BY_MULTICAST,
	CAST_BY_RELAY,	  /* by choice: one member, few bytes, or `unicast` */
	CAST_BY_FALLBACK, /* relayed, because multicast did not pass */
};

struct cast_progress {
	uint64_t length;
	uint64_t done; /* bytes that have reached the members who set the pace */
	size_t members;
	size_t finished;
	enum cast_route route;
	/* Time that the sender had nothing to send, or was held by members' sinks. */
	uint64_t source_wait_ns;
	uint64_t sink_wait_ns;
};

struct cast_request {
	enum cast_service service;
	const char *const *members; /* distinct names, at least one; copied */
	size_t member_count;
	const void *description; /* for each member's accept function; copied */
	size_t description_length;
	struct cast_store *source;
	uint64_t length;
	uint8_t home;	     /* picks the lcore that has the sink, at every member */
	unsigned int fanout; /* 0: every member reports to the sender */
	uint64_t max_rate_bps;
	bool unicast;
	/* Called once, with a result for each member. Then the cast is gone. */
	void (*done)(void *context, const struct cast_result *results,
		     const struct cast_progress *progress);
	void *context;
};

/* Without `routes`, only rails carry lanes. */
struct casts *casts_new(struct net *net, struct neighbours *neighbours, struct streams *streams,
			struct routes *routes);
/* Casts for a service that nobody serves fail here. */
void casts_serve(struct casts *casts, enum cast_service service, cast_accept_fn *accept,
		 void *context);
/* Fails every cast, and takes no more. Run the loop until casts_idle(), then free. */
void casts_stop(struct casts *casts, const char *cause);
bool casts_idle(const struct casts *casts);
void casts_free(struct casts *casts);

struct cast *cast_start(struct casts *casts, const struct cast_request *request);
/* Members that have not finished fail with `cause`. `done` follows. */
void cast_cancel(struct cast *cast, const char *cause);
/* At a receiver, `done` is what it has written, and the members are its subtree. */
struct cast_progress cast_progress(const struct cast *cast);

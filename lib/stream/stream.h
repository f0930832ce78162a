/*
 * Sealed, ordered streams of messages to other nodes, for one lcore. Associations and their paths
 * open on demand and are kept.
 *
 * Handlers are called from the loop, never from inside a call to this interface, and may call any
 * of it. After `closed`, stream_close() or stream_abort() the stream is gone.
 */
#pragma once

#include <sys/uio.h>

#include "iwarp/stag.h"
#include "net/neighbour.h"
#include "seal/keyring.h"
#include "tcp/tcp.h"

/* A longer message is not sent, nor is any after it: the stream closes at both ends. */
#define STREAM_MESSAGE_MAX (1024 * 1024)	 /* of a Send */
#define STREAM_TRANSFER_MAX (1024 * 1024 * 1024) /* of a Write or Read */
#define STREAMS_MAX 65536			 /* open at once between two lcores */
#define STREAM_NARROW_WINDOW (64 * 1024)

enum stream_service {
	SERVICE_CAST = 1,
	SERVICE_TRANSFER,
	SERVICE_PERF,
	SERVICE_TUNNEL,
	SERVICE_DISCOVERY, /* these two are for streams_new_adjacent() */
	SERVICE_ROUTE,
	SERVICE_PROGRAM,
	SERVICE_COLLECTIVE,
	SERVICE_END,
};

enum stream_priority {
	STREAM_URGENT,
	STREAM_NORMAL,
	STREAM_BULK,
};

struct streams;
struct stream;

struct stream_handlers {
	/* One whole Send, valid during the call. */
	void (*message)(void *context, const uint8_t *data, size_t length);
	void (*writable)(void *context); /* optional: stream_room() is no longer 0 */
	/* `cause` is NULL if the peer closed it, after all its messages. */
	void (*closed)(void *context, const char *cause);
	/* Optional. The oldest Write or Read is done with its memory. */
	void (*completed)(void *context);
};

struct path_report {
	uint8_t port;	    /* ours */
	rte_be32_t address; /* the peer's */
	bool in_udp;
	const char *state; /* "opening", "up" or "silent" */
	struct tcp_info tcp;
	uint64_t received; /* bytes */
};

struct association_report {
	const char *peer;
	unsigned int peer_lcore;
	size_t stream_count;
	size_t path_count;
	struct path_report paths[PATHS_MAX];
};

struct streams *streams_new(struct net *net, struct tcp *tcp, struct neighbours *neighbours,
			    const struct secret *cluster_key);
/*
 * A second set, with associations of its own, for what must not wait on routes because it sets them
 * up. Its table holds only the nodes that answer our hellos.
 */
struct streams *streams_new_adjacent(struct net *net, struct tcp *tcp, struct neighbours *adjacent,
				     const struct secret *cluster_key);
/*
 * Lets streams be opened to an lcore of this same node, which may be `streams` itself. Run the
 * executors of both until they are empty before either is freed.
 */
void streams_add_sibling(struct streams *streams, struct streams *sibling);
/* For the associations to come. Those that are up have keys of their own. */
void streams_set_keys(struct streams *streams, const struct keyring *keys);
/* Resets what is still open, without calling handlers. */
void streams_free(struct streams *streams);

/* Calls `each` for every association of this lcore. */
void streams_report(const struct streams *streams,
		    void (*each)(void *context, const struct association_report *report),
		    void *context);

/* `accept` calls stream_adopt() or stream_abort(). NULL ends the service. */
void streams_serve(struct streams *streams, enum stream_service service,
		   void (*accept)(void *context, struct stream *stream), void *context);
void stream_adopt(struct stream *stream, const struct stream_handlers *handlers, void *context);

/*
 * Opens a stream to the lcore that `home` names among those of the peer that run the service's
 * stage. It takes messages at once. Every failure is reported through `closed`: an unknown peer at
 * once, and a silent one within seconds.
 */
struct stream *stream_open(struct streams *streams, const char *peer, enum stream_service service,
			   uint8_t home, const struct stream_handlers *handlers, void *context);
const char *stream_peer(const struct stream *stream);
/* The least round trip that any path to the peer has shown; TIME_NEVER if there is none. */
uint64_t stream_rtt_ns(const struct stream *stream);
/* For this end's messages. The default is STREAM_NORMAL. */
void stream_set_priority(struct stream *stream, enum stream_priority priority);
/* This end's messages use only the `count` live paths on the lowest ports. 0 means all. */
void stream_limit_paths(struct stream *stream, unsigned int count);
/* Holds back `message` and an orderly `closed`. The peer runs out of credit; no other stream does.
 */
void stream_pause(struct stream *stream, bool paused);
/*
 * For a user that may have thousands paused: each end lets the other send only STREAM_NARROW_WINDOW
 * ahead, until it widens that. Both must narrow the stream, as soon as they have it.
 */
void stream_narrow(struct stream *stream);
/* Credit cannot be taken back, so a smaller window than before changes nothing. */
void stream_widen(struct stream *stream, uint64_t window);

/*
 * Sends the parts as one message, and is done with them on return. While stream_room() is above 0
 * they are sealed straight into packets; otherwise a copy waits on the heap.
 */
void stream_send(struct stream *stream, const struct iovec *parts, size_t count);
/* How much a bulk sender should send now. After 0, wait for `writable`. */
size_t stream_room(struct stream *stream);

/*
 * Lets the peer reach memory, through this stream only, until it is deregistered or the stream is
 * gone. `rights` are STAG_READ and STAG_WRITE. Returns the STag to tell the peer.
 */
uint32_t stream_register(struct stream *stream, void *memory, size_t length, unsigned int rights);
void stream_deregister(struct stream *stream, uint32_t stag);
/*
 * RDMA Write and Read. Neither copies: the memory is in use until `completed`, or until the stream
 * is gone. A Send arrives after all of every earlier Write. An access that the peer doesn't allow
 * closes the stream at both ends, with the cause.
 */
void stream_write(struct stream *stream, const void *data, size_t length, uint32_t stag,
		  uint64_t offset);
void stream_read(struct stream *stream, void *data, size_t length, uint32_t stag, uint64_t offset);

/* Every Send is still delivered. With a Write or Read not yet completed, it is an abort. */
void stream_close(struct stream *stream);
/* The peer's `closed` gets `cause`, and may miss earlier messages. */
void stream_abort(struct stream *stream, const char *cause);

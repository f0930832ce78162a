/*
 * libweft: streams and collective operations through the weft node of this machine. See libweft(3).
 *
 * A program attaches, takes buffers from the memory that it shares with the node, and starts
 * operations on them. Each operation that starts ends in exactly one completion, and its buffers
 * are the node's until then.
 *
 * Functions that return int give 0 or a count, or else a negative errno value; those that return a
 * pointer give NULL and set errno. weft_error() then has a sentence about it.
 *
 * One thread at a time may use an attachment and what belongs to it; attachments are independent.
 * A child of fork() must not use its parent's.
 */
#ifndef WEFT_H
#define WEFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_NAME_SIZE 64		      /* of a node or a group, with the NUL */
#define WEFT_PRIVATE_MAX 256		      /* bytes with a connect, an accept or a reject */
#define WEFT_MESSAGE_MAX ((size_t)1 << 30)    /* bytes in a send, a write or a read */
#define WEFT_MEMORY_DEFAULT ((size_t)1 << 30) /* only pages that are touched take memory */
#define WEFT_MEMORY_MAX ((uint64_t)1 << 36)   /* of one attachment, as are the next three */
#define WEFT_OPERATIONS_MAX 262144	      /* started, and not yet returned by weft_poll() */
#define WEFT_HANDLES_MAX 4096		      /* streams, listeners and groups together */
#define WEFT_REGISTRATIONS_MAX 65536
#define WEFT_MEMBERS_MAX 256 /* of a group */

struct weft;
struct weft_listener;
struct weft_stream;
struct weft_group;

/* Why this thread's last call failed. */
const char *weft_error(void);

/* ---- Attachments and buffers ---- */

/*
 * `socket` is the node's control socket. NULL means $WEFT_SOCKET, or else the only node that runs.
 * `memory` is the most that weft_alloc() can hand out; 0 means WEFT_MEMORY_DEFAULT.
 */
struct weft *weft_attach(const char *socket, size_t memory);
/* Closes what is open, as the functions below would, and frees every buffer. */
void weft_detach(struct weft *weft);

const char *weft_node_name(const struct weft *weft);
/* Writes up to `capacity` names of the nodes that are up, this one too, sorted. Returns how many
 * there are. */
int weft_nodes(struct weft *weft, char (*names)[WEFT_NAME_SIZE], size_t capacity);

/* Aligned to 64 bytes. Operations take any part of such a buffer, and no other memory (-EFAULT). */
void *weft_alloc(struct weft *weft, size_t length);
void weft_free(struct weft *weft, void *buffer);

/* ---- Completions ---- */

enum weft_event {
	WEFT_REQUESTED = 1, /* a listener has a new stream: accept it, reject it or close it */
	WEFT_CONNECTED,	    /* if it failed, the stream has ended, and no WEFT_ENDED follows */
	WEFT_ENDED,	    /* the last of a stream that the program has not closed; close it */
	WEFT_SENT,
	WEFT_RECEIVED,
	WEFT_WRITTEN,
	WEFT_READ,
	WEFT_JOINED,
	WEFT_COLLECTED, /* an operation of a group */
};

/*
 * `status` is 0, or:
 *   -EMSGSIZE      the message was longer than the receive. The buffer has its first bytes,
 *                  `length` is that of the whole, and the stream goes on
 *   -ECONNREFUSED  nobody listens on that port, or the listener rejected the stream
 *   -EHOSTUNREACH  the peer's node is unknown, or did not answer
 *   -EPIPE         the peer closed the stream, and all that it sent has been received
 *   -ECONNRESET    the peer program, a member or its node is gone, or an access was not allowed
 *   -ENOTCONN      this machine's node has stopped: detach, and attach again
 *
 * `stream` and `cause` go with the stream or group, also in completions that were returned before
 * it was closed. So close it only after the last of a batch.
 */
struct weft_completion {
	void *context; /* the operation's; the stream's for CONNECTED and ENDED; the listener's */
	struct weft_stream *stream; /* or NULL */
	const char *cause;	    /* a sentence, unless `status` is 0 */
	size_t length;		    /* of what was received */
	enum weft_event event;
	int status;
};

/* Returns up to `capacity` completions, and never waits. */
int weft_poll(struct weft *weft, struct weft_completion *completions, size_t capacity);
/*
 * Sleeps until there is one. Returns 0 after `timeout_ms`, unless that is negative; -EINTR after a
 * signal; and -ENOTCONN once the node has stopped and every completion has been returned.
 */
int weft_wait(struct weft *weft, struct weft_completion *completions, size_t capacity,
	      int timeout_ms);

/*
 * For a program's own poll() or epoll. Call weft_arm() last before each sleep. If that returns 0,
 * the descriptor becomes readable with the next completion; if -EAGAIN, call weft_poll() instead.
 */
int weft_descriptor(const struct weft *weft);
int weft_arm(struct weft *weft);

/* ---- Streams: reliable, ordered, sealed messages between two programs ---- */

/* Port numbers are weft's own, and belong to a node. With 0, the node assigns one. */
struct weft_listener *weft_listen(struct weft *weft, uint16_t port, void *context);
uint16_t weft_listener_port(const struct weft_listener *listener);
void weft_listener_close(struct weft_listener *listener);

/* `node` may be this one. Receives may be posted at once, the rest after WEFT_CONNECTED. */
struct weft_stream *weft_connect(struct weft *weft, const char *node, uint16_t port,
				 const void *private_data, size_t length, void *context);
/* Answers WEFT_REQUESTED. The stream is ready on return: no WEFT_CONNECTED comes at this end. */
int weft_accept(struct weft_stream *stream, const void *private_data, size_t length, void *context);
/* Closes the stream too, unless the private data is too long. */
int weft_reject(struct weft_stream *stream, const void *private_data, size_t length);
/*
 * On return the stream is gone, its buffers are the program's, and no more completions come for it.
 * The peer gets every send and write, if they and the reads have all completed. Otherwise it gets
 * -ECONNRESET, and may miss some.
 */
void weft_close(struct weft_stream *stream);

const char *weft_peer(const struct weft_stream *stream); /* its node */
/* What came with the peer's connect, accept or reject. */
const void *weft_private_data(const struct weft_stream *stream, size_t *length);

/* Flag: if it succeeds, the completion wakes nobody, and is found with the next one that does. */
#define WEFT_QUIET 1u

/*
 * A send or a read takes effect after all that was started before it. A write may overtake: let two
 * that overlap be parted by a completed read. A send or write completes when its buffer may be used
 * again, which says nothing of its arrival, nor of the buffers of earlier ones.
 */
int weft_send(struct weft_stream *stream, const void *buffer, size_t length, unsigned int flags,
	      void *context);
/*
 * Each takes one message, in order. A message that finds none waits for one, and holds up what the
 * peer sends behind it on this stream.
 */
int weft_receive(struct weft_stream *stream, void *buffer, size_t length, void *context);

#define WEFT_MAY_READ 1u
#define WEFT_MAY_WRITE 2u

/* Lets this stream's peer reach a buffer, once it has been told `key`. Both wait for the node. */
int weft_register(struct weft_stream *stream, void *buffer, size_t length, unsigned int rights,
		  uint32_t *key);
int weft_deregister(struct weft_stream *stream, uint32_t key);
/* `offset` counts from the start of the peer's buffer. A forbidden access ends the stream. */
int weft_write(struct weft_stream *stream, const void *buffer, size_t length, uint32_t key,
	       uint64_t offset, unsigned int flags, void *context);
int weft_read(struct weft_stream *stream, void *buffer, size_t length, uint32_t key,
	      uint64_t offset, void *context);

/* ---- Groups: every member starts the same operations, in the same order ---- */

enum weft_type {
	WEFT_INT8,
	WEFT_UINT8,
	WEFT_INT16,
	WEFT_UINT16,
	WEFT_INT32,
	WEFT_UINT32,
	WEFT_INT64,
	WEFT_UINT64,
	WEFT_FLOAT,
	WEFT_DOUBLE,
};

enum weft_reduction {
	WEFT_SUM,
	WEFT_MIN,
	WEFT_MAX,
	WEFT_PRODUCT,
};

/*
 * Member i runs on nodes[i]; a node may have several. All give the same name and nodes. WEFT_JOINED
 * comes when all have joined. Operations may be started before that, and run one after the other.
 */
struct weft_group *weft_join(struct weft *weft, const char *name, const char *const *nodes,
			     unsigned int size, unsigned int rank, void *context);
/* Like weft_close(). Members that still need this one get an error that names it. */
void weft_leave(struct weft_group *group);

/*
 * `length` is the bytes of one member's part. Where a buffer has a part for each member, they lie
 * in order of rank. A buffer that only the root uses may be NULL elsewhere. The two don't overlap,
 * except that a single part may be exactly this member's own part of the other buffer.
 */
int weft_barrier(struct weft_group *group, void *context);
int weft_broadcast(struct weft_group *group, void *buffer, size_t length, unsigned int root,
		   void *context);
int weft_scatter(struct weft_group *group, const void *parts, void *part, size_t length,
		 unsigned int root, void *context);
int weft_gather(struct weft_group *group, const void *part, void *parts, size_t length,
		unsigned int root, void *context);
int weft_allgather(struct weft_group *group, const void *part, void *parts, size_t length,
		   void *context);
int weft_alltoall(struct weft_group *group, const void *outgoing, void *incoming, size_t length,
		  void *context);
/* `count` is in elements. Every member of an allreduce gets the same bits. */
int weft_reduce(struct weft_group *group, const void *values, void *result, size_t count,
		enum weft_type type, enum weft_reduction reduction, unsigned int root,
		void *context);
int weft_allreduce(struct weft_group *group, const void *values, void *result, size_t count,
		   enum weft_type type, enum weft_reduction reduction, void *context);

#ifdef __cplusplus
}
#endif

#endif

/*
 * The memory that a program shares with its node: this area, and from RING_BUFFERS_OFFSET on the
 * program's buffers. libweft writes submissions, and the node answers each with one completion.
 *
 * The program can write to all of it at any time. So the node keeps its own copy of the counts that
 * it advances, copies each entry and note before it checks it, and never reads back what it wrote.
 */
#pragma once

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"
#include "base/macros.h"

#define RING_VERSION 1
#define RING_SLOTS 1024 /* a power of two, since the counts wrap */
#define RING_HANDLES 4096
/* That the node holds at once: the program's own, and libweft's for each handle. */
#define RING_OPERATIONS_MAX (262144 + 2 * RING_HANDLES)
#define RING_REGISTRATIONS_MAX 65536
#define RING_MESSAGE_MAX (UINT64_C(1) << 30)
#define RING_MEMORY_MAX (UINT64_C(1) << 36)
#define RING_PRIVATE_MAX 256
#define RING_MEMBERS_MAX 256
#define RING_CAUSE_SIZE 444
/* A receive of this size is offered to the peer to write into, so the node must hear of it soon. */
#define RING_DIRECT_BYTES 65536
#define CACHE_LINE_BYTES 64

/* The program chooses handles. Those that make one take a free one, even if they then fail. */
enum ring_kind {
	RING_LISTEN = 1, /* makes one; `key` is the port; yields the port */
	RING_TAKE,	 /* waits for a request to the listener, and makes handle `key` for it */
	RING_CONNECT,	 /* makes one; `key` is the port, and the note has the rest */
	RING_ACCEPT,	 /* these two have private data in the note */
	RING_REJECT,
	RING_WATCH, /* waits until a stream has ended, or a group has joined */
	RING_CLOSE, /* completes after all else on the handle, which is then free */
	RING_SEND,
	RING_RECEIVE, /* yields the message's length */
	RING_WRITE,
	RING_READ,
	RING_REGISTER, /* `key` is the rights; yields the key */
	RING_DEREGISTER,
	RING_JOIN,    /* makes one; `key` is the rank, `length` the size; the roll has the rest */
	RING_COLLECT, /* `key` is the root, and `offset` and `far_offset` are sent and received */
	RING_KINDS,
};

enum ring_collective {
	RING_BARRIER,
	RING_BROADCAST,
	RING_SCATTER,
	RING_GATHER,
	RING_ALLGATHER,
	RING_ALLTOALL,
	RING_REDUCE,
	RING_ALLREDUCE,
	RING_COLLECTIVES,
};

#define RING_MAY_READ 1u
#define RING_MAY_WRITE 2u

struct ring_submission {
	uint64_t tag;	 /* comes back in the completion */
	uint64_t offset; /* among the buffers */
	uint64_t length;
	uint64_t far_offset;
	uint32_t key;
	uint16_t handle;
	uint8_t kind;
	uint8_t quiet; /* success rings no bell */
	uint8_t collective;
	uint8_t type; /* these two as weft.h numbers them */
	uint8_t reduction;
	uint8_t unused[21];
};
static_assert(sizeof(struct ring_submission) == CACHE_LINE_BYTES, "shared layout");

struct ring_completion {
	uint64_t tag;
	uint32_t value;
	int32_t status; /* 0, or a negative errno value whose cause is in the handle's note */
};
static_assert(sizeof(struct ring_completion) == 16, "shared layout");

/* What does not fit in an entry, in either direction. */
struct ring_note {
	char peer[NODE_NAME_SIZE];
	uint32_t private_length;
	uint8_t private_data[RING_PRIVATE_MAX];
	char cause[RING_CAUSE_SIZE];
};
static_assert(sizeof(struct ring_note) == 768, "shared layout");

struct ring_roll {
	char name[NODE_NAME_SIZE];
	char nodes[RING_MEMBERS_MAX][NODE_NAME_SIZE];
};

/* A side that is about to sleep says what it wants a bell for, and then looks once more. */
enum ring_want {
	WANT_ENTRIES = 1 << 0,	/* in the ring that it reads, but for quiet ones and receives */
	WANT_ROOM = 1 << 1,	/* in the ring that it writes */
	WANT_RECEIVES = 1 << 2, /* the node has a message that waits for one */
};

struct ring_area {
	uint32_t version;
	char farewell[RING_CAUSE_SIZE]; /* why the node ended the attachment, if it did */

	alignas(CACHE_LINE_BYTES) _Atomic uint32_t submitted; /* the program advances these two */
	_Atomic uint32_t reaped;
	alignas(CACHE_LINE_BYTES) _Atomic uint32_t taken; /* and the node these */
	_Atomic uint32_t completed;
	alignas(CACHE_LINE_BYTES) _Atomic uint32_t node_wants;
	alignas(CACHE_LINE_BYTES) _Atomic uint32_t program_wants;

	alignas(CACHE_LINE_BYTES) struct ring_submission submissions[RING_SLOTS];
	struct ring_completion completions[RING_SLOTS];
	struct ring_roll roll;
	struct ring_note notes[RING_HANDLES];
};

#define RING_BUFFERS_OFFSET ((size_t)4 << 20)
static_assert(sizeof(struct ring_area) <= RING_BUFFERS_OFFSET, "shared layout");

static inline void ring_want(_Atomic uint32_t *wants, uint32_t what)
{
	atomic_store_explicit(wants, what, memory_order_relaxed);
	atomic_thread_fence(memory_order_seq_cst);
}

/* After advancing a count: whether the other side must be woken for this news. True only once. */
static inline bool ring_claim_bell(_Atomic uint32_t *wants, uint32_t news)
{
	atomic_thread_fence(memory_order_seq_cst);
	return (atomic_load_explicit(wants, memory_order_relaxed) & news) != 0 &&
	       atomic_exchange(wants, 0) != 0;
}

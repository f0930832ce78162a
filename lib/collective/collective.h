/*
 * Groups of members on any nodes, and collective operations on their memory. doc/collectives.md has
 * the protocol.
 *
 * All members of a group that are on one node live on one lcore, node_group_owner(), and everything
 * here runs on it. No callback is made from inside a call to this interface, and a callback may
 * call any of it.
 */
#pragma once

#include "base/error.h"
#include "schedule/plan.h"

#define GROUP_NAME_SIZE 64 /* with its NUL */
#define GROUP_MEMBERS_MAX 256
#define GROUP_NOBODY UINT32_MAX
#define COLLECTIVE_BYTES_MAX (UINT64_C(1) << 36) /* of a block */
/* What all groups of a node may hold: so much for each, and more for relays and partial sums. */
#define GROUPS_MEMORY_MAX (UINT64_C(4) << 30)
#define GROUP_BYTES (UINT64_C(128) << 10)

struct collectives;
struct group_member;

enum collective_type {
	COLLECTIVE_INT8,
	COLLECTIVE_UINT8,
	COLLECTIVE_INT16,
	COLLECTIVE_UINT16,
	COLLECTIVE_INT32,
	COLLECTIVE_UINT32,
	COLLECTIVE_INT64,
	COLLECTIVE_UINT64,
	COLLECTIVE_FLOAT,
	COLLECTIVE_DOUBLE,
	COLLECTIVE_TYPE_COUNT,
};

/* Integers wrap. The minimum or maximum of floats is NaN if any of them is. */
enum collective_reduction {
	COLLECTIVE_SUM,
	COLLECTIVE_MIN,
	COLLECTIVE_MAX,
	COLLECTIVE_PRODUCT,
	COLLECTIVE_REDUCTION_COUNT,
};

/*
 * One operation. Every member makes the same calls in the same order, but for the pointers. With P
 * members, and blocks of `bytes` that lie in the order of the ranks:
 *
 *                 send                  receive
 *     broadcast   -                     1, which the root has filled
 *     scatter     P, at the root        1
 *     gather      1                     P, at the root
 *     allgather   1                     P
 *     alltoall    P                     P
 *     reduce      1                     1, at the root
 *     allreduce   1                     1
 *     barrier     -                     -
 *
 * The two don't overlap, except that a single block may be exactly the member's own block of the
 * other buffer. They need no alignment, and are in use until `done`.
 */
struct collective_call {
	enum plan_operation operation;
	uint32_t root; /* these three are ignored where they have no meaning */
	enum collective_type type;
	enum collective_reduction reduction;
	uint64_t bytes;
	const void *send;
	void *receive;
};

/* Why a group has failed. It stays so: every later operation gets the same. */
struct group_failure {
	uint32_t rank;	  /* the member at fault, or GROUP_NOBODY */
	const char *text; /* a sentence that names it and its node */
};

/* `failure` is NULL on success, and valid during the call. */
typedef void collective_done_fn(void *context, const struct group_failure *failure);

struct group_request {
	const char *name;
	const char *const *nodes; /* the node of each rank, the same at every member; copied */
	uint32_t size;
	uint32_t rank;	     /* whose node must be this one */
	uint64_t timeout_ns; /* for the others to join */
	/* Called once, when all have joined or the group has failed. Either way, leave it later. */
	collective_done_fn *joined;
	void *context;
};

/* NULL, with the reason, for a bad request, a rank that is taken, or a node that is full. */
struct group_member *group_join(struct collectives *collectives,
				const struct group_request *request, struct error *error);
/*
 * Ends the member at once: no callback follows, and its memory is no longer used. Operations that
 * it has completed still complete at the others, and any further one fails there with its name.
 * `cause` is NULL for an orderly end, or else what befell it, such as "its program crashed".
 */
void group_leave(struct group_member *member, const char *cause);

/*
 * Copies the call, and queues it behind the member's earlier ones, even before `joined`. They
 * complete in order. Returns false, and calls nothing, if the call itself is wrong.
 */
bool collective_start(struct group_member *member, const struct collective_call *call,
		      collective_done_fn *done, void *context, struct error *error);

/* The bytes of `send` and `receive` that the call would use, once it is known to be right. */
struct collective_extent {
	uint64_t send, receive;
};

bool collective_check(const struct collective_call *call, uint32_t size, uint32_t rank,
		      struct collective_extent *extent, struct error *error);

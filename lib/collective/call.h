/* What each operation does with its members' blocks, and what all must agree on. */
#pragma once

#include "base/bytes.h"
#include "collective/collective.h"

struct semantics {
	bool from_root; /* only the root has data to give */
	bool to_root;	/* only the root gets any */
	bool personal;	/* a giver has another block for each taker */
	bool collects;	/* a taker keeps a block from each giver */
	bool reduces;
};

const struct semantics *call_semantics(const struct collective_call *call);

/* With zeros in the fields that have no meaning, and a broadcast's `send` set to its `receive`. */
struct collective_call call_normalize(const struct collective_call *call);
/* The rest takes normalized calls. */
bool call_gives(const struct collective_call *call, uint32_t rank);
bool call_takes(const struct collective_call *call, uint32_t rank);
/* Whether the leader sends it the result of a small operation. */
bool call_is_answered(const struct collective_call *call, uint32_t rank);
/* In bytes, at one that gives, and at one that takes. */
uint64_t call_given(const struct collective_call *call, uint32_t size);
uint64_t call_taken(const struct collective_call *call, uint32_t size);
/* Whether its data rides on the messages to and from the leader. */
bool call_is_small(const struct collective_call *call, uint32_t size);
bool call_check_buffers(const struct collective_call *call, uint32_t rank,
			struct collective_extent extent, struct error *error);

/* These ignore the pointers. */
bool call_equal(const struct collective_call *a, const struct collective_call *b);
void call_encode(struct writer *writer, const struct collective_call *call);
uint64_t call_digest(const struct collective_call *call, uint64_t seed);
bool call_decode(struct reader *reader, uint32_t size, struct collective_call *call);
/* Such as "allreduce of 64 bytes (sum of float)". free() it. */
char *call_describe(const struct collective_call *call);

/*
 * Bytes that arrived before they can be delivered. They are copied to a ring on the heap, so they
 * hold no packet buffer. Positions are offsets in the connection's byte stream.
 */
#pragma once

#include "flow/range_set.h"

/* Ready for use when zeroed, but for `budget`. */
struct reassembly {
	struct range_set held;
	uint8_t *ring;
	size_t capacity; /* a power of two, or 0 */
	size_t *budget;	 /* what all the rings of an lcore may still grow by */
};

/* Nothing before `floor` is held or will be. Returns false if a limit refuses the bytes. */
bool reassembly_store(struct reassembly *reassembly, uint64_t floor, uint64_t offset,
		      const uint8_t *data, size_t length);
/*
 * Removes what precedes `offset`, and the bytes that lie in one piece from there on. Returns how
 * many those are. They are valid until the next store.
 */
size_t reassembly_take(struct reassembly *reassembly, uint64_t offset, const uint8_t **data);
void reassembly_release(struct reassembly *reassembly);

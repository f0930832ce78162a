/*
 * The segments of one direction that wait behind a gap. A capture has no window to bound how far
 * ahead they lie, so each is kept by itself, and memory follows the bytes that are held.
 */
#pragma once

#include "base/bytes.h"

/* Ready for use when zeroed, but for `budget`. */
struct waiting {
	struct waiting_segment **heap; /* the lowest offset first */
	size_t count;
	size_t capacity;
	struct waiting_segment *taken;
	size_t *budget; /* the bytes that all directions together may still take */
};

/* Copies the bytes. Returns false if the budget refuses them. */
bool waiting_add(struct waiting *waiting, uint64_t offset, struct reader bytes);
/* Bytes from `offset` on, or none. Forgets those before it. They last until the next call. */
struct reader waiting_take(struct waiting *waiting, uint64_t offset);
void waiting_release(struct waiting *waiting);

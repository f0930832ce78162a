/* What has come before its turn, by sequence number. Items are heap blocks that it owns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Ready for use when zeroed. */
struct reorder {
	uint32_t next; /* whose turn it is; the owner may advance it while nothing is held */
	uint32_t count;
	uint32_t capacity; /* a power of two */
	void **slots;
};

/* Returns false if that place is taken. The caller limits how far ahead it is. */
bool reorder_put(struct reorder *reorder, uint32_t sequence, void *item);
/* The item whose turn it is, or NULL. free() it. */
void *reorder_take(struct reorder *reorder);
void reorder_release(struct reorder *reorder);

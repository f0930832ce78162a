/* The memory that one peer may reach, by STag. The memory itself stays the caller's. */
#pragma once

#include "base/random.h"
#include "iwarp/fault.h"

enum stag_right {
	STAG_READ = 1 << 0,
	STAG_WRITE = 1 << 1,
	STAG_INVALIDATE = 1 << 2,
	STAG_READ_SINK = 1 << 3, /* takes the Response to a Read of ours */
};

struct stag_region;

/* Set `random`, and zero the rest. */
struct stag_table {
	struct random *random;
	struct stag_region *regions;
	uint32_t drawn[8]; /* ahead of need, or a small Read would be mostly a system call */
	unsigned int drawn_count;
};

/* Returns an STag that is hard to guess and never 0. Tagged offsets count from `memory`. */
uint32_t stag_register(struct stag_table *table, void *memory, size_t length, unsigned int rights);
/* The memory is not touched again. Does nothing if the peer has invalidated the STag. */
void stag_deregister(struct stag_table *table, uint32_t stag);
/* Deregisters at the peer's request. */
enum iwarp_fault stag_invalidate(struct stag_table *table, uint32_t stag);
/* Finds the bytes, if all of them lie in a region with that right. */
enum iwarp_fault stag_resolve(const struct stag_table *table, uint32_t stag, uint64_t offset,
			      size_t length, enum stag_right right, uint8_t **memory);
void stag_table_release(struct stag_table *table);

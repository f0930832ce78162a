/*
 * The blocks of a cast that are in memory, in chunks, and their way to and from the store.
 *
 * At a member, blocks arrive in any order within a window, and chunks are written in sequence. At
 * every node, a chunk that the store holds is clean: it stays while someone may want it, and is
 * read back on demand. Pointers to blocks are valid until cache_trim().
 */
#pragma once

#include "cast/cast.h"

/* How far past the written bytes a block may be. */
#define CACHE_WINDOW_BYTES (UINT64_C(48) << 20)

struct chunk;
TAILQ_HEAD(chunk_list, chunk);

struct cache {
	struct cast_store *store;
	struct timer *changed; /* fired when I/O completes */
	uint64_t length;
	uint32_t block_size;
	unsigned int chunk_shift; /* a chunk has 1 << chunk_shift blocks */

	/* Numbers of blocks. */
	uint64_t blocks;
	uint64_t written;  /* the store has all before this */
	uint64_t complete; /* none is missing before this */
	uint64_t frontier; /* none is held from here on */
	uint64_t unread;   /* a source has been asked for all before this */

	struct chunk *table;
	struct chunk *recent;
	struct chunk_list clean; /* least recently used first */
	struct chunk_list spare;
	size_t clean_count;

	unsigned int pending;	/* reads and writes */
	uint64_t busy_since_ns; /* when the store last moved, if any are pending */
	bool starved;		/* cache_get() has failed since this was cleared */
	char *failure;
};

void cache_init(struct cache *cache, struct cast_store *store, uint64_t length, uint32_t block_size,
		struct timer *changed);
/* The store is a source, and holds everything already. */
void cache_set_source(struct cache *cache);
/* Only with no I/O pending. Releases the store too, and may be called again. */
void cache_release(struct cache *cache);

/* The bytes in blocks `start` to `end` - 1. */
static inline uint64_t cache_bytes(const struct cache *cache, uint64_t start, uint64_t end)
{
	return MIN(end * cache->block_size, cache->length) -
	       MIN(start * cache->block_size, cache->length);
}

/* The first block that is too far ahead to be taken. */
static inline uint64_t cache_window_end(const struct cache *cache)
{
	return MIN(cache->blocks, cache->written + CACHE_WINDOW_BYTES / cache->block_size);
}

/* Where a missing block belongs, or NULL if it is held or outside the window. */
uint8_t *cache_slot(struct cache *cache, uint64_t block);
/* The slot that was last asked for now holds its block. */
void cache_fill(struct cache *cache, uint64_t block);
/* Hands complete chunks to the store. */
void cache_flush(struct cache *cache);

/* Says whether `start` is held. Returns where that or its chunk ends, `end` at most. */
uint64_t cache_run(struct cache *cache, uint64_t start, uint64_t end, bool *held);
/*
 * A block that is held, with the rest of its chunk behind it, or NULL while it is being read. Reads
 * ahead towards `end`.
 */
const uint8_t *cache_get(struct cache *cache, uint64_t block, uint64_t end);
/* Lets go of clean chunks before `floor`, and of others if there are too many. */
void cache_trim(struct cache *cache, uint64_t floor);

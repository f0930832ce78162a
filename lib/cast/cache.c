#include "cast/cache.h"

#include <string.h>

#include <rte_common.h>

#include "base/hash.h"
#include "base/memory.h"

#define CHUNK_MAX_SHIFT 8
#define CHUNK_MAX_BYTES (384 * 1024) /* few system calls, and still within a core's cache */
#define DATA_ALIGNMENT 4096	     /* the kernel copies fastest between aligned pages */
#define CLEAN_MAX 48		     /* chunks */
#define READ_AHEAD 4		     /* chunks */
#define PENDING_MAX 16		     /* no read starts while the store has this much to do */

enum chunk_state {
	CHUNK_FILLING,
	CHUNK_WRITING,
	CHUNK_READING,
	CHUNK_CLEAN,
};

struct chunk {
	struct cast_io io;
	struct cache *cache;
	uint64_t index;
	enum chunk_state state;
	unsigned int missing;
	uint64_t held[(1 << CHUNK_MAX_SHIFT) / 64];
	TAILQ_ENTRY(chunk) link;
	UT_hash_handle hh;
};

static uint64_t chunk_start(const struct cache *cache, uint64_t index)
{
	return MIN(index << cache->chunk_shift, cache->blocks);
}

static unsigned int place_in_chunk(const struct cache *cache, uint64_t block)
{
	return block & ((1U << cache->chunk_shift) - 1);
}

static bool chunk_holds(const struct chunk *chunk, unsigned int place)
{
	return (chunk->held[place / 64] >> (place % 64)) & 1;
}

static struct chunk *chunk_find(struct cache *cache, uint64_t index)
{
	if (cache->recent == NULL || cache->recent->index != index)
		HASH_FIND(hh, cache->table, &index, sizeof(index), cache->recent);
	return cache->recent;
}

static struct chunk *chunk_add(struct cache *cache, uint64_t index, enum chunk_state state)
{
	uint64_t start = chunk_start(cache, index);
	uint64_t end = chunk_start(cache, index + 1);
	struct chunk *chunk = TAILQ_FIRST(&cache->spare);

	if (chunk != NULL)
		TAILQ_REMOVE(&cache->spare, chunk, link);
	else
		chunk = memory_raw(sizeof(*chunk) + DATA_ALIGNMENT +
				   cache_bytes(cache, 0, chunk_start(cache, 1)));
	*chunk = (struct chunk){
		.io = {.offset = cache_bytes(cache, 0, start),
		       .data = RTE_PTR_ALIGN_CEIL((uint8_t *)(chunk + 1), DATA_ALIGNMENT),
		       .length = cache_bytes(cache, start, end)},
		.cache = cache,
		.index = index,
		.state = state,
		.missing = end - start,
	};
	HASH_ADD(hh, cache->table, index, sizeof(index), chunk);
	cache->recent = chunk;
	return chunk;
}

static void chunk_retire(struct cache *cache, struct chunk *chunk)
{
	if (chunk->state == CHUNK_CLEAN) {
		TAILQ_REMOVE(&cache->clean, chunk, link);
		cache->clean_count--;
	}
	HASH_DEL(cache->table, chunk);
	cache->recent = NULL;
	/* The one used last is the likeliest to be in the processor's cache. */
	TAILQ_INSERT_HEAD(&cache->spare, chunk, link);
}

static void count_io(struct cache *cache)
{
	if (cache->pending++ == 0)
		cache->busy_since_ns = cache->changed->timers->now_ns;
}

void cast_io_done(struct cast_io *io, const char *failure)
{
	struct chunk *chunk = CONTAINER_OF(io, struct chunk, io);
	struct cache *cache = chunk->cache;

	cache->pending--;
	cache->busy_since_ns = cache->changed->timers->now_ns;
	timer_set_now(cache->changed);
	if (failure != NULL && cache->failure == NULL)
		cache->failure = string_copy(failure);
	if (cache->failure != NULL)
		return;

	if (chunk->state == CHUNK_WRITING)
		cache->written = chunk_start(cache, chunk->index + 1);
	chunk->state = CHUNK_CLEAN;
	TAILQ_INSERT_TAIL(&cache->clean, chunk, link);
	cache->clean_count++;
}

void cache_init(struct cache *cache, struct cast_store *store, uint64_t length, uint32_t block_size,
		struct timer *changed)
{
	*cache = (struct cache){
		.store = store,
		.changed = changed,
		.length = length,
		.block_size = block_size,
		.chunk_shift = CHUNK_MAX_SHIFT,
		.blocks = howmany(length, block_size),
		.unread = UINT64_MAX,
	};
	while ((block_size << cache->chunk_shift) > CHUNK_MAX_BYTES)
		cache->chunk_shift--;
	TAILQ_INIT(&cache->clean);
	TAILQ_INIT(&cache->spare);
}

void cache_set_source(struct cache *cache)
{
	cache->written = cache->complete = cache->frontier = cache->blocks;
	cache->unread = 0;
}

void cache_release(struct cache *cache)
{
	struct chunk *chunk;
	struct chunk *next;

	while (cache->table != NULL)
		chunk_retire(cache, cache->table);
	TAILQ_FOREACH_SAFE(chunk, &cache->spare, link, next)
		free(chunk);
	TAILQ_INIT(&cache->spare);
	free(cache->failure);
	cache->failure = NULL;
	if (cache->store != NULL)
		cache->store->release(cache->store);
	cache->store = NULL;
}

uint8_t *cache_slot(struct cache *cache, uint64_t block)
{
	uint64_t index = block >> cache->chunk_shift;
	unsigned int place = place_in_chunk(cache, block);
	struct chunk *chunk = chunk_find(cache, index);

	if (chunk == NULL) {
		if (block < cache->complete || block >= cache_window_end(cache))
			return NULL;
		chunk = chunk_add(cache, index, CHUNK_FILLING);
	}
	if (chunk->state != CHUNK_FILLING || block >= cache->blocks || chunk_holds(chunk, place))
		return NULL;
	return chunk->io.data + (size_t)place * cache->block_size;
}

void cache_fill(struct cache *cache, uint64_t block)
{
	unsigned int place = place_in_chunk(cache, block);

	cache->recent->held[place / 64] |= UINT64_C(1) << (place % 64);
	cache->recent->missing--;
	cache->frontier = MAX(cache->frontier, block + 1);
}

void cache_flush(struct cache *cache)
{
	while (cache->complete < cache->blocks) {
		struct chunk *chunk = chunk_find(cache, cache->complete >> cache->chunk_shift);

		if (chunk == NULL || chunk->missing > 0)
			return;
		chunk->state = CHUNK_WRITING;
		cache->complete = chunk_start(cache, chunk->index + 1);
		count_io(cache);
		cache->store->write(cache->store, &chunk->io);
	}
}

uint64_t cache_run(struct cache *cache, uint64_t start, uint64_t end, bool *held)
{
	uint64_t index = start >> cache->chunk_shift;

	end = MIN(end, chunk_start(cache, index + 1));
	*held = start < cache->complete;
	const struct chunk *chunk = *held ? NULL : chunk_find(cache, index);
	if (chunk == NULL)
		return end;

	*held = chunk_holds(chunk, place_in_chunk(cache, start));
	while (start < end && chunk_holds(chunk, place_in_chunk(cache, start)) == *held)
		start++;
	return start;
}

static void read_chunks(struct cache *cache, uint64_t start, uint64_t end)
{
	for (uint64_t index = start >> cache->chunk_shift;
	     chunk_start(cache, index) < end && cache->pending < PENDING_MAX; index++) {
		if (chunk_find(cache, index) != NULL)
			continue;
		cache->unread = MAX(cache->unread, chunk_start(cache, index + 1));
		count_io(cache);
		cache->store->read(cache->store, &chunk_add(cache, index, CHUNK_READING)->io);
	}
}

const uint8_t *cache_get(struct cache *cache, uint64_t block, uint64_t end)
{
	uint64_t ahead = block + ((uint64_t)READ_AHEAD << cache->chunk_shift);

	read_chunks(cache, MIN(block, cache->unread), MIN(MIN(end, ahead), cache->written));
	struct chunk *chunk = chunk_find(cache, block >> cache->chunk_shift);
	if (chunk == NULL || chunk->state == CHUNK_READING) {
		cache->starved = true;
		return NULL;
	}
	if (chunk->state == CHUNK_CLEAN) {
		TAILQ_REMOVE(&cache->clean, chunk, link);
		TAILQ_INSERT_TAIL(&cache->clean, chunk, link);
	}
	return chunk->io.data + (size_t)place_in_chunk(cache, block) * cache->block_size;
}

void cache_trim(struct cache *cache, uint64_t floor)
{
	struct chunk *chunk;
	struct chunk *next;

	TAILQ_FOREACH_SAFE(chunk, &cache->clean, link, next) {
		if (cache->clean_count > CLEAN_MAX || chunk_start(cache, chunk->index + 1) <= floor)
			chunk_retire(cache, chunk);
	}
}

#include "cast/repair.h"

#include <stdlib.h>
#include <string.h>

#include "cast/children.h"

#define BATCH_MAX_BYTES ((size_t)128 * 1024)

struct batch {
	struct range runs[RUNS_MAX];
	struct iovec parts[1 + RUNS_MAX]; /* the header comes first */
	size_t count;
	uint64_t room; /* in blocks */
	size_t bytes;
};

/* Adds the blocks of a range that are held. Returns false if no later range can add any. */
static bool gather(struct cache *cache, struct range wanted, struct batch *batch)
{
	uint64_t limit = MIN(wanted.end, cache->frontier);

	for (uint64_t block = wanted.start, end; block < limit; block = end) {
		bool held;

		end = cache_run(cache, block, limit, &held);
		if (!held)
			continue;
		const uint8_t *data = cache_get(cache, block, limit);
		if (data == NULL)
			return false;

		end = MIN(end, block + batch->room);
		size_t length = cache_bytes(cache, block, end);
		batch->runs[batch->count++] = (struct range){block, end};
		batch->parts[batch->count] = (struct iovec){(void *)data, length};
		batch->bytes += length;
		batch->room -= end - block;
		if (batch->room == 0 || batch->count == RUNS_MAX)
			return false;
	}
	return wanted.end < cache->frontier;
}

static void send_batch(struct child *child, struct batch *batch)
{
	struct cast *cast = child->cast;
	struct writer header = {0};

	blocks_encode(&header, batch->runs, batch->count);
	batch->parts[0] = (struct iovec){header.data, header.length};
	stream_send(child->stream, batch->parts, 1 + batch->count);
	free(header.data);

	cast_spend(cast, batch->bytes);
	for (size_t i = 0; i < batch->count; i++) {
		const struct range *run = &batch->runs[i];

		range_set_remove(&child->wanted, run->start, run->end);
		cast->relayed = MAX(cast->relayed, run->end);
		cast->casts->counters[CAST_REPAIRS_SENT] += run->end - run->start;
	}
}

static void serve(struct child *child)
{
	struct cast *cast = child->cast;
	struct batch batch;

	while (child->wanted.count > 0) {
		size_t allowance = cast_allowance(cast);
		size_t room = stream_room(child->stream);

		room = MIN(MIN(room, allowance), BATCH_MAX_BYTES);
		if (room == 0)
			return;
		batch.room = howmany(room, cast->terms.block_size);
		batch.count = batch.bytes = 0;
		for (size_t i = 0; i < child->wanted.count; i++) {
			if (!gather(&cast->cache, child->wanted.ranges[i], &batch))
				break;
		}
		if (batch.count == 0)
			return;
		send_batch(child, &batch);
	}
}

void repair_serve(struct cast *cast)
{
	struct child *child;

	TAILQ_FOREACH(child, &cast->children, link)
		serve(child);
}

uint64_t repair_floor(const struct cast *cast)
{
	uint64_t floor = cast->cache.blocks;
	const struct child *child;

	TAILQ_FOREACH(child, &cast->children, link) {
		floor = MIN(floor, MAX(child->asked, child->feedback.complete));
		if (child->wanted.count > 0)
			floor = MIN(floor, child->wanted.ranges[0].start);
	}
	return floor;
}

void repair_find_missing(struct cast *cast, uint64_t start, uint64_t end, struct range_set *asks)
{
	for (start = MAX(start, cast->cache.complete); start < end;) {
		bool held;
		uint64_t next = cache_run(&cast->cache, start, end, &held);

		if (!held)
			range_set_add(asks, start, next);
		start = next;
	}
}

bool repair_take(struct cast *cast, struct reader *reader)
{
	struct cache *cache = &cast->cache;
	struct range runs[RUNS_MAX];
	size_t count;

	if (!blocks_decode(reader, &cast->terms, runs, &count))
		return false;
	for (size_t i = 0; i < count; i++) {
		for (uint64_t block = runs[i].start; block < runs[i].end; block++) {
			size_t length = cache_bytes(cache, block, block + 1);
			const uint8_t *data = read_span(reader, length);
			uint8_t *slot = cache_slot(cache, block);

			cast->casts->counters[slot ? CAST_REPAIRS_RECEIVED : CAST_DROP_UNWANTED]++;
			if (slot == NULL)
				continue;
			memcpy(slot, data, length);
			cache_fill(cache, block);
		}
	}
	return true;
}

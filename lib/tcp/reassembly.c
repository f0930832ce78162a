#include "tcp/reassembly.h"

#include <string.h>

#include "base/memory.h"

#define RING_MIN 16384
#define RANGES_MAX 4096 /* every third packet of the largest window */

static size_t piece_at(const struct reassembly *reassembly, uint64_t offset, uint64_t end,
		       uint8_t **place)
{
	size_t index = offset & (reassembly->capacity - 1);

	*place = reassembly->ring + index;
	return MIN(end - offset, reassembly->capacity - index);
}

static void copy_in(struct reassembly *reassembly, uint64_t offset, const uint8_t *data,
		    size_t length)
{
	uint8_t *place;
	size_t piece = piece_at(reassembly, offset, offset + length, &place);

	memcpy(place, data, piece);
	if (piece < length)
		memcpy(reassembly->ring, data + piece, length - piece);
}

static bool grow(struct reassembly *reassembly, size_t span)
{
	struct reassembly old = *reassembly;
	size_t capacity = RING_MIN;

	while (capacity < span)
		capacity *= 2;
	if (capacity - old.capacity > *reassembly->budget)
		return false;
	*reassembly->budget -= capacity - old.capacity;
	reassembly->capacity = capacity;
	reassembly->ring = memory_raw(capacity);
	for (size_t i = 0; i < old.held.count; i++) {
		for (struct range left = old.held.ranges[i]; left.start < left.end;) {
			uint8_t *place;
			size_t piece = piece_at(&old, left.start, left.end, &place);

			copy_in(reassembly, left.start, place, piece);
			left.start += piece;
		}
	}
	free(old.ring);
	return true;
}

/* Bytes at the floor make no gap, and neither do those that touch what is held. */
static bool makes_gap(const struct range_set *held, uint64_t floor, uint64_t start, uint64_t end)
{
	size_t next = range_set_find(held, start - 1);

	return start > floor && (next == held->count || held->ranges[next].start > end);
}

bool reassembly_store(struct reassembly *reassembly, uint64_t floor, uint64_t offset,
		      const uint8_t *data, size_t length)
{
	struct range_set *held = &reassembly->held;
	size_t span = offset + length - floor;

	if (held->count >= RANGES_MAX && makes_gap(held, floor, offset, offset + length))
		return false;
	if (span > reassembly->capacity && !grow(reassembly, span))
		return false;
	copy_in(reassembly, offset, data, length);
	range_set_add(held, offset, offset + length);
	return true;
}

size_t reassembly_take(struct reassembly *reassembly, uint64_t offset, const uint8_t **data)
{
	struct range_set *held = &reassembly->held;
	size_t first = range_set_find(held, offset);
	uint8_t *place = NULL;
	size_t length = 0;

	if (first < held->count && held->ranges[first].start <= offset)
		length = piece_at(reassembly, offset, held->ranges[first].end, &place);
	range_set_remove(held, 0, offset + length);
	*data = place;
	return length;
}

void reassembly_release(struct reassembly *reassembly)
{
	*reassembly->budget += reassembly->capacity;
	range_set_release(&reassembly->held);
	free(reassembly->ring);
	reassembly->ring = NULL;
	reassembly->capacity = 0;
}

#include "flow/range_set.h"

#include <string.h>

#include "base/memory.h"

size_t range_set_find(const struct range_set *set, uint64_t value)
{
	size_t low = 0;
	size_t high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->ranges[middle].end > value)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Puts `count` ranges in the place of those from `first` up to `end`. */
static void splice(struct range_set *set, size_t first, size_t end, const struct range *ranges,
		   size_t count)
{
	size_t after = set->count - end;

	set->count = first + count + after;
	RESERVE(set->ranges, set->capacity, set->count);
	if (first + count != end)
		memmove(&set->ranges[first + count], &set->ranges[end], after * sizeof(*ranges));
	memcpy(&set->ranges[first], ranges, count * sizeof(*ranges));
}

void range_set_add(struct range_set *set, uint64_t start, uint64_t end)
{
	if (start >= end)
		return;

	struct range merged = {start, end};
	size_t first = start == 0 ? 0 : range_set_find(set, start - 1);
	size_t next = first;

	for (; next < set->count && set->ranges[next].start <= end; next++) {
		merged.start = MIN(merged.start, set->ranges[next].start);
		merged.end = MAX(merged.end, set->ranges[next].end);
	}
	splice(set, first, next, &merged, 1);
}

void range_set_remove(struct range_set *set, uint64_t start, uint64_t end)
{
	size_t first = range_set_find(set, start);
	size_t next = first;

	while (next < set->count && set->ranges[next].start < end)
		next++;
	if (start >= end || next == first)
		return;

	struct range kept[2];
	size_t count = 0;

	if (set->ranges[first].start < start)
		kept[count++] = (struct range){set->ranges[first].start, start};
	if (set->ranges[next - 1].end > end)
		kept[count++] = (struct range){end, set->ranges[next - 1].end};
	splice(set, first, next, kept, count);
}

bool range_set_covers(const struct range_set *set, uint64_t start, uint64_t end)
{
	size_t i = range_set_find(set, start);

	return start >= end ||
	       (i < set->count && set->ranges[i].start <= start && set->ranges[i].end >= end);
}

void range_set_release(struct range_set *set)
{
	free(set->ranges);
	*set = (struct range_set){0};
}

#include "replay/waiting.h"

#include <string.h>

#include "base/memory.h"

/* For its header, its place in the heap and the allocator's own. */
#define SEGMENT_OVERHEAD 64

struct waiting_segment {
	uint64_t offset;
	size_t length;
	uint8_t bytes[];
};

bool waiting_add(struct waiting *waiting, uint64_t offset, struct reader bytes)
{
	if (bytes.left + SEGMENT_OVERHEAD > *waiting->budget)
		return false;
	*waiting->budget -= bytes.left + SEGMENT_OVERHEAD;

	struct waiting_segment *segment = memory_raw(sizeof(*segment) + bytes.left);
	size_t at = waiting->count++;

	*segment = (struct waiting_segment){offset, bytes.left};
	memcpy(segment->bytes, bytes.data, bytes.left);
	RESERVE(waiting->heap, waiting->capacity, waiting->count);
	for (; at > 0 && waiting->heap[(at - 1) / 2]->offset > offset; at = (at - 1) / 2)
		waiting->heap[at] = waiting->heap[(at - 1) / 2];
	waiting->heap[at] = segment;
	return true;
}

static struct waiting_segment *remove_lowest(struct waiting *waiting)
{
	struct waiting_segment **heap = waiting->heap;
	struct waiting_segment *lowest = heap[0];
	struct waiting_segment *last = heap[--waiting->count];
	size_t at = 0;

	for (size_t child = 1; child < waiting->count; at = child, child = 2 * at + 1) {
		if (child + 1 < waiting->count && heap[child + 1]->offset < heap[child]->offset)
			child++;
		if (last->offset <= heap[child]->offset)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return lowest;
}

static void discard(struct waiting *waiting, struct waiting_segment *segment)
{
	if (segment != NULL)
		*waiting->budget += segment->length + SEGMENT_OVERHEAD;
	free(segment);
}

struct reader waiting_take(struct waiting *waiting, uint64_t offset)
{
	while (true) {
		discard(waiting, waiting->taken);
		waiting->taken = NULL;
		if (waiting->count == 0 || waiting->heap[0]->offset > offset)
			return (struct reader){0};
		waiting->taken = remove_lowest(waiting);

		size_t skip = offset - waiting->taken->offset;

		if (skip < waiting->taken->length)
			return reader_of(waiting->taken->bytes + skip,
					 waiting->taken->length - skip);
	}
}

void waiting_release(struct waiting *waiting)
{
	discard(waiting, waiting->taken);
	for (size_t i = 0; i < waiting->count; i++)
		discard(waiting, waiting->heap[i]);
	free(waiting->heap);
}

/* The program's buffers: first fit, with the books kept outside the shared memory. */
#include "base/memory.h"
#include "library/internal.h"

struct allocation {
	void *buffer;
	size_t length;
	UT_hash_handle hh;
};

static void *take(struct weft *weft, uint64_t offset, size_t length)
{
	struct allocation *allocation = NEW(struct allocation);

	allocation->buffer = weft->buffers + offset;
	allocation->length = length;
	HASH_ADD_PTR(weft->allocations, buffer, allocation);
	range_set_remove(&weft->free_bytes, offset, offset + length);
	return allocation->buffer;
}

void *weft_alloc(struct weft *weft, size_t length)
{
	for (size_t i = 0; i < weft->free_bytes.count; i++) {
		const struct range *hole = &weft->free_bytes.ranges[i];

		if (hole->end - hole->start >= length)
			return take(weft, hole->start, roundup(MAX(length, 1), CACHE_LINE_BYTES));
	}
	fail(-ENOMEM, "no %zu bytes are free among this attachment's %zu; give weft_attach() more",
	     length, weft->buffer_bytes);
	return NULL;
}

void weft_free(struct weft *weft, void *buffer)
{
	struct allocation *allocation;

	HASH_FIND_PTR(weft->allocations, &buffer, allocation);
	if (allocation == NULL)
		return;

	uint64_t offset = (uint8_t *)buffer - weft->buffers;

	range_set_add(&weft->free_bytes, offset, offset + allocation->length);
	HASH_DEL(weft->allocations, allocation);
	free(allocation);
}

int buffer_offset(const struct weft *weft, const void *buffer, uint64_t length, uint64_t *offset)
{
	*offset = length > 0 ? (uintptr_t)buffer - (uintptr_t)weft->buffers : 0;
	if (*offset > weft->buffer_bytes || length > weft->buffer_bytes - *offset)
		return fail(-EFAULT, "the node can reach only memory from weft_alloc()");
	return 0;
}

void buffers_release(struct weft *weft)
{
	struct allocation *allocation, *next;

	HASH_ITER(hh, weft->allocations, allocation, next)
		weft_free(weft, allocation->buffer);
	range_set_release(&weft->free_bytes);
}

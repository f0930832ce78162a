#include "fabric/operation.h"

#include <string.h>

int operation_set_parts(struct operation *operation, const struct iovec *parts, size_t count)
{
	if (count > VECTOR_MAX)
		return -FI_EINVAL;
	for (size_t i = 0; i < count; i++) {
		operation->parts[i] = parts[i];
		operation->length += parts[i].iov_len;
	}
	return 0;
}

static void copy(struct operation *operation, uint8_t *bytes, size_t length, bool into_parts)
{
	size_t skip = operation->done;

	operation->done += length;
	for (size_t i = 0; i < VECTOR_MAX && length > 0; i++) {
		const struct iovec *part = &operation->parts[i];

		if (skip >= part->iov_len) {
			skip -= part->iov_len;
			continue;
		}
		uint8_t *memory = (uint8_t *)part->iov_base + skip;
		size_t count = MIN(length, part->iov_len - skip);
		memcpy(into_parts ? memory : bytes, into_parts ? bytes : memory, count);
		bytes += count;
		length -= count;
		skip = 0;
	}
}

void operation_gather(struct operation *operation, uint8_t *bytes, size_t length)
{
	copy(operation, bytes, length, false);
}

void operation_scatter(struct operation *operation, const uint8_t *bytes, size_t length)
{
	copy(operation, (uint8_t *)bytes, length, true);
}

void operations_free(struct operations *list)
{
	struct operation *operation, *next;

	TAILQ_FOREACH_SAFE(operation, list, link, next)
		free(operation);
	TAILQ_INIT(list);
}

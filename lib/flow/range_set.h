/* A set of integers, kept as sorted ranges that neither touch nor overlap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t start;
	uint64_t end; /* one past the last */
};

/* Ready for use when zeroed. Read ranges[0] to ranges[count - 1] freely. */
struct range_set {
	struct range *ranges;
	size_t count;
	size_t capacity;
};

void range_set_add(struct range_set *set, uint64_t start, uint64_t end);
void range_set_remove(struct range_set *set, uint64_t start, uint64_t end);
/* The index of the first range that ends after `value`, or `count`. */
size_t range_set_find(const struct range_set *set, uint64_t value);
/* Whether all of [start, end) is in the set. */
bool range_set_covers(const struct range_set *set, uint64_t start, uint64_t end);
void range_set_release(struct range_set *set);

/* The groups that a port has joined, kept so that it can join them again on a new interface. */
#pragma once

#include "base/memory.h"
#include "port/port.h"

/* Ready for use when zeroed. free() `groups`. */
struct joined {
	rte_be32_t *groups;
	size_t count;
	size_t capacity;
};

static inline void joined_add(struct joined *joined, rte_be32_t group)
{
	RESERVE(joined->groups, joined->capacity, joined->count + 1);
	joined->groups[joined->count++] = group;
}

static inline void joined_remove(struct joined *joined, rte_be32_t group)
{
	for (size_t i = 0; i < joined->count; i++)
		if (joined->groups[i] == group)
			joined->groups[i] = joined->groups[--joined->count];
}

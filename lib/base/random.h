/* A node's source of randomness. One thread uses each. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct random {
	void (*fill)(struct random *random, void *bytes, size_t length);
	uint64_t state;
};

/* The kernel's generator. */
struct random random_secure(void);
/* A repeatable sequence. It is predictable, so only for the lab, replay and tests. */
struct random random_seeded(uint64_t seed);

static inline void random_fill(struct random *random, void *bytes, size_t length)
{
	random->fill(random, bytes, length);
}

uint64_t random_u64(struct random *random);
/* From 0 to `limit` - 1. */
uint64_t random_below(struct random *random, uint64_t limit);

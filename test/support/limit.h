/* Tries a limit with one more than it allows and with a fraction of that, under a cap on memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MIB ((size_t)1 << 20)

struct limit {
	size_t most;
	/* Asks for `count`, checks the cause of each refusal, and returns how many it got. */
	size_t (*ask)(size_t count);
	size_t memory;
	bool slow;
	size_t count; /* of the trial in hand */
};

/* Fails the test unless it got the limit and no more, at a cost in proportion. */
void check_limit(struct limit limit);

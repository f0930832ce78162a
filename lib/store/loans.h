/* The source files that one reader has borrowed from the agent, a batch at a time. */
#pragma once

#include "flow/range_set.h"
#include "store/agent_call.h"

/* Ready for use when zeroed. */
struct loans {
	uint32_t entries[LOANS_MAX];
	int fds[LOANS_MAX];
	size_t count;
};

/*
 * A descriptor that is valid until the next call, or -1. `wanted` holds `index`, and tells which
 * entries to borrow along with it.
 */
int loans_get(struct loans *loans, int agent, uint32_t index, const struct range_set *wanted,
	      struct error *error);
void loans_return(struct loans *loans);

/* Between the timeouts of poll(2), where a negative one is none, and times of the host's clock. */
#pragma once

#include "base/macros.h"
#include "base/time.h"

static inline uint64_t deadline_after(int timeout_ms)
{
	return timeout_ms < 0 ? TIME_NEVER : clock_now_ns() + timeout_ms * MILLISECOND_NS;
}

/* Rounds up, so that a sleep does not end early. */
static inline int milliseconds_until(uint64_t deadline_ns)
{
	if (deadline_ns == TIME_NEVER)
		return -1;

	uint64_t now_ns = clock_now_ns();

	return (int)howmany(deadline_ns - MIN(deadline_ns, now_ns), MILLISECOND_NS);
}

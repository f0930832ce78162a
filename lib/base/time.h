/* Time is nanoseconds in a uint64_t. Protocol code gets it from its loop, never from a clock. */
#pragma once

#include <stdint.h>

#define MICROSECOND_NS UINT64_C(1000)
#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)
#define TIME_NEVER UINT64_MAX

/* Stops at UINT64_MAX, since a count may be a peer's word. */
static inline uint64_t per_second(uint64_t count, uint64_t ns)
{
	double rate = ns == 0 ? 0 : (double)count * SECOND_NS / (double)ns;

	return rate < (double)UINT64_MAX ? (uint64_t)rate : UINT64_MAX;
}

/* The host's monotonic clock. */
uint64_t clock_now_ns(void);

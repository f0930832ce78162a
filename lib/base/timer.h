/*
 * Timers on a time that the caller supplies. A set of timers belongs to one thread: each lcore has
 * its own, and all nodes of a lab share one.
 *
 * Timers fire in order of deadline, then in the order that they were set. One set for `now_ns`
 * fires in the current pass, after the burst in hand, which is how stages batch their output. One
 * set for `now_ns + 1` lets the ports be polled first.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/time.h"

struct timer {
	struct timers *timers;
	void (*fire)(void *context);
	void *context;
	uint64_t deadline_ns;
	uint64_t order;
	size_t slot; /* in the heap, from 1; 0 when not set */
};

/* Ready for use when zeroed. */
struct timers {
	uint64_t now_ns;
	uint64_t next_order;
	struct timer **heap;
	size_t count;
	size_t capacity;
};

void timer_init(struct timer *timer, struct timers *timers, void (*fire)(void *), void *context);
void timer_set(struct timer *timer, uint64_t deadline_ns);
void timer_cancel(struct timer *timer);

static inline bool timer_is_set(const struct timer *timer)
{
	return timer->slot != 0;
}

static inline void timer_set_after(struct timer *timer, uint64_t delay_ns)
{
	timer_set(timer, timer->timers->now_ns + delay_ns);
}

/* Sets the timer unless it will fire by then anyway. */
static inline void timer_set_by(struct timer *timer, uint64_t deadline_ns)
{
	if (!timer_is_set(timer) || timer->deadline_ns > deadline_ns)
		timer_set(timer, deadline_ns);
}

/* Fires the timer at the end of the current pass. */
static inline void timer_set_now(struct timer *timer)
{
	timer_set_by(timer, timer->timers->now_ns);
}

/* The earliest deadline, or TIME_NEVER. */
uint64_t timers_next_ns(const struct timers *timers);
/* Fires every timer that is due at `now_ns`. Returns how many. */
size_t timers_run(struct timers *timers);
/* Simulation: jumps to the next deadline and runs it, or to `limit_ns` and returns false. */
bool timers_step(struct timers *timers, uint64_t limit_ns);
void timers_release(struct timers *timers);

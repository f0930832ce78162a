/*
 * All that protocol code gets from the world besides packets. Each lcore of a node has one loop,
 * and everything built on it runs on that lcore alone.
 */
#pragma once

#include "base/counter.h"
#include "base/log.h"
#include "base/meter.h"
#include "base/random.h"
#include "base/task.h"
#include "base/timer.h"

struct loop {
	struct timers *timers;
	struct executor *executor; /* how other threads reach this one */
	struct log *log;
	struct random random;
	struct counters counters;
	uint64_t busy_ns; /* spent in passes that had work; 0 where computing takes no time */
	struct meter meter;
};

static inline uint64_t loop_now_ns(const struct loop *loop)
{
	return loop->timers->now_ns;
}

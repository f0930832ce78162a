/*
 * Work that is handed to another thread. Lcores, disk workers and the control thread share no
 * locks: they post tasks to each other's executors. Tasks from one poster run in order.
 */
#pragma once

#include "base/timer.h"

/* Embed it in the request. It belongs to the executor from the post until `run` is called. */
struct task {
	struct task *next;
	void (*run)(struct task *task);
};

struct executor {
	void (*post)(struct executor *executor, struct task *task);
};

/* Never runs the task before returning. */
static inline void task_post(struct executor *executor, struct task *task,
			     void (*run)(struct task *))
{
	task->run = run;
	executor->post(executor, task);
}

/* An executor in simulated time, where each task takes `cost_ns` and runs at the end of it. */
struct timed_executor {
	struct executor executor;
	struct timer timer;
	struct task *first;
	struct task *last;
	uint64_t cost_ns;
};

void timed_executor_init(struct timed_executor *timed, struct timers *timers, uint64_t cost_ns);
/* Runs what is queued at once. Returns whether there was any. */
bool timed_executor_drain(struct timed_executor *timed);

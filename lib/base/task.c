#include "base/task.h"

#include "base/macros.h"

static void run_first(void *context)
{
	struct timed_executor *timed = context;
	struct task *task = timed->first;

	timed->first = task->next;
	if (timed->first != NULL)
		timer_set_after(&timed->timer, timed->cost_ns);
	else
		timer_cancel(&timed->timer);
	task->run(task);
}

static void post(struct executor *executor, struct task *task)
{
	struct timed_executor *timed = CONTAINER_OF(executor, struct timed_executor, executor);

	task->next = NULL;
	if (timed->first == NULL) {
		timed->first = task;
		timer_set_after(&timed->timer, timed->cost_ns);
	} else {
		timed->last->next = task;
	}
	timed->last = task;
}

void timed_executor_init(struct timed_executor *timed, struct timers *timers, uint64_t cost_ns)
{
	*timed = (struct timed_executor){.executor.post = post, .cost_ns = cost_ns};
	timer_init(&timed->timer, timers, run_first, timed);
}

bool timed_executor_drain(struct timed_executor *timed)
{
	bool any = timed->first != NULL;

	while (timed->first != NULL)
		run_first(timed);
	return any;
}

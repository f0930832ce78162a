#include "command/errand.h"

#define SAMPLE_EVERY_NS (200 * MILLISECOND_NS)
/* Simulated time passes slowly, and someone is watching the bar in real time. */
#define SIMULATED_SAMPLE_EVERY_NS (5 * MILLISECOND_NS)

static void came_back(void *context)
{
	struct errand *errand = context;

	if (--errand->pending == 0)
		errand->kind->finish(errand);
}

static void go(struct errand *errand, lcore_work_fn *work, void (*back)(void *context))
{
	errand->pending++;
	node_call(errand->lcore, work, back, errand);
}

static void start_there(struct lcore *lcore UNUSED, void *context)
{
	struct errand *errand = context;

	errand->kind->start(errand);
}

static void sample_there(struct lcore *lcore UNUSED, void *context)
{
	struct errand *errand = context;

	errand->progress = errand->done ? NULL : errand->kind->sample(errand);
}

static void cancel_there(struct lcore *lcore UNUSED, void *context)
{
	struct errand *errand = context;

	if (!errand->done)
		errand->kind->cancel(errand, errand->cause.text);
}

static void sample_later(struct errand *errand)
{
	if (errand->kind->sample != NULL && !errand->heard_done)
		timer_set_after(&errand->timer, errand->lcore->node->simulated
							? SIMULATED_SAMPLE_EVERY_NS
							: SAMPLE_EVERY_NS);
}

static void sampled(void *context)
{
	struct errand *errand = context;

	if (errand->progress != NULL)
		call_progress(errand->call, errand->progress);
	sample_later(errand);
	came_back(errand);
}

static void sample(void *context)
{
	go(context, sample_there, sampled);
}

void errand_cancel(struct errand *errand, const char *cause)
{

	error_set(&errand->cause, "%s", cause);
	go(errand, cancel_there, came_back);
}

void errand_start_share(struct errand *errand, const struct errand_kind *kind, struct lcore *lcore,
			struct call *call)
{
	*errand = (struct errand){.kind = kind, .call = call, .lcore = lcore, .pending = 1};
	timer_init(&errand->timer, lcore->node->control->timers, sample, errand);
	sample_later(errand);
	go(errand, start_there, came_back);
}

static void cancel_with_call(void *context, const char *cause)
{
	errand_cancel(context, cause);
}

void errand_start(struct errand *errand, const struct errand_kind *kind, struct lcore *lcore,
		  struct call *call)
{
	call_on_cancel(call, cancel_with_call, errand);
	errand_start_share(errand, kind, lcore, call);
}

static void hear_done(struct task *task)
{
	struct errand *errand = CONTAINER_OF(task, struct errand, task);

	errand->heard_done = true;
	timer_cancel(&errand->timer);
	came_back(errand);
}

void errand_done(struct errand *errand)
{
	errand->done = true;
	task_post(errand->lcore->node->control->executor, &errand->task, hear_done);
}

/* Carries work from the control loop to lcores, and word of its end back. */
#include "base/memory.h"
#include "node/node.h"

struct visit {
	struct task task;
	struct lcore *lcore;
	struct lcore *last;
	lcore_work_fn *work;
	void (*done)(void *context);
	void *context;
};

static void come_back(struct task *task)
{
	struct visit *visit = CONTAINER_OF(task, struct visit, task);

	visit->done(visit->context);
	free(visit);
}

static void arrive(struct task *task)
{
	struct visit *visit = CONTAINER_OF(task, struct visit, task);

	visit->work(visit->lcore, visit->context);
	if (visit->lcore != visit->last) {
		visit->lcore++;
		task_post(visit->lcore->loop->executor, task, arrive);
	} else if (visit->done != NULL) {
		task_post(visit->lcore->node->control->executor, task, come_back);
	} else {
		free(visit);
	}
}

static void set_out(struct lcore *first, struct lcore *last, lcore_work_fn *work,
		    void (*done)(void *context), void *context)
{
	struct visit *visit = NEW(struct visit);

	*visit = (struct visit){
		.lcore = first, .last = last, .work = work, .done = done, .context = context};
	task_post(first->loop->executor, &visit->task, arrive);
}

void node_call(struct lcore *lcore, lcore_work_fn *work, void (*done)(void *context), void *context)
{
	set_out(lcore, lcore, work, done, context);
}

void node_visit(struct node *node, lcore_work_fn *work, void (*done)(void *context), void *context)
{
	set_out(node->lcores, &node->lcores[node->lcore_count - 1], work, done, context);
}

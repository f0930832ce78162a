/* An orderly stop: fails the jobs of each lcore, waits until they are gone, and says goodbye. */
#include "base/memory.h"
#include "collective/collectives.h"
#include "net/hello.h"
#include "node/layers.h"
#include "node/roster.h"
#include "program/program.h"
#include "transfer/transfer.h"

/* Between looks at a stopping node. It also lets a failure's cause leave before the goodbye. */
#define STOP_POLL_NS (2 * MILLISECOND_NS)

struct stop {
	struct node *node;
	struct timer timer;
	char *cause;
	bool busy;
	void (*done)(void *context);
	void *context;
};

static void stop_lcore(struct lcore *lcore, void *context)
{
	struct stop *stop = context;

	layers_close_tunnels(lcore);
	collectives_stop(lcore->collectives, stop->cause);
	programs_stop(lcore->programs);
	transfers_stop(lcore->transfers, stop->cause);
	if (lcore->index == 0)
		roster_stop(lcore->node->roster);
}

static void note_busy(struct lcore *lcore, void *context)
{
	struct stop *stop = context;

	stop->busy |= !transfers_idle(lcore->transfers) || !programs_idle(lcore->programs);
	stop->busy |= !collectives_idle(lcore->collectives);
	stop->busy |= lcore->index == 0 && !roster_idle(lcore->node->roster);
}

static void say_goodbye(struct lcore *lcore, void *context UNUSED)
{
	hellos_goodbye(lcore->node->hellos);
}

static void report_stopped(void *context)
{
	struct stop *stop = context;

	stop->done(stop->context);
	free(stop->cause);
	free(stop);
}

static void wait_until_idle(void *context)
{
	struct stop *stop = context;

	if (stop->busy)
		timer_set_after(&stop->timer, STOP_POLL_NS);
	else
		node_call(&stop->node->lcores[0], say_goodbye, report_stopped, stop);
}

static void look_again(void *context)
{
	struct stop *stop = context;

	stop->busy = false;
	node_visit(stop->node, note_busy, wait_until_idle, stop);
}

void node_stop(struct node *node, const char *cause, void (*done)(void *context), void *context)
{
	struct stop *stop = NEW(struct stop);

	stop->node = node;
	stop->cause = string_copy(cause);
	stop->done = done;
	stop->context = context;
	stop->busy = true;
	timer_init(&stop->timer, node->control->timers, look_again, stop);
	node_visit(node, stop_lcore, wait_until_idle, stop);
}

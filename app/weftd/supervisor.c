#include "supervisor.h"

#include <systemd/sd-daemon.h>

/* So that one late round doesn't end the daemon. */
#define ROUNDS_PER_TIMEOUT 3

static void answer(struct lcore *lcore UNUSED, void *context UNUSED)
{
}

static void report_alive(void *context)
{
	struct supervisor *supervisor = context;

	supervisor->visiting = false;
	sd_notify(0, "WATCHDOG=1");
}

static void go_round(void *context)
{
	struct supervisor *supervisor = context;

	timer_set_after(&supervisor->timer, supervisor->interval_ns);
	if (supervisor->visiting) {
		log_event(supervisor->node->control->log, LOG_LEVEL_ERROR,
			  "an lcore does not answer, so the watchdog is not fed");
		return;
	}
	supervisor->visiting = true;
	node_visit(supervisor->node, answer, report_alive, supervisor);
}

void supervisor_start(struct supervisor *supervisor, struct node *node)
{
	uint64_t timeout_us;

	*supervisor = (struct supervisor){.node = node};
	timer_init(&supervisor->timer, node->control->timers, go_round, supervisor);
	sd_notifyf(0, "READY=1\nSTATUS=node %s", node->name);
	if (sd_watchdog_enabled(0, &timeout_us) > 0) {
		supervisor->interval_ns = timeout_us * MICROSECOND_NS / ROUNDS_PER_TIMEOUT;
		go_round(supervisor);
	}
}

void supervisor_stop(struct supervisor *supervisor)
{
	timer_cancel(&supervisor->timer);
	sd_notify(0, "STOPPING=1");
}

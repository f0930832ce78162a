/* Holds a command back while the map is changing, as it is just after a start. */
#include "base/memory.h"
#include "command/commands.h"
#include "discovery/discovery.h"

#define LOOK_EVERY_NS MILLISECOND_NS
/* Past a takeover by timeout. A cluster that never rests must not keep commands from running. */
#define WAIT_MAX_NS (2 * SECOND_NS)

struct held {
	struct node *node;
	struct call *call;
	command_fn *run;
	struct writer attachment;
	struct timer timer;
	uint64_t deadline_ns;
	struct error cancelled; /* empty unless it is */
	bool settled;		/* belongs to lcore 0 while it looks */
};

static void look_there(struct lcore *lcore, void *context)
{
	struct held *held = context;

	held->settled = discovery_settled(lcore->node->discovery);
}

static void looked(void *context)
{
	struct held *held = context;

	if (held->cancelled.text[0] != '\0') {
		call_fail(held->call, "%s", held->cancelled.text);
	} else if (held->settled || loop_now_ns(held->node->control) >= held->deadline_ns) {
		call_on_cancel(held->call, NULL, NULL);
		held->run(held->node, held->call,
			  reader_of(held->attachment.data, held->attachment.length));
	} else {
		timer_set_after(&held->timer, LOOK_EVERY_NS);
		return;
	}
	free(held->attachment.data);
	free(held);
}

static void look(void *context)
{
	struct held *held = context;

	node_call(&held->node->lcores[0], look_there, looked, held);
}

static void cancel(void *context, const char *cause)
{
	struct held *held = context;

	error_set(&held->cancelled, "%s", cause);
}

void command_run_settled(struct node *node, struct call *call, struct reader attachment,
			 command_fn *run)
{
	struct held *held = NEW(struct held);

	held->node = node;
	held->call = call;
	held->run = run;
	held->deadline_ns = loop_now_ns(node->control) + WAIT_MAX_NS;
	write_bytes(&held->attachment, attachment.data, attachment.left);
	timer_init(&held->timer, node->control->timers, look, held);
	call_on_cancel(call, cancel, held);
	look(held);
}

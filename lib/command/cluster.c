/* `wait nodes` and `forget`. */
#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"
#include "command/commands.h"
#include "control/node_list.h"
#include "node/roster.h"

#define LOOK_EVERY_NS (5 * MILLISECOND_NS)
#define AWAY_NAMED_MAX 8 /* in the sentence; the JSON has them all */

struct wait {
	struct node *node;
	struct call *call;
	struct timer timer;
	uint64_t deadline_ns;
	struct error cancelled; /* empty unless it is */
	/* These belong to lcore 0 while it counts. */
	bool last_look;
	uint64_t up;
	json_t *away;
};

static void count_nodes(struct lcore *lcore, void *context)
{
	struct wait *wait = context;
	size_t count = 0;
	struct known_node *known =
		wait->last_look ? roster_list(lcore->node->roster, &count) : NULL;

	wait->up = 1 + neighbours_count(lcore->neighbours);
	for (size_t i = 0; i < count; i++)
		if (!known[i].present)
			json_array_append_new(wait->away, json_text(known[i].name));
	free(known);
}

static json_t *explain_shortfall(const struct wait *wait, uint64_t wanted)
{
	const struct invocation *invocation = call_invocation(wait->call);
	struct error error = wait->cancelled;
	const json_t *name;
	size_t i;

	if (error.text[0] == '\0')
		error_set(&error, "timed out after %s",
			  format_duration(invocation->options[OPTION_TIMEOUT].number).text);
	error_set(&error, "%s, with %" PRIu64 " of %" PRIu64 " nodes up", error.text, wait->up,
		  wanted);
	json_array_foreach(wait->away, i, name)
		if (i <= AWAY_NAMED_MAX)
			error_set(&error, "%s%s%s", error.text, i == 0 ? "; away: " : ", ",
				  i < AWAY_NAMED_MAX ? json_string_value(name) : "and more");
	return json_text(error.text);
}

static void counted(void *context)
{
	struct wait *wait = context;
	uint64_t wanted = call_invocation(wait->call)->arguments[0].number;
	bool enough = wait->up >= wanted;

	if (!enough && !wait->last_look) {
		timer_set(&wait->timer,
			  MIN(wait->deadline_ns, loop_now_ns(wait->node->control) + LOOK_EVERY_NS));
		return;
	}
	call_finish(wait->call, json_pack("{sb so so so*}", "ok", enough, "up",
					  json_count(wait->up), "away", wait->away, "error",
					  enough ? NULL : explain_shortfall(wait, wanted)));
	free(wait);
}

static void look(void *context)
{
	struct wait *wait = context;

	wait->last_look = loop_now_ns(wait->node->control) >= wait->deadline_ns;
	node_call(&wait->node->lcores[0], count_nodes, counted, wait);
}

static void cancel_wait(void *context, const char *cause)
{
	struct wait *wait = context;

	error_set(&wait->cancelled, "%s", cause);
	wait->deadline_ns = 0;
}

/* The attachment is how long the user has waited already, for the daemon to start. */
void command_wait_nodes(struct node *node, struct call *call, struct reader attachment)
{
	uint64_t timeout_ns = call_invocation(call)->options[OPTION_TIMEOUT].number;
	uint64_t waited_ns = read_u64(&attachment);
	struct wait *wait = NEW(struct wait);

	wait->node = node;
	wait->call = call;
	wait->deadline_ns = loop_now_ns(node->control) + timeout_ns - MIN(timeout_ns, waited_ns);
	wait->away = json_array();
	timer_init(&wait->timer, node->control->timers, look, wait);
	call_on_cancel(call, cancel_wait, wait);
	look(wait);
}

struct forgetting {
	struct call *call;
	struct node_list nodes;
	json_t *forgotten;
	struct error error; /* the first; empty if there is none */
};

static void forget_nodes(struct lcore *lcore, void *context)
{
	struct forgetting *forgetting = context;

	for (size_t i = 0; i < forgetting->nodes.count; i++) {
		const char *name = forgetting->nodes.names[i];
		struct error error;

		if (roster_forget(lcore->node->roster, name, &error))
			json_array_append_new(forgetting->forgotten, json_text(name));
		else if (forgetting->error.text[0] == '\0')
			forgetting->error = error;
	}
}

static void forgot(void *context)
{
	struct forgetting *forgetting = context;
	size_t failures = forgetting->nodes.count - json_array_size(forgetting->forgotten);
	struct error *error = &forgetting->error;

	if (failures > 1)
		error_set(error, "%s (and %zu more were not forgotten)", error->text, failures - 1);
	call_finish(forgetting->call, json_pack("{sb so so*}", "ok", failures == 0, "forgotten",
						forgetting->forgotten, "error",
						failures > 0 ? json_text(error->text) : NULL));
	node_list_release(&forgetting->nodes);
	free(forgetting);
}

/* The attachment is the list of nodes. */
void command_forget(struct node *node, struct call *call, struct reader attachment)
{
	struct node_list nodes = {0};

	node_list_read(&nodes, &attachment);
	if (!reader_done(&attachment)) {
		node_list_release(&nodes);
		command_refuse_attachment(call);
		return;
	}

	struct forgetting *forgetting = NEW(struct forgetting);

	*forgetting = (struct forgetting){.call = call, .nodes = nodes, .forgotten = json_array()};
	node_call(&node->lcores[0], forget_nodes, forgot, forgetting);
}

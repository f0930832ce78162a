/* `show counters`: every layer's, summed over the lcores. */
#include <string.h>

#include "base/memory.h"
#include "command/commands.h"

struct tally {
	struct call *call;
	struct counters sum;
};

static void add_lcore(struct lcore *lcore, void *context)
{
	struct tally *tally = context;

	counters_add(&tally->sum, &lcore->loop->counters);
}

static void add_rows(json_t *rows, const struct counter_group *group,
		     const struct invocation *invocation)
{
	const char *pattern = invocation->arguments[0].text;

	for (size_t i = 0; i < group->table->count; i++) {
		const struct counter_info *counter = &group->table->counters[i];
		char *name = string_format("%s.%s", group->table->layer, counter->name);

		if (pattern != NULL
			    ? strstr(name, pattern) != NULL
			    : group->values[i] != 0 || invocation_has(invocation, OPTION_ALL))
			json_array_append_new(rows, json_pack("{ss so ss}", "name", name, "value",
							      json_count(group->values[i]), "help",
							      counter->help));
		free(name);
	}
}

static void answer(void *context)
{
	struct tally *tally = context;
	json_t *rows = json_array();

	for (struct counter_group *group = tally->sum.first; group != NULL; group = group->next)
		add_rows(rows, group, call_invocation(tally->call));
	call_finish(tally->call, json_pack("{so}", "counters", rows));
	counters_release(&tally->sum);
	free(tally);
}

void command_show_counters(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	struct tally *tally = NEW(struct tally);

	tally->call = call;
	counters_add(&tally->sum, &node->control->counters);
	node_visit(node, add_lcore, answer, tally);
}

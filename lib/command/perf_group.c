/* `perf broadcast` and the like: a drill across the nodes. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "collective/drill.h"
#include "command/errand.h"
#include "control/node_list.h"
#include "schedule/planner.h"

struct exercise {
	struct errand errand;
	char name[GROUP_NAME_SIZE];
	struct node_list nodes; /* this one first */
	struct drill_terms terms;
	struct drill_result result;
	struct drill *drill;
};

static struct exercise *exercise_of(struct errand *errand)
{
	return CONTAINER_OF(errand, struct exercise, errand);
}

static void exercise_free(struct exercise *exercise)
{
	node_list_release(&exercise->nodes);
	free(exercise);
}

static int compare_names(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

/* Checks the nodes that were named, or adds all that the map has. */
static bool choose_nodes(struct exercise *exercise, const struct topology *map)
{
	struct node_list *nodes = &exercise->nodes;
	struct error *error = &exercise->result.error;
	bool named = invocation_has(call_invocation(exercise->errand.call), OPTION_WITH);
	uint32_t node;

	for (size_t i = 0; !named && i < map->node_count; i++)
		if (!node_list_add_name(nodes, map->nodes[i].name, error))
			return false;
	if (!named)
		qsort(nodes->names + 1, nodes->count - 1, sizeof(*nodes->names), compare_names);
	for (size_t i = 1; i < nodes->count; i++)
		if (!topology_lookup(map, nodes->names[i], &node, error))
			return false;
	if (nodes->count > GROUP_MEMBERS_MAX)
		return error_set(error,
				 "a group has at most %d members, not %zu; choose with --with",
				 GROUP_MEMBERS_MAX, nodes->count);
	return nodes->count > 1 || error_set(error, "there is no other node to measure with");
}

static void drilled(void *context)
{
	errand_done(context);
}

static void start(struct errand *errand)
{
	struct exercise *exercise = exercise_of(errand);

	if (choose_nodes(exercise, maps_current(errand->lcore->maps)->topology))
		exercise->drill = drill_start(errand->lcore->collectives,
					      &(struct drill_request){
						      .name = exercise->name,
						      .nodes = exercise->nodes.names,
						      .size = exercise->nodes.count,
						      .terms = exercise->terms,
						      .result = &exercise->result,
						      .done = drilled,
						      .context = errand,
					      });
	if (exercise->drill == NULL)
		errand_done(errand);
}

static json_t *sample(struct errand *errand)
{
	const struct exercise *exercise = exercise_of(errand);
	const struct size_list *sizes = &exercise->terms.sizes;
	size_t step = exercise->result.row_count;

	return json_pack("{so so so}", "size", json_count(sizes->sizes[step]), "step",
			 json_count(step + 1), "steps", json_count(sizes->count));
}

static void cancel(struct errand *errand, const char *cause)
{
	drill_cancel(exercise_of(errand)->drill, cause);
}

static json_t *row_to_json(const struct drill_row *row, uint64_t size)
{
	return json_pack("{so so so so}", "size", json_count(size), "seconds",
			 json_seconds(row->elapsed_ns), "predicted_seconds",
			 row->predicted_ns > 0 ? json_seconds(row->predicted_ns) : json_null(),
			 "rate_bps", json_count(per_second(row->bytes * 8, row->elapsed_ns)));
}

static void finish(struct errand *errand)
{
	struct exercise *exercise = exercise_of(errand);
	const struct drill_result *result = &exercise->result;
	bool ok = result->error.text[0] == '\0';
	json_t *rows = json_array();
	json_t *nodes = json_array();

	for (size_t i = 0; i < result->row_count; i++)
		json_array_append_new(
			rows, row_to_json(&result->rows[i], exercise->terms.sizes.sizes[i]));
	for (size_t i = 0; i < exercise->nodes.count; i++)
		json_array_append_new(nodes, json_text(exercise->nodes.names[i]));
	call_finish(errand->call,
		    json_pack("{sb so ss so so sb so}", "ok", ok, "error",
			      json_text(ok ? NULL : result->error.text), "operation",
			      plan_operation_name(exercise->terms.operation), "nodes", nodes,
			      "count", json_count(exercise->terms.repeats), "simulated",
			      errand->lcore->node->simulated, "results", rows));
	exercise_free(exercise);
}

static bool read_request(struct exercise *exercise, const struct node *node,
			 const struct invocation *invocation, struct reader attachment)
{
	const char *sizes = invocation->options[OPTION_BLOCK_SIZES].text;
	struct drill_terms *terms = &exercise->terms;
	struct error *error = &exercise->result.error;

	terms->operation = PLAN_BROADCAST + (invocation->id - COMMAND_PERF_BROADCAST);
	terms->repeats = invocation->options[OPTION_REPEATS].number;
	terms->sizes.count = 1;
	node_list_add_name(&exercise->nodes, node->name, error);
	node_list_read(&exercise->nodes, &attachment);
	if (!reader_done(&attachment))
		return error_set(error, "the request is malformed");
	return terms->operation == PLAN_BARRIER || size_list_parse(&terms->sizes, sizes, error);
}

void command_perf_group(struct node *node, struct call *call, struct reader attachment)
{
	static const struct errand_kind kind = {start, sample, cancel, finish};
	struct exercise *exercise = NEW(struct exercise);

	if (!read_request(exercise, node, call_invocation(call), attachment)) {
		call_fail(call, "%s", exercise->result.error.text);
		exercise_free(exercise);
		return;
	}
	snprintf(exercise->name, sizeof(exercise->name), "perf-%016" PRIx64,
		 random_u64(&node->control->random));
	errand_start(&exercise->errand, &kind, node_group_owner(node, exercise->name), call);
}

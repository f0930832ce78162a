/* `weft plan OP`: the schedule of a collective operation. */
#include "client/plan.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "client/jobs.h"
#include "schedule/planner.h"
#include "topology/load.h"
#include "topology/picture.h"

static const char *const limit_names[] = {
	[PLAN_LIMIT_PORTS] = "ports",
	[PLAN_LIMIT_CUT] = "cut",
	[PLAN_LIMIT_DISTANCE] = "distance",
};

struct topology *job_load_topology(struct job *job)
{
	const char *text = job->invocation->arguments[0].text;

	if (strcmp(text, "live") != 0) {
		struct topology *named = topology_load(text, &job->error);

		job->misused = named == NULL;
		return named;
	}

	json_t *map = job_query(job, "show", "map");
	struct topology *topology = map != NULL ? topology_from_json(map, &job->error) : NULL;

	json_decref(map);
	return topology;
}

/* A plan names each number thousands of times, so all mentions share one value. */
static json_t *share_number(json_t *numbers, uint32_t number)
{
	if (number == PLAN_EVERYONE)
		return json_null();
	while (json_array_size(numbers) <= number)
		json_array_append_new(numbers, json_count(json_array_size(numbers)));
	return json_array_get(numbers, number);
}

static json_t *describe_transfer(const struct topology *topology, const struct plan *plan,
				 const struct plan_transfer *transfer, json_t *numbers)
{
	const struct tree_hop *hops = plan_path(plan, transfer);
	json_t *path = json_array();

	json_array_append(path, share_number(numbers, transfer->from / plan->request.fat));
	for (uint32_t i = 0; i < transfer->hop_count; i++)
		json_array_append(path, share_number(numbers, topology->ends[hops[i].to].node));
	return json_pack("{sO sO sO sO so}", "from", share_number(numbers, transfer->from), "to",
			 share_number(numbers, transfer->to), "origin",
			 share_number(numbers, transfer->origin), "target",
			 share_number(numbers, transfer->target), "path", path);
}

static json_t *describe_schedule(const struct topology *topology, const struct plan *plan)
{
	json_t *numbers = json_array();
	json_t *schedule = json_array();

	for (uint32_t step = 0; step < plan->step_count; step++)
		json_array_append_new(schedule, json_array());
	for (size_t i = 0; i < plan->transfer_count; i++)
		json_array_append_new(
			json_array_get(schedule, plan->transfers[i].step),
			describe_transfer(topology, plan, &plan->transfers[i], numbers));
	json_decref(numbers);
	return schedule;
}

static json_t *describe_plan(const struct topology *topology, const struct plan *plan)
{
	const struct plan_request *request = &plan->request;
	json_t *routers = json_array();

	for (size_t i = 0; i < topology->node_count; i++)
		json_array_append_new(routers, json_text(topology->nodes[i].name));
	return json_pack("{ss so so so so so ss so so}", "operation",
			 plan_operation_name(request->operation), "k", json_count(request->ports),
			 "fat", json_count(request->fat), "root",
			 plan_has_root(request->operation) ? json_count(request->root)
							   : json_null(),
			 "steps", json_count(plan->step_count), "bound",
			 json_count(plan->bound.steps), "limit", limit_names[plan->bound.limit],
			 "routers", routers, "schedule", describe_schedule(topology, plan));
}

json_t *run_plan(struct job *job)
{
	const struct value *options = job->invocation->options;
	struct plan_request request = {
		.ports = options[OPTION_K].number,
		.fat = options[OPTION_FAT].number,
		.root = options[OPTION_ROOT].number,
	};
	const char *name = strchr(job->invocation->command->name, ' ') + 1;
	struct topology *topology = job_load_topology(job);
	json_t *result = NULL;
	struct plan plan;

	if (topology == NULL)
		return NULL;
	while (strcmp(plan_operation_name(request.operation), name) != 0)
		request.operation++;
	if (plan_make(topology, &request, &plan, &job->error)) {
		result = describe_plan(topology, &plan);
		plan_release(&plan);
	}
	topology_free(topology);
	return result;
}

/* The columns have fixed widths, since measuring half a million rows would take seconds. */
static void print_transfer_row(FILE *out, size_t step, const json_t *transfer)
{
	const json_t *router;
	size_t i;

	fprintf(out, "%5zu  %4" PRIu64 "  %4" PRIu64 "  %6" PRIu64, step + 1,
		json_get_count(transfer, "from"), json_get_count(transfer, "to"),
		json_get_count(transfer, "origin"));
	if (json_is_null(json_object_get(transfer, "target")))
		fprintf(out, "  %6s ", "all");
	else
		fprintf(out, "  %6" PRIu64 " ", json_get_count(transfer, "target"));
	json_array_foreach(json_object_get(transfer, "path"), i, router)
		fprintf(out, " %d", (int)json_integer_value(router));
	fputc('\n', out);
}

/* Says nothing for generated nodes, where router r is n(r+1). */
static void print_router_names(FILE *out, const json_t *routers)
{
	const json_t *name;
	size_t i;

	json_array_foreach(routers, i, name) {
		char usual[NODE_NAME_SIZE];

		snprintf(usual, sizeof(usual), "n%zu", i + 1);
		if (strcmp(json_string_value(name), usual) != 0)
			fprintf(out, "router %zu is %s\n", i, json_string_value(name));
	}
}

void print_plan(FILE *out, const json_t *result)
{
	const json_t *routers = json_object_get(result, "routers");
	uint64_t steps = json_get_count(result, "steps");
	const json_t *step;
	const json_t *transfer;
	size_t i;
	size_t j;

	fputs(" STEP  FROM    TO  ORIGIN  TARGET  PATH\n", out);
	json_array_foreach(json_object_get(result, "schedule"), i, step)
		json_array_foreach(step, j, transfer)
			print_transfer_row(out, i, transfer);
	fputc('\n', out);
	print_router_names(out, routers);
	fprintf(out,
		"%s, P = %" PRIu64 ", k = %" PRIu64 ": %" PRIu64 " step%s, checked. "
		"The lower bound is %" PRIu64 " (%s).\n",
		json_get_text(result, "operation"),
		json_array_size(routers) * json_get_count(result, "fat"),
		json_get_count(result, "k"), steps, plural(steps), json_get_count(result, "bound"),
		json_get_text(result, "limit"));
}

/* `weft plan tradeoff`: what more ports and fatter nodes buy P processors on a Spidergon. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/units.h"
#include "client/jobs.h"
#include "client/table.h"
#include "schedule/cost.h"
#include "schedule/planner.h"
#include "topology/load.h"

#define SHAPE "spidergon:"
#define LINKS 3 /* of a Spidergon's router: more ports than that are idle on slim nodes */
#define ROUTERS_MIN 4
#define FAT_MAX 4

/* The others mirror these. The one with the lowest limit is first, so that a refusal is quick. */
static const enum plan_operation operations[] = {PLAN_ALLTOALL, PLAN_ALLGATHER, PLAN_SCATTER,
						 PLAN_BROADCAST};

static json_t *describe_design(const struct topology *topology, const struct plan *plan,
			       const struct plan_timing *timing)
{
	struct plan_cost cost = plan_cost(topology, plan, timing);

	return json_pack("{ss so so so so so sf sf sf so so sf}", "operation",
			 plan_operation_name(plan->request.operation), "routers",
			 json_count(topology->node_count), "fat", json_count(plan->request.fat),
			 "k", json_count(plan->request.ports), "steps",
			 json_count(plan->step_count), "bound", json_count(plan->bound.steps),
			 "latency_seconds", cost.seconds, "link_usage", cost.link_usage,
			 "router_usage", cost.router_usage, "router_crosspoints",
			 json_count(cost.crosspoints / topology->node_count), "crosspoints",
			 json_count(cost.crosspoints), "performance_for_cost",
			 1 / (cost.seconds * (double)cost.crosspoints));
}

/* Adds a design for each k. */
static bool add_designs(json_t *designs, struct plan_request request, size_t routers,
			const struct plan_timing *timing, struct error *error)
{
	char *shape = string_format(SHAPE "%zu", routers);
	struct topology *topology = topology_generate(shape, error);
	struct plan plan;

	for (request.ports = 1;
	     request.ports <= LINKS && plan_make(topology, &request, &plan, error);
	     request.ports++) {
		json_array_append_new(designs, describe_design(topology, &plan, timing));
		plan_release(&plan);
	}
	topology_free(topology);
	free(shape);
	return request.ports > LINKS;
}

/* Gives each design's performance for cost as a fraction of the best's. */
static void rank_designs(json_t *designs)
{
	double best = 0;
	json_t *design;
	size_t i;

	json_array_foreach(designs, i, design)
		best = MAX(best, json_real_value(json_object_get(design, "performance_for_cost")));
	json_array_foreach(designs, i, design) {
		json_t *value = json_object_get(design, "performance_for_cost");

		json_object_set_new(design, "best", json_boolean(json_real_value(value) == best));
		json_real_set(value, json_real_value(value) / best);
	}
}

static bool compare_designs(json_t *all, enum plan_operation operation, size_t processors,
			    const struct plan_timing *timing, struct error *error)
{
	json_t *designs = json_array();
	bool ok = true;

	for (size_t fat = 1; ok && fat <= FAT_MAX; fat *= 2)
		if (processors % (2 * fat) == 0 && processors / fat >= ROUTERS_MIN)
			ok = add_designs(designs,
					 (struct plan_request){.operation = operation, .fat = fat},
					 processors / fat, timing, error);
	rank_designs(designs);
	json_array_extend(all, designs);
	json_decref(designs);
	return ok;
}

json_t *run_plan_tradeoff(struct job *job)
{
	const char *shape = job->invocation->arguments[0].text;
	const struct value *options = job->invocation->options;
	struct plan_timing timing = {
		.message_bytes = options[OPTION_MESSAGE_SIZE].number,
		.rate_bps = options[OPTION_LINK_RATE].number,
		.startup_ns = options[OPTION_STARTUP].number,
		.hop_ns = options[OPTION_DELAY].number,
	};

	if (strncasecmp(shape, SHAPE, strlen(SHAPE)) != 0) {
		job_misuse(job, "\"%s\" is not a Spidergon, such as " SHAPE "16", shape);
		return NULL;
	}

	struct topology *slim = topology_generate(shape, &job->error);

	job->misused = slim == NULL;
	if (slim == NULL)
		return NULL;

	size_t processors = slim->node_count;
	json_t *designs = json_array();

	topology_free(slim);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (!compare_designs(designs, operations[i], processors, &timing, &job->error)) {
			json_decref(designs);
			return NULL;
		}
	}
	return json_pack("{so so so so so so}", "processors", json_count(processors),
			 "message_bytes", json_count(timing.message_bytes), "rate_bps",
			 json_count(timing.rate_bps), "startup_seconds",
			 json_seconds(timing.startup_ns), "delay_seconds",
			 json_seconds(timing.hop_ns), "designs", designs);
}

void print_plan_tradeoff(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"OPERATION", "operation", CELL_TEXT},
		{"ROUTERS", "routers", CELL_COUNT},
		{"FAT", "fat", CELL_COUNT},
		{"K", "k", CELL_COUNT},
		{"STEPS", "steps", CELL_COUNT},
		{"BOUND", "bound", CELL_COUNT},
		{"LATENCY", "latency_seconds", CELL_DURATION},
		{"LINK USE", "link_usage", CELL_PERCENT},
		{"ROUTER USE", "router_usage", CELL_PERCENT},
		{"CROSSPOINTS", "crosspoints", CELL_COUNT},
		{"FOR COST", "performance_for_cost", CELL_PERCENT},
		{0},
	};
	const json_t *designs = json_object_get(result, "designs");
	const json_t *design;
	size_t i;

	table_print(out, columns, designs);
	fprintf(out,
		"\nLatencies are computed for messages of %s at %s, with %s a step and %s a hop.\n",
		format_size(json_get_count(result, "message_bytes")).text,
		format_rate(json_get_count(result, "rate_bps")).text,
		format_duration(json_get_ns(result, "startup_seconds")).text,
		format_duration(json_get_ns(result, "delay_seconds")).text);
	json_array_foreach(designs, i, design)
		if (json_get_flag(design, "best"))
			fprintf(out,
				"The best performance for cost in %s: --k %" PRIu64
				" --fat %" PRIu64 " on " SHAPE "%" PRIu64 ".\n",
				json_get_text(design, "operation"), json_get_count(design, "k"),
				json_get_count(design, "fat"), json_get_count(design, "routers"));
}

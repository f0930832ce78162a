/* `perf`: a row for each size. */
#include <inttypes.h>

#include "base/units.h"
#include "client/jobs.h"
#include "client/progress.h"
#include "client/table.h"

static void show_step(void *context, const json_t *progress)
{
	char line[128];

	snprintf(line, sizeof(line), "measuring %s (%" PRIu64 " of %" PRIu64 ")",
		 format_size(json_get_count(progress, "size")).text,
		 json_get_count(progress, "step"), json_get_count(progress, "steps"));
	progress_show(context, line);
}

static json_t *ask(struct job *job, struct writer attachment)
{
	return job_ask(job, &(struct question){.attachment = attachment,
					       .progress = show_step,
					       .context = job->client->err});
}

json_t *run_perf(struct job *job)
{
	return ask(job, (struct writer){0});
}

json_t *run_perf_group(struct job *job)
{
	struct node_list nodes = {0};
	struct writer attachment = {0};
	json_t *result = NULL;

	if (job_read_nodes(job, &job->invocation->options[OPTION_WITH], &nodes)) {
		node_list_write(&nodes, &attachment);
		result = ask(job, attachment);
	}
	node_list_release(&nodes);
	return result;
}

void print_perf_group(FILE *out, const json_t *result)
{
	static const struct column columns[] = {
		{"SIZE", "size", CELL_SIZE},
		{"TIME", "seconds", CELL_DURATION},
		{"PREDICTED", "predicted_seconds", CELL_DURATION},
		{"RATE", "rate_bps", CELL_RATE},
		{0},
	};
	const json_t *rows = json_object_get(result, "results");

	if (json_array_size(rows) == 0)
		return;
	table_print(out, columns, rows);
	fprintf(out, "All %zu nodes had the right results.%s\n",
		json_array_size(json_object_get(result, "nodes")),
		json_get_flag(result, "simulated") ? " Times and rates are simulated." : "");
}

void print_perf(FILE *out, const json_t *result)
{
	const json_t *rows = json_object_get(result, "results");
	const json_t *first = json_array_get(rows, 0);
	const struct column rates[] = {
		{"SIZE", "size", CELL_SIZE},
		{"MESSAGES", "messages", CELL_COUNT},
		{"TIME", "seconds", CELL_DURATION},
		{"PER SECOND", "messages_per_second", CELL_COUNT},
		{"RATE", "rate_bps", CELL_RATE},
		{json_object_get(first, "longest_pause_seconds") ? "LONGEST PAUSE" : NULL,
		 "longest_pause_seconds", CELL_DURATION},
		{0},
	};
	const struct column round_trips[] = {
		{"SIZE", "size", CELL_SIZE},
		{"ROUND TRIPS", "messages", CELL_COUNT},
		{"MIN", "min_seconds", CELL_DURATION},
		{"MEDIAN", "p50_seconds", CELL_DURATION},
		{"90%", "p90_seconds", CELL_DURATION},
		{"99%", "p99_seconds", CELL_DURATION},
		{"99.9%", "p999_seconds", CELL_DURATION},
		{"MAX", "max_seconds", CELL_DURATION},
		{json_object_get(first, "bulk_rate_bps") ? "BULK" : NULL, "bulk_rate_bps",
		 CELL_RATE},
		{0},
	};

	if (first == NULL)
		return;
	table_print(out, json_object_get(first, "p50_seconds") ? round_trips : rates, rows);
	if (json_get_flag(result, "simulated"))
		fputs("Times and rates are simulated.\n", out);
}

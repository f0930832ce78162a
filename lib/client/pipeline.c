/* The user's side of `show pipeline` and `reload`. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/jobs.h"
#include "client/pipeline_picture.h"
#include "client/table.h"

static void print_stages(FILE *out, const json_t *lcores)
{
	static const struct column columns[] = {
		{"LCORE", "lcore", CELL_COUNT},
		{"STAGE", "name", CELL_TEXT},
		{"PACKETS", "packets", CELL_COUNT},
		{"CYCLES", "cycles", CELL_COUNT},
		{"PER PACKET", "each", CELL_COUNT},
		{"SHARE", "share", CELL_PERCENT},
		{0},
	};
	json_t *rows = json_array();
	json_t *lcore, *stage;
	size_t i, j;

	json_array_foreach(lcores, i, lcore) {
		json_array_foreach(json_object_get(lcore, "stages"), j, stage) {
			uint64_t packets = json_get_count(stage, "packets");
			uint64_t cycles = json_get_count(stage, "cycles");

			if (!stage_has_worked(stage))
				continue;

			json_t *row = json_copy(stage);

			json_object_set(row, "lcore", json_object_get(lcore, "lcore"));
			if (packets > 0 && cycles > 0)
				json_object_set_new(row, "each", json_count(cycles / packets));
			if (cycles > 0)
				json_object_set_new(row, "share",
						    json_real(stage_share(stage, lcore)));
			json_array_append_new(rows, row);
		}
	}
	table_print(out, columns, rows);
	json_decref(rows);
}

/* The sections that most files lack. */
static void print_extras(FILE *out, const json_t *result)
{
	static const struct {
		const char *key;
		struct column columns[6];
	} tables[] = {
		{"trees",
		 {{"TREE", "name", CELL_TEXT},
		  {"GROUP", "group", CELL_TEXT},
		  {"FROM", "from", CELL_TEXT},
		  {"TO", "to", CELL_TEXT},
		  {"LCORE", "lcore", CELL_COUNT}}},
		{"tunnels",
		 {{"TUNNEL", "name", CELL_TEXT},
		  {"LISTENS ON", "listen", CELL_TEXT},
		  {"NODE", "node", CELL_TEXT},
		  {"SERVICE", "service", CELL_TEXT},
		  {"LCORE", "lcore", CELL_COUNT}}},
		{"services",
		 {{"SERVICE", "name", CELL_TEXT}, {"CONNECTS TO", "connect", CELL_TEXT}}},
		{"iwarp",
		 {{"IWARP", "name", CELL_TEXT},
		  {"LISTENS ON", "listen", CELL_TEXT},
		  {"LCORE", "lcore", CELL_COUNT}}},
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		const json_t *rows = json_object_get(result, tables[i].key);

		if (json_array_size(rows) == 0)
			continue;
		table_print(out, tables[i].columns, rows);
		fputc('\n', out);
	}
}

static void print_tables(FILE *out, const json_t *result)
{
	static const struct column pools[] = {
		{"POOL", "name", CELL_TEXT}, {"SIZE", "bytes", CELL_SIZE}, {0}};
	static const struct column ports[] = {
		{"PORT", "name", CELL_TEXT},
		{"DEVICE", "device", CELL_TEXT},
		{"DRIVER", "driver", CELL_TEXT},
		{"CARD", "hardware_bps", CELL_RATE},
		{"RECEIVE QUEUE", "receive_queue", CELL_COUNT},
		{"SEND QUEUE", "send_queue", CELL_COUNT},
		{0},
	};
	static const struct column lcores[] = {
		{"LCORE", "lcore", CELL_COUNT}, {"CPU", "cpu", CELL_COUNT},
		{"POLL", "poll", CELL_TEXT},	{"RECEIVES FROM", "ports", CELL_TEXT},
		{"RUNS", "runs", CELL_TEXT},	{0},
	};

	table_print(out, pools, json_object_get(result, "pools"));
	fputc('\n', out);
	table_print(out, ports, json_object_get(result, "ports"));
	fputc('\n', out);
	table_print(out, lcores, json_object_get(result, "lcores"));
	fputc('\n', out);
	print_extras(out, result);
	print_stages(out, json_object_get(result, "lcores"));
}

json_t *run_show_pipeline(struct job *job)
{
	json_t *result = job_ask_plainly(job);
	char *text;
	size_t length;

	if (result == NULL || !invocation_has(job->invocation, OPTION_DOT))
		return result;

	FILE *out = string_stream_open(&text, &length);

	pipeline_draw(out, result);
	string_stream_close(out, &text);
	json_object_set_new(result, "dot", json_string(text));
	free(text);
	return result;
}

void print_pipeline(FILE *out, const json_t *result)
{
	if (json_object_get(result, "dot") != NULL)
		fputs(json_get_text(result, "dot"), out);
	else
		print_tables(out, result);
}

void print_reload(FILE *out, const json_t *result)
{
	const json_t *changes = json_object_get(result, "changes");
	const json_t *line;
	size_t i;

	json_array_foreach(changes, i, line)
		fprintf(out, "%s\n", json_string_value(line));
	if (json_array_size(changes) == 0)
		fputs("nothing has changed\n", out);
}

#include "client/pipeline_picture.h"

#include "base/macros.h"
#include "topology/picture.h"

bool stage_has_worked(const json_t *stage)
{
	return json_get_count(stage, "packets") > 0 || json_get_count(stage, "cycles") > 0;
}

double stage_share(const json_t *stage, const json_t *lcore)
{
	const json_t *each;
	uint64_t cycles = 0;
	size_t i;

	json_array_foreach(json_object_get(lcore, "stages"), i, each)
		cycles += json_get_count(each, "cycles");
	return cycles > 0 ? (double)json_get_count(stage, "cycles") / (double)cycles : -1;
}

static void draw_stages(FILE *out, size_t number, const json_t *lcore)
{
	static const char *const flow[][2] = {
		{"receive", "net"},  {"net", "hello"},	{"net", "forward"}, {"net", "tcp"},
		{"net", "cast"},     {"tcp", "stream"}, {"stream", "cast"}, {"hello", "send"},
		{"forward", "send"}, {"tcp", "send"},	{"cast", "send"},   {"other", "send"},
	};
	const json_t *stage;
	size_t i;

	json_array_foreach(json_object_get(lcore, "stages"), i, stage) {
		const char *name = json_get_text(stage, "name");

		fprintf(out, "\t\t%s%zu [label=\"%s\\n%ju packets", name, number, name,
			(uintmax_t)json_get_count(stage, "packets"));
		if (stage_share(stage, lcore) >= 0)
			fprintf(out, "\\n%ju cycles, %.0f%%",
				(uintmax_t)json_get_count(stage, "cycles"),
				100 * stage_share(stage, lcore));
		fprintf(out, "\"%s];\n", stage_has_worked(stage) ? "" : ", style=dashed");
	}
	for (i = 0; i < ARRAY_SIZE(flow); i++)
		fprintf(out, "\t\t%s%zu -> %s%zu;\n", flow[i][0], number, flow[i][1], number);
}

static void draw_lcore(FILE *out, size_t number, const json_t *lcore)
{
	const json_t *port;
	size_t i;

	fprintf(out, "\tsubgraph cluster%zu {\n\t\tlabel=\"lcore %zu", number, number);
	if (json_is_integer(json_object_get(lcore, "cpu")))
		fprintf(out, " on CPU %ju", (uintmax_t)json_get_count(lcore, "cpu"));
	fputs("\";\n", out);
	draw_stages(out, number, lcore);
	fprintf(out, "\t}\n\tsend%zu -> ports;\n", number);
	json_array_foreach(json_object_get(lcore, "ports"), i, port) {
		fprintf(out, "\tport%zu_%zu [shape=cds, label=", number, i);
		dot_put_quoted(out, json_string_value(port));
		fprintf(out, "];\n\tport%zu_%zu -> receive%zu;\n", number, i, number);
	}
}

/* Joins the nth section of a kind to the stage that serves it. */
static void draw_sections(FILE *out, const json_t *result, const char *key, const char *stage)
{
	const json_t *section;
	size_t i;

	json_array_foreach(json_object_get(result, key), i, section) {
		fprintf(out, "\t%s%zu [shape=note, xlabel=%s, label=", key, i, key);
		dot_put_quoted(out, json_get_text(section, "name"));
		fprintf(out, "];\n\t%s%zu -> %s%ju [style=dotted, dir=none];\n", key, i, stage,
			(uintmax_t)json_get_count(section, "lcore"));
	}
}

void pipeline_draw(FILE *out, const json_t *result)
{
	const json_t *lcore;
	size_t i;

	fputs("digraph pipeline {\n\trankdir=LR;\n\tnode [shape=box];\n\tlabel=", out);
	dot_put_quoted(out, json_get_text(result, "node"));
	fputs(";\n\tports [shape=cds, label=\"every port\"];\n", out);
	json_array_foreach(json_object_get(result, "lcores"), i, lcore)
		draw_lcore(out, i, lcore);
	draw_sections(out, result, "trees", "forward");
	draw_sections(out, result, "tunnels", "stream");
	draw_sections(out, result, "iwarp", "tcp");
	fputs("}\n", out);
}

/* A map in Graphviz's language. */
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "control/json.h"
#include "topology/picture.h"

/* neato draws meshes and rings best, but its time grows with the square of the nodes. */
#define NEATO_NODES_MAX 300
#define BUSIEST_PEN_WIDTH 6.0

/* Okabe and Ito's, which colour-blind readers can tell apart. */
static const char *const colours[] = {"#d55e00", "#0072b2", "#009e73",
				      "#cc79a7", "#e69f00", "#56b4e9"};

/* In a label, Graphviz gives a meaning to backslashes and to entities such as "&lt;". */
void dot_put_quoted(FILE *out, const char *text)
{
	char *escaped = text_escape(text != NULL ? text : "");

	fputc('"', out);
	for (const char *at = escaped; *at != '\0'; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
	fputc('"', out);
	free(escaped);
}

static void put_edge(FILE *out, const char *from, const char *to)
{
	fputc('\t', out);
	dot_put_quoted(out, from);
	fputs(" -- ", out);
	dot_put_quoted(out, to);
}

static void end_link(FILE *out, uint64_t load_bps, uint64_t busiest_bps)
{
	if (load_bps > 0)
		fprintf(out, " [label=\"%s\", color=black, penwidth=%.1f]",
			format_rate(load_bps).text,
			1 + (BUSIEST_PEN_WIDTH - 1) * (double)load_bps / (double)busiest_bps);
	fputs(";\n", out);
}

static uint64_t cable_load(const json_t *cable)
{
	return MAX(json_get_count(cable, "a_load_bps"), json_get_count(cable, "b_load_bps"));
}

static uint64_t rail_load(const json_t *rail, size_t end)
{
	return json_integer_value(json_array_get(json_object_get(rail, "loads_bps"), end));
}

static uint64_t busiest_load(const json_t *map)
{
	uint64_t busiest = 0;
	const json_t *item;
	size_t i;

	json_array_foreach(json_object_get(map, "cables"), i, item)
		busiest = MAX(busiest, cable_load(item));
	json_array_foreach(json_object_get(map, "rails"), i, item)
		for (size_t end = 0; end < json_array_size(json_object_get(item, "nodes")); end++)
			busiest = MAX(busiest, rail_load(item, end));
	return busiest;
}

/* No node's name has a space. */
static void put_rail(FILE *out, const json_t *rail, size_t number, uint64_t busiest_bps)
{
	char *hub = string_format("rail %zu", number);
	const json_t *node;
	size_t end;

	fprintf(out, "\t\"%s\" [shape=ellipse, style=filled, fillcolor=gray90];\n", hub);
	json_array_foreach(json_object_get(rail, "nodes"), end, node) {
		put_edge(out, json_string_value(node), hub);
		end_link(out, rail_load(rail, end), busiest_bps);
	}
	free(hub);
}

static void put_route(FILE *out, const json_t *route, const char *colour)
{
	const json_t *hop;
	size_t i;

	json_array_foreach(json_object_get(route, "hops"), i, hop) {
		put_edge(out, json_get_text(hop, "from"), json_get_text(hop, "to"));
		fprintf(out,
			" [dir=forward, penwidth=2, color=\"%s\", fontcolor=\"%s\", %s=", colour,
			colour, i == 0 ? "label" : "tooltip");
		dot_put_quoted(out, json_get_text(route, "name"));
		fputs("];\n", out);
	}
}

char *topology_dot(const json_t *map)
{
	const json_t *nodes = json_object_get(map, "nodes");
	uint64_t busiest_bps = busiest_load(map);
	const json_t *item;
	size_t i, length;
	char *text;
	FILE *out = string_stream_open(&text, &length);

	fprintf(out,
		"graph map {\n"
		"\tlayout=%s; overlap=scale;\n"
		"\tnode [shape=box, style=rounded, fontname=sans, fontsize=11, height=0.3];\n"
		"\tedge [color=gray60, fontname=sans, fontsize=9, len=1.4];\n",
		json_array_size(nodes) <= NEATO_NODES_MAX ? "neato" : "sfdp");
	json_array_foreach(nodes, i, item) {
		fputc('\t', out);
		dot_put_quoted(out, json_get_text(item, "name"));
		fputs(";\n", out);
	}
	json_array_foreach(json_object_get(map, "cables"), i, item) {
		put_edge(out, json_get_text(item, "a"), json_get_text(item, "b"));
		end_link(out, cable_load(item), busiest_bps);
	}
	json_array_foreach(json_object_get(map, "rails"), i, item)
		put_rail(out, item, i + 1, busiest_bps);
	json_array_foreach(json_object_get(map, "routes"), i, item)
		put_route(out, item, colours[i % ARRAY_SIZE(colours)]);
	fputs("}\n", out);
	string_stream_close(out, &text);
	return text;
}

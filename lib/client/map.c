/* `show map`, `check map` and `rediscover`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "client/jobs.h"
#include "client/table.h"
#include "topology/compare.h"
#include "topology/load.h"
#include "topology/picture.h"

/* Only its root knows all the hops of a route. */
static bool add_routes(struct job *job, json_t *map)
{
	json_t *shown = job_query(job, "show", "routes");
	const json_t *route;
	size_t i;

	if (shown == NULL)
		return false;

	json_t *routes = json_array();

	json_array_foreach(json_object_get(shown, "routes"), i, route) {
		json_t *hops = json_object_get(route, "hops");

		if (json_array_size(hops) > 0)
			json_array_append_new(
				routes,
				json_pack("{so sO}", "name",
					  json_sprintf("%s %s", json_get_text(route, "kind"),
						       json_get_text(route, "label")),
					  "hops", hops));
	}
	json_object_set_new(map, "routes", routes);
	json_decref(shown);
	return true;
}

/* Takes over `text`, which is NULL if drawing failed. */
static bool add_picture(json_t *map, char *text)
{
	if (text == NULL)
		return false;
	json_object_set_new(map, "picture", json_string(text));
	free(text);
	return true;
}

json_t *run_show_map(struct job *job)
{
	bool as_dot = invocation_has(job->invocation, OPTION_DOT);
	bool as_svg = invocation_has(job->invocation, OPTION_SVG);

	if (as_dot && as_svg) {
		job_misuse(job, "give --dot or --svg, not both");
		return NULL;
	}

	json_t *map = job_ask_plainly(job);

	if (map != NULL &&
	    (!invocation_has(job->invocation, OPTION_ROUTES) || add_routes(job, map)) &&
	    (!as_dot || add_picture(map, topology_dot(map))) &&
	    (!as_svg || add_picture(map, topology_svg(map, &job->error))))
		return map;
	json_decref(map);
	return NULL;
}

/* Adds "n1:0" to `names` for each of the ports. */
static json_t *name_ends(json_t *names, const char *node, const json_t *ports)
{
	const json_t *port;
	size_t i;

	json_array_foreach(ports, i, port)
		json_array_append_new(names, json_sprintf("%s:%" JSON_INTEGER_FORMAT, node,
							  json_integer_value(port)));
	return names;
}

static void print_cables(FILE *out, const json_t *map)
{
	struct column columns[] = {
		{"A", "a_ends", CELL_TEXT},	     {"B", "b_ends", CELL_TEXT},
		{"RATE", "rate_bps", CELL_RATE},     {"A TO B", "a_load_bps", CELL_RATE},
		{"B TO A", "b_load_bps", CELL_RATE}, {0},
	};
	json_t *rows = json_deep_copy(json_object_get(map, "cables"));
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		json_object_set_new(row, "a_ends",
				    name_ends(json_array(), json_get_text(row, "a"),
					      json_object_get(row, "a_ports")));
		json_object_set_new(row, "b_ends",
				    name_ends(json_array(), json_get_text(row, "b"),
					      json_object_get(row, "b_ports")));
	}
	if (json_object_get(json_array_get(rows, 0), "a_load_bps") == NULL)
		columns[3] = (struct column){0};
	if (json_array_size(rows) > 0)
		table_print(out, columns, rows);
	json_decref(rows);
}

static void print_rail(FILE *out, const json_t *rail)
{
	const json_t *loads = json_object_get(rail, "loads_bps");
	const json_t *node;
	size_t i;

	fputs("rail", out);
	if (json_get_count(rail, "rate_bps") != 0)
		fprintf(out, " of %s", format_rate(json_get_count(rail, "rate_bps")).text);
	json_array_foreach(json_object_get(rail, "nodes"), i, node) {
		fprintf(out, "%s %s:%" JSON_INTEGER_FORMAT, i == 0 ? ":" : ",",
			json_string_value(node),
			json_integer_value(json_array_get(json_object_get(rail, "ports"), i)));
		if (loads != NULL)
			fprintf(out, " sends %s",
				format_rate(json_integer_value(json_array_get(loads, i))).text);
	}
	fputc('\n', out);
}

static void print_route(FILE *out, const json_t *route)
{
	const json_t *hop;
	size_t i;

	fputs(json_get_text(route, "name"), out);
	json_array_foreach(json_object_get(route, "hops"), i, hop)
		fprintf(out, "%s %s to %s", i == 0 ? ":" : ",", json_get_text(hop, "from"),
			json_get_text(hop, "to"));
	fputc('\n', out);
}

static void print_warnings(FILE *out, const json_t *result)
{
	uint64_t unmeasured = json_get_count(result, "unmeasured_nodes");

	if (!json_get_flag(result, "settled"))
		fputs("warning: the map is still changing\n", out);
	if (unmeasured > 0)
		fprintf(out, "warning: the load of %" PRIu64 " node%s is unknown, and shows as 0\n",
			unmeasured, plural(unmeasured));
}

void print_map(FILE *out, const json_t *result)
{
	size_t nodes = json_array_size(json_object_get(result, "nodes"));
	size_t cables = json_array_size(json_object_get(result, "cables"));
	size_t rails = json_array_size(json_object_get(result, "rails"));
	const json_t *item;
	size_t i;

	if (json_object_get(result, "picture") != NULL) {
		fputs(json_get_text(result, "picture"), out);
		return;
	}
	fprintf(out, "Version %" PRIu64 ", managed by %s: %zu node%s, %zu cable%s, %zu rail%s\n",
		json_get_count(result, "version"), json_get_text(result, "manager"), nodes,
		plural(nodes), cables, plural(cables), rails, plural(rails));
	print_cables(out, result);
	json_array_foreach(json_object_get(result, "rails"), i, item)
		print_rail(out, item);
	json_array_foreach(json_object_get(result, "routes"), i, item)
		print_route(out, item);
	print_warnings(out, result);
}

static json_t *compare_with(const struct topology *expected, const json_t *map, struct error *error)
{
	struct topology *found = topology_from_json(map, error);

	if (found == NULL)
		return NULL;

	json_t *result = topology_compare(expected, found);

	json_object_set(result, "ok", json_object_get(result, "matches"));
	json_object_set(result, "version", json_object_get(map, "version"));
	json_object_set(result, "settled", json_object_get(map, "settled"));
	topology_free(found);
	return result;
}

json_t *run_check_map(struct job *job)
{
	struct error error;
	struct topology *expected = topology_load(job->invocation->arguments[0].text, &error);

	if (expected == NULL) {
		job_misuse(job, "%s", error.text);
		return NULL;
	}

	json_t *map = job_query(job, "show", "map");
	json_t *result = map != NULL ? compare_with(expected, map, &job->error) : NULL;

	json_decref(map);
	topology_free(expected);
	return result;
}

/* A node is a name, a cable has "a" and "b", and a rail has "nodes". */
static void print_difference(FILE *out, const char *kind, const json_t *difference)
{
	const json_t *name;
	size_t i;

	fprintf(out, "%s:", kind);
	if (json_is_string(difference))
		fprintf(out, " %s", json_string_value(difference));
	if (json_object_get(difference, "a") != NULL)
		fprintf(out, " %s %s", json_get_text(difference, "a"),
			json_get_text(difference, "b"));
	json_array_foreach(json_object_get(difference, "nodes"), i, name)
		fprintf(out, " %s", json_string_value(name));
	fputc('\n', out);
}

void print_check_map(FILE *out, const json_t *result)
{
	static const char *const kinds[][2] = {
		{"missing_nodes", "missing node"},   {"extra_nodes", "extra node"},
		{"missing_cables", "missing cable"}, {"extra_cables", "extra cable"},
		{"missing_rails", "missing rail"},   {"extra_rails", "extra rail"},
	};
	const json_t *difference;
	size_t i;

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++)
		json_array_foreach(json_object_get(result, kinds[kind][0]), i, difference)
			print_difference(out, kinds[kind][1], difference);
	if (json_get_flag(result, "matches"))
		fputs("The map matches.\n", out);
	print_warnings(out, result);
}

void print_rediscover(FILE *out, const json_t *result)
{
	uint64_t nodes = json_get_count(result, "nodes");
	uint64_t probes = json_get_count(result, "probes");

	if (json_object_get(result, "error") != NULL)
		return;
	fprintf(out,
		"Version %" PRIu64 " has %" PRIu64 " node%s, after %" PRIu64 " probe%s in %s%s.\n",
		json_get_count(result, "version"), nodes, plural(nodes), probes, plural(probes),
		format_duration(json_get_ns(result, "seconds")).text,
		json_get_flag(result, "simulated") ? " (simulated)" : "");
}

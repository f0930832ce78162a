/* The result of `cast` and `copy`: a line for each node, then a summary. */
#include <inttypes.h>
#include <string.h>

#include "base/macros.h"
#include "base/text.h"
#include "base/units.h"
#include "client/jobs.h"

#define PACED_BYTES (1 << 20) /* less is over before anything sets a pace */

struct phrase {
	const char *value;
	const char *text;
};

static const struct phrase routes[] = {
	{"multicast", " by multicast"},
	{"unicast", " by unicast"},
	{"fallback", " from node to node, as multicast does not pass,"},
	{0},
};

static const struct phrase paces[] = {
	{"link", " The link set the pace."},
	{"rate_limit", " --rate set the pace."},
	{"cpu", " CPU time set the pace."},
	{"source_disk", " Reading the source set the pace."},
	{"receiver_disk", " A receiver's disk set the pace."},
	{0},
};

static const char *phrase_for(const struct phrase *phrases, const char *value)
{
	for (; phrases->value != NULL; phrases++)
		if (strcmp(phrases->value, value) == 0)
			return phrases->text;
	return "";
}

static bool succeeded(const json_t *node)
{
	return strcmp(json_get_text(node, "status"), "ok") == 0;
}

static const char *verdict(const json_t *node, bool dry_run)
{
	if (!succeeded(node))
		return json_get_text(node, "status");
	if (!json_get_flag(node, "changed"))
		return "unchanged";
	return dry_run ? "would change" : "ok";
}

/* Returns how many succeeded. */
static size_t print_results(FILE *out, const json_t *nodes, bool dry_run)
{
	size_t name_width = 0;
	size_t verdict_width = 0;
	size_t successes = 0;
	const json_t *node;
	size_t i;

	json_array_foreach(nodes, i, node) {
		name_width = MAX(name_width, strlen(json_get_text(node, "name")));
		verdict_width = MAX(verdict_width, strlen(verdict(node, dry_run)));
	}
	json_array_foreach(nodes, i, node) {
		fprintf(out, "%-*s  %-*s  %s\n", (int)name_width, json_get_text(node, "name"),
			(int)verdict_width, verdict(node, dry_run),
			json_get_text(node, succeeded(node) ? "path" : "error"));
		successes += succeeded(node);
	}
	return successes;
}

static void print_moves(FILE *out, const json_t *moves)
{
	const json_t *move;
	size_t i;

	json_array_foreach(moves, i, move)
		fprintf(out, "would move %9s  %s\n",
			format_size(json_get_count(move, "bytes")).text,
			json_get_text(move, "path"));
}

static void print_effort(FILE *out, const json_t *result)
{
	uint64_t moved = json_get_count(result, "moved_bytes");
	struct quantity time = format_duration(json_get_ns(result, "seconds"));
	const char *simulated = json_get_flag(result, "simulated") ? " (simulated)" : "";

	if (json_get_flag(result, "dry_run"))
		fprintf(out, "Would move %s. Nothing was written.\n", format_size(moved).text);
	else if (moved == 0)
		fprintf(out, "No data had to move. It took %s%s.\n", time.text, simulated);
	else
		fprintf(out, "Moved %s%s in %s%s, at %s.%s\n", format_size(moved).text,
			phrase_for(routes, json_get_text(result, "route")), time.text, simulated,
			format_rate(json_get_count(result, "rate_bps")).text,
			moved >= PACED_BYTES ? phrase_for(paces, json_get_text(result, "pace"))
					     : "");
}

void print_transfer(FILE *out, const json_t *result)
{
	const json_t *nodes = json_object_get(result, "nodes");
	uint64_t files = json_get_count(result, "files");
	size_t count = json_array_size(nodes);

	print_moves(out, json_object_get(result, "moves"));

	size_t successes = print_results(out, nodes, json_get_flag(result, "dry_run"));

	if (*json_get_text(result, "skipped") != '\0')
		fprintf(out, "%s is the sender, and gets no copy.\n",
			json_get_text(result, "skipped"));
	if (successes == 0)
		return;
	fprintf(out, "%" PRIu64 " file%s of %s, %zu of %zu node%s. ", files, plural(files),
		format_size(json_get_count(result, "bytes")).text, successes, count, plural(count));
	print_effort(out, result);
}

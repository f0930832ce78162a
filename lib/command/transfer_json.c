#include "command/transfer_json.h"

#include "base/memory.h"
#include "command/survey.h"

static const char *const route_names[] = {
	[CAST_BY_MULTICAST] = "multicast",
	[CAST_BY_RELAY] = "unicast",
	[CAST_BY_FALLBACK] = "fallback",
};

static const char *const pace_names[] = {
	[PACE_LINK] = "link",
	[PACE_CPU] = "cpu",
	[PACE_SOURCE_DISK] = "source_disk",
	[PACE_RECEIVER_DISK] = "receiver_disk",
};

static const char *const status_names[] = {
	[TRANSFER_OK] = "ok",
	[TRANSFER_FAILED] = "failed",
	[TRANSFER_UNREACHABLE] = "unreachable",
};

static const char *state_name(const struct transfer_progress *progress)
{
	if (progress->comparing)
		return "comparing";
	return progress->open_ended || progress->cast.done < progress->cast.length ? "moving"
										   : "finishing";
}

json_t *transfer_progress_json(const struct node *node, const struct transfer_progress *progress)
{
	const struct cast_progress *cast = &progress->cast;

	return json_pack(
		"{so so ss so so so so so ss}", "name", json_text(progress->label), "sender",
		json_text(progress->sender[0] != '\0' ? progress->sender : node->name), "state",
		state_name(progress), "done_bytes", json_count(cast->done), "bytes",
		progress->open_ended ? json_null() : json_count(cast->length), "seconds",
		json_seconds(progress->elapsed_ns), "members", json_count(cast->members),
		"finished", json_count(cast->finished), "route", route_names[cast->route]);
}

static json_t *result_json(const struct transfer_result *result, const struct audience *audience)
{
	struct error unknown;
	bool is_unknown = result->status == TRANSFER_UNREACHABLE &&
			  audience_explain_unknown(audience, result->node, &unknown);

	return json_pack("{so ss sb so so so}", "name", json_text(result->node), "status",
			 status_names[result->status], "changed", result->changed, "error",
			 json_text(is_unknown ? unknown.text : result->error), "path",
			 json_text(result->path), "lacked_bytes", json_count(result->lacked_bytes));
}

static json_t *moves_json(const struct transfer_report *report)
{
	json_t *moves = json_array();

	for (size_t i = 0; i < report->move_count; i++)
		json_array_append_new(moves,
				      json_pack("{so so}", "path", json_text(report->moves[i].path),
						"bytes", json_count(report->moves[i].bytes)));
	return moves;
}

/* The one cause of all that failed, if there is one, so that standard error alone says enough. */
static json_t *failure_json(const struct transfer_report *report, const json_t *nodes)
{
	const json_t *first = NULL;
	size_t failures = 0;

	if (report->error != NULL)
		return json_text(report->error);
	for (size_t i = 0; i < report->result_count; i++)
		if (report->results[i].status != TRANSFER_OK && failures++ == 0)
			first = json_array_get(nodes, i);
	if (failures == 0)
		return json_null();
	if (report->result_count == 1)
		return json_sprintf("%s: %s", json_get_text(first, "name"),
				    json_get_text(first, "error"));
	return json_sprintf("%zu of %zu nodes failed; %s: %s", failures, report->result_count,
			    json_get_text(first, "name"), json_get_text(first, "error"));
}

/* A transfer that came near its --rate, which counts headers too, was held by that. */
static const char *pace_name(const struct transfer_report *report, uint64_t rate_bps,
			     const struct invocation *invocation)
{
	uint64_t limit_bps = invocation->options[OPTION_RATE].number;

	return limit_bps != 0 && rate_bps >= limit_bps / 5 * 4 ? "rate_limit"
							       : pace_names[report->pace];
}

json_t *transfer_report_json(const struct node *node, const struct transfer_report *report,
			     const struct audience *audience, const struct invocation *invocation)
{
	bool dry_run = invocation_has(invocation, OPTION_DRY_RUN);
	uint64_t rate_bps = per_second(8 * report->sent_bytes, report->elapsed_ns);
	bool moved = report->sent_bytes > 0 && !dry_run;
	json_t *nodes = json_array();
	bool changed = false;

	for (size_t i = 0; i < report->result_count; i++) {
		json_array_append_new(nodes, result_json(&report->results[i], audience));
		changed |= report->results[i].changed;
	}

	json_t *error = failure_json(report, nodes);

	return json_pack(
		"{sb sb so so ss? so so so so so ss? ss? sb sb so*}", "ok", json_is_null(error),
		"changed", changed, "error", error, "nodes", nodes, "skipped",
		node_list_has(&audience->to, node->name) ? node->name : NULL, "files",
		json_count(report->files), "bytes", json_count(report->bytes), "moved_bytes",
		json_count(report->sent_bytes), "seconds", json_seconds(report->elapsed_ns),
		"rate_bps", moved ? json_count(rate_bps) : json_null(), "route",
		moved ? route_names[report->route] : NULL, "pace",
		moved ? pace_name(report, rate_bps, invocation) : NULL, "simulated",
		node->simulated, "dry_run", dry_run, "moves", dry_run ? moves_json(report) : NULL);
}

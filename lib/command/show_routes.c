/* `show routes`: each line and tree that begins, ends or passes here. */
#include <inttypes.h>

#include "command/survey.h"
#include "route/route.h"

static json_t *describe_hops(const struct seating *plan)
{
	json_t *hops = json_array();

	for (size_t from = 0; from < plan->count; from++)
		for (size_t to = from + 1; to < seating_skip(plan, from);
		     to = seating_skip(plan, to))
			json_array_append_new(hops,
					      json_pack("{so so}", "from",
							json_text(plan->seats[from].name), "to",
							json_text(plan->seats[to].name)));
	return hops;
}

static void add_route(void *context, const struct route_report *report)
{
	const struct survey_rows *listing = context;
	const char *role = report->is_root ? "root" : report->member ? "member" : "forwarder";
	json_t *branches = json_array();

	for (size_t i = 0; i < report->child_count; i++)
		json_array_append_new(branches, json_text(report->children[i]));
	json_array_append_new(
		listing->rows,
		json_pack("{so ss so ss ss so so so so so so so}", "label",
			  json_sprintf("%012" PRIx64, report->label), "kind",
			  report->is_line ? "line" : "tree", "root", json_text(report->root),
			  "role", role, "state", report->ready ? "up" : "opening", "lcore",
			  json_count(listing->lcore->index), "from",
			  report->is_root ? json_null() : json_text(report->parent), "to", branches,
			  "hops", describe_hops(report->plan), "packets",
			  json_count(report->packets), "bytes", json_count(report->bytes),
			  "queued_bytes", json_count(report->queued_bytes)));
}

/* A route that begins here has its "hops", each with "from" and "to". */
static void survey_routes(struct lcore *lcore, json_t *result)
{
	struct survey_rows listing = {lcore, json_object_get(result, "routes")};

	routes_report(lcore->routes, add_route, &listing);
}

void command_show_routes(struct node *node, struct call *call, struct reader attachment UNUSED)
{
	survey_start(node, call, survey_routes, json_pack("{s[]}", "routes"));
}

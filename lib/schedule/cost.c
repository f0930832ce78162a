#include "schedule/cost.h"

#include <limits.h>

#include "base/time.h"

/* A step lasts until the head of its longest worm has arrived, and the message after it. */
static double duration_seconds(const struct plan *plan, const struct plan_timing *timing)
{
	double hops = 0;

	for (size_t step = 0, i = 0; step < plan->step_count; step++) {
		uint32_t longest = 0;

		for (; i < plan->transfer_count && plan->transfers[i].step == step; i++)
			longest = MAX(longest, plan->transfers[i].hop_count);
		hops += longest;
	}

	double sending = (double)timing->message_bytes * CHAR_BIT / (double)timing->rate_bps;

	return plan->step_count * ((double)timing->startup_ns / SECOND_NS + sending) +
	       hops * (double)timing->hop_ns / SECOND_NS;
}

struct plan_cost plan_cost(const struct topology *topology, const struct plan *plan,
			   const struct plan_timing *timing)
{
	struct plan_cost cost = {.seconds = duration_seconds(plan, timing)};
	double steps = plan->step_count;
	uint64_t inputs = 0;

	for (size_t router = 0; router < topology->node_count; router++) {
		uint64_t side = topology->nodes[router].ends.count +
				(uint64_t)plan->request.ports * plan->request.fat;

		inputs += side;
		cost.crosspoints += side * side;
	}
	cost.link_usage = (double)plan->hop_count / (steps * (double)topology->end_count);
	/* A path enters one more router than it has hops. */
	cost.router_usage =
		(double)(plan->hop_count + plan->transfer_count) / (steps * (double)inputs);
	return cost;
}

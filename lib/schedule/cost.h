/* What a plan costs in time and in hardware, for comparing designs. doc/plans.md has the terms. */
#pragma once

#include "schedule/plan.h"

struct plan_timing {
	uint64_t message_bytes;
	uint64_t rate_bps;
	uint64_t startup_ns; /* of each step */
	uint64_t hop_ns;
};

struct plan_cost {
	double seconds;
	double link_usage;    /* of directed links, over all steps */
	double router_usage;  /* of the routers' inputs, over all steps */
	uint64_t crosspoints; /* of all routers */
};

/* The plan has at least one step, and the topology a link. */
struct plan_cost plan_cost(const struct topology *topology, const struct plan *plan,
			   const struct plan_timing *timing);

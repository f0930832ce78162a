/* Adds trees to a pattern, and keeps count of what they put on each link. */
#pragma once

#include "collective/pattern.h"
#include "schedule/planner.h"

/* How each site is first reached. A plan's paths may pass a site more than once. */
struct reach {
	struct tree_hop hops[GROUP_MEMBERS_MAX];
	uint16_t parents[GROUP_MEMBERS_MAX];
	uint16_t depths[GROUP_MEMBERS_MAX];
};

void reach_start(struct reach *reach);
void reach_follow(struct reach *reach, const struct topology *topology, uint32_t origin,
		  const struct tree_hop *hops, size_t count);
/* Keeps only the way to `target`, or with `backward`, that from it. */
void reach_prune(struct reach *reach, uint32_t target, bool backward);

struct weaver {
	const struct pattern_request *request;
	const struct topology *topology;
	struct pattern *pattern;
	uint64_t *out, *in; /* by trunk: loads */
	uint16_t *senders;  /* by trunk: how many sites send into it */
	bool *talks;	    /* by sender and receiver */
};

struct weaver weaver_start(const struct pattern_request *request, struct pattern *pattern);
void weaver_add(struct weaver *weaver, struct branch tree, const struct reach *reach);
/* Sums up the pattern, and releases the weaver. */
void weaver_finish(struct weaver *weaver);

/* What all shares of a tree's data together put on a link. */
uint64_t branch_load(const struct pattern_request *request, const struct branch *tree);

static inline bool is_origin(const struct pattern_request *request, uint32_t site)
{
	return !plan_has_root(request->operation) || site == request->root;
}

/* Whether the same data goes to all sites, or comes from all as a sum. */
static inline bool spreads(enum plan_operation operation)
{
	return operation != PLAN_SCATTER && operation != PLAN_GATHER && operation != PLAN_ALLTOALL;
}

/* balance.c */
/* `load` is that of some other pattern. Adds nothing if the chart is too large. */
void weave_balanced(struct weaver *weaver, uint64_t load);

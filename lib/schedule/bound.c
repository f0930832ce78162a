/* Any cut gives a true bound. Finding the best is NP-hard, so likely ones are tried. */
#include "schedule/bound.h"

#include <limits.h>

#include "schedule/fan.h"

/* Inner iterations for each family of cuts that has more members than can be tried. */
#define CUT_WORK 4000000

struct survey {
	const struct fabric *fabric;
	/* The messages that must cross in the busier direction. `near` counts the root's side. */
	uint32_t (*crossing)(uint32_t near, uint32_t far);
	struct plan_bound bound;
};

static void raise_bound(struct plan_bound *bound, uint32_t steps, enum plan_limit limit)
{
	if (steps > bound->steps)
		*bound = (struct plan_bound){steps, limit};
}

static void weigh_cut(struct survey *survey, uint32_t routers, bool has_root, uint32_t links)
{
	uint32_t inside = routers * survey->fabric->fat;
	uint32_t outside = survey->fabric->processors - inside;

	if (inside == 0 || outside == 0)
		return;

	uint32_t messages =
		has_root ? survey->crossing(inside, outside) : survey->crossing(outside, inside);

	raise_bound(&survey->bound, howmany(messages, links), PLAN_LIMIT_CUT);
}

static void weigh_set(struct survey *survey, const bool *inside)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t routers = 0;
	uint32_t links = 0;

	for (uint32_t router = 0; router < fabric->routers; router++)
		routers += inside[router];
	for (uint32_t arc = 0; arc < fabric->arc_count; arc++)
		links += inside[fabric->arcs[arc].tail] && !inside[fabric->arcs[arc].head];
	weigh_cut(survey, routers, inside[fabric->root / fabric->fat], links);
}

/* Each router alone, and the narrowest cut between it and the root. */
static void try_narrow_cuts(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t root = fabric->root / fabric->fat;
	struct fan fan = fan_make(fabric);

	for (uint32_t router = 0; router < fabric->routers; router++) {
		weigh_cut(survey, 1, router == root, fabric_degree(fabric, router));
		if (router == root)
			continue;
		fan_clear(&fan);
		fan.supply[root] = UINT32_MAX;
		while (fan_extend(&fan, router))
			;
		weigh_set(survey, fan.cut_off);
	}
	fan_release(&fan);
}

/* What is nearer to one end of a cable than to the other. This halves meshes and tori. */
static void try_halves(struct survey *survey, const struct arc *arc)
{
	const struct fabric *fabric = survey->fabric;
	bool inside[FABRIC_VERTICES_MAX];

	if (MAX(arc->tail, arc->head) >= fabric->routers)
		return;
	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++)
		inside[vertex] = fabric_distances(fabric, arc->tail)[vertex] <
				 fabric_distances(fabric, arc->head)[vertex];
	weigh_set(survey, inside);
}

/*
 * Grows a set from a link, always by the vertex that widens the cut least. From a Spidergon's cross
 * link, this finds the two opposite stretches that only four links leave.
 */
static void try_growth(struct survey *survey, const struct arc *seed)
{
	const struct fabric *fabric = survey->fabric;
	int widening[FABRIC_VERTICES_MAX]; /* INT_MAX once inside */
	uint32_t routers = 0;
	int links = 0;

	for (uint32_t vertex = 0; vertex < fabric->vertices; vertex++)
		widening[vertex] = (int)fabric_degree(fabric, vertex);
	for (uint32_t size = 0; size < fabric->vertices; size++) {
		uint32_t next = size == 0 ? seed->tail : seed->head;

		for (uint32_t vertex = 0; size > 1 && vertex < fabric->vertices; vertex++)
			if (widening[vertex] < widening[next])
				next = vertex;
		links += widening[next];
		routers += next < fabric->routers;
		widening[next] = INT_MAX;
		FOREACH_EXIT(arc, fabric, next)
			if (widening[fabric->arcs[arc].head] != INT_MAX)
				widening[fabric->arcs[arc].head] -= 2;
		weigh_cut(survey, routers, widening[fabric->root / fabric->fat] == INT_MAX, links);
	}
}

/* For operations in which some processor sends or receives a message for each of the others. */
static struct plan_bound survey_cuts(const struct fabric *fabric,
				     uint32_t (*crossing)(uint32_t near, uint32_t far))
{
	struct survey survey = {fabric,
				crossing,
				{howmany(fabric->processors - 1, fabric->ports), PLAN_LIMIT_PORTS}};
	uint32_t stride = 1 + fabric->arc_count * fabric->arc_count / CUT_WORK;
	uint32_t seeds = howmany(CUT_WORK, fabric->vertices * fabric->vertices);

	try_narrow_cuts(&survey);
	for (uint32_t arc = 0; arc < fabric->arc_count; arc += 2 * stride)
		try_halves(&survey, &fabric->arcs[arc]);
	for (uint32_t i = 0; i < MIN(seeds, fabric->arc_count); i++)
		try_growth(&survey, &fabric->arcs[fabric->exits[i]]);
	return survey.bound;
}

struct plan_bound bound_broadcast(const struct fabric *fabric)
{
	struct plan_bound bound = {0, PLAN_LIMIT_PORTS};
	uint32_t root_links = fabric_degree(fabric, fabric->root / fabric->fat);
	uint32_t steps = 0;

	for (uint32_t holders = 1; holders < fabric->processors; holders *= fabric->ports + 1)
		bound.steps++;
	/* The routers that have the message can pass on no more copies than they have links. */
	for (uint32_t holders = 1, routers = 1; holders < fabric->processors; steps++) {
		uint32_t sent = holders * fabric->ports;
		uint32_t leaving = MIN(sent, root_links + (routers - 1) * fabric->degree_max);

		holders = MIN(holders + sent, routers * fabric->fat + leaving);
		routers = MIN(routers + leaving, fabric->routers);
	}
	raise_bound(&bound, steps, PLAN_LIMIT_CUT);
	return bound;
}

static uint32_t scatter_crossing(uint32_t near UNUSED, uint32_t far)
{
	return far;
}

struct plan_bound bound_scatter(const struct fabric *fabric)
{
	return survey_cuts(fabric, scatter_crossing);
}

static uint32_t allgather_crossing(uint32_t near, uint32_t far)
{
	return MAX(near, far);
}

struct plan_bound bound_allgather(const struct fabric *fabric)
{
	return survey_cuts(fabric, allgather_crossing);
}

static uint32_t alltoall_crossing(uint32_t near, uint32_t far)
{
	return near * far;
}

struct plan_bound bound_alltoall(const struct fabric *fabric)
{
	struct plan_bound bound = survey_cuts(fabric, alltoall_crossing);
	uint32_t arcs = 0;

	for (uint32_t from = 0; from < fabric->routers; from++)
		for (uint32_t to = 0; to < fabric->routers; to++)
			arcs += fabric_distances(fabric, from)[to] * fabric->fat * fabric->fat;
	/* Rounded down, so that a slim Spidergon's bound is its closed formula at every size. */
	if (arcs > 0)
		raise_bound(&bound, arcs / fabric->arc_count, PLAN_LIMIT_DISTANCE);
	return bound;
}

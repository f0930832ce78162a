/*
 * A connected topology as the planner sees it: a directed graph whose arcs each carry one message
 * in a step. The routers are its first vertices. A segment of more than two ends is a further
 * vertex, its switch, so that a hop across a rail is two arcs.
 */
#pragma once

#include "schedule/plan.h"

/* A switch has three ends or more. */
#define FABRIC_VERTICES_MAX (PLAN_PROCESSORS_MAX + PLAN_ENDS_MAX / 3)

struct arc {
	uint32_t tail, head;
	uint32_t end; /* of the topology, at the tail; TOPOLOGY_NONE at a switch */
};

struct fabric {
	uint32_t routers, vertices, arc_count;
	uint32_t fat, processors, root;
	uint32_t ports;	     /* k, but no more than there are other processors */
	uint32_t degree_max; /* of a router */
	struct arc *arcs;    /* arcs a and a ^ 1 are the two directions of a link */
	uint32_t *exits;     /* arcs, ordered by their tails */
	uint32_t *first_exit;
	uint16_t *distances;
	uint32_t *tour; /* every router, each near the one before */
	bool spidergon; /* and the tour is its ring */
};

/* Declares `arc`, and sets it to each arc that leaves the vertex. */
#define FOREACH_EXIT(arc, fabric, vertex)                           \
	for (uint32_t arc##_at = (fabric)->first_exit[vertex], arc; \
	     arc##_at < (fabric)->first_exit[(vertex) + 1] &&       \
	     (arc = (fabric)->exits[arc##_at], 1);                  \
	     arc##_at++)

struct fabric *fabric_new(const struct topology *topology, const struct plan_request *request);
void fabric_free(struct fabric *fabric);

/* TOPOLOGY_NONE if the two are not adjacent. */
uint32_t fabric_arc(const struct fabric *fabric, uint32_t tail, uint32_t head);
/* plan_add() for a path of arcs. */
void fabric_add_transfer(const struct fabric *fabric, struct plan *plan,
			 struct plan_transfer transfer, const uint32_t *arcs, size_t count);

static inline uint32_t fabric_degree(const struct fabric *fabric, uint32_t vertex)
{
	return fabric->first_exit[vertex + 1] - fabric->first_exit[vertex];
}

/* The arcs between a router and each vertex. */
static inline const uint16_t *fabric_distances(const struct fabric *fabric, uint32_t router)
{
	return &fabric->distances[(size_t)router * fabric->vertices];
}

/* The processor at a place on the tour, which wraps round and takes each router's in turn. */
static inline uint32_t fabric_visit(const struct fabric *fabric, uint32_t place)
{
	return fabric->tour[place / fabric->fat % fabric->routers] * fabric->fat +
	       place % fabric->fat;
}

/*
 * An alltoall in the making: a step and a shortest path for each message. Message from * P + to
 * takes up resources: its sender's ports, the arcs, and its receiver's ports.
 */
#pragma once

#include "schedule/fabric.h"

#define UNPLACED UINT32_MAX

/* A use of a resource, between two joints of a lattice. */
struct strut {
	uint16_t tail, head;
	uint16_t resource;
};

/*
 * All shortest paths of one message, from joint 0 to the last. Struts are in the order of their
 * tails, and lead to higher joints.
 */
struct lattice {
	struct strut *struts;
	uint32_t strut_count, joint_count;
	uint32_t *vertex_at; /* of each joint */
	uint32_t *joint_at;  /* of each vertex; 0 between calls */
};

struct packing {
	const struct fabric *fabric;
	uint32_t message_count;	 /* with those from a processor to itself, which stay unplaced */
	uint32_t resource_count; /* the arcs come first */
	uint32_t step_count;
	uint32_t *steps;
	uint32_t *first_use; /* of each message, in `uses`; and one more */
	uint16_t *uses;
	struct lattice lattice;
};

struct packing packing_make(const struct fabric *fabric);
void packing_release(struct packing *packing);
/* Valid until the next call. */
const struct lattice *packing_lattice(struct packing *packing, uint32_t message);

/* Places every message between routers at the bound, if they form a Spidergon of 16, 20, 24... */
void packing_tile(struct packing *packing);
/* Places each message that is still unplaced in the first step that has room. */
void packing_fit(struct packing *packing);
/* Moves messages so as to empty the last steps. */
void packing_squeeze(struct packing *packing, uint32_t bound);

static inline uint32_t packing_use_count(const struct packing *packing, uint32_t message)
{
	return packing->first_use[message + 1] - packing->first_use[message];
}

/* The messages that a resource takes in one step. */
static inline uint32_t packing_capacity(const struct packing *packing, uint32_t resource)
{
	return resource < packing->fabric->arc_count ? 1 : packing->fabric->ports;
}

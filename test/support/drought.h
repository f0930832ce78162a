/*
 * Makes the pools of a lab's nodes refuse buffers that they have. One drought at a time: it puts
 * itself in front of the function that all of a lab's pools take their buffers from.
 */
#pragma once

#include "lab/lab.h"

#define DROUGHT_NODES_MAX 32

/* The chances that a node's pools refuse. The reserve is asked only when the small pool has. */
struct dryness {
	double small;
	double large;
	double reserve;
};

/* Any field may be changed at any time. */
struct drought {
	struct lab *lab;
	struct random random;
	struct dryness nodes[DROUGHT_NODES_MAX];
	uint64_t requests; /* so far, on all nodes */
	uint64_t doomed;   /* this request fails, counting from 1, and the reserve doesn't help */
	uint64_t refusals;
};

void drought_begin(struct drought *drought, struct lab *lab);
void drought_end(void);

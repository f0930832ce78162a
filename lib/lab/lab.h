/*
 * Many real nodes in one process, on wires, in seeded simulated time. One thread runs it all, after
 * the EAL has started. Nodes are numbered from 0 here, and named from n1.
 */
#pragma once

#include "node/node.h"

struct lab;

struct lab_config {
	const char *topology; /* switch:N[xRAILS] */
	double loss;	      /* fractions of the packets that reach each port */
	double reorder;
	uint64_t rate_bps; /* of each port */
	uint64_t delay_ns; /* one way */
	uint64_t seed;
	const char *dir; /* keeps each inbox in dir/NAME; NULL: a folder that goes with the lab */
	unsigned int lcores; /* of each node */
	struct log *log;     /* may be NULL */
};

/* 10 Gbit/s, 5 us, no loss, seed 1, one lcore. */
struct lab_config lab_defaults(const char *topology);

/* Runs until the nodes have found each other, or it is plain that they won't. */
struct lab *lab_new(const struct lab_config *config, struct error *error);
/* Stops every node. Returns the number of mbufs that did not come back. */
size_t lab_free(struct lab *lab);

struct timers *lab_timers(struct lab *lab);
void lab_run(struct lab *lab, uint64_t duration_ns);

size_t lab_size(const struct lab *lab);
bool lab_find(const struct lab *lab, const char *name, size_t *index, struct error *error);
/* NULL while it is dead. */
struct node *lab_node(const struct lab *lab, size_t index);
const char *lab_inbox(const struct lab *lab, size_t index);

/* These take effect at once, and may be called from a timer. */

/* Pulls or plugs the cable between a node and the switch of a rail. */
void lab_set_cable(struct lab *lab, size_t index, unsigned int rail, bool connected);
/* The node falls silent without a word to the others. */
void lab_kill(struct lab *lab, size_t index);
/* Starts a killed node afresh, with its inbox as it was left. */
void lab_revive(struct lab *lab, size_t index);
void lab_set_disk(struct lab *lab, size_t index, uint64_t cost_ns);

/*
 * Many real nodes in one process, on wires, in seeded simulated time. One thread runs it all, and
 * needs no EAL.
 */
#pragma once

#include "drivers/wire/wire.h"
#include "lab/scratch.h"
#include "lab/topology.h"
#include "node/simulated.h"

struct lab_config {
	struct topology topology;
	struct wire_link link; /* of every port */
	uint16_t mtu;
	uint64_t seed;
	const char
		*dir; /* keeps each inbox in dir/NAME; NULL: in a folder that goes with the lab */
	unsigned int lcores; /* of each node */
	FILE *log;	     /* NULL for none */
};

/* One machine. Its ports and pools stay while its node dies and starts again. */
struct lab_member {
	struct lab *lab;
	struct pipeline *pipeline; /* these two are read at each start */
	struct secret key;
	struct pools *pools;
	struct port *ports[PORTS_MAX]; /* one on each rail; shape and tap them with wire.h */
	enum wire_state cables[PORTS_MAX];
	struct log log;
	uint64_t disk_cost_ns;

	struct simulated_node *simulated;
	bool dead;
	bool wanted; /* it starts again as soon as its last node is gone */
	unsigned int holds;
	struct timer reaper;
};

struct lab {
	struct lab_config config;
	struct timers timers;
	struct random random;
	struct scratch scratch;
	struct wire *rails[PORTS_MAX];
	struct lab_member *members; /* n1 is the first */
	size_t size;
};

/* 10 Gbit/s, 5 us, no loss, seed 1, one lcore. */
struct lab_config lab_defaults(struct topology topology);

struct lab *lab_new(const struct lab_config *config, struct error *error);
/* Stops every node. Returns the number of mbufs that did not come back. */
size_t lab_free(struct lab *lab);

void lab_run(struct lab *lab, uint64_t duration_ns);
/* Runs until the living nodes have all found each other. False if that takes too long. */
bool lab_settle(struct lab *lab);

/* ---- These may be called from a timer too ---- */

/* NULL while it is dead. */
struct node *lab_node(const struct lab_member *member);
/* Keeps a node that is killed from being freed, while a command runs on it. */
void lab_hold(struct lab_member *member);
void lab_release(struct lab_member *member);

void lab_set_cable(struct lab_member *member, unsigned int rail, enum wire_state state);
/* How long each operation on its disk takes. */
void lab_set_disk(struct lab_member *member, uint64_t cost_ns);
/* The node falls silent without a word to the others. */
void lab_kill(struct lab_member *member);
/* Starts a killed node afresh, with its inbox and state as they were left. */
void lab_revive(struct lab_member *member);

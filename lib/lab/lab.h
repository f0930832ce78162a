/*
 * Many real nodes in one process, on wires, in seeded simulated time. One thread runs it all, and
 * needs no EAL.
 */
#pragma once

#include "drivers/wire/wire.h"
#include "lab/scratch.h"
#include "node/simulated.h"
#include "topology/topology.h"

/* Each node on a rail knows every other, so memory grows with the square of this. */
#define LAB_RAIL_PORTS_MAX 2048
#define LAB_PORTS_MAX 32768

struct lab_config {
	struct topology *topology; /* lab_new() takes it over, even if it fails */
	struct wire_link link;	   /* of every port, but for the rates that the topology gives */
	unsigned int spare_ports;  /* after the others on each node, with no cable */
	uint16_t mtu;
	uint64_t seed;
	const char
		*dir; /* keeps each inbox in dir/NAME; NULL: in a folder that goes with the lab */
	unsigned int lcores; /* of each node */
	size_t pool_bytes;   /* of each of its pools; 0 for the default */
	FILE *log;	     /* NULL for none */
};

/* Where a port is plugged in. */
struct lab_plug {
	struct lab_member *member;
	struct lab_segment *segment;
	enum wire_state state; /* as lab_set_cable() left it */
	TAILQ_ENTRY(lab_plug) link;
};

struct lab_segment {
	struct wire *wire;
	TAILQ_HEAD(, lab_plug) plugs;
	size_t plug_count;
	bool switched; /* it has addresses, and a port keeps its carrier when it is alone */
	STAILQ_ENTRY(lab_segment) link;
};

/* One machine. Its ports and pools stay while its node dies and starts again. */
struct lab_member {
	struct lab *lab;
	struct pipeline *pipeline; /* these two are read at each start */
	struct secret key;
	struct pools *pools;
	struct port
		*ports[PORTS_MAX]; /* in the order of its ends; shape and tap them with wire.h */
	struct lab_plug *plugs;	   /* one for each port */
	unsigned int port_count;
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
	STAILQ_HEAD(, lab_segment) segments; /* the topology's come first */
	size_t segment_count;
	struct lab_member *members; /* in the order of the topology's nodes */
	size_t size;
};

/* 10 Gbit/s, 5 us, no loss, seed 1, one lcore. */
struct lab_config lab_defaults(struct topology *topology);

struct lab *lab_new(const struct lab_config *config, struct error *error);
/* Stops every node. Returns the number of mbufs that did not come back. */
size_t lab_free(struct lab *lab);

void lab_run(struct lab *lab, uint64_t duration_ns);
/* Runs until every living node has its neighbours and their map. False if it takes too long. */
bool lab_settle(struct lab *lab);

/* ---- These may be called from a timer too ---- */

/* NULL while it is dead. */
struct node *lab_node(const struct lab_member *member);
/* Keeps a node that is killed from being freed, while a command runs on it. */
void lab_hold(struct lab_member *member);
void lab_release(struct lab_member *member);

/* The living nodes, and the segments that now carry frames between their ports. Free it. */
struct topology *lab_wiring(const struct lab *lab);
/* Cuts or mends the cable at one port. */
void lab_set_cable(struct lab_member *member, unsigned int port, enum wire_state state);
/* Cuts the first whole cable between two nodes, or mends the first cut one. False if none is. */
bool lab_set_cable_between(struct lab_member *a, struct lab_member *b, enum wire_state state);
/* Takes two ports off their segments and joins them with a new, whole cable. */
void lab_plug(struct lab_member *a, unsigned int a_port, struct lab_member *b, unsigned int b_port);
/* Takes a port off its segment. One that is left alone on a cable loses its carrier too. */
void lab_unplug(struct lab_member *member, unsigned int port);

/* How long each operation on its disk takes. */
void lab_set_disk(struct lab_member *member, uint64_t cost_ns);
/* The node falls silent without a word to the others. */
void lab_kill(struct lab_member *member);
/* Starts a killed node afresh, with its inbox and state as they were left. */
void lab_revive(struct lab_member *member);

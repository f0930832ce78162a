/*
 * Runs a node in simulated time: its lcores, control loop and disks all take turns on the caller's
 * timers, and its randomness comes from a seed. For the lab, replay and tests.
 */
#pragma once

#include "node/node.h"

/* Of each disk operation, at first: about what an NVMe drive takes for a few hundred kilobytes. */
#define SIMULATED_DISK_COST_NS (50 * MICROSECOND_NS)

struct simulated_node;

/* All of it outlives the node, and the caller closes the ports. */
struct simulated_setup {
	const struct pipeline *pipeline;
	struct secret key;
	struct pools *pools;
	struct port *ports[PORTS_MAX];
	struct timers *timers;
	struct log *log;
	uint64_t seed;
	bool skip_sync; /* the inbox is thrown away */
};

struct simulated_node *simulated_node_new(const struct simulated_setup *setup, struct error *error);
/* Begins an orderly stop, unless one has begun. Step the timers until it has stopped, then free. */
void simulated_node_stop(struct simulated_node *simulated);
bool simulated_node_stopped(const struct simulated_node *simulated);
void simulated_node_free(struct simulated_node *simulated);

struct node *simulated_node_get(const struct simulated_node *simulated);
/* Takes in the frames that wait at a port. Call it from a timer, or run the timers after it. */
void simulated_node_wake(struct simulated_node *simulated, unsigned int port);
/* Call when a port has lost or found its carrier. */
void simulated_node_check_link(struct simulated_node *simulated, unsigned int port);
/* How long each disk operation takes from now on. */
void simulated_node_set_disk(struct simulated_node *simulated, uint64_t cost_ns);

/*
 * The node of a pipeline file, in simulated time on one port. Its randomness is seeded, so it never
 * gets the real key, and it touches neither the real inbox nor the real state.
 */
#pragma once

#include "client/client.h"
#include "lab/scratch.h"
#include "node/simulated.h"

struct replay_setup {
	const char *pipeline_path;
	const char *inbox; /* NULL: a temporary one */
	uint64_t seed;
	struct timers *timers;
	call_start_fn *commands; /* its context is the node */
	bool logs;		 /* to standard error */
};

struct replay_node {
	struct client client; /* runs commands on it, and prints to standard output */
	struct replay_setup setup;
	struct pipeline *pipeline;
	struct pools *pools;
	struct scratch scratch;
	int inbox_fd;
	struct log log;
	struct port *port;
	struct simulated_node *simulated;
};

/* Close it even if this fails. Then open a port with replay_node_port_config(), and start. */
bool replay_node_open(struct replay_node *node, const struct replay_setup *setup,
		      struct error *error);
struct port_config replay_node_port_config(const struct replay_node *node);
/* Takes over the port. */
bool replay_node_start(struct replay_node *node, struct port *port, struct error *error);
/* Returns how many packet buffers did not come back. */
size_t replay_node_close(struct replay_node *node);

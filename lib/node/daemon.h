/* Runs a node on the host: DPDK, real ports, and threads. The caller's thread is the control loop.
 */
#pragma once

#include "node/reload.h"

struct daemon;

/* What it points to outlives the daemon. */
struct daemon_setup {
	struct pipeline *pipeline; /* after daemon_check() */
	struct reactor *control;
	struct log *log;
	char *const *eal_arguments;
	size_t eal_argument_count;
	pipeline_source_fn *source; /* for reloads */
	const void *source_context;
};

/*
 * Finds what would keep a finished pipeline from running here, without DPDK and without a change
 * to the host. Fills in the default state folder.
 */
bool daemon_check(struct pipeline *pipeline, struct error *error);

/* Once per process. The lcores run when it returns. */
struct daemon *daemon_start(const struct daemon_setup *setup, struct error *error);
struct node *daemon_node(const struct daemon *daemon);
/* After node_stop() is done. Returns the number of mbufs that did not come back. */
size_t daemon_free(struct daemon *daemon);

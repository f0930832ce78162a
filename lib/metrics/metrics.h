/* Serves the Prometheus page over HTTP, on the control loop, and never waits for a client. */
#pragma once

#include "node/node.h"

struct metrics;

/* Listens where the node's [metrics] says. */
struct metrics *metrics_open(struct reactor *reactor, struct node *node, struct error *error);
/* Before node_stop(). */
void metrics_close(struct metrics *metrics);

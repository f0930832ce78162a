/* The parts of a node that can change while it runs. They are first set up through these too. */
#pragma once

#include "node/node.h"
#include "seal/keyring.h"

/* On an lcore: its share of the [iwarp] listeners. Either pipeline may be NULL, for none. */
void lcore_set_listeners(struct lcore *lcore, const struct pipeline *before,
			 const struct pipeline *after);
/* On an lcore. */
void lcore_set_keys(struct lcore *lcore, const struct keyring *keys);
/* On lcore 0. */
void node_set_peers(struct node *node, const struct pipeline *pipeline);

/*
 * On the control loop, one at a time: moves the node to a pipeline that pipeline_compare() allows.
 * Either fails and changes nothing, or calls `done` later, when no lcore uses the pipeline before.
 */
bool node_change(struct node *node, struct pipeline *pipeline, const struct keyring *keys,
		 void (*done)(void *context), void *context, struct error *error);

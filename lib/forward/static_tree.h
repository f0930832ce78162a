/*
 * Repeats a plain UDP multicast feed from one port on others, by reference. The copies leave from
 * those ports' own addresses, with a TTL of 1. Runs on one lcore.
 */
#pragma once

#include "forward/forward.h"

/* Copied. */
struct static_tree_config {
	struct endpoint
		feed;	/* the port that it arrives on, not a host's; its group and UDP port */
	const bool *to; /* for each port */
};

struct static_tree;

/* Call both while none of the lcores runs. */
struct static_tree *static_tree_new(struct forwarder *forwarder,
				    const struct static_tree_config *config);
void static_tree_free(struct static_tree *tree);

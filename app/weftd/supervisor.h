/* What weftd tells systemd. Without a notify socket in the environment, none of it does anything.
 */
#pragma once

#include "node/node.h"

struct supervisor {
	struct node *node;
	uint64_t interval_ns; /* 0 without a watchdog */
	struct timer timer;
	bool visiting;
};

/* Says that the node is ready, and from then on that it is alive, while every lcore answers. */
void supervisor_start(struct supervisor *supervisor, struct node *node);
/* Says that it is stopping. The struct must outlive the node. */
void supervisor_stop(struct supervisor *supervisor);

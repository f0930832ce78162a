/* The layers that each lcore has its own copy of, from its neighbours up to its programs. */
#pragma once

#include "node/node.h"

/* The lcore has its node, loop and net. Call both while none of the loops runs. */
void layers_build(struct lcore *lcore, const struct node_setup *setup);
/* Leaves `maps` and `adjacent`, which tasks that are still under way may need. */
void layers_free(struct lcore *lcore);
/* On the lcore, as a stop begins. */
void layers_close_tunnels(struct lcore *lcore);

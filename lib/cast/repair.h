/* Blocks that travel down the tree: repairs, and everything in a cast that is relayed. */
#pragma once

#include "cast/state.h"

/* Sends the children what they want and this node holds, as far as their streams have room. */
void repair_serve(struct cast *cast);
/* The first block that a child may still want. */
uint64_t repair_floor(const struct cast *cast);

/* Adds to `asks` the blocks from `start` to `end` - 1 that this node lacks. */
void repair_find_missing(struct cast *cast, uint64_t start, uint64_t end, struct range_set *asks);
/* Takes a message of blocks from the parent. Returns false if it is malformed. */
bool repair_take(struct cast *cast, struct reader *reader);

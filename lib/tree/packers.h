/* Ways to find trees that share no open link. Each may find fewer than `count`. */
#pragma once

#include "tree/link_set.h"

typedef struct forest packer_fn(const struct link_set *links, const struct members *members,
				size_t count);

/* On cables, finds them all if the cut between the root and every other node is `count` or more. */
packer_fn pack_by_growing;
/* Needs that cut only to each member, and uses few links, but may fail where a packing exists. */
packer_fn pack_by_joining;
/* For one member, whose cut must be `count` or more. */
packer_fn pack_paths;

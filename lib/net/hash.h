/* uthash, with short chains: in a large lab, each step along one misses the cache. */
#pragma once

#include <uthash.h>

#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U

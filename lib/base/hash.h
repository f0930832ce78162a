/* uthash, which would otherwise exit without a word when memory runs out. */
#pragma once

#include "base/memory.h"

#define uthash_fatal(message) memory_exhausted()

#include <uthash.h>

/* Short chains: in a large lab, each step along one misses the cache. */
#undef HASH_BKT_CAPACITY_THRESH
#define HASH_BKT_CAPACITY_THRESH 5U

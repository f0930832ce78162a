/*
 * A node's packet buffers: a small and a large pool, and a reserve of small buffers that keeps
 * acknowledgements flowing when data has taken the rest. Lcores take from them concurrently. All
 * are released with rte_pktmbuf_free().
 */
#pragma once

#include <rte_mbuf.h>

#include "base/error.h"

/* Bytes that fit in a buffer, after headroom for every header that a lower layer prepends. */
#define POOL_SMALL_ROOM 2048
#define POOL_LARGE_ROOM 65280

struct pools;

struct pool_usage {
	const char *name;
	size_t buffer_size;
	size_t buffers;
	size_t in_use;
	uint64_t failures;
};

#define POOL_COUNT 3 /* small, large, reserve */

struct pools *pools_new(size_t small_bytes, size_t large_bytes, struct error *error);
/* A quota of `shared`, which creates no DPDK object. For nodes of a lab, on one thread. */
struct pools *pools_share(struct pools *shared, size_t small_bytes, size_t large_bytes);
void pools_free(struct pools *pools);
void pools_usage(const struct pools *pools, struct pool_usage usage[POOL_COUNT]);

/* An empty buffer with at least `room` bytes of tailroom, or NULL when its pool is dry. */
struct rte_mbuf *pool_take(struct pools *pools, size_t room);
/* A small buffer, from the reserve if need be, for a packet that nobody will hold on to. */
struct rte_mbuf *pool_take_urgent(struct pools *pools);
/* A reference to part of one segment, without a copy, or NULL when the small pool is dry. */
struct rte_mbuf *pool_slice(struct pools *pools, struct rte_mbuf *segment, size_t offset,
			    size_t length);

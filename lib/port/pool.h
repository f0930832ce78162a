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

/* In DPDK's memory, where devices can reach them. Needs eal_start(). */
struct pools *pools_new(size_t small_bytes, size_t large_bytes, struct error *error);
/* Quotas of the heap, which cost only what is in use and need no EAL. For the lab and replay. */
struct pools *pools_new_quota(size_t small_bytes, size_t large_bytes);
void pools_free(struct pools *pools);
void pools_usage(const struct pools *pools, struct pool_usage usage[POOL_COUNT]);
/* The pool that pool_take() uses for `room`, for a device that takes its own buffers. */
struct rte_mempool *pools_mempool(const struct pools *pools, size_t room);

/* An empty buffer with at least `room` bytes of tailroom, or NULL when its pool is dry. */
struct rte_mbuf *pool_take(struct pools *pools, size_t room);
/* A small buffer, from the reserve if need be, for a packet that nobody will hold on to. */
struct rte_mbuf *pool_take_urgent(struct pools *pools);
/* Likewise for one that is held until it is answered. It leaves half of the reserve for that. */
struct rte_mbuf *pool_take_urgent_to_keep(struct pools *pools);
/* A reference to part of one segment, without a copy, or NULL when the small pool is dry. */
struct rte_mbuf *pool_slice(struct pools *pools, struct rte_mbuf *segment, size_t offset,
			    size_t length);

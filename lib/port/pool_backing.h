/* The two kinds of mempool behind a pool. Private to this layer. */
#pragma once

#include <rte_mbuf.h>

/* Buffers in DPDK's memory, of which the last freed is the next taken. NULL, with rte_errno. */
struct rte_mempool *pool_stack_new(const char *name, unsigned int buffers, uint16_t room);
void pool_stack_free(struct rte_mempool *mempool);

/* Buffers that are allocated as they are taken. It is a mempool only as far as mbufs can tell. */
struct rte_mempool *pool_quota_new(unsigned int buffers, uint16_t room);
void pool_quota_free(struct rte_mempool *mempool);

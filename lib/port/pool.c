#include "port/pool.h"

#include <assert.h>
#include <stdatomic.h>

#include <rte_errno.h>

#include "base/memory.h"
#include "base/units.h"
#include "port/pool_backing.h"

/* Enough for an acknowledgement on each of some hundred paths in one pass. */
#define RESERVE_BYTES ((size_t)512 * POOL_SMALL_ROOM)

enum pool_kind {
	POOL_SMALL,
	POOL_LARGE,
	POOL_RESERVE,
};

static const struct {
	const char *name;
	uint16_t room;
} kinds[POOL_COUNT] = {
	[POOL_SMALL] = {"small", POOL_SMALL_ROOM},
	[POOL_LARGE] = {"large", POOL_LARGE_ROOM},
	[POOL_RESERVE] = {"reserve", POOL_SMALL_ROOM},
};

struct pools {
	struct rte_mempool *mempools[POOL_COUNT];
	void (*free_mempool)(struct rte_mempool *mempool);
	_Atomic uint64_t failures[POOL_COUNT];
};

static unsigned int buffers_in(size_t bytes, enum pool_kind kind)
{
	return (unsigned int)CLAMP(bytes / kinds[kind].room, 1, INT32_MAX);
}

struct pools *pools_new(size_t small_bytes, size_t large_bytes, struct error *error)
{
	static atomic_uint serial; /* DPDK wants a name for each mempool */
	const size_t bytes[POOL_COUNT] = {small_bytes, large_bytes, RESERVE_BYTES};
	struct pools *pools = NEW(struct pools);

	pools->free_mempool = pool_stack_free;
	for (enum pool_kind kind = 0; kind < POOL_COUNT; kind++) {
		char name[RTE_MEMPOOL_NAMESIZE];

		snprintf(name, sizeof(name), "%s%u", kinds[kind].name, serial++);
		pools->mempools[kind] =
			pool_stack_new(name, buffers_in(bytes[kind], kind), kinds[kind].room);
		if (pools->mempools[kind] == NULL) {
			error_set(error, "cannot create the %s pool of %s: %s", kinds[kind].name,
				  format_size(bytes[kind]).text, rte_strerror(rte_errno));
			pools_free(pools);
			return NULL;
		}
	}
	return pools;
}

struct pools *pools_new_quota(size_t small_bytes, size_t large_bytes)
{
	const size_t bytes[POOL_COUNT] = {small_bytes, large_bytes, RESERVE_BYTES};
	struct pools *pools = NEW(struct pools);

	pools->free_mempool = pool_quota_free;
	for (enum pool_kind kind = 0; kind < POOL_COUNT; kind++)
		pools->mempools[kind] =
			pool_quota_new(buffers_in(bytes[kind], kind), kinds[kind].room);
	return pools;
}

void pools_free(struct pools *pools)
{
	for (enum pool_kind kind = 0; kind < POOL_COUNT && pools->mempools[kind] != NULL; kind++)
		pools->free_mempool(pools->mempools[kind]);
	free(pools);
}

void pools_usage(const struct pools *pools, struct pool_usage usage[POOL_COUNT])
{
	for (enum pool_kind kind = 0; kind < POOL_COUNT; kind++)
		usage[kind] = (struct pool_usage){
			.name = kinds[kind].name,
			.buffer_size = kinds[kind].room,
			.buffers = pools->mempools[kind]->size,
			.in_use = rte_mempool_in_use_count(pools->mempools[kind]),
			.failures = pools->failures[kind],
		};
}

static enum pool_kind kind_for(size_t room)
{
	assert(room <= POOL_LARGE_ROOM);
	return room <= POOL_SMALL_ROOM ? POOL_SMALL : POOL_LARGE;
}

struct rte_mempool *pools_mempool(const struct pools *pools, size_t room)
{
	return pools->mempools[kind_for(room)];
}

static struct rte_mbuf *take(struct pools *pools, enum pool_kind kind)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pools->mempools[kind]);

	if (unlikely(mbuf == NULL))
		pools->failures[kind]++;
	return mbuf;
}

struct rte_mbuf *pool_take(struct pools *pools, size_t room)
{
	return take(pools, kind_for(room));
}

struct rte_mbuf *pool_take_urgent(struct pools *pools)
{
	struct rte_mbuf *mbuf = take(pools, POOL_SMALL);

	return likely(mbuf != NULL) ? mbuf : take(pools, POOL_RESERVE);
}

struct rte_mbuf *pool_take_urgent_to_keep(struct pools *pools)
{
	const struct rte_mempool *reserve = pools->mempools[POOL_RESERVE];
	struct rte_mbuf *mbuf = take(pools, POOL_SMALL);

	if (likely(mbuf != NULL) || rte_mempool_in_use_count(reserve) >= reserve->size / 2)
		return mbuf;
	return take(pools, POOL_RESERVE);
}

struct rte_mbuf *pool_slice(struct pools *pools, struct rte_mbuf *segment, size_t offset,
			    size_t length)
{
	struct rte_mbuf *slice = take(pools, POOL_SMALL);

	if (unlikely(slice == NULL))
		return NULL;
	rte_pktmbuf_attach(slice, segment);
	slice->ol_flags &= RTE_MBUF_F_INDIRECT | RTE_MBUF_F_EXTERNAL;
	slice->tx_offload = 0;
	slice->data_off += offset;
	slice->data_len = (uint16_t)length;
	slice->pkt_len = (uint32_t)length;
	return slice;
}

/* A lab has thousands of pools, where DPDK can name some hundreds and would fill them all. */
#include <errno.h>
#include <stdatomic.h>

#include "base/memory.h"
#include "port/pool_backing.h"

/* rte_mempool_get_priv() expects the mbufs' sizes right behind a mempool that has no caches. */
struct quota {
	struct rte_mempool mempool;
	struct rte_pktmbuf_pool_private sizes;
	atomic_uint in_use;
	void *allocation;
};

/* What lies before each mbuf. */
struct preamble {
	void *allocation;
	struct rte_mempool_objhdr header;
};

static int ops_index;

static struct quota *quota_of(const struct rte_mempool *mempool)
{
	return mempool->pool_data;
}

/* By hand, as aligned_alloc() takes several times as long as malloc(). */
static void *align(char *start)
{
	return start + -(uintptr_t)start % RTE_CACHE_LINE_SIZE;
}

static struct rte_mbuf *allocate(struct rte_mempool *mempool)
{
	char *allocation =
		memory_raw(sizeof(struct preamble) + RTE_CACHE_LINE_SIZE + mempool->elt_size);
	struct rte_mbuf *mbuf = align(allocation + sizeof(struct preamble));

	((struct preamble *)mbuf)[-1] = (struct preamble){.allocation = allocation};
	rte_pktmbuf_init(mempool, NULL, mbuf, 0);
	return mbuf;
}

static int take(struct rte_mempool *mempool, void **mbufs, unsigned int count)
{
	struct quota *quota = quota_of(mempool);

	if (atomic_fetch_add(&quota->in_use, count) + count > mempool->size) {
		atomic_fetch_sub(&quota->in_use, count);
		return -ENOBUFS;
	}
	for (unsigned int i = 0; i < count; i++)
		mbufs[i] = allocate(mempool);
	return 0;
}

static int put(struct rte_mempool *mempool, void *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		free(((struct preamble *)mbufs[i])[-1].allocation);
	atomic_fetch_sub(&quota_of(mempool)->in_use, count);
	return 0;
}

static unsigned int count_free(const struct rte_mempool *mempool)
{
	return mempool->size - atomic_load(&quota_of(mempool)->in_use);
}

static int refuse_to_create(struct rte_mempool *mempool UNUSED)
{
	return -ENOTSUP;
}

RTE_INIT(register_quota_ops)
{
	ops_index = rte_mempool_register_ops(&(struct rte_mempool_ops){
		.name = "weft_quota",
		.alloc = refuse_to_create,
		.enqueue = put,
		.dequeue = take,
		.get_count = count_free,
	});
}

struct rte_mempool *pool_quota_new(unsigned int buffers, uint16_t room)
{
	char *allocation = memory_zeroed(1, RTE_CACHE_LINE_SIZE + sizeof(struct quota));
	struct quota *quota = align(allocation);

	quota->allocation = allocation;
	quota->sizes.mbuf_data_room_size = RTE_PKTMBUF_HEADROOM + room;
	quota->mempool.pool_data = quota;
	quota->mempool.size = buffers;
	quota->mempool.elt_size = sizeof(struct rte_mbuf) + quota->sizes.mbuf_data_room_size;
	quota->mempool.private_data_size = sizeof(quota->sizes);
	quota->mempool.ops_index = ops_index;
	return &quota->mempool;
}

void pool_quota_free(struct rte_mempool *mempool)
{
	free(quota_of(mempool)->allocation);
}

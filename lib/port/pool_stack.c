/*
 * DPDK's default mempool is a ring, which hands out the coldest buffer and in time touches them
 * all. A stack keeps the working set small, and lets AddressSanitizer know which buffers are free.
 */
#include <errno.h>
#include <sanitizer/asan_interface.h>

#include <rte_errno.h>
#include <rte_stack.h>

#include "base/limits.h"
#include "base/macros.h"
#include "port/pool_backing.h"

#define OPS_NAME "weft_stack"

#ifdef __SANITIZE_ADDRESS__
#define CACHE_MAX 0U /* a cached buffer could not be poisoned */
#else
#define CACHE_MAX 256U
#endif

/* The stack orders its users with assembly, so ThreadSanitizer must be told of each hand-over. */
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(mbuf) __tsan_release(mbuf)
#define TAKE_OVER(mbuf) __tsan_acquire(mbuf)
#else
#define HAND_OVER(mbuf) ((void)0)
#define TAKE_OVER(mbuf) ((void)0)
#endif
#define LOCK_FREE __attribute__((no_sanitize("thread")))

/* What the lcores' caches hold is lost to the others, so each gets a small share of the pool. */
#define CACHE_SHARE (2 * LCORES_MAX)

static int create(struct rte_mempool *mempool)
{
	mempool->pool_data =
		rte_stack_create(mempool->name, mempool->size, mempool->socket_id, RTE_STACK_F_LF);
	return mempool->pool_data != NULL ? 0 : -rte_errno;
}

static void destroy(struct rte_mempool *mempool)
{
	rte_stack_free(mempool->pool_data);
}

LOCK_FREE static int put(struct rte_mempool *mempool, void *const *mbufs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		ASAN_POISON_MEMORY_REGION((struct rte_mbuf *)mbufs[i] + 1,
					  mempool->elt_size - sizeof(struct rte_mbuf));
		HAND_OVER(mbufs[i]);
	}
	return rte_stack_push(mempool->pool_data, mbufs, count) == count ? 0 : -ENOBUFS;
}

LOCK_FREE static int take(struct rte_mempool *mempool, void **mbufs, unsigned int count)
{
	if (rte_stack_pop(mempool->pool_data, mbufs, count) != count)
		return -ENOBUFS;
	for (unsigned int i = 0; i < count; i++) {
		ASAN_UNPOISON_MEMORY_REGION(mbufs[i], mempool->elt_size);
		TAKE_OVER(mbufs[i]);
	}
	return 0;
}

LOCK_FREE static unsigned int count_free(const struct rte_mempool *mempool)
{
	return rte_stack_count(mempool->pool_data);
}

/*
 * Lays the buffers end to end in a chunk, which is contiguous for devices too. DPDK would let none
 * cross a page, so without hugepages every small one would begin a page, and all their mbufs
 * would compete for one set of the CPU's cache.
 */
static int populate(struct rte_mempool *mempool, unsigned int most, void *chunk, rte_iova_t iova,
		    size_t length, rte_mempool_populate_obj_cb_t *add, void *context)
{
	size_t stride = (size_t)mempool->header_size + mempool->elt_size + mempool->trailer_size;
	size_t count = MIN(most, length / stride);

	for (size_t i = 0; i < count; i++) {
		size_t offset = i * stride + mempool->header_size;
		void *mbuf = (char *)chunk + offset;

		add(mempool, context, mbuf, iova == RTE_BAD_IOVA ? iova : iova + offset);
		put(mempool, &mbuf, 1);
	}
	return (int)count;
}

static const struct rte_mempool_ops stack_ops = {
	.name = OPS_NAME,
	.alloc = create,
	.free = destroy,
	.enqueue = put,
	.dequeue = take,
	.get_count = count_free,
	.populate = populate,
};

RTE_MEMPOOL_REGISTER_OPS(stack_ops)

struct rte_mempool *pool_stack_new(const char *name, unsigned int buffers, uint16_t room)
{
	return rte_pktmbuf_pool_create_by_ops(name, buffers, MIN(CACHE_MAX, buffers / CACHE_SHARE),
					      0, RTE_PKTMBUF_HEADROOM + room, SOCKET_ID_ANY,
					      OPS_NAME);
}

void pool_stack_free(struct rte_mempool *mempool)
{
	const struct rte_mempool_memhdr *chunk;

	STAILQ_FOREACH(chunk, &mempool->mem_list, next)
		ASAN_UNPOISON_MEMORY_REGION(chunk->addr, chunk->len);
	rte_mempool_free(mempool);
}

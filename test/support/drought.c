#include "support/drought.h"

#include <errno.h>

#include "support/test.h"

#define CHANCE_STEPS 1000000

static struct drought *current;
static struct rte_mempool_ops *operations;
static rte_mempool_dequeue_t real_take;
static size_t last_node; /* whose small or large pool was last asked */

static double chance_of_refusal(const struct rte_mempool *mempool)
{
	for (size_t node = 0; node < current->lab->size; node++) {
		const struct pools *pools = current->lab->members[node].pools;
		bool is_small = mempool == pools_mempool(pools, POOL_SMALL_ROOM);

		if (is_small || mempool == pools_mempool(pools, POOL_LARGE_ROOM)) {
			last_node = node;
			current->requests++;
			return is_small ? current->nodes[node].small : current->nodes[node].large;
		}
	}
	return current->nodes[last_node].reserve;
}

static int take(struct rte_mempool *mempool, void **mbufs, unsigned int count)
{
	double chance = chance_of_refusal(mempool);

	if (current->requests != current->doomed &&
	    (double)random_below(&current->random, CHANCE_STEPS) >= chance * CHANCE_STEPS)
		return real_take(mempool, mbufs, count);
	current->refusals++;
	return -ENOBUFS;
}

void drought_begin(struct drought *drought, struct lab *lab)
{
	assert_in_range(lab->size, 1, DROUGHT_NODES_MAX);
	*drought = (struct drought){.lab = lab, .random = random_seeded(lab->config.seed)};
	current = drought;
	operations = rte_mempool_get_ops(pools_mempool(lab->members[0].pools, 0)->ops_index);
	real_take = operations->dequeue;
	operations->dequeue = take;
}

void drought_end(void)
{
	operations->dequeue = real_take;
	current = NULL;
}

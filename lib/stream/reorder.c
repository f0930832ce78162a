#include "stream/reorder.h"

#include <rte_bitops.h> /* where later releases have rte_align32pow2() */
#include <rte_common.h>

#include "base/memory.h"

static void **slot(const struct reorder *reorder, uint32_t sequence)
{
	return &reorder->slots[sequence & (reorder->capacity - 1)];
}

static void grow(struct reorder *reorder, uint32_t distance)
{
	struct reorder old = *reorder;

	reorder->capacity = rte_align32pow2(distance + 1);
	reorder->slots = NEW_ARRAY(void *, reorder->capacity);
	for (uint32_t i = 0; i < old.capacity; i++)
		*slot(reorder, old.next + i) = *slot(&old, old.next + i);
	free(old.slots);
}

bool reorder_put(struct reorder *reorder, uint32_t sequence, void *item)
{
	if (sequence - reorder->next >= reorder->capacity)
		grow(reorder, sequence - reorder->next);
	if (*slot(reorder, sequence) != NULL)
		return false;
	*slot(reorder, sequence) = item;
	reorder->count++;
	return true;
}

void *reorder_take(struct reorder *reorder)
{
	void *item = reorder->count > 0 ? *slot(reorder, reorder->next) : NULL;

	if (item != NULL) {
		*slot(reorder, reorder->next++) = NULL;
		reorder->count--;
	}
	return item;
}

void reorder_release(struct reorder *reorder)
{
	for (uint32_t i = 0; i < reorder->capacity; i++)
		free(reorder->slots[i]);
	free(reorder->slots);
}

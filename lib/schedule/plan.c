#include "schedule/plan.h"

#include "base/memory.h"

void plan_add(struct plan *plan, struct plan_transfer transfer, const struct tree_hop *path,
	      size_t hop_count)
{
	transfer.first_hop = plan->hop_count;
	transfer.hop_count = hop_count;
	RESERVE(plan->hops, plan->hop_capacity, plan->hop_count + hop_count);
	for (size_t i = 0; i < hop_count; i++)
		plan->hops[plan->hop_count++] = path[i];
	RESERVE(plan->transfers, plan->transfer_capacity, plan->transfer_count + 1);
	plan->transfers[plan->transfer_count++] = transfer;
	plan->step_count = MAX(plan->step_count, transfer.step + 1);
}

static int compare_transfers(const void *left, const void *right)
{
	const struct plan_transfer *a = left;
	const struct plan_transfer *b = right;

	if (a->step != b->step)
		return (int)a->step - (int)b->step;
	if (a->from != b->from)
		return (int)a->from - (int)b->from;
	return (int)a->to - (int)b->to;
}

void plan_sort(struct plan *plan)
{
	if (plan->transfer_count > 0)
		qsort(plan->transfers, plan->transfer_count, sizeof(*plan->transfers),
		      compare_transfers);
}

void plan_release(struct plan *plan)
{
	free(plan->transfers);
	free(plan->hops);
	*plan = (struct plan){.request = plan->request, .bound = plan->bound};
}

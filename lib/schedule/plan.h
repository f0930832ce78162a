/*
 * A collective operation as steps of transfers with explicit paths. doc/plans.md has the model.
 * Each node of the topology is a router, and processor p sits on router p / fat.
 *
 * A plan is plain data. It refers to the topology's ends by index, and holds no pointer to it.
 */
#pragma once

#include "tree/tree.h"

#define PLAN_EVERYONE UINT32_MAX

/* In processors. A plan with a root has a transfer for each, and the others one for each pair. */
#define PLAN_PROCESSORS_MAX 1024
#define PLAN_ALLGATHER_MAX 512
#define PLAN_ALLTOALL_MAX 256 /* so that 16 bits can number its messages */
/* Of the topology: sixteen ports for each of the most processors. */
#define PLAN_ENDS_MAX 16384

enum plan_operation {
	PLAN_BROADCAST,
	PLAN_SCATTER,
	PLAN_GATHER,
	PLAN_ALLGATHER,
	PLAN_ALLTOALL,
	PLAN_REDUCE,
	PLAN_ALLREDUCE,
	PLAN_BARRIER,
	PLAN_OPERATION_COUNT,
};

struct plan_request {
	enum plan_operation operation;
	uint32_t ports; /* k: what a processor may send in a step, and also receive */
	uint32_t fat;	/* processors on each router */
	uint32_t root;	/* a processor */
};

enum plan_limit {
	PLAN_LIMIT_PORTS,
	PLAN_LIMIT_CUT,
	PLAN_LIMIT_DISTANCE,
};

struct plan_bound {
	uint32_t steps;
	enum plan_limit limit;
};

/*
 * One message in one step. In a reduction, a transfer with a target carries all that its sender has
 * summed for that target, and its origin is the sender.
 */
struct plan_transfer {
	uint32_t step;
	uint32_t from, to;
	uint32_t origin; /* whose data it is */
	uint32_t target; /* its last receiver, or PLAN_EVERYONE */
	uint32_t first_hop, hop_count;
};

struct plan {
	struct plan_request request;
	struct plan_bound bound;
	uint32_t step_count;
	struct plan_transfer *transfers; /* in the order of their steps */
	struct tree_hop *hops;
	size_t transfer_count, hop_count;
	size_t transfer_capacity, hop_capacity;
};

/* Copies the transfer, and gives it the path. */
void plan_add(struct plan *plan, struct plan_transfer transfer, const struct tree_hop *path,
	      size_t hop_count);
/* Orders the transfers by step, then by sender and receiver. */
void plan_sort(struct plan *plan);
/* Frees and forgets the steps. */
void plan_release(struct plan *plan);

/* NULL for a transfer within one router. */
static inline const struct tree_hop *plan_path(const struct plan *plan,
					       const struct plan_transfer *transfer)
{
	return transfer->hop_count > 0 ? &plan->hops[transfer->first_hop] : NULL;
}

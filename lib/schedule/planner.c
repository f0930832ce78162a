/* Checks a request, and derives each operation from one of the four that are synthesized. */
#include "schedule/planner.h"

#include "base/memory.h"
#include "schedule/bound.h"
#include "schedule/check.h"
#include "schedule/synthesis.h"

struct basis {
	struct plan_bound (*bound)(const struct fabric *fabric);
	void (*synthesize)(const struct fabric *fabric, uint32_t bound, struct plan *plan);
	uint32_t processors_max;
	bool rooted;
};

static const struct basis broadcast = {bound_broadcast, synthesize_broadcast, PLAN_PROCESSORS_MAX,
				       true};
static const struct basis scatter = {bound_scatter, synthesize_scatter, PLAN_PROCESSORS_MAX, true};
static const struct basis allgather = {bound_allgather, synthesize_allgather, PLAN_ALLGATHER_MAX,
				       false};
static const struct basis alltoall = {bound_alltoall, synthesize_alltoall, PLAN_ALLTOALL_MAX,
				      false};

static const struct recipe {
	const char *name;
	const struct basis *basis;
	bool backward, forward; /* how the basis is run, in this order */
} recipes[PLAN_OPERATION_COUNT] = {
	[PLAN_BROADCAST] = {"broadcast", &broadcast, .forward = true},
	[PLAN_SCATTER] = {"scatter", &scatter, .forward = true},
	[PLAN_GATHER] = {"gather", &scatter, .backward = true},
	[PLAN_ALLGATHER] = {"allgather", &allgather, .forward = true},
	[PLAN_ALLTOALL] = {"alltoall", &alltoall, .forward = true},
	[PLAN_REDUCE] = {"reduce", &broadcast, .backward = true},
	[PLAN_ALLREDUCE] = {"allreduce", &allgather, .backward = true, .forward = true},
	[PLAN_BARRIER] = {"barrier", &allgather, .backward = true, .forward = true},
};

const char *plan_operation_name(enum plan_operation operation)
{
	return recipes[operation].name;
}

bool plan_has_root(enum plan_operation operation)
{
	return recipes[operation].basis->rooted;
}

static bool check_connected(const struct topology *topology, struct error *error)
{
	uint32_t *distances = NEW_ARRAY(uint32_t, topology->node_count);
	size_t node = 0;

	topology_distances(topology, 0, distances);
	while (node < topology->node_count && distances[node] != TOPOLOGY_NONE)
		node++;
	free(distances);
	return node == topology->node_count ||
	       error_set(error,
			 "no path leads from %s to %s, and a plan needs one between all nodes",
			 topology->nodes[0].name, topology->nodes[node].name);
}

static bool check_request(const struct topology *topology, const struct plan_request *request,
			  struct error *error)
{
	const struct recipe *recipe = &recipes[request->operation];
	size_t processors = topology->node_count * request->fat;

	if (processors == 0)
		return error_set(error, "there are no processors to plan for");
	if (processors > recipe->basis->processors_max)
		return error_set(error, "%s is planned for at most %u processors, and this has %zu",
				 recipe->name, recipe->basis->processors_max, processors);
	if (topology->end_count > PLAN_ENDS_MAX)
		return error_set(error, "plans are made for at most %d ports, and this has %zu",
				 PLAN_ENDS_MAX, topology->end_count);
	if (request->root >= processors)
		return error_set(error,
				 "there is no processor %u to be the root: they are 0 to %zu",
				 request->root, processors - 1);
	return check_connected(topology, error);
}

/* What spread from an origin now flows to it. Where copies parted, sums meet. */
static void append_backward(struct plan *plan, const struct plan *basis)
{
	for (size_t i = 0; i < basis->transfer_count; i++) {
		const struct plan_transfer *transfer = &basis->transfers[i];
		struct plan_transfer reversed = {
			.step = basis->step_count - 1 - transfer->step,
			.from = transfer->to,
			.to = transfer->from,
			.origin =
				transfer->target == PLAN_EVERYONE ? transfer->to : transfer->target,
			.target = transfer->origin,
		};
		struct tree_hop path[PLAN_PROCESSORS_MAX];

		for (uint32_t hop = 0; hop < transfer->hop_count; hop++) {
			struct tree_hop ends = basis->hops[transfer->first_hop + hop];

			path[transfer->hop_count - 1 - hop] = (struct tree_hop){ends.to, ends.from};
		}
		plan_add(plan, reversed, path, transfer->hop_count);
	}
}

static void append_forward(struct plan *plan, const struct plan *basis)
{
	uint32_t first_step = plan->step_count;

	for (size_t i = 0; i < basis->transfer_count; i++) {
		struct plan_transfer transfer = basis->transfers[i];

		transfer.step += first_step;
		plan_add(plan, transfer, plan_path(basis, &transfer), transfer.hop_count);
	}
}

static void follow_recipe(const struct recipe *recipe, const struct fabric *fabric,
			  struct plan *plan)
{
	struct plan basis = {0};

	plan->bound = recipe->basis->bound(fabric);
	recipe->basis->synthesize(fabric, plan->bound.steps, &basis);
	plan->bound.steps *= recipe->backward + recipe->forward;
	if (recipe->backward)
		append_backward(plan, &basis);
	if (recipe->forward)
		append_forward(plan, &basis);
	plan_sort(plan);
	plan_release(&basis);
}

bool plan_make(const struct topology *topology, const struct plan_request *request,
	       struct plan *plan, struct error *error)
{
	if (!check_request(topology, request, error))
		return false;

	struct fabric *fabric = fabric_new(topology, request);

	*plan = (struct plan){.request = *request};
	if (request->ports == 0)
		plan->request.ports = MAX(fabric->degree_max, 1);
	if (fabric->processors > 1)
		follow_recipe(&recipes[request->operation], fabric, plan);
	fabric_free(fabric);
	if (plan_check(topology, plan, error))
		return true;
	plan_release(plan);
	return error_prefix(error, "the plan failed its proof, which is a fault in weft");
}

/* Steps and bounds; plan_make() proves each plan itself. The benchmarks try more sizes. */
#include "schedule/planner.h"

#include <stdio.h>
#include <string.h>

#include "schedule/check.h"
#include "schedule/cost.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/test.h"

static struct plan make(const struct topology *topology, struct plan_request request)
{
	struct error error;
	struct plan plan;

	if (!plan_make(topology, &request, &plan, &error))
		fail_msg("%s: %s", plan_operation_name(request.operation), error.text);
	return plan;
}

/* Returns the limit that sets the bound. */
static enum plan_limit expect_steps(const char *shape, struct plan_request request, uint32_t bound,
				    uint32_t excess)
{
	struct topology *topology = graph_of(shape);
	struct plan plan = make(topology, request);

	if (plan.bound.steps != bound || plan.step_count > bound + excess)
		fail_msg("weft plan %s %s --k %u --fat %u: %u steps and a bound of %u, not %u + %u",
			 plan_operation_name(request.operation), shape, request.ports, request.fat,
			 plan.step_count, plan.bound.steps, bound, excess);
	plan_release(&plan);
	topology_free(topology);
	return plan.bound.limit;
}

static struct plan_request slim(enum plan_operation operation, uint32_t ports)
{
	return (struct plan_request){operation, ports, 1, 0};
}

static void slim_spidergons_meet_their_targets(void **state UNUSED)
{
	for (uint32_t count = 6; count <= 64; count += 2) {
		/* An alltoall that has to be searched for takes time, so only some are. */
		bool tiled = count >= 16 && count % 4 == 0;
		char shape[32];

		snprintf(shape, sizeof(shape), "spidergon:%u", count);
		for (uint32_t k = 1; k <= 3; k++) {
			uint32_t by_ports = howmany(count - 1, k);
			uint32_t alltoall = MAX(by_ports, count / 4 * howmany(count, 4));
			uint32_t doublings = 0;

			for (uint32_t holders = 1; holders < count; holders *= k + 1)
				doublings++;
			expect_steps(shape, slim(PLAN_BROADCAST, k), doublings, 1);
			expect_steps(shape, slim(PLAN_SCATTER, k), by_ports, 0);
			expect_steps(shape, slim(PLAN_ALLGATHER, k), by_ports, 0);
			if (tiled || count <= 18 || count == 62)
				expect_steps(shape, slim(PLAN_ALLTOALL, k), alltoall,
					     tiled ? 0 : MAX(1, alltoall / 20));
		}
	}
}

static void fat_spidergons_meet_their_targets(void **state UNUSED)
{
	expect_steps("spidergon:8", (struct plan_request){PLAN_BROADCAST, 3, 2, 5}, 2, 1);
	expect_steps("spidergon:8", (struct plan_request){PLAN_GATHER, 3, 4, 9}, 11, 0);
	expect_steps("spidergon:8", (struct plan_request){PLAN_ALLGATHER, 2, 4, 0}, 16, 0);
	expect_steps("spidergon:30", (struct plan_request){PLAN_ALLGATHER, 3, 2, 0}, 20, 0);
	expect_steps("spidergon:10", (struct plan_request){PLAN_ALLTOALL, 2, 2, 0}, 24, 2);
	expect_steps("spidergon:16", (struct plan_request){PLAN_ALLTOALL, 1, 4, 0}, 256, 0);
}

static void allgather_on_grids_is_within_a_tenth(void **state UNUSED)
{
	expect_steps("mesh:8x8", slim(PLAN_ALLGATHER, 4), 32, 3);
	expect_steps("mesh:5x5", slim(PLAN_ALLGATHER, 1), 24, 0);
	expect_steps("mesh:2x32", slim(PLAN_ALLGATHER, 2), 32, 0);
	expect_steps("mesh:2x32", slim(PLAN_ALLGATHER, 3), 32, 3);
	expect_steps("mesh:3x21", slim(PLAN_ALLGATHER, 2), 31, 3);
	expect_steps("torus:2x3", slim(PLAN_ALLGATHER, 4), 2, 0);
	expect_steps("torus:2x8", slim(PLAN_ALLGATHER, 4), 4, 0);
	expect_steps("torus:9x2", slim(PLAN_ALLGATHER, 4), 5, 0);
	expect_steps("torus:2x32", slim(PLAN_ALLGATHER, 4), 16, 0);
	expect_steps("torus:3x7", slim(PLAN_ALLGATHER, 4), 5, 0);
	expect_steps("torus:8x8", slim(PLAN_ALLGATHER, 4), 16, 1);
}

static void derived_operations_mirror_their_basis(void **state UNUSED)
{
	expect_steps("spidergon:16", slim(PLAN_REDUCE, 1), 4, 0);
	expect_steps("spidergon:16", slim(PLAN_GATHER, 3), 5, 0);
	expect_steps("spidergon:16", slim(PLAN_ALLREDUCE, 3), 10, 0);
	expect_steps("spidergon:16", slim(PLAN_BARRIER, 2), 16, 0);
}

static void a_bound_names_its_limit(void **state UNUSED)
{
	const char *bridged = "a b\nb c\nc a\nc d\nd e\ne f\nf d\nf g\ng e\n";

	assert_int_equal(expect_steps("switch:8", slim(PLAN_ALLTOALL, 1), 7, 0), PLAN_LIMIT_PORTS);
	assert_int_equal(expect_steps("switch:8x2", slim(PLAN_ALLGATHER, 3), 4, 0), PLAN_LIMIT_CUT);
	assert_int_equal(expect_steps("ring:27", slim(PLAN_BROADCAST, 9), 3, 0), PLAN_LIMIT_CUT);
	assert_int_equal(expect_steps("mesh:6x2", slim(PLAN_ALLTOALL, 3), 18, 1), PLAN_LIMIT_CUT);
	assert_int_equal(expect_steps(bridged, slim(PLAN_SCATTER, 2), 4, 0), PLAN_LIMIT_CUT);
	assert_int_equal(
		expect_steps("spidergon:6", (struct plan_request){PLAN_ALLTOALL, 3, 4, 0}, 37, 1),
		PLAN_LIMIT_DISTANCE);
}

/* A discovered map numbers its nodes in any order. */
static void a_spidergon_is_known_by_its_cables(void **state UNUSED)
{
	enum {
		COUNT = 32,
		SCRAMBLE = 7
	};
	struct topology *topology = topology_new();
	char name[NODE_NAME_SIZE];

	for (uint32_t i = 0; i < COUNT; i++) {
		snprintf(name, sizeof(name), "host%u", i);
		topology_add_node(topology, name);
	}
	for (uint32_t i = 0; i < COUNT; i++) {
		topology_add_cable(topology, (i + 1) * SCRAMBLE % COUNT, i * SCRAMBLE % COUNT);
		if (i < COUNT / 2)
			topology_add_cable(topology, i * SCRAMBLE % COUNT,
					   (i + COUNT / 2) * SCRAMBLE % COUNT);
	}

	struct plan plan = make(topology, slim(PLAN_ALLTOALL, 1));

	assert_int_equal(plan.step_count, 64);
	plan_release(&plan);
	topology_free(topology);
}

/* No transfer of a plan is idle, so the checker must miss any one that is taken out. */
static void expect_each_transfer_needed(const struct topology *topology, struct plan *plan,
					struct random *random)
{
	struct error error;

	if (plan->transfer_count == 0)
		return;

	size_t index = random_below(random, plan->transfer_count--);

	memmove(&plan->transfers[index], &plan->transfers[index + 1],
		(plan->transfer_count - index) * sizeof(*plan->transfers));
	assert_false(plan_check(topology, plan, &error));
}

static void any_cabling_gets_a_proven_plan(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(12); seed++) {
		struct random random = random_seeded(seed);
		uint32_t nodes = 1 + random_below(&random, 12);
		struct topology *topology = graph_random(&random, nodes, random_below(&random, 20));

		for (unsigned int rails = random_below(&random, 3); rails > 0; rails--) {
			uint32_t rail = topology_add_segment(topology);

			for (unsigned int ends = random_below(&random, 7); ends > 0; ends--)
				topology_attach(topology, rail, random_below(&random, nodes),
						TOPOLOGY_NONE, 0);
		}
		for (enum plan_operation operation = 0; operation < PLAN_OPERATION_COUNT;
		     operation++) {
			struct plan_request request = {operation, random_below(&random, 5), 1, 0};
			struct error error;
			struct plan plan;

			request.fat += random_below(&random, 3);
			request.root = random_below(&random, (uint64_t)nodes * request.fat);
			if (!plan_make(topology, &request, &plan, &error))
				fail_msg("%s; repeat with WEFT_SEEDS=%u", error.text, seed);
			expect_each_transfer_needed(topology, &plan, &random);
			plan_release(&plan);
		}
		topology_free(topology);
	}
}

static void expect_refusal(const char *shape, struct plan_request request, const char *cause)
{
	struct topology *topology = graph_of(shape);
	struct error error;
	struct plan plan;

	assert_false(plan_make(topology, &request, &plan, &error));
	assert_non_null(strstr(error.text, cause));
	topology_free(topology);
}

static void what_cannot_be_planned_is_refused(void **state UNUSED)
{
	expect_refusal("a b\nc d\n", slim(PLAN_BROADCAST, 1), "no path leads from a to c");
	expect_refusal("ring:4", (struct plan_request){PLAN_SCATTER, 1, 2, 8}, "they are 0 to 7");
	expect_refusal("ring:1025", slim(PLAN_REDUCE, 1), "at most 1024 processors");
	expect_refusal("ring:513", slim(PLAN_BARRIER, 1), "at most 512 processors");
	expect_refusal("ring:65", (struct plan_request){PLAN_ALLTOALL, 1, 4, 0}, "at most 256");
	expect_refusal("switch:200x100", slim(PLAN_BROADCAST, 1), "at most 16384 ports");
}

static void a_cost_is_what_the_model_says(void **state UNUSED)
{
	struct topology *topology = graph_of("spidergon:16");
	struct plan plan = make(topology, slim(PLAN_ALLGATHER, 2));
	struct plan_cost cost = plan_cost(topology, &plan,
					  &(struct plan_timing){1000, 8000, 2000000000, 500000000});

	/* 240 transfers of one hop, in 8 steps of 1 s to send, 2 s to start and 0.5 s for the hop.
	 */
	assert_float_equal(cost.seconds, 8 * 3.5, 1e-6);
	assert_float_equal(cost.link_usage, 240.0 / (8 * 48), 1e-6);
	assert_float_equal(cost.router_usage, 2 * 240.0 / (8 * 16 * 5), 1e-6);
	assert_int_equal(cost.crosspoints, 16 * 5 * 5);
	plan_release(&plan);
	topology_free(topology);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slim_spidergons_meet_their_targets),
		cmocka_unit_test(fat_spidergons_meet_their_targets),
		cmocka_unit_test(allgather_on_grids_is_within_a_tenth),
		cmocka_unit_test(derived_operations_mirror_their_basis),
		cmocka_unit_test(a_bound_names_its_limit),
		cmocka_unit_test(a_spidergon_is_known_by_its_cables),
		cmocka_unit_test(any_cabling_gets_a_proven_plan),
		cmocka_unit_test(what_cannot_be_planned_is_refused),
		cmocka_unit_test(a_cost_is_what_the_model_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

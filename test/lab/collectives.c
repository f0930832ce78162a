/* Groups on real nodes: what they compute, how fast, and how they fail. */
#include "support/test.h"

#include <inttypes.h>
#include <malloc.h>
#include <math.h>

#include "base/memory.h"
#include "collective/atlas.h"
#include "collective/fold.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/party.h"
#include "support/typed_lab.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define SLOW_BPS 200000000
#define CALL(...) ((struct collective_call){.operation = __VA_ARGS__})

static const char *const shapes[] = {"switch:5",   "spidergon:8", "ring:5",	   "mesh:3x3",
				     "switch:4x2", "torus:2x3",	  "fattree:2x2x2", "switch:2"};

static struct typed_lab *slow_lab(const char *topology, uint64_t seed)
{
	struct lab_config config = typed_lab_config(topology);

	config.link.rate_bps = SLOW_BPS;
	config.seed = seed;
	return typed_lab_new(config);
}

static void finish(struct party *party, struct typed_lab *typed)
{
	assert_int_equal(cabling_count(typed->lab, "collective.drop_malformed"), 0);
	party_free(party);
	typed_lab_free(typed);
}

/* From 0 up, with every magnitude as likely. */
static struct collective_call random_call(struct party *party, enum plan_operation operation)
{
	struct random *random = &party->random;
	struct collective_call call = {
		.operation = operation,
		.root = random_below(random, party->size),
		.type = random_below(random, COLLECTIVE_TYPE_COUNT),
		.reduction = random_below(random, COLLECTIVE_REDUCTION_COUNT),
		.bytes = random_below(random, 128 * KIB >> random_below(random, 12)),
	};

	if (operation == PLAN_REDUCE || operation == PLAN_ALLREDUCE)
		call.bytes -= call.bytes % fold_type_size(call.type);
	return call;
}

static void every_operation_is_right_wherever_the_members_are(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(24); seed++) {
		struct random random = random_seeded(seed);
		struct lab_config config = typed_lab_config(shapes[seed % ARRAY_SIZE(shapes)]);
		uint32_t hosts[10];
		uint32_t size = 1 + random_below(&random, ARRAY_SIZE(hosts));

		if (seed % 5 == 0) {
			topology_free(config.topology);
			config.topology = graph_random(&random, 7, 5);
		}
		config.seed = seed;
		config.lcores = 1 + seed % 2;
		config.link.loss = config.link.reorder = seed % 4 == 3 ? 0.02 : 0;

		struct typed_lab *typed = typed_lab_new(config);

		for (uint32_t rank = 0; rank < size; rank++)
			hosts[rank] = random_below(&random, typed->lab->size);

		struct party *party = party_assemble(typed->lab, seed % 3 > 0 ? hosts : NULL, size);

		for (unsigned int i = 0; i < 2 * PLAN_OPERATION_COUNT; i++) {
			party->in_place = i >= PLAN_OPERATION_COUNT;
			party_run(party, random_call(party, i % PLAN_OPERATION_COUNT));
		}
		finish(party, typed);
	}
}

static void tiny_blocks_take_two_steps_and_no_plan(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:8"));
	struct party *party = party_assemble(typed->lab, NULL, 0);

	for (enum plan_operation operation = 0; operation < PLAN_OPERATION_COUNT; operation++) {
		party_run(party, CALL(operation, .root = 3, .bytes = 0));
		party_run(party, CALL(operation, .root = 3, .bytes = 1));
		assert_true(party_run(party, CALL(operation, .root = 3, .bytes = 64)) <
			    3 * typed->lab->config.link.delay_ns + 10 * MICROSECOND_NS);
	}
	assert_int_equal(cabling_count(typed->lab, "collective.plans"), 0);
	finish(party, typed);
}

static void every_type_and_reduction_is_right(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("ring:3"));
	struct party *party = party_assemble(typed->lab, (uint32_t[]){0, 1, 2, 1}, 4);

	for (enum collective_type type = 0; type < COLLECTIVE_TYPE_COUNT; type++)
		for (enum collective_reduction each = 0; each < COLLECTIVE_REDUCTION_COUNT; each++)
			party_run(party, CALL(PLAN_ALLREDUCE, .type = type, .reduction = each,
					      .bytes = 5001 * fold_type_size(type)));
	assert_int_equal(cabling_count(typed->lab, "collective.plans"), 3);
	finish(party, typed);
}

static void a_nan_wins_a_minimum_or_maximum_from_either_side(void **state UNUSED)
{
	const float left[] = {NAN, 1};
	const float right[] = {1, NAN};
	const uint8_t *terms[] = {(const uint8_t *)left, (const uint8_t *)right};
	float result[2];

	for (enum collective_reduction each = COLLECTIVE_MIN; each <= COLLECTIVE_MAX; each++) {
		fold(&CALL(PLAN_REDUCE, .type = COLLECTIVE_FLOAT, .reduction = each),
		     (uint8_t *)result, terms, 2, sizeof(result));
		assert_true(isnan(result[0]) && isnan(result[1]));
	}
}

static void a_sum_has_the_same_bits_however_its_packets_fare(void **state UNUSED)
{
	const struct collective_call call = {PLAN_ALLREDUCE, .type = COLLECTIVE_FLOAT,
					     .bytes = 200 * KIB};
	void *first = NULL;

	for (unsigned int seed = 1; seed <= 3; seed++) {
		struct lab_config config = typed_lab_config("mesh:3x3");

		config.seed = seed;
		config.link.loss = 0.01 * (seed - 1);

		struct typed_lab *typed = typed_lab_new(config);
		struct party *party = party_assemble(typed->lab, NULL, 0);

		party->random = random_seeded(1);
		party_run(party, call);
		if (first == NULL)
			first = memory_copy(party->members[0].call.receive, call.bytes);
		assert_memory_equal(first, party->members[0].call.receive, call.bytes);
		finish(party, typed);
	}
	free(first);
}

static void large_blocks_take_the_predicted_time(void **state UNUSED)
{
	static const char *const topologies[] = {"spidergon:8", "switch:6"};
	static const uint64_t sizes[] = {
		[PLAN_BROADCAST] = 8 * MIB, [PLAN_SCATTER] = MIB,  [PLAN_GATHER] = MIB,
		[PLAN_ALLGATHER] = MIB,	    [PLAN_ALLTOALL] = MIB, [PLAN_REDUCE] = 4 * MIB,
		[PLAN_ALLREDUCE] = 4 * MIB,
	};

	for (size_t i = 0; i < ARRAY_SIZE(topologies); i++) {
		struct typed_lab *typed = slow_lab(topologies[i], 1);
		struct party *party = party_assemble(typed->lab, NULL, 0);

		for (enum plan_operation operation = 0; operation < ARRAY_SIZE(sizes);
		     operation++) {
			struct collective_call call = {operation, .type = COLLECTIVE_UINT64,
						       .bytes = sizes[operation]};

			party_run(party, CALL(operation, .bytes = 128 * KIB));

			uint64_t elapsed_ns = party_run(party, call);
			uint64_t predicted_ns =
				collective_predict_ns(party->members[0].member, &call);

			assert_in_range(elapsed_ns, predicted_ns * 9 / 10, predicted_ns * 11 / 10);
		}
		finish(party, typed);
	}
}

static void fast_cables_stay_full_both_ways(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("spidergon:8"));
	struct party *party = party_assemble(typed->lab, NULL, 0);
	struct collective_call call = CALL(PLAN_ALLTOALL, .bytes = 4 * MIB);

	party_run(party, call);

	uint64_t elapsed_ns = party_run(party, call);

	assert_in_range(elapsed_ns, 1,
			collective_predict_ns(party->members[0].member, &call) * 11 / 10);
	finish(party, typed);
}

static void a_rail_carries_a_broadcast_once(void **state UNUSED)
{
	struct lab_config config = typed_lab_config("switch:6");

	config.link.loss = 0.01;

	struct typed_lab *typed = typed_lab_new(config);
	struct party *party = party_assemble(typed->lab, (uint32_t[]){0, 1, 2, 2, 4, 4}, 6);

	party_run(party, CALL(PLAN_BROADCAST, .root = 3, .bytes = 20 * MIB + 1));
	assert_int_equal(cabling_count(typed->lab, "collective.multicasts"), 1);
	assert_int_equal(cabling_count(typed->lab, "collective.sent_bytes"), 0);
	finish(party, typed);
}

static void a_very_large_operation_takes_several_rounds(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2"));
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_run(party, CALL(PLAN_ALLREDUCE, .type = COLLECTIVE_INT64, .bytes = 33 * MIB + 8));
	party_run(party, CALL(PLAN_GATHER, .root = 1, .bytes = 32 * MIB + 3));
	finish(party, typed);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void idle_groups_hold_no_memory_for_sums(void **state UNUSED)
{
	if (heap_bytes() == 0)
		skip(); /* a sanitizer has its own heap */

	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2"));
	struct party *parties[4];
	size_t before = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parties); i++) {
		parties[i] = party_assemble(typed->lab, NULL, 0);
		party_run(parties[i], CALL(PLAN_REDUCE, .bytes = 2 * MIB));
		party_run(parties[i], CALL(PLAN_BARRIER)); /* frees the party's own buffers */
		if (i == 0)
			before = heap_bytes();
	}
	assert_in_range(heap_bytes(), 0, before + 2 * MIB);
	for (size_t i = 1; i < ARRAY_SIZE(parties); i++)
		party_free(parties[i]);
	finish(parties[0], typed);
}

static void a_site_with_another_plan_ends_the_group(void **state UNUSED)
{
	const struct collective_call call = {PLAN_ALLGATHER, .bytes = 64 * KIB};
	struct typed_lab *typed = slow_lab("ring:4", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_run(party, call);
	((struct pattern *)atlas_find(party->members[2].member->group->atlas, &call))->digest++;
	party_start_all(party, call);
	party_wait(party);
	for (uint32_t rank = 0; rank < party->size; rank++)
		assert_non_null(strstr(party->members[rank].failure.text, "made another plan"));
	party_free(party);
	typed_lab_free(typed);
}

static void an_operation_outlasts_a_cut_and_later_ones_avoid_it(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(7); seed++) {
		struct typed_lab *typed = slow_lab(seed % 2 ? "spidergon:6" : "ring:4", seed);
		struct lab *lab = typed->lab;
		struct party *party = party_assemble(lab, NULL, 0);
		struct collective_call call = {seed % PLAN_BARRIER, .type = COLLECTIVE_INT64,
					       .bytes = 512 * KIB};
		size_t at = random_below(&party->random, lab->size);

		party_start_all(party, call);
		lab_run(lab, random_below(&party->random, 8 * MILLISECOND_NS));
		assert_true(lab_set_cable_between(&lab->members[at],
						  &lab->members[(at + 1) % lab->size],
						  seed % 3 ? WIRE_SILENT : WIRE_NO_CARRIER));
		party_wait(party);
		party_expect_right(party);
		assert_true(cabling_converge(lab, 10 * MILLISECOND_NS, 5 * SECOND_NS) !=
			    TIME_NEVER);

		uint64_t plans = cabling_count(lab, "collective.plans");

		party_run(party, call);
		assert_int_equal(cabling_count(lab, "collective.plans"), plans + lab->size);
		finish(party, typed);
	}
}

/* The operation under way may complete at some, but not wrongly, and the next at none. */
static void expect_blame_by_the_next(struct party *party, uint32_t culprit, const char *words)
{
	party_wait(party);
	for (uint32_t rank = 0; rank < party->size; rank++)
		if (party->members[rank].member != NULL && !party->members[rank].failed)
			assert_true(party_is_right(party, rank));
	party_start_all(party, CALL(PLAN_BARRIER));
	party_wait(party);
	party_expect_blame(party, culprit, words);
}

static void all_name_a_member_that_dies_or_crashes(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(14); seed++) {
		struct typed_lab *typed = slow_lab(shapes[seed / 2 % 6], seed);
		struct party *party = party_assemble(typed->lab, NULL, 0);
		uint32_t victim = seed % 5 == 0 ? 0 : random_below(&party->random, party->size);
		enum plan_operation operation = seed % PLAN_BARRIER;

		party_start_all(party,
				CALL(operation, .root = 1, .type = COLLECTIVE_INT64,
				     .bytes = operation == PLAN_BROADCAST ? 16 * MIB : 128 * KIB));
		lab_run(typed->lab, random_below(&party->random, 10 * MILLISECOND_NS));
		if (seed % 2)
			party_kill(party, party->members[victim].host);
		else
			party_leave(party, victim, "its program crashed");
		expect_blame_by_the_next(party, victim,
					 seed % 2 ? party->nodes[victim] : "its program crashed");
		finish(party, typed);
	}
}

static void what_a_member_has_completed_completes_after_it_leaves(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:6", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_start_all(party, CALL(PLAN_BROADCAST, .bytes = 256 * KIB));
	while (party->members[0].pending > 0)
		timers_step(&typed->lab->timers, TIME_NEVER);
	assert_true(party->members[3].pending > 0);
	party_leave(party, 0, NULL);
	party_wait(party);
	party_expect_right(party);
	expect_blame_by_the_next(party, 0, "rank 0 on n1 has left the group");
	finish(party, typed);
}

static void all_name_the_member_whose_call_differs(void **state UNUSED)
{
	const struct collective_call usual = {PLAN_REDUCE, .bytes = 64 * KIB};
	const struct collective_call odd[] = {
		{PLAN_REDUCE, .bytes = 8},
		{PLAN_GATHER, .bytes = usual.bytes},
		{PLAN_REDUCE, .root = 1, .bytes = usual.bytes},
		{PLAN_REDUCE, .type = COLLECTIVE_FLOAT, .bytes = usual.bytes},
		{PLAN_REDUCE, .reduction = COLLECTIVE_MAX, .bytes = usual.bytes},
	};
	struct typed_lab *typed = slow_lab("ring:4", 1);

	for (uint32_t culprit = 0; culprit < ARRAY_SIZE(odd); culprit++) {
		struct party *party = party_assemble(typed->lab, (uint32_t[]){0, 1, 2, 3, 3}, 5);

		party_run(party, usual);
		for (uint32_t rank = 0; rank < party->size; rank++)
			party_start(party, rank, rank == culprit ? odd[culprit] : usual);
		party_wait(party);
		party_expect_blame(party, culprit,
				   "called reduce of 65536 bytes (sum of int8) with root 0");
		party_free(party);
	}
	typed_lab_free(typed);
}

static void all_name_the_member_that_does_not_join(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:4", 1);

	for (uint32_t absent = 0; absent < 3; absent++) {
		struct party *party = party_new(typed->lab, (uint32_t[]){0, 1, 2, 2}, 4);

		for (uint32_t rank = 0; rank < party->size; rank++)
			if (rank != absent)
				party_join(party, rank, SECOND_NS);
		party_start_all(party, CALL(PLAN_BARRIER));
		assert_in_range(party_wait(party), SECOND_NS, SECOND_NS + 10 * MILLISECOND_NS);
		party_expect_blame(party, absent, "has not joined in time");
		party_free(party);
	}
	typed_lab_free(typed);
}

static void members_wait_for_the_node_of_rank_0(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("switch:3", 1);
	struct party *party = party_new(typed->lab, NULL, 0);

	typed_lab_expect(typed, EXIT_WORKED, "kill n1; run 5s");
	party_join(party, 1, SECOND_NS);
	party_wait(party);
	party_expect_blame(party, 0, "rank 0 on n1 cannot be reached");
	party_free(party);

	party = party_new(typed->lab, NULL, 0);
	party_join(party, 1, 10 * SECOND_NS);
	party_join(party, 2, 10 * SECOND_NS);
	typed_lab_expect(typed, EXIT_WORKED, "on n2 run 1s; revive n1; run 1s");
	party_join(party, 0, 10 * SECOND_NS);
	party_run(party, CALL(PLAN_ALLGATHER, .bytes = 64 * KIB));
	finish(party, typed);
}

static void members_must_list_the_same_members(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("switch:3", 1);
	struct party *party = party_new(typed->lab, NULL, 0);

	party_join(party, 0, SECOND_NS);
	lab_run(typed->lab, MILLISECOND_NS);
	party->size = 2;
	party_join(party, 1, SECOND_NS);
	party_wait(party);
	party_expect_blame(party, 1, "rank 1 on n2 lists other members");
	finish(party, typed);
}

static void a_wrong_call_is_refused_and_harms_nothing(void **state UNUSED)
{
	uint8_t memory[64];
	const struct {
		struct collective_call call;
		const char *words;
	} cases[] = {
		{{.operation = PLAN_OPERATION_COUNT}, "no operation 8"},
		{{PLAN_BROADCAST, .root = 2}, "no rank 2"},
		{{PLAN_ALLREDUCE, .type = COLLECTIVE_TYPE_COUNT}, "no type"},
		{{PLAN_ALLREDUCE, .reduction = COLLECTIVE_REDUCTION_COUNT}, "no reduction"},
		{{PLAN_REDUCE, .type = COLLECTIVE_DOUBLE, .bytes = 12}, "whole number of double"},
		{{PLAN_ALLTOALL, .bytes = UINT64_MAX}, "at most 64 GiB"},
		{{PLAN_ALLGATHER, .bytes = 8, .send = memory}, "lacks a buffer"},
		{{PLAN_ALLGATHER, .bytes = 8, .send = memory + 8, .receive = memory}, "overlap"},
		{{PLAN_ALLTOALL, .bytes = 8, .send = memory, .receive = memory}, "overlap"},
	};
	struct typed_lab *typed = slow_lab("switch:2", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(collective_start(party->members[0].member, &cases[i].call, NULL, NULL,
					      &error));
		assert_non_null(strstr(error.text, cases[i].words));
	}
	party_run(party, CALL(PLAN_BARRIER));
	finish(party, typed);
}

static void perf_sweeps_sizes_and_names_a_node_that_dies(void **state UNUSED)
{
	struct typed_lab *typed = slow_lab("ring:4", 1);

	typed_lab_expect(typed, EXIT_WORKED,
			 "perf broadcast --size 1,9k; perf scatter --size 1,9k; perf barrier; "
			 "perf gather --size 1,9k; perf allgather --size 1,9k; "
			 "perf alltoall --size 1,9k; perf reduce --size 1,9k");
	typed_lab_expect(typed, EXIT_WORKED, "on n2 perf allreduce --size 1k-64k --with n4,n1");
	assert_non_null(strstr(typed->out, "All 3 nodes had the right results"));
	typed_lab_expect(typed, EXIT_FAILED, "perf alltoall --size 100M");
	assert_non_null(strstr(typed->err, "need a buffer of over 256 MiB"));
	typed_lab_expect(typed, EXIT_FAILED, "perf barrier --with n9");
	assert_non_null(strstr(typed->err, "n9"));
	typed_lab_expect(typed, EXIT_FAILED, "kill n3 --after 50ms; perf allgather --size 1M");
	assert_non_null(strstr(typed->err, "rank 2 on n3 is lost"));
	typed_lab_free(typed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_operation_is_right_wherever_the_members_are),
		cmocka_unit_test(tiny_blocks_take_two_steps_and_no_plan),
		cmocka_unit_test(every_type_and_reduction_is_right),
		cmocka_unit_test(a_nan_wins_a_minimum_or_maximum_from_either_side),
		cmocka_unit_test(a_sum_has_the_same_bits_however_its_packets_fare),
		cmocka_unit_test(large_blocks_take_the_predicted_time),
		cmocka_unit_test(fast_cables_stay_full_both_ways),
		cmocka_unit_test(a_rail_carries_a_broadcast_once),
		cmocka_unit_test(a_very_large_operation_takes_several_rounds),
		cmocka_unit_test(idle_groups_hold_no_memory_for_sums),
		cmocka_unit_test(a_site_with_another_plan_ends_the_group),
		cmocka_unit_test(an_operation_outlasts_a_cut_and_later_ones_avoid_it),
		cmocka_unit_test(all_name_a_member_that_dies_or_crashes),
		cmocka_unit_test(what_a_member_has_completed_completes_after_it_leaves),
		cmocka_unit_test(all_name_the_member_whose_call_differs),
		cmocka_unit_test(all_name_the_member_that_does_not_join),
		cmocka_unit_test(members_wait_for_the_node_of_rank_0),
		cmocka_unit_test(members_must_list_the_same_members),
		cmocka_unit_test(a_wrong_call_is_refused_and_harms_nothing),
		cmocka_unit_test(perf_sweeps_sizes_and_names_a_node_that_dies),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

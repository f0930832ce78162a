/* How groups fail, and what they outlast. */
#include "support/test.h"

#include "collective/atlas.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/party.h"

static void a_site_with_another_plan_ends_the_group(void **state UNUSED)
{
	const struct collective_call call = {PLAN_ALLGATHER, .bytes = 64 * KIB};
	struct typed_lab *typed = party_slow_lab("ring:4", 1);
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
		struct typed_lab *typed = party_slow_lab(seed % 2 ? "spidergon:6" : "ring:4", seed);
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

		party_run(party, CALL(PLAN_BARRIER)); /* brings the new chart */
		party_run(party, call);
		assert_int_equal(cabling_count(lab, "collective.plans"), plans + lab->size);
		party_finish(party, typed);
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
		struct typed_lab *typed = party_slow_lab(party_shapes[seed / 2 % 6], seed);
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
		party_finish(party, typed);
	}
}

static void what_a_member_has_completed_completes_after_it_leaves(void **state UNUSED)
{
	struct typed_lab *typed = party_slow_lab("ring:6", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_start_all(party, CALL(PLAN_BROADCAST, .bytes = 256 * KIB));
	while (party->members[0].pending > 0)
		timers_step(&typed->lab->timers, TIME_NEVER);
	assert_true(party->members[3].pending > 0);
	party_leave(party, 0, NULL);
	party_wait(party);
	party_expect_right(party);
	expect_blame_by_the_next(party, 0, "rank 0 on n1 has left the group");
	party_finish(party, typed);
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
	struct typed_lab *typed = party_slow_lab("ring:4", 1);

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
	struct typed_lab *typed = party_slow_lab("ring:4", 1);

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
	struct typed_lab *typed = party_slow_lab("switch:3", 1);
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
	party_finish(party, typed);
}

static void members_must_list_the_same_members(void **state UNUSED)
{
	struct typed_lab *typed = party_slow_lab("switch:3", 1);
	struct party *party = party_new(typed->lab, NULL, 0);

	party_join(party, 0, SECOND_NS);
	lab_run(typed->lab, MILLISECOND_NS);
	party->size = 2;
	party_join(party, 1, SECOND_NS);
	party_wait(party);
	party_expect_blame(party, 1, "rank 1 on n2 lists other members");
	party_finish(party, typed);
}

static void none_completes_before_all_have_called(void **state UNUSED)
{
	const struct collective_call call = {PLAN_BROADCAST, .bytes = 64 * KIB};
	struct typed_lab *typed = party_slow_lab("ring:5", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_run(party, call);
	for (uint32_t late = 0; late < party->size; late++) {
		for (uint32_t rank = 0; rank < party->size; rank++)
			if (rank != late)
				party_start(party, rank, call);
		lab_run(typed->lab, 100 * MILLISECOND_NS);
		for (uint32_t rank = 0; rank < party->size; rank++)
			assert_int_equal(party->members[rank].pending, rank != late);
		party_start(party, late, call);
		party_wait(party);
		party_expect_right(party);
	}
	party_finish(party, typed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_site_with_another_plan_ends_the_group),
		cmocka_unit_test(an_operation_outlasts_a_cut_and_later_ones_avoid_it),
		cmocka_unit_test(all_name_a_member_that_dies_or_crashes),
		cmocka_unit_test(what_a_member_has_completed_completes_after_it_leaves),
		cmocka_unit_test(all_name_the_member_whose_call_differs),
		cmocka_unit_test(all_name_the_member_that_does_not_join),
		cmocka_unit_test(members_wait_for_the_node_of_rank_0),
		cmocka_unit_test(members_must_list_the_same_members),
		cmocka_unit_test(none_completes_before_all_have_called),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* How long groups take, in simulated time. */
#include "support/test.h"

#include "support/cabling.h"
#include "support/party.h"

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
	party_finish(party, typed);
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
		struct typed_lab *typed = party_slow_lab(topologies[i], 1);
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
			call.bytes = 0;
			assert_int_equal(collective_predict_ns(party->members[0].member, &call), 0);
		}
		party_finish(party, typed);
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
	party_finish(party, typed);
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
	party_finish(party, typed);
}

/* Once its paths have found their windows. */
static uint64_t warm_time_ns(struct party *party, struct collective_call call, unsigned int runs)
{
	while (runs-- > 0)
		party_run(party, call);
	return party_run(party, call);
}

static uint64_t sending_ns(uint64_t bytes, uint64_t rate_bps)
{
	return bytes * 8 * SECOND_NS / rate_bps;
}

static void a_round_waits_only_for_grants_and_hops(void **state UNUSED)
{
	const uint64_t delay_ns = 2500 * MICROSECOND_NS;
	struct lab_config config = typed_lab_config("switch:4");

	config.link.delay_ns = delay_ns;

	struct typed_lab *typed = typed_lab_new(config);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	for (enum plan_operation operation = 0; operation < PLAN_BARRIER; operation++) {
		uint64_t least_ns = (operation == PLAN_ALLREDUCE ? 3 : 2) * delay_ns;

		assert_in_range(warm_time_ns(party, CALL(operation, .bytes = 64 * KIB), 2),
				least_ns, least_ns + MILLISECOND_NS / 2);
	}
	party_run(party, CALL(PLAN_BROADCAST, .bytes = 2 * MIB));
	assert_int_equal(cabling_count(typed->lab, "collective.multicasts"), 0);
	party_finish(party, typed);
}

static void senders_into_one_port_do_not_overflow_the_switch(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:8"));
	struct party *party = party_assemble(typed->lab, NULL, 0);
	struct collective_call call = CALL(PLAN_ALLTOALL, .bytes = MIB);
	uint64_t elapsed_ns = warm_time_ns(party, call, 1);

	assert_in_range(elapsed_ns, 1,
			collective_predict_ns(party->members[0].member, &call) * 11 / 10);
	assert_int_equal(cabling_count(typed->lab, "tcp.retransmits"),
			 cabling_count(typed->lab, "tcp.probes"));
	party_finish(party, typed);
}

/* The ring has a cable of 60 Mbit/s at n1, and the others have 200. */
static void unequal_links_carry_by_their_rates(void **state UNUSED)
{
	static const uint64_t inflows[] = {
		[PLAN_BROADCAST] = 1, [PLAN_SCATTER] = 3, [PLAN_GATHER] = 3, [PLAN_ALLGATHER] = 3};
	const uint64_t slow_bps = PARTY_SLOW_BPS * 3 / 10;
	struct lab_config config = typed_lab_config("ring:4");
	const struct topology_ends *slow = &config.topology->segments[0].ends;

	config.link.rate_bps = PARTY_SLOW_BPS;
	for (size_t i = 0; i < slow->count; i++)
		config.topology->ends[slow->at[i]].rate_bps = slow_bps;

	struct typed_lab *typed = typed_lab_new(config);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	for (enum plan_operation operation = 0; operation < ARRAY_SIZE(inflows); operation++) {
		uint64_t bound_ns = sending_ns(inflows[operation] * MIB, PARTY_SLOW_BPS + slow_bps);

		assert_in_range(warm_time_ns(party, CALL(operation, .bytes = MIB), 1), bound_ns,
				bound_ns * 5 / 4);
	}
	party_finish(party, typed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tiny_blocks_take_two_steps_and_no_plan),
		cmocka_unit_test(large_blocks_take_the_predicted_time),
		cmocka_unit_test(fast_cables_stay_full_both_ways),
		cmocka_unit_test(a_rail_carries_a_broadcast_once),
		cmocka_unit_test(a_round_waits_only_for_grants_and_hops),
		cmocka_unit_test(senders_into_one_port_do_not_overflow_the_switch),
		cmocka_unit_test(unequal_links_carry_by_their_rates),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

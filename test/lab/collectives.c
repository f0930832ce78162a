/* What groups on real nodes compute. */
#include "support/test.h"

#include <math.h>

#include "base/memory.h"
#include "collective/fold.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/party.h"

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
		struct lab_config config = typed_lab_config(party_shapes[seed % PARTY_SHAPES]);
		uint32_t hosts[10];
		uint32_t size = 1 + random_below(&random, ARRAY_SIZE(hosts));

		if (seed % 5 == 0) {
			topology_free(config.topology);
			config.topology = graph_random(&random, 7, 5);
		}
		for (size_t end = 0; seed % 7 < 3 && end < config.topology->end_count; end++)
			config.topology->ends[end].rate_bps =
				config.link.rate_bps / (1 + random_below(&random, 4));
		if (seed % 7 == 2 || seed % 7 == 3)
			config.link.delay_ns = MILLISECOND_NS;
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
		party_finish(party, typed);
	}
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
	party_finish(party, typed);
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
		party_finish(party, typed);
	}
	free(first);
}

static void a_very_large_operation_takes_several_rounds(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2"));
	struct party *party = party_assemble(typed->lab, NULL, 0);

	party_run(party, CALL(PLAN_ALLREDUCE, .type = COLLECTIVE_INT64, .bytes = 33 * MIB + 8));
	party_run(party, CALL(PLAN_GATHER, .root = 1, .bytes = 32 * MIB + 3));
	party_finish(party, typed);
}

static void perf_sweeps_sizes_and_names_a_node_that_dies(void **state UNUSED)
{
	struct typed_lab *typed = party_slow_lab("ring:4", 1);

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

static void a_sum_of_floats_has_the_same_bits_at_any_delay(void **state UNUSED)
{
	const struct collective_call call = {PLAN_REDUCE, .type = COLLECTIVE_FLOAT,
					     .bytes = 400 * KIB};
	void *results[2];

	for (size_t i = 0; i < ARRAY_SIZE(results); i++) {
		struct lab_config config = typed_lab_config("ring:5");

		config.link.delay_ns += i * 2 * MILLISECOND_NS;

		struct typed_lab *typed = typed_lab_new(config);
		struct party *party = party_assemble(typed->lab, NULL, 0);

		party->random = random_seeded(1);
		party_run(party, call);
		results[i] = memory_copy(party->members[0].call.receive, call.bytes);
		party_finish(party, typed);
	}
	assert_memory_equal(results[0], results[1], call.bytes);
	free(results[0]);
	free(results[1]);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_operation_is_right_wherever_the_members_are),
		cmocka_unit_test(every_type_and_reduction_is_right),
		cmocka_unit_test(a_nan_wins_a_minimum_or_maximum_from_either_side),
		cmocka_unit_test(a_sum_has_the_same_bits_however_its_packets_fare),
		cmocka_unit_test(a_very_large_operation_takes_several_rounds),
		cmocka_unit_test(perf_sweeps_sizes_and_names_a_node_that_dies),
		cmocka_unit_test(a_sum_of_floats_has_the_same_bits_at_any_delay),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

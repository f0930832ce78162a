/* What groups refuse, and how much memory they hold. */
#include "support/test.h"

#include <malloc.h>

#include "node/node.h"
#include "support/party.h"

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
	party_finish(parties[0], typed);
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
	struct typed_lab *typed = party_slow_lab("switch:2", 1);
	struct party *party = party_assemble(typed->lab, NULL, 0);
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_false(collective_start(party->members[0].member, &cases[i].call, NULL, NULL,
					      &error));
		assert_non_null(strstr(error.text, cases[i].words));
	}
	party_run(party, CALL(PLAN_BARRIER));
	party_finish(party, typed);
}

static void a_block_has_at_most_64_gib(void **state UNUSED)
{
	struct collective_call call = {PLAN_ALLTOALL, .bytes = UINT64_C(64) << 30};
	struct collective_extent extent;
	struct error error;

	assert_true(collective_check(&call, 256, 0, &extent, &error));
	assert_int_equal(extent.send, UINT64_C(1) << 44);
	call.bytes++;
	assert_false(collective_check(&call, 256, 0, &extent, &error));
	assert_non_null(strstr(error.text, "at most 64 GiB"));
}

static void ignore(void *context UNUSED, const struct group_failure *failure UNUSED)
{
}

/* As rank 0, with all other members on n2. */
static struct group_member *join(struct lab *lab, const char *name, uint32_t size,
				 struct error *error)
{
	const char *nodes[GROUP_MEMBERS_MAX + 1] = {"n1"};

	for (uint32_t rank = 1; rank < size; rank++)
		nodes[rank] = "n2";
	return group_join(node_group_owner(lab_node(&lab->members[0]), name)->collectives,
			  &(struct group_request){name, nodes, size, .timeout_ns = SECOND_NS,
						  .joined = ignore},
			  error);
}

static void a_group_has_at_most_256_members_and_a_name_of_63_bytes(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2"));
	char name[65] = {0};
	uint32_t hosts[256];
	struct error error;

	memset(name, 'g', 64);
	assert_null(join(typed->lab, name, 2, &error));
	assert_non_null(strstr(error.text, "63"));
	assert_null(join(typed->lab, "crowd", 257, &error));
	assert_non_null(strstr(error.text, "256"));
	for (size_t rank = 0; rank < ARRAY_SIZE(hosts); rank++)
		hosts[rank] = rank % 2;

	struct party *party = party_new(typed->lab, hosts, ARRAY_SIZE(hosts));

	party->name = name + 1;
	for (uint32_t rank = 0; rank < party->size; rank++)
		party_join(party, rank, SECOND_NS);
	party_run(party, CALL(PLAN_ALLREDUCE, .type = COLLECTIVE_INT64, .bytes = KIB));
	party_finish(party, typed);
}

/* The test counts itself as holding the rest, which spares gigabytes. */
static void the_groups_of_a_node_hold_at_most_4_gib(void **state UNUSED)
{
	const uint64_t rest = (UINT64_C(4) << 30) - 128 * KIB - MIB;
	struct lab_config config = typed_lab_config("switch:2");
	struct error error;

	config.lcores = 2;

	struct typed_lab *typed = typed_lab_new(config);
	struct node *node = lab_node(&typed->lab->members[0]);
	struct party *party = party_assemble(typed->lab, NULL, 0);

	node->group_bytes += rest;
	party_run(party, CALL(PLAN_REDUCE, .bytes = MIB));
	assert_null(join(typed->lab, "another", 2, &error));
	assert_non_null(strstr(error.text, "may hold 4 GiB"));
	party_start_all(party, CALL(PLAN_REDUCE, .bytes = MIB + 1));
	party_wait(party);
	party_expect_blame(party, 0, "may hold 4 GiB");
	party_free(party);
	lab_run(typed->lab, MILLISECOND_NS);
	assert_int_equal(node->group_bytes, rest);

	party = party_assemble(typed->lab, NULL, 0);
	party_run(party, CALL(PLAN_REDUCE, .bytes = MIB));
	party_finish(party, typed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(idle_groups_hold_no_memory_for_sums),
		cmocka_unit_test(a_wrong_call_is_refused_and_harms_nothing),
		cmocka_unit_test(a_block_has_at_most_64_gib),
		cmocka_unit_test(a_group_has_at_most_256_members_and_a_name_of_63_bytes),
		cmocka_unit_test(the_groups_of_a_node_hold_at_most_4_gib),
	};

	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The lab itself, and what a node does as a whole. */
#include <xxhash.h>

#include "base/memory.h"
#include "support/fixture.h"
#include "support/test.h"
#include "support/typed_lab.h"

#define FILE_SIZE (2 << 20)

struct trace {
	const struct timers *timers;
	uint64_t digest;
	size_t packets;
};

static bool note_packet(void *context, const uint8_t *frame, size_t length)
{
	struct trace *trace = context;

	/* Sealed bytes are left out: they cover a file's modification time. */
	trace->digest = XXH3_64bits_withSeed(frame, sizeof(struct rte_ether_hdr),
					     trace->digest + trace->timers->now_ns + length);
	trace->packets++;
	return true;
}

static uint64_t trace_of_rough_run(uint64_t seed)
{
	struct lab_config config = typed_lab_config("switch:6x2");

	config.seed = seed;
	config.lcores = 2;
	config.link.loss = 0.02;
	config.link.reorder = 0.02;

	struct typed_lab *typed = typed_lab_new(config);
	struct trace trace = {.timers = &typed->lab->timers};

	for (size_t i = 0; i < typed->lab->size; i++)
		for (size_t rail = 0; rail < typed->lab->members[i].port_count; rail++)
			wire_tap(typed->lab->members[i].ports[rail], WIRE_SENT, note_packet,
				 &trace);
	typed_lab_make_file(typed, "file", FILE_SIZE);
	typed_lab_expect(typed, EXIT_FAILED, "kill n3 --after 1ms; cast file --rate 2gbit");
	assert_true(typed_lab_has_copy(typed, "n6", "file"));
	assert_true(trace.packets > FILE_SIZE / RTE_ETHER_MTU);
	typed_lab_free(typed);
	return trace.digest;
}

static void the_same_seed_gives_the_same_packets_at_the_same_times(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(1); seed++) {
		uint64_t first = trace_of_rough_run(seed);

		assert_int_not_equal(trace_of_rough_run(seed + 1), first);
		assert_int_equal(trace_of_rough_run(seed), first);
	}
}

static struct rte_mbuf *take_all(struct pools *pools)
{
	struct rte_mbuf *held = NULL;

	for (struct rte_mbuf *mbuf; (mbuf = pool_take(pools, POOL_LARGE_ROOM)) != NULL ||
				    (mbuf = pool_take_urgent(pools)) != NULL;
	     held = mbuf)
		mbuf->next = held;
	return held;
}

static void give_back(struct rte_mbuf *held)
{
	for (struct rte_mbuf *next; held != NULL; held = next) {
		next = held->next;
		held->next = NULL;
		rte_pktmbuf_free(held);
	}
}

static void commands_answer_with_the_pools_run_dry(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:3"));
	struct rte_mbuf *held = take_all(typed_lab_member(typed, "n1")->pools);

	typed_lab_make_file(typed, "file", FILE_SIZE);
	typed_lab_expect(typed, EXIT_WORKED,
			 "show nodes; show ports; show casts; show counters; show pools");
	typed_lab_expect(typed, EXIT_FAILED, "cast file");
	give_back(held);
	assert_true(lab_settle(typed->lab));
	typed_lab_expect(typed, EXIT_WORKED, "cast file");
	assert_true(typed_lab_has_copy(typed, "n3", "file"));
	typed_lab_free(typed);
}

static void a_killed_node_is_remembered_and_comes_back(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:3"));

	typed_lab_make_file(typed, "file", 1000);
	typed_lab_expect(typed, EXIT_FAILED, "kill n3; on n3 show nodes");
	assert_non_null(strstr(typed->err, "n3 is dead"));
	typed_lab_expect(typed, EXIT_FAILED, "kill n1; revive n1; wait nodes 2; cast file");
	assert_non_null(strstr(typed->err, "n3"));
	assert_true(typed_lab_has_copy(typed, "n2", "file"));
	typed_lab_expect(typed, EXIT_WORKED, "revive n3; wait nodes 3; cast file");
	assert_true(typed_lab_has_copy(typed, "n3", "file"));
	typed_lab_free(typed);
}

static void a_command_outlives_the_node_that_it_runs_on(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:3"));

	typed_lab_make_file(typed, "file", FILE_SIZE);
	typed_lab_expect(typed, EXIT_FAILED, "kill n1 --after 5ms; cast file --rate 1gbit");
	assert_false(typed_lab_has_copy(typed, "n2", "file"));
	typed_lab_expect(
		typed, EXIT_FAILED,
		"kill n2 --after 1ms; revive n2 --after 2ms; on n2 wait nodes 9 --timeout 1s");
	typed_lab_expect(typed, EXIT_WORKED, "on n2 wait nodes 2; kill n3 --after 1h");
	typed_lab_free(typed);
}

static void a_cut_cable_carries_nothing_until_it_is_mended(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2x2"));
	const struct wire_counts *second = wire_counts(typed_lab_member(typed, "n2")->ports[1]);
	uint64_t before = second->received_packets;

	typed_lab_make_file(typed, "file", FILE_SIZE);
	typed_lab_expect(typed, EXIT_FAILED, "cut n1 n1");
	assert_non_null(strstr(typed->err, "no cable joins n1 and n1"));
	typed_lab_expect(typed, EXIT_WORKED, "cut s2 n2 --silent; cast file; run 5s");
	assert_true(typed_lab_has_copy(typed, "n2", "file"));
	assert_int_equal(second->received_packets, before);
	typed_lab_expect(typed, EXIT_WORKED, "mend n2 s2; run 5s");
	assert_true(second->received_packets > before);
	typed_lab_free(typed);
}

static uint64_t time_of_copy(struct typed_lab *typed, const char *commands)
{
	uint64_t start_ns = typed->lab->timers.now_ns;

	typed_lab_expect(typed, EXIT_WORKED, commands);
	return typed->lab->timers.now_ns - start_ns;
}

static void a_slow_disk_or_link_takes_its_time(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:4"));
	const uint64_t wire_ns = FILE_SIZE * 8 * SECOND_NS / 100000000;

	typed_lab_make_file(typed, "file", FILE_SIZE);
	assert_true(time_of_copy(typed, "copy file n2:") < 50 * MILLISECOND_NS);
	assert_true(time_of_copy(typed, "slow n3 --disk 50ms; copy file n3:") >
		    100 * MILLISECOND_NS);
	assert_in_range(time_of_copy(typed, "slow n4 --rate 100mbit; copy file n4:"), wire_ns,
			2 * wire_ns);
	typed_lab_free(typed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_same_seed_gives_the_same_packets_at_the_same_times),
		cmocka_unit_test(commands_answer_with_the_pools_run_dry),
		cmocka_unit_test(a_killed_node_is_remembered_and_comes_back),
		cmocka_unit_test(a_command_outlives_the_node_that_it_runs_on),
		cmocka_unit_test(a_cut_cable_carries_nothing_until_it_is_mended),
		cmocka_unit_test(a_slow_disk_or_link_takes_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

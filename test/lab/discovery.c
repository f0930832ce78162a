/* Discovery on real nodes in the lab: each kind of change, what it costs, and the commands. */
#include "discovery/discovery.h"

#include <string.h>

#include "support/cabling.h"
#include "support/kept_log.h"
#include "support/test.h"
#include "support/typed_lab.h"
#include "topology/load.h"

static struct typed_lab *lab_of(struct lab_config config)
{
	struct typed_lab *typed = typed_lab_new(config);

	assert_null(cabling_find_wrong(typed->lab));
	return typed;
}

static struct typed_lab *lab_shaped(const char *shape)
{
	return lab_of(typed_lab_config(shape));
}

static struct typed_lab *lab_described(const char *text)
{
	struct error error;

	return lab_of(lab_defaults(topology_import(text, "text", &error)));
}

/* Every map must be right within the limit. Returns the probes that it took. */
static uint64_t converge(struct lab *lab, uint64_t limit_ms)
{
	uint64_t before = cabling_count(lab, "discovery.probes");
	uint64_t limit_ns = limit_ms * MILLISECOND_NS;

	assert_true(cabling_converge(lab, limit_ns / 10, limit_ns) != TIME_NEVER);
	return cabling_count(lab, "discovery.probes") - before;
}

static void set_cable(struct lab *lab, size_t a, size_t b, enum wire_state state)
{
	assert_true(lab_set_cable_between(&lab->members[a], &lab->members[b], state));
}

static size_t map_size(const struct lab_member *member)
{
	return cabling_map(member)->topology->node_count;
}

static void a_cable_that_goes_or_comes_costs_a_probe_and_one_difference(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("mesh:6x6");
	struct lab *lab = typed->lab;
	uint64_t whole_maps = cabling_count(lab, "discovery.whole_maps");
	uint64_t version = cabling_map(lab->members)->version;

	for (size_t node = 0; node < 30; node += 7) {
		set_cable(lab, node, node + 6, WIRE_NO_CARRIER);
		assert_in_range(converge(lab, 5), 0, 1);
		set_cable(lab, node, node + 6, WIRE_WHOLE);
		assert_in_range(converge(lab, 100), 0, 1);
		assert_int_equal(cabling_map(lab->members)->version, version += 2);
	}
	assert_int_equal(cabling_count(lab, "discovery.whole_maps"), whole_maps);
	assert_int_equal(cabling_count(lab, "discovery.takeovers"), 0);
	typed_lab_free(typed);
}

static void black_holes_and_one_way_cables_are_down_within_a_third_of_a_second(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("ring:5");
	struct lab *lab = typed->lab;

	set_cable(lab, 0, 1, WIRE_SILENT);
	converge(lab, 330);
	set_cable(lab, 0, 1, WIRE_WHOLE);
	converge(lab, 600);

	wire_link(lab->members[2].ports[0])->loss = 1;
	lab_run(lab, 330 * MILLISECOND_NS);
	for (int look = 0; look < 20; look++) {
		for (size_t i = 0; i < lab->size; i++)
			assert_int_equal(cabling_map(&lab->members[i])->topology->segment_count, 4);
		lab_run(lab, 200 * MILLISECOND_NS);
	}
	assert_int_equal(cabling_count(lab, "hello.links_down"), 4);
	typed_lab_free(typed);
}

static void loss_and_long_cables_take_no_link_down(void **state UNUSED)
{
	for (uint64_t delay_ms = 0; delay_ms <= 120; delay_ms += 120) {
		struct lab_config config = typed_lab_config("ring:4");

		config.link.loss = 0.05;
		config.link.delay_ns += delay_ms * MILLISECOND_NS;

		struct typed_lab *typed = lab_of(config);
		uint64_t version = cabling_map(typed->lab->members)->version;

		lab_run(typed->lab, 120 * SECOND_NS);
		assert_int_equal(cabling_count(typed->lab, "hello.links_down"), 0);
		assert_int_equal(cabling_map(typed->lab->members)->version, version);
		typed_lab_free(typed);
	}
}

static void a_flapping_cable_is_damped_and_then_forgiven(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("ring:4");
	struct lab *lab = typed->lab;
	uint64_t version = cabling_map(lab->members)->version;

	for (int flap = 0; flap < 100; flap++) {
		set_cable(lab, 0, 1, WIRE_NO_CARRIER);
		lab_run(lab, 100 * MILLISECOND_NS);
		set_cable(lab, 0, 1, WIRE_WHOLE);
		lab_run(lab, 100 * MILLISECOND_NS);
	}
	assert_in_range(cabling_map(lab->members)->version - version, 8, 30);
	converge(lab, 9000);
	lab_run(lab, 100 * SECOND_NS);
	set_cable(lab, 0, 1, WIRE_NO_CARRIER);
	converge(lab, 5);
	set_cable(lab, 0, 1, WIRE_WHOLE);
	converge(lab, 100);
	typed_lab_free(typed);
}

static void a_dead_manager_is_replaced_and_does_not_unseat_its_successor(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("torus:5x5");
	struct lab *lab = typed->lab;
	struct lab_member *old = cabling_manager(lab, lab->members);
	struct lab_member *witness = &lab->members[old == lab->members];

	lab_kill(old);
	assert_in_range(converge(lab, 1500), 0, 12);

	struct lab_member *successor = cabling_manager(lab, witness);

	assert_ptr_not_equal(successor, old);
	lab_revive(old);
	assert_in_range(converge(lab, 200), 1, 12);
	assert_ptr_equal(cabling_manager(lab, old), successor);
	typed_lab_free(typed);
}

static void a_partition_heals_without_probing_the_group_that_joins(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("mesh:16x2");
	struct lab *lab = typed->lab;

	set_cable(lab, 7, 8, WIRE_NO_CARRIER);
	set_cable(lab, 23, 24, WIRE_NO_CARRIER);
	converge(lab, 1500);
	assert_int_equal(map_size(&lab->members[0]), 16);
	assert_ptr_not_equal(cabling_manager(lab, &lab->members[7]),
			     cabling_manager(lab, &lab->members[8]));
	set_cable(lab, 7, 8, WIRE_WHOLE);
	assert_in_range(converge(lab, 100), 1, 4);
	assert_int_equal(map_size(&lab->members[0]), 32);
	typed_lab_free(typed);
}

static void parallel_looped_and_swapped_cables_are_told_apart(void **state UNUSED)
{
	struct typed_lab *typed = lab_described("a b\na b\nb b\nb c\nc a\n");
	struct lab *lab = typed->lab;

	assert_int_equal(cabling_map(lab->members)->topology->segment_count, 5);
	lab_unplug(&lab->members[0], 0);
	lab_unplug(&lab->members[0], 1);
	lab_run(lab, MILLISECOND_NS);
	lab_plug(&lab->members[0], 0, &lab->members[1], 1);
	lab_plug(&lab->members[0], 1, &lab->members[1], 0);
	converge(lab, 200);
	/* Swapped back too fast for a carrier to drop. */
	lab_plug(&lab->members[0], 0, &lab->members[1], 0);
	lab_plug(&lab->members[0], 1, &lab->members[1], 1);
	converge(lab, 1000);
	lab_set_cable(&lab->members[1], 2, WIRE_SILENT);
	converge(lab, 330);
	assert_int_equal(cabling_map(lab->members)->topology->segment_count, 4);
	typed_lab_free(typed);
}

static void twin_ports_and_a_management_rail_leave_cables_quick(void **state UNUSED)
{
	struct typed_lab *typed = lab_described("a a b b\nb b c c\nc c a a\na b c\n");
	struct lab *lab = typed->lab;

	assert_int_equal(cabling_map(lab->members)->topology->segment_count, 4);
	lab_set_cable(&lab->members[0], 0, WIRE_SILENT);
	lab_set_cable(&lab->members[0], 1, WIRE_SILENT);
	converge(lab, 330);
	typed_lab_free(typed);
}

static void a_switch_costs_an_association_for_each_node_and_outlives_its_leader(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("switch:40");
	struct lab *lab = typed->lab;
	const struct map *map = cabling_map(lab->members);
	size_t leader = 0;

	assert_true(maps_is_flat(lab_node(lab->members)->lcores->maps));
	assert_int_equal(cabling_count(lab, "stream.associations"), 2 * 39);
	for (size_t i = 0; i < lab->size; i++)
		if (map->nodes[i].incarnation < map->nodes[leader].incarnation)
			leader = i;
	lab_kill(&lab->members[leader]);
	converge(lab, 8000);
	lab_revive(&lab->members[leader]);
	converge(lab, 500);
	typed_lab_free(typed);
}

static void a_neighbour_with_another_key_never_enters_the_map(void **state UNUSED)
{
	struct typed_lab *typed = lab_shaped("ring:4");
	struct lab *lab = typed->lab;

	lab_kill(&lab->members[1]);
	converge(lab, 1500);
	lab->members[1].key.bytes[0] ^= 1;
	lab_revive(&lab->members[1]);

	uint64_t version = cabling_map(lab->members)->version;

	lab_run(lab, 5 * SECOND_NS);
	assert_true(typed_lab_counter(typed, "n1", "hello.drop_other_key") > 0);
	assert_int_equal(cabling_map(lab->members)->version, version);
	assert_int_equal(map_size(&lab->members[0]), 3);
	assert_int_equal(map_size(&lab->members[1]), 1);
	typed_lab_free(typed);
}

static void count_node(void *count, const char *name UNUSED, const struct map_node *node UNUSED)
{
	++*(size_t *)count;
}

/* Runs the lab for a while. Returns whether a map hid a node for its name in that time. */
static bool run_and_find_namesakes(struct lab *lab)
{
	bool found = false;

	for (unsigned int step = 0; step < 1000; step++) {
		lab_run(lab, MILLISECOND_NS);
		for (size_t i = 0; i < lab->size; i++) {
			size_t count = 0;

			if (lab_node(&lab->members[i]) == NULL)
				continue;
			maps_each_node(lab_node(&lab->members[i])->lcores->maps, count_node,
				       &count);
			found |= count > map_size(&lab->members[i]);
		}
	}
	return found;
}

static void only_namesakes_that_both_live_are_logged(void **state UNUSED)
{
	struct lab_config config = typed_lab_config("ring:6");
	struct kept_log log;

	kept_log_open(&log, &config);

	struct typed_lab *typed = lab_of(config);
	struct lab *lab = typed->lab;
	size_t false_alarms = 0;

	/* Its neighbour on the silent cable doesn't hear of the restart. */
	for (size_t i = 0; i < 2 * lab->size; i++) {
		struct lab_member *member = &lab->members[i % lab->size];

		lab_set_cable(member, 0, WIRE_SILENT);
		lab_kill(member);
		lab_run(lab, MILLISECOND_NS);
		lab_revive(member);
		false_alarms += run_and_find_namesakes(lab);
		lab_set_cable(member, 0, WIRE_WHOLE);
		converge(lab, 8000);
	}
	lab_run(lab, 11 * SECOND_NS);
	assert_true(false_alarms > 0);
	assert_int_equal(kept_log_count(&log, "two nodes are named"), 0);

	lab_kill(&lab->members[5]);
	converge(lab, 8000);
	lab->members[5].pipeline->node.name[1] = '3';
	lab_revive(&lab->members[5]);
	assert_true(run_and_find_namesakes(lab));
	lab_run(lab, 60 * SECOND_NS);
	assert_int_equal(kept_log_count(&log, "n1: two nodes are named n3"), 1);
	typed_lab_free(typed);
	kept_log_close(&log);
}

static void expect_text(struct typed_lab *typed, enum exit_status status, const char *commands,
			const char *text)
{
	typed_lab_expect(typed, status, commands);
	if (strstr(typed->out, text) == NULL)
		fail_msg("\"%s\" printed no \"%s\":\n%s", commands, text, typed->out);
}

static void commands_show_check_and_probe_the_map(void **state UNUSED)
{
	struct lab_config config = typed_lab_config("ring:6");

	config.lcores = 2;

	struct typed_lab *typed = lab_of(config);

	expect_text(typed, EXIT_WORKED, "show map", "6 nodes, 6 cables, 0 rails");
	expect_text(typed, EXIT_WORKED, "show map --json", "\"a\": \"n1\", \"b\": \"n2\"");
	expect_text(typed, EXIT_WORKED, "show map --dot", "\"n1\" -- \"n2\"");
	expect_text(typed, EXIT_WORKED, "show map --load --json", "\"unmeasured_nodes\": 0");
	assert_null(strstr(typed->out, "_load_bps\": 0"));
	expect_text(typed, EXIT_WORKED, "perf ping n3 --time 1ms; show map --routes --json",
		    "{\"from\": \"n2\", \"to\": \"n3\"}");
	expect_text(typed, EXIT_WORKED, "on n4 rediscover --full", "6 nodes, after 5 probes");
	expect_text(typed, EXIT_WORKED, "check map ring:6", "matches");
	expect_text(typed, EXIT_FAILED, "check map ring:5", "extra node: n6\nmissing cable: n1 n5");
	expect_text(typed, EXIT_FAILED, "cut n1 n2; check map ring:6", "missing cable: n1 n2\n");
	expect_text(typed, EXIT_WORKED, "kill n4; run 2s; revive n4; on n4 show map", "6 nodes");
	typed_lab_expect(typed, EXIT_USAGE, "check map ring:x");
	typed_lab_free(typed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cable_that_goes_or_comes_costs_a_probe_and_one_difference),
		cmocka_unit_test(
			black_holes_and_one_way_cables_are_down_within_a_third_of_a_second),
		cmocka_unit_test(loss_and_long_cables_take_no_link_down),
		cmocka_unit_test(a_flapping_cable_is_damped_and_then_forgiven),
		cmocka_unit_test(a_dead_manager_is_replaced_and_does_not_unseat_its_successor),
		cmocka_unit_test(a_partition_heals_without_probing_the_group_that_joins),
		cmocka_unit_test(parallel_looped_and_swapped_cables_are_told_apart),
		cmocka_unit_test(twin_ports_and_a_management_rail_leave_cables_quick),
		cmocka_unit_test(
			a_switch_costs_an_association_for_each_node_and_outlives_its_leader),
		cmocka_unit_test(a_neighbour_with_another_key_never_enters_the_map),
		cmocka_unit_test(only_namesakes_that_both_live_are_logged),
		cmocka_unit_test(commands_show_check_and_probe_the_map),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

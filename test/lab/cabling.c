/* The lab's own cables: what the nodes find must follow what the lab was told to do. */
#include <string.h>

#include "support/graphs.h"
#include "support/test.h"
#include "support/typed_lab.h"
#include "topology/compare.h"

static void expect_wiring(struct typed_lab *typed, const char *text)
{
	struct topology *expected = graph_of(text);
	struct topology *wiring = lab_wiring(typed->lab);
	FILE *file = fopen("expected", "we");

	assert_true(topology_equal(expected, wiring));
	fputs(text, file);
	fclose(file);
	typed_lab_expect(typed, EXIT_WORKED, "run 10s; check map expected");
	topology_free(expected);
	topology_free(wiring);
}

static void cut_and_mend_take_parallel_and_looped_cables_one_at_a_time(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(lab_defaults(graph_of("a b\na b\nb b\nb c c")));

	typed_lab_expect(typed, EXIT_WORKED, "cut a b; cut b b --silent");
	expect_wiring(typed, "a b\nb c");
	typed_lab_expect(typed, EXIT_WORKED, "cut b a; mend b b; mend a b; kill c");
	expect_wiring(typed, "a b\nb b");
	typed_lab_expect(typed, EXIT_FAILED, "cut a c");
	assert_non_null(strstr(typed->err, "no cable joins a and c"));
	typed_lab_free(typed);
}

static void cables_have_no_addresses_and_rails_keep_their_own_rate(void **state UNUSED)
{
	struct typed_lab *typed = typed_lab_new(lab_defaults(graph_of("a b\nb c\na b c 1gbit")));
	struct port **ports = typed_lab_member(typed, "a")->ports;

	assert_true(ports[0]->address == 0 && ports[1]->address != 0);
	assert_int_equal(wire_link(ports[0])->rate_bps, 10 * wire_link(ports[1])->rate_bps);
	typed_lab_expect(typed, EXIT_FAILED, "cut a c");
	assert_non_null(strstr(typed->err, "as in \"a s3\""));
	typed_lab_free(typed);
}

static void cables_can_be_swapped_added_and_taken_away(void **state UNUSED)
{
	struct lab_config config = lab_defaults(graph_of("a b\nc d\nb c"));

	config.spare_ports = 1;

	struct typed_lab *typed = typed_lab_new(config);
	struct lab_member *nodes = typed->lab->members;

	lab_plug(&nodes[0], 0, &nodes[2], 0);
	lab_plug(&nodes[1], 0, &nodes[3], 0);
	lab_plug(&nodes[0], 1, &nodes[3], 1);
	expect_wiring(typed, "a c\nb d\nb c\na d");
	lab_unplug(&nodes[1], 1);
	assert_false(nodes[2].ports[1]->driver->link(nodes[2].ports[1]).up);
	expect_wiring(typed, "a c\nb d\na d");
	typed_lab_free(typed);
}

static void a_cast_uses_a_rail_beside_its_trees_only_if_that_is_fast(void **state UNUSED)
{
	static const char *const texts[] = {"a b c 100mbit\na b\nb c\nc a", "a b c\na b\nb c\nc a"};
	const size_t size = 4 << 20;

	for (size_t fast = 0; fast < ARRAY_SIZE(texts); fast++) {
		struct typed_lab *typed = typed_lab_new(lab_defaults(graph_of(texts[fast])));
		const struct wire_counts *rail = wire_counts(typed->lab->members[0].ports[0]);
		uint64_t before = rail->sent_bytes;

		typed_lab_make_file(typed, "file", size);
		typed_lab_expect(typed, EXIT_WORKED, "cast file");
		assert_true(typed_lab_has_copy(typed, "c", "file"));
		assert_in_range(rail->sent_bytes - before, fast ? size / 8 : 0,
				fast ? size : size / 200);
		typed_lab_free(typed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cut_and_mend_take_parallel_and_looped_cables_one_at_a_time),
		cmocka_unit_test(cables_have_no_addresses_and_rails_keep_their_own_rate),
		cmocka_unit_test(cables_can_be_swapped_added_and_taken_away),
		cmocka_unit_test(a_cast_uses_a_rail_beside_its_trees_only_if_that_is_fast),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Commands that ask a node, and `perf`, typed into a lab. */
#include <string.h>

#include "base/memory.h"
#include "cast/cast.h"
#include "control/json.h"
#include "perf/histogram.h"
#include "support/test.h"
#include "support/typed_lab.h"

#define LINK_BPS UINT64_C(1000000000)
#define DELAY_NS (100 * MICROSECOND_NS)

static struct typed_lab *typed;
static json_t *result;

static void open_lab(const char *topology, unsigned int lcores)
{
	struct lab_config config = typed_lab_config(topology);

	config.link.rate_bps = LINK_BPS;
	config.link.delay_ns = DELAY_NS;
	config.lcores = lcores;
	typed = typed_lab_new(config);
}

static int close_lab(void **state UNUSED)
{
	typed_lab_free(typed);
	json_decref(result);
	result = NULL;
	return 0;
}

/* Returns the array `key` of the command's result. */
static json_t *ask(enum exit_status status, const char *command, const char *key)
{
	char *line = string_format("%s --json", command);

	typed_lab_expect(typed, status, line);
	free(line);
	json_decref(result);
	result = json_loads(typed->out, 0, NULL);
	assert_non_null(result);
	return json_object_get(result, key);
}

static json_t *measure(const char *command)
{
	return json_array_get(ask(EXIT_WORKED, command, "results"), 0);
}

static void expect_error(const char *commands, const char *part)
{
	typed_lab_expect(typed, EXIT_FAILED, commands);
	if (strstr(typed->err, part) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", typed->err, part);
}

static void a_node_that_is_away_is_named_until_it_is_forgotten(void **state UNUSED)
{
	open_lab("switch:3", 1);
	typed_lab_make_file(typed, "file", 100);
	expect_error("forget n3", "n3");
	expect_error("kill n3; run 60s; wait nodes 3 --timeout 50ms", "2 of 3 nodes up; away: n3");
	assert_string_equal(
		json_get_text(json_array_get(ask(EXIT_WORKED, "show nodes", "nodes"), 2), "state"),
		"away");
	expect_error("cast file", "1 of 2 nodes failed; n3");
	typed_lab_expect(typed, EXIT_WORKED, "forget n3; cast file");
	typed_lab_expect(typed, EXIT_WORKED, "revive n3 --after 1s; wait nodes 3");
}

static void a_cast_goes_only_where_it_is_told(void **state UNUSED)
{
	open_lab("switch:5", 1);
	typed_lab_make_file(typed, "file", 100);
	expect_error("cast file --except N3", "did you mean \"n3\"?");
	expect_error("cast file --except n[2-5]", "no receiver");
	expect_error("copy file n1:", "n1 is this node");
	assert_int_equal(typed_lab_count_files(typed, "n2"), 0);

	assert_int_equal(
		json_array_size(ask(EXIT_WORKED, "cast file --to n[1-4] --except n3", "nodes")), 2);
	assert_string_equal(json_get_text(result, "skipped"), "n1");
	assert_true(typed_lab_has_copy(typed, "n2", "file") &&
		    typed_lab_has_copy(typed, "n4", "file"));
	assert_int_equal(typed_lab_count_files(typed, "n3") + typed_lab_count_files(typed, "n5"),
			 0);

	expect_error("cast file --to n5,n9", "no node \"n9\" has been seen under this key\n");
	assert_true(typed_lab_has_copy(typed, "n5", "file"));
}

static void the_result_names_what_set_the_pace(void **state UNUSED)
{
	open_lab("switch:3", 1);
	typed_lab_make_file(typed, "file", 4 << 20);
	assert_in_range(
		json_integer_value(ask(EXIT_WORKED, "cast file --rate 200mbit", "rate_bps")),
		LINK_BPS / 10, LINK_BPS / 4);
	assert_string_equal(json_get_text(result, "pace"), "rate_limit");
	assert_string_equal(
		json_string_value(ask(EXIT_WORKED, "cast file --rate 9gbit --into b", "pace")),
		"link");
}

static void help_states_the_fanouts_that_casts_use(void **state UNUSED)
{
	assert_int_equal(strtoul(option_table[OPTION_FANOUT].preset, NULL, 10),
			 CAST_FANOUT_DEFAULT);
	assert_int_equal(option_table[OPTION_FANOUT].high, CAST_FANOUT_MAX);
}

static void each_mode_of_perf_finds_the_rate_of_the_link(void **state UNUSED)
{
	static const char *const commands[] = {
		"perf send n2 --time 40ms",
		"perf write n2 --size 1M --time 10ms",
		"perf read n2 --streams 5 --time 10ms",
	};

	open_lab("switch:2", 2);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		assert_in_range(json_get_count(measure(commands[i]), "rate_bps"), LINK_BPS * 3 / 4,
				LINK_BPS);
}

static void perf_uses_as_many_paths_as_it_may(void **state UNUSED)
{
	open_lab("switch:2x2", 1);
	assert_in_range(json_get_count(measure("perf write n2"), "rate_bps"), LINK_BPS * 3 / 2,
			2 * LINK_BPS);
	assert_in_range(json_get_count(measure("perf read n2 --paths 1"), "rate_bps"), LINK_BPS / 2,
			LINK_BPS);
}

static void streams_spread_over_the_lcores_of_both_ends(void **state UNUSED)
{
	open_lab("switch:2", 2);
	measure("perf write n2 --streams 2 --time 10ms");

	const json_t *associations = ask(EXIT_WORKED, "show streams", "associations");

	assert_int_equal(json_array_size(associations), 2);
	for (size_t i = 0; i < 2; i++) {
		const json_t *association = json_array_get(associations, i);
		const json_t *path = json_array_get(json_object_get(association, "paths"), 0);

		assert_int_equal(json_get_count(association, "lcore"), i);
		assert_int_equal(json_get_count(association, "peer_lcore"), i);
		assert_true(json_get_count(path, "sent_bytes") > LINK_BPS / 8 / 100 / 4);
	}
}

static double loss_shown_after_writes(void)
{
	measure("perf write n2 --time 50ms");

	const json_t *association =
		json_array_get(ask(EXIT_WORKED, "show streams", "associations"), 0);

	return json_real_value(
		json_object_get(json_array_get(json_object_get(association, "paths"), 0), "loss"));
}

static void a_path_shows_the_loss_of_its_link(void **state UNUSED)
{
	open_lab("switch:2", 1);
	wire_link(typed_lab_member(typed, "n2")->ports[0])->loss = 0.02;
	assert_float_equal(loss_shown_after_writes(), 0.02, 0.007);
}

static void what_only_came_late_is_not_shown_as_lost(void **state UNUSED)
{
	open_lab("switch:2", 1);
	wire_link(typed_lab_member(typed, "n2")->ports[0])->reorder = 0.05;
	assert_float_equal(loss_shown_after_writes(), 0, 1e-6);
	assert_true(typed_lab_counter(typed, "n1", "tcp.needless_retransmits") > 0);
}

static void a_stream_outlasts_two_seconds_without_any_path(void **state UNUSED)
{
	open_lab("switch:2", 1);

	const json_t *row = measure("perf send n2 --time 1ms");

	assert_true(json_get_ns(row, "longest_pause_seconds") < SECOND_NS);
	typed_lab_expect(typed, EXIT_WORKED,
			 "cut n2 s1 --silent --after 5ms; mend n2 s1 --after 2s");
	row = measure("perf send n2 --time 10ms");
	assert_true(json_get_ns(row, "longest_pause_seconds") > SECOND_NS);
}

static void pings_find_the_delay_of_the_link_at_each_size(void **state UNUSED)
{
	open_lab("switch:2", 1);

	const json_t *rows = ask(EXIT_WORKED, "perf ping n2 --size 64-4k --time 5ms", "results");
	uint64_t small_ns = json_get_ns(json_array_get(rows, 0), "p50_seconds");

	assert_int_equal(json_array_size(rows), 7);
	assert_in_range(small_ns, 2 * DELAY_NS, 5 * DELAY_NS);
	assert_true(json_get_ns(json_array_get(rows, 6), "p50_seconds") > small_ns);
	assert_true(json_get_count(measure("perf ping n2 --beside-bulk"), "bulk_rate_bps") >
		    LINK_BPS / 2);
}

static void perf_fails_when_its_peer_does(void **state UNUSED)
{
	open_lab("switch:2", 2);
	expect_error("perf ping n7", "n7");
	expect_error("perf send n2 --size 2M", "at most 1.00 MiB");
	expect_error("kill n2 --after 2ms; perf read n2 --streams 4 --size 1k,2k", "n2");
}

static void percentiles_are_within_their_stated_error(void **state UNUSED)
{
	struct histogram *halves = NEW_ARRAY(struct histogram, 2);

	for (uint64_t i = 1; i <= 1000; i++)
		histogram_add(&halves[i % 2], i * i * i);
	histogram_merge(&halves[0], &halves[1]);
	for (uint64_t i = 1; i <= 1000; i++) {
		uint64_t exact = i * i * i;

		assert_in_range(histogram_percentile(halves, ((double)i - 0.5) / 1000),
				exact - exact / 250, exact + exact / 250);
	}
	free(halves);
}

#define TEST(name) cmocka_unit_test_teardown(name, close_lab)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_node_that_is_away_is_named_until_it_is_forgotten),
		TEST(a_cast_goes_only_where_it_is_told),
		TEST(the_result_names_what_set_the_pace),
		cmocka_unit_test(help_states_the_fanouts_that_casts_use),
		TEST(each_mode_of_perf_finds_the_rate_of_the_link),
		TEST(perf_uses_as_many_paths_as_it_may),
		TEST(streams_spread_over_the_lcores_of_both_ends),
		TEST(a_path_shows_the_loss_of_its_link),
		TEST(what_only_came_late_is_not_shown_as_lost),
		TEST(a_stream_outlasts_two_seconds_without_any_path),
		TEST(pings_find_the_delay_of_the_link_at_each_size),
		TEST(perf_fails_when_its_peer_does),
		cmocka_unit_test(percentiles_are_within_their_stated_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

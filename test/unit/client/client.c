/* What users read, against a node that answers as each test tells it to. */
#include <signal.h>
#include <string.h>

#include "base/memory.h"
#include "client/checkup.h"
#include "client/jobs.h"
#include "client/progress.h"
#include "support/test.h"

static struct {
	const char *answer; /* JSON; NULL to be interrupted instead */
	unsigned int calls;
	char out[16384];
	char err[4096];
} rig;

static void cancelled(void *context, const char *cause)
{
	call_fail(context, "%s", cause);
}

static void start(void *context UNUSED, struct call *call, struct reader attachment UNUSED)
{
	rig.calls++;
	if (rig.answer != NULL)
		call_finish(call, json_loads(rig.answer, 0, NULL));
	else
		call_on_cancel(call, cancelled, call);
}

static bool press_control_c(void *world UNUSED)
{
	return raise(SIGINT) == 0;
}

static struct channel *connect_node(struct client *client UNUSED, const char *node UNUSED,
				    const struct invocation *invocation UNUSED,
				    struct error *error UNUSED)
{
	return channel_open_local(&(struct local_node){.start = start, .step = press_control_c});
}

static FILE *open_output(void)
{
	rig.out[0] = '\0';
	return fmemopen(rig.out, sizeof(rig.out), "w");
}

static enum exit_status run(const char *commands, const char *answer)
{
	struct client client = {
		.connect = connect_node,
		.out = open_output(),
		.err = fmemopen(rig.err, sizeof(rig.err), "w"),
	};

	rig.answer = answer;
	rig.calls = 0;
	rig.err[0] = '\0';

	enum exit_status status = client_run_text(&client, commands);

	fclose(client.out);
	fclose(client.err);
	return status;
}

static void tables_are_aligned_and_escaped(void **state UNUSED)
{
	assert_int_equal(run("show counters",
			     "{\"counters\": [{\"name\": \"a\\u001b[2J\", \"value\": 1234567, "
			     "\"help\": \"x\"}, {\"name\": \"b\", \"value\": 1}]}"),
			 EXIT_WORKED);
	assert_string_equal(rig.out, "COUNTER     VALUE  MEANING\n"
				     "a\\x1b[2J  1234567  x\n"
				     "b               1  -\n");
}

static void every_outcome_is_one_line_of_json(void **state UNUSED)
{
	assert_int_equal(run("show pools --json", "{\"pools\": []}"), EXIT_WORKED);
	assert_string_equal(rig.out, "{\"ok\": true, \"pools\": []}\n");
	assert_int_equal(run("forget n2 --json", "{\"ok\": false, \"error\": \"no\"}"),
			 EXIT_FAILED);
	assert_string_equal(rig.out, "{\"ok\": false, \"error\": \"no\"}\n");
	assert_string_equal(rig.err, "weft: no\n");
	assert_int_equal(run("\xff --json", "{}"), EXIT_USAGE);
	assert_non_null(strstr(rig.out, "{\"ok\": false, \"error\": \"no command \\\"\\\\xff\\\""));
}

static void a_script_goes_on_after_a_failure_but_never_starts_with_bad_usage(void **state UNUSED)
{
	assert_int_equal(run("show pools; show ports; quit; show nodes", "{\"ok\": false}"),
			 EXIT_FAILED);
	assert_int_equal(rig.calls, 2);
	assert_int_equal(run("show pools; kill n2", "{}"), EXIT_USAGE);
	assert_int_equal(rig.calls, 0);
}

static void control_c_cancels_the_command_and_the_rest_of_the_script(void **state UNUSED)
{
	assert_int_equal(run("wait nodes 2; show pools", NULL), EXIT_FAILED);
	assert_int_equal(rig.calls, 1);
	assert_string_equal(rig.err, "weft: interrupted\n");
}

static void senseless_transfers_never_reach_the_node(void **state UNUSED)
{
	static const char *const commands[] = {
		"copy a b",	   "copy n2:a n3:",	 "copy n2:a n2:b c",
		"copy a root@n2:", "copy n2:a b --as c", "cast -",
		"cast a b --as c", "cast a --to n[2-1]", "on n2 cast a",
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		assert_int_equal(run(commands[i], "{}"), EXIT_USAGE);
		assert_int_equal(rig.calls, 0);
	}
}

static void every_command_has_help_that_fits_a_terminal(void **state UNUSED)
{
	for (size_t i = 0; i < COMMAND_COUNT; i++) {
		char *command = string_format("%s --help", command_table[i].name);

		if (run(command, "{}") != EXIT_WORKED)
			fail_msg("%s: %s", command, rig.err);
		assert_memory_equal(rig.out, "usage: ", strlen("usage: "));
		for (const char *line = rig.out; *line != '\0'; line = strchr(line, '\n') + 1)
			assert_in_range(strcspn(line, "\n"), 0, 80);
		free(command);
	}
}

static void the_bar_shows_rate_and_time_left(void **state UNUSED)
{
	struct progress_bar bar = {.terminal = open_output()};
	json_t *progress = json_pack("{ss sf si si}", "state", "moving", "seconds", 2.0,
				     "done_bytes", 250000000, "bytes", 1000000000);

	progress_bar_draw(&bar, progress);
	fclose(bar.terminal);
	json_decref(progress);
	assert_string_equal(
		rig.out,
		"\r[#####               ] 25%  238 MiB of 954 MiB  1.00 Gbit/s  6.00 s left\033[K");
}

/* Of an input chain with this policy and one rule. */
static size_t firewall_warnings(const char *policy, const char *ports, const char *verdict)
{
	json_t *findings = json_array();
	json_t *ruleset =
		json_pack("{s[{s{ss ss ss ss}} {s{ss ss s[{s{ss s{s{ss ss}} so}} {sn}]}}]}",
			  "nftables", "chain", "family", "inet", "name", "input", "hook", "input",
			  "policy", policy, "rule", "family", "inet", "chain", "input", "expr",
			  "match", "op", "==", "left", "payload", "protocol", "udp", "field",
			  "dport", "right", json_loads(ports, JSON_DECODE_ANY, NULL), verdict);

	assert_non_null(ruleset);
	checkup_ruleset(findings, ruleset, 7471);

	size_t warnings = checkup_count(findings, VERDICT_WARNING);

	json_decref(ruleset);
	json_decref(findings);
	return warnings;
}

static void the_doctor_suspects_only_rules_that_concern_the_port(void **state UNUSED)
{
	assert_int_equal(firewall_warnings("accept", "53", "drop"), 0);
	assert_int_equal(firewall_warnings("accept", "7471", "drop"), 1);
	assert_int_equal(firewall_warnings("accept", "{\"range\": [7000, 8000]}", "reject"), 1);
	assert_int_equal(firewall_warnings("drop", "53", "accept"), 1);
	assert_int_equal(firewall_warnings("drop", "{\"set\": [53, 7471]}", "accept"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tables_are_aligned_and_escaped),
		cmocka_unit_test(every_outcome_is_one_line_of_json),
		cmocka_unit_test(a_script_goes_on_after_a_failure_but_never_starts_with_bad_usage),
		cmocka_unit_test(control_c_cancels_the_command_and_the_rest_of_the_script),
		cmocka_unit_test(senseless_transfers_never_reach_the_node),
		cmocka_unit_test(every_command_has_help_that_fits_a_terminal),
		cmocka_unit_test(the_bar_shows_rate_and_time_left),
		cmocka_unit_test(the_doctor_suspects_only_rules_that_concern_the_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

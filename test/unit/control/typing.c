/* What users type: quantities, command lines, scripts and lists of nodes. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "control/invocation.h"
#include "control/json.h"
#include "control/node_list.h"
#include "control/script.h"
#include "control/size_list.h"
#include "support/test.h"

static struct error error;

static void assert_error_has(const char *part)
{
	if (strstr(error.text, part) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", error.text, part);
}

static void quantities_are_read_in_their_units(void **state UNUSED)
{
	static const struct {
		bool (*parse)(const char *text, uint64_t *value, struct error *error);
		const char *text;
		uint64_t value;
	} cases[] = {
		{parse_size, "4096", 4096},
		{parse_size, "64k", 65536},
		{parse_size, "1.5 GiB", UINT64_C(3) << 29},
		{parse_rate, "2.5gbit", 2500000000},
		{parse_rate, "200Mbit/s", 200000000},
		{parse_duration, "0", 0},
		{parse_duration, "0.1s", 100 * MILLISECOND_NS},
		{parse_duration, "5us", 5000},
		{parse_duration, "2m", 120 * SECOND_NS},
	};
	uint64_t value;
	double fraction;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(cases[i].parse(cases[i].text, &value, &error));
		assert_int_equal(value, cases[i].value);
	}
	assert_true(parse_percent("100%", &fraction, &error));
	assert_true(fraction == 1);
}

static void doubtful_quantities_are_refused(void **state UNUSED)
{
	static const char *const sizes[] = {"",	   "k",	   "-1",    "1e3", "0x10",
					    "nan", "1,5k", "1.2.3", "0.5", "99999999T"};
	uint64_t value;
	double fraction;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		assert_false(parse_size(sizes[i], &value, &error));
	assert_false(parse_rate("100MB", &value, &error));
	assert_false(parse_rate("100", &value, &error));
	assert_false(parse_duration("30", &value, &error));
	assert_error_has("30s");
	assert_false(parse_percent("0.01", &fraction, &error));
	assert_false(parse_percent("101%", &fraction, &error));
	assert_false(parse_count("18446744073709551616", 0, UINT64_MAX, &value, &error));
	assert_false(parse_count("-1", 0, UINT64_MAX, &value, &error));
}

static void quantities_are_printed_with_three_digits(void **state UNUSED)
{
	assert_string_equal(format_size(0).text, "0 B");
	assert_string_equal(format_size(1536).text, "1.50 KiB");
	assert_string_equal(format_rate(999999999).text, "1.00 Gbit/s");
	assert_string_equal(format_duration(12345678).text, "12.3 ms");
	assert_string_equal(format_duration(90 * SECOND_NS).text, "1.50 min");
}

static void escaping_leaves_only_printable_text(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"mod\xc3\xa8le \xf0\x9f\xa7\xb5", "mod\xc3\xa8le \xf0\x9f\xa7\xb5"},
		{"\033[2J\n", "\\x1b[2J\\x0a"},
		{"\xc2\x9b", "\\xc2\\x9b"},
		{"\xc0\xaf", "\\xc0\\xaf"},
		{"\xed\xa0\x80", "\\xed\\xa0\\x80"},
		{"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},
		{"a\xe2\x82", "a\\xe2\\x82"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *once = text_escape(cases[i][0]);
		char *twice = text_escape(once);

		assert_string_equal(once, cases[i][1]);
		assert_string_equal(twice, once);
		free(once);
		free(twice);
	}
}

static bool parse_line(struct invocation *invocation, const char *line)
{
	struct script script;

	assert_true(script_parse(&script, line, &error));

	bool ok = invocation_parse(invocation, (const char *const *)script.statements[0].words,
				   script.statements[0].count, &error);

	script_release(&script);
	return ok;
}

static void options_stand_anywhere_before_two_dashes(void **state UNUSED)
{
	struct invocation parsed;

	assert_true(parse_line(
		&parsed, "--socket s copy a --rate=1gbit - --exclude x --exclude y -- --json n2:"));
	assert_int_equal(parsed.id, COMMAND_COPY);
	assert_int_equal(parsed.arguments[0].count, 3);
	assert_string_equal(parsed.arguments[0].texts[2], "--json");
	assert_string_equal(parsed.arguments[1].text, "n2:");
	assert_string_equal(parsed.options[OPTION_SOCKET].text, "s");
	assert_int_equal(parsed.options[OPTION_RATE].number, 1000000000);
	assert_int_equal(parsed.options[OPTION_EXCLUDE].count, 2);
	assert_false(invocation_has(&parsed, OPTION_JSON));
	invocation_release(&parsed);

	assert_true(parse_line(&parsed, "wait nodes 3"));
	assert_int_equal(parsed.options[OPTION_TIMEOUT].number, 30 * SECOND_NS);
	invocation_release(&parsed);
}

static void bad_usage_names_the_cause_and_the_way_out(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"csat f", "did you mean \"cast\"?"},
		{"nodes", "did you mean \"show nodes\"?"},
		{"show prots", "did you mean \"show ports\"?"},
		{"perf", "send, write, read, ping, broadcast"},
		{"cast f --dryrun", "did you mean --dry-run?"},
		{"cast f -to n2", "did you mean --to?"},
		{"cast", "PATH is missing"},
		{"copy f", "DESTINATION is missing"},
		{"cast f --to", "--to needs a value"},
		{"cast f --into --dry-run", "--into needs a value"},
		{"cast f --to ''", "--to: it is empty"},
		{"cast f --into a --into b", "given twice"},
		{"cast f --follow=no", "takes no value"},
		{"cast f --rate 5", "such as 200mbit"},
		{"cast f --fanout 65", "from 0 to 64"},
		{"wait nodes -1", "from 1 to"},
		{"show pools all", "one argument too many"},
		{"perf send n2 --size 1M-64", "goes upward"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct invocation parsed;

		assert_false(parse_line(&parsed, cases[i][0]));
		assert_error_has(cases[i][1]);
		invocation_release(&parsed);
	}
}

static void scripts_split_as_in_a_shell(void **state UNUSED)
{
	static const char *const words[] = {"cast", "a b;#", "c\"d", "e f", "", "g#h"};
	struct script script;

	assert_true(script_parse(
		&script, "# it's a note\n\n cast 'a b;#' \"c\\\"d\" \\\n e\\ f '' g#h;; quit # x\n",
		&error));
	assert_int_equal(script.count, 2);
	assert_int_equal(script.statements[0].count, ARRAY_SIZE(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_string_equal(script.statements[0].words[i], words[i]);
	assert_int_equal(script.statements[1].line, 4);
	script_release(&script);

	assert_false(script_parse(&script, "quit\ncast it's\nquit '", &error));
	assert_int_equal(script.line, 2);
	script_release(&script);
}

static void scripts_refuse_a_word_processors_quotes_and_blanks(void **state UNUSED)
{
	static const char *const refused[] = {"cast f --into \u201cv2\u201d", "cast \u2018f\u2019",
					      "cast\u00a0f"};
	struct script script;

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		assert_false(script_parse(&script, refused[i], &error));
		assert_error_has("a curly quote or a no-break space");
		script_release(&script);
	}
	assert_true(
		script_parse(&script, "cast it\u2019s '\u201ca\u00a0b' # \u201cso\u201d", &error));
	assert_string_equal(script.statements[0].words[1], "it\u2019s");
	assert_string_equal(script.statements[0].words[2], "\u201ca\u00a0b");
	script_release(&script);
}

static void a_sweep_doubles_and_ends_on_its_last_size(void **state UNUSED)
{
	static const uint64_t sizes[] = {1, 256, 512, 1000};
	struct size_list list;

	assert_true(size_list_parse(&list, "1,256-1000", &error));
	assert_int_equal(list.count, ARRAY_SIZE(sizes));
	assert_memory_equal(list.sizes, sizes, sizeof(sizes));
	assert_false(size_list_parse(&list, "1-1T,1-1T", &error));
}

/* `names` is NULL if the text must be refused. */
static void assert_nodes(const char *text, const char *names)
{
	struct node_list list = {0};
	struct error joined = {""};

	assert_int_equal(node_list_add(&list, text, &error), names != NULL);
	for (size_t i = 0; names != NULL && i < list.count; i++)
		error_set(&joined, "%s%s%s", joined.text, i > 0 ? " " : "", list.names[i]);
	assert_string_equal(joined.text, names != NULL ? names : "");
	node_list_release(&list);
}

static void assert_file_nodes(const char *content, size_t length, const char *names)
{
	int fd = memfd_create("nodes", 0);
	char *text = string_format("@/proc/self/fd/%d", fd);

	assert_int_equal(write(fd, content, length), length);
	assert_nodes(text, names);
	free(text);
	close(fd);
}

static void ranges_expand_in_order_without_repeats(void **state UNUSED)
{
	static const char *const refused[] = {
		",",
		"n[3-1]",
		"n[1-",
		"n[]",
		"n[a-c]",
		"n1]",
		"-n",
		"n[1-999999999]",
		"n[1-8000,1-8000][0,0,0,0,0,0,0,0,0][0,0,0,0,0,0,0,0,0]",
		"@/nonexistent",
	};

	assert_nodes("gpu[08-10],n2,gpu09", "gpu08 gpu09 gpu10 n2");
	assert_nodes("r[1-2]n[9-10,3].ib", "r1n9.ib r1n10.ib r1n3.ib r2n9.ib r2n10.ib r2n3.ib");
	assert_nodes("n1, n2\r\nn[3:4]", "n1 n2 n3 n4");
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_nodes(refused[i], NULL);
}

static void a_file_of_nodes_may_be_saved_in_any_usual_way(void **state UNUSED)
{
	static const char *const files[] = {
		"n1\nn2\nn3\n",
		"\xef\xbb\xbfn1\r\nn2\r\n\r\nn3",
		"n1\rn2\rn3\r",
		"# rack 1\n  n[1-2]\t# both\n#n9\nn3\xc2\xa0\n",
		"\"n1\",,\n\"n2\";n3\n,,\n",
		"n1 slots=4\nn2:8\nn3 ansible_user=\"a b\"\nn1 slots=4\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_file_nodes(files[i], strlen(files[i]), "n1 n2 n3");
}

static void a_doubtful_file_of_nodes_is_refused(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"# none yet\n", "names no node"},
		{"n1\n[spare]\nn2\n", ":2: \"[spare]\""},
		{"n1\nroot@n2\n", ":2: \"root@n2\" is not a node name"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_file_nodes(cases[i][0], strlen(cases[i][0]), NULL);
		assert_error_has(cases[i][1]);
	}
	assert_file_nodes("\xff\xfen\0", 4, NULL);
	assert_error_has("save it as UTF-8");
}

static void check_statement(const struct statement *statement)
{
	struct node_list list = {0};
	struct invocation parsed;

	error.text[0] = '\0';
	assert_true(invocation_parse(&parsed, (const char *const *)statement->words,
				     statement->count, &error) ||
		    error.text[0] != '\0');
	invocation_release(&parsed);

	json_t *text = json_text(error.text);

	assert_non_null(text);
	json_decref(text);
	node_list_add(&list, statement->words[0], &error);
	for (size_t i = 0; i < list.count; i++)
		assert_true(text_check_node_name(list.names[i], &error));
	node_list_release(&list);
}

static void any_jumble_is_understood_or_refused_in_printable_words(void **state UNUSED)
{
	static const char *const pieces[] = {
		"cast ", "copy ", "show ", "perf ping ", "lab ", "--to",  "--size", "--rate",
		"-e",	 "-h",	  "-",	   "--",	 "=",	 " ",	  " ",	    "n",
		"1",	 "09",	  "k",	   "[",		 "]",	 "[1-3]", ",",	    ":",
		";",	 "'",	  "\"",	   "\\",	 "#",	 "\n",	  "\xc3",   "\xa9",
	};
	struct random random = random_seeded(1);

	for (int round = 0; round < 20000; round++) {
		struct error line = {""};
		struct script script;

		for (uint64_t left = random_below(&random, 16); left > 0; left--)
			error_set(&line, "%s%s", line.text,
				  pieces[random_below(&random, ARRAY_SIZE(pieces))]);
		script_parse(&script, line.text, &error);
		for (size_t i = 0; i < script.count; i++)
			check_statement(&script.statements[i]);
		script_release(&script);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantities_are_read_in_their_units),
		cmocka_unit_test(doubtful_quantities_are_refused),
		cmocka_unit_test(quantities_are_printed_with_three_digits),
		cmocka_unit_test(escaping_leaves_only_printable_text),
		cmocka_unit_test(options_stand_anywhere_before_two_dashes),
		cmocka_unit_test(bad_usage_names_the_cause_and_the_way_out),
		cmocka_unit_test(scripts_split_as_in_a_shell),
		cmocka_unit_test(scripts_refuse_a_word_processors_quotes_and_blanks),
		cmocka_unit_test(a_sweep_doubles_and_ends_on_its_last_size),
		cmocka_unit_test(ranges_expand_in_order_without_repeats),
		cmocka_unit_test(a_file_of_nodes_may_be_saved_in_any_usual_way),
		cmocka_unit_test(a_doubtful_file_of_nodes_is_refused),
		cmocka_unit_test(any_jumble_is_understood_or_refused_in_printable_words),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

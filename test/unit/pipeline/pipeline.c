#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "lab/scratch.h"
#include "pipeline/reference.h"
#include "support/test.h"

#define LAN "[port lan]\ndevice = eth1\n"
#define EAST "[port east]\ndevice = eth2\n"
#define TREE(name, port, to) \
	"[tree " name "]\ngroup = 239.1.2.3:" port "\nfrom = lan\nto = " to "\n"

static const char full[] = "# A comment.\n"
			   "[node]\n"
			   "name = n1\n"
			   "key = /etc/weft/cluster.key\n"
			   "peers = 10.1.0.1, 10.1.0.2:9\n"
			   "[pool large]\n"
			   "size = 128M\n"
			   "[port lan]\n"
			   "device = eth1\n"
			   "address = 10.0.0.101/24\n"
			   "gateway = 10.0.0.1\n"
			   "[port east]\n"
			   "device = 0000:3b:00.0\n"
			   "mtu = 9000\n"
			   "[lcore 2]\n"
			   "ports = east\n"
			   "stages = forward\n"
			   "poll = always\n"
			   "[lcore 3]\n"
			   "[inbox]\n"
			   "path = /srv/data\n"
			   "mode = 0640\n"
			   "[iwarp echo]\n"
			   "listen = 10.0.0.101:7174\n"
			   "serve = rping\n"
			   "[service web]\n"
			   "connect = localhost:80\n"
			   "[tree prices]\n"
			   "group = 239.1.2.3:5000\n"
			   "from = lan\n"
			   "to = east\n"
			   "[metrics]\n"
			   "port = 9471\n"
			   "[tunnel ssh]\n"
			   "listen = 127.0.0.1:2222\n"
			   "node = n2\n";

static const char full_summary[] =
	"node     n1, UDP port 7471, peer 10.1.0.1, peer 10.1.0.2:9\n"
	"key      /etc/weft/cluster.key\n"
	"2nd key  none\n"
	"socket   none\n"
	"group    none\n"
	"state    none\n"
	"inbox    /srv/data, mode 0640\n"
	"pools    small 16.0 MiB, large 128 MiB\n"
	"port     lan: eth1, address 10.0.0.101/24, gateway 10.0.0.1\n"
	"port     east: 0000:3b:00.0, MTU 9000\n"
	"lcore    on CPU 3, sleeps when idle, runs cast stream collective forward, receives from "
	"lan\n"
	"lcore    on CPU 2, always polls, runs forward, receives from east\n"
	"iwarp    echo: rping on 10.0.0.101:7174\n"
	"tree     prices: 239.1.2.3:5000 from lan, to east\n"
	"service  web: 127.0.0.1:80\n"
	"tunnel   ssh: 127.0.0.1:2222 to service ssh of n2\n"
	"metrics  http://127.0.0.1:9471/metrics\n";

static struct scratch scratch;

/* The summary of the pipeline or else its error, valid until the next call. */
static const char *outcome_of_bytes(const char *text, size_t length, const char *const *flags)
{
	static char summary[4096];
	static struct error error;
	struct pipeline *pipeline = pipeline_new();
	FILE *file = fopen("node.ini", "we");

	assert_non_null(file);
	fwrite(text, 1, length, file);
	fclose(file);

	bool ok = pipeline_read_file(pipeline, "node.ini", &error);

	for (; ok && flags != NULL && *flags != NULL; flags += 2)
		ok = pipeline_set_flag(pipeline, flags[0], flags[1], &error);
	ok = ok && pipeline_finish(pipeline, &error);
	if (ok) {
		file = fmemopen(summary, sizeof(summary), "w");
		pipeline_print(pipeline, file);
		fclose(file);
	}
	pipeline_free(pipeline);
	return ok ? summary : error.text;
}

static const char *outcome(const char *text)
{
	return outcome_of_bytes(text, strlen(text), NULL);
}

static void assert_holds(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static char *replace(const char *text, const char *from, const char *to)
{
	char *result = memory_raw(strlen(text) * (strlen(to) + 1) + 1);
	char *end = result;

	for (const char *found; (found = strstr(text, from)) != NULL; text = found + strlen(from))
		end = stpcpy(mempcpy(end, text, (size_t)(found - text)), to);
	stpcpy(end, text);
	return result;
}

static void every_section_is_understood(void **state UNUSED)
{
	assert_string_equal(outcome(full), full_summary);
}

static void the_way_it_was_typed_changes_nothing(void **state UNUSED)
{
	static const char *const changes[][2] = {
		{"\n", "\r\n"},
		{"\n", "\r"},
		{"\n", "\n\t  "},
		{"\n", "  \n\n"},
		{"\n", " # a note = [x]\n"},
		{"\n", "\t; a note\n"},
		{"# A", "\xef\xbb\xbf# A"},
		{"# A comment.\n", "\xef\xbb\xbf  "},
		{" = ", "="},
		{" = ", ": "},
		{"[port lan]", "[ PORT  Lan ]"},
		{"[port lan]", "[port \"lan\"]"},
		{"ports = east", "Ports = EAST"},
		{"always", "Always"},
		{"128M", "128 mb"},
		{"/srv/data", "\"/srv/data\" # quoted"},
		{"eth1", "'eth1'"},
		{"node = n2\n", "node = n2"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		char *text = replace(full, changes[i][0], changes[i][1]);

		assert_string_equal(outcome(text), full_summary);
		free(text);
	}
}

static void a_mistake_gets_its_line_and_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"[node]\nnmae = a\n", "node.ini:2: unknown key \"nmae\"; did you mean \"name\"?"},
		{"[prot a]\n", "node.ini:1: unknown section \"prot\"; did you mean \"port\"?"},
		{"[node]\nmtu = 9000\n", "node.ini:2: the key \"mtu\" belongs under [port NAME]"},
		{"\nkey = k\n", "node.ini:2: the key \"key\" belongs under [node]"},
		{"[node]\nname = a\r\n\r\nNAME = b\n", "node.ini:4: \"name\" is on line 2 already"},
		{LAN "[port LAN]\n", "node.ini:3: this section is on line 1 already"},
		{"[node]\nname n1\nkey = k\n", "node.ini:2: expected \"key = value\""},
		{"[node]\nname", "node.ini:2: expected \"key = value\""},
		{"[node\n", "node.ini:1: the section's name lacks its ']'"},
		{"[node] name = a\n", "node.ini:1: text after ']'"},
		{"[port]\n", "node.ini:1: [port] needs a name"},
		{"[port a b]\n", "node.ini:1: a section's name is one word"},
		{"[port aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeee]\n", "at most 49"},
		{"[pool huge]\n", "node.ini:1: unknown pool \"huge\""},
		{"[pool small]\nsize = 128\n", "node.ini:2: size: \"128\" is not from 2"},
		{"[node]\nname = # none\n", "node.ini:2: name: no value"},
		{"[node]\nkey = \"k\n", "node.ini:2: key: a quoted value must end"},
		{"[node]\nkey = \u201ck\u201d\n", "node.ini:2: key: the value has a curly quote"},
		{"[node]\nkey = ~/k\n", "node.ini:2: key: \"~/k\": '~' is not expanded"},
		{"[node]\nversion = 2\nnew = 1\n",
		 "node.ini:2: version: this weftd reads version 1"},
		{"[node]\ncores = 3-1\n", "node.ini:2: cores: \"3-1\" is not a CPU or a range"},
		{"[inbox]\nmode = 4755\n", "node.ini:2: mode: \"4755\" is not an octal mode"},
		{"[inbox]\n" LAN, "node.ini:1: [inbox] needs \"path = PATH\""},
		{"\n[port a]\n", "node.ini:2: port \"a\": [port] needs \"device"},
		{"[node]\n", "node.ini: a node needs a port"},
		{LAN "address = 10.0.0.1\n", "node.ini:3: address: \"10.0.0.1\" is not"},
		{LAN "address = 10.0.0.0/24\n", "names a whole subnet"},
		{LAN "address = 10.0.0.1/24\ngateway = 10.0.1.1\n",
		 "node.ini:4: port \"lan\": the gate"},
		{LAN "[port b]\ndevice = eth1\n",
		 "node.ini:4: port \"b\": port \"lan\" has the same"},
		{LAN "[lcore 1]\nports = lna\n", "node.ini:4: lcore \"1\": unknown port \"lna\""},
		{LAN "[lcore 0]\nports = lan\n[lcore 1]\nports = lan\n",
		 "node.ini:6: lcore \"1\": port"},
		{LAN "[lcore 1]\nstages = forward\n",
		 "node.ini:4: lcore \"1\": no lcore has any stage"},
		{LAN "[lcore fast]\n", "node.ini:3: lcore \"fast\": an lcore is named by its CPU"},
		{LAN "[iwarp a]\nlisten = 10.0.0.1:7\nserve = rping\n",
		 "node.ini:4: iwarp \"a\": no [port]"},
		{LAN "[iwarp a]\nlisten = 10.0.0.1:7200\nserve = rping\n",
		 "node.ini:4: iwarp \"a\": TCP ports 7200 to 7263 are weft's own"},
		{LAN "[iwarp a]\nlisten = 10.0.0.1:7263\nserve = rping\n", "are weft's own"},
		{"[tree a]\ngroup = 10.0.0.1:22\n",
		 "node.ini:2: group: \"10.0.0.1:22\" is not a multicast"},
		{"[tunnel a]\nlisten = 10.0.0.1:22\n",
		 "node.ini:2: listen: \"10.0.0.1:22\" would let"},
		{"[tree a]\ngroup = 10.0.0.1:5\n", "is not a multicast group"},
		{"[tree a]\ngroup = 239.1.2.3\n", "is not a multicast group"},
		{LAN TREE("a", "5", "lna"), "node.ini:6: tree \"a\": unknown port \"lna\""},
		{LAN TREE("a", "5", "LAN"), "node.ini:6: tree \"a\": the feed comes from"},
		{LAN EAST TREE("a", "7471", "east"), "UDP port 7471 is weft's own"},
		{LAN EAST TREE("a", "5", "east") TREE("b", "5", "east"), "tree \"a\" takes that"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_holds(outcome(cases[i][0]), cases[i][1]);
}

static void long_lines_are_whole_or_refused(void **state UNUSED)
{
	char *fits = string_format(LAN "[inbox]\npath = /%03000d\n# %020000d\n", 7, 0);
	char *too_long = string_format(LAN "[inbox]\npath = /%09000d\n", 7);

	assert_holds(outcome(fits), "00007\npools");
	assert_string_equal(outcome(too_long), "node.ini:4: the line is longer than 8000 bytes");
	free(fits);
	free(too_long);
}

static void utf16_is_refused_by_name(void **state UNUSED)
{
	static const char text[] = "\xff\xfe[\0n\0o\0d\0e\0]\0";

	assert_holds(outcome_of_bytes(text, sizeof(text) - 1, NULL), "save it as UTF-8");
}

static void paths_keep_their_signs_and_start_from_the_file(void **state UNUSED)
{
	char *relative = string_format("inbox    %s/in#box\n", scratch.path);

	assert_holds(outcome(LAN "[inbox]\npath = in#box\n"), relative);
	assert_holds(outcome(LAN "[inbox]\npath = \"/a #1 ;2\"\n"), "inbox    /a #1 ;2\n");
	free(relative);
}

static void flags_override_keys_and_add_ports(void **state UNUSED)
{
	static const char text[] = "[node]\nname = a\n" LAN;
	static const char *const flags[] = {"name",   "b", "port", "net_memif0,role=server",
					    "lcores", "2", NULL};
	static const char *const twice[] = {"port", "eth1", NULL};
	const char *summary = outcome_of_bytes(text, strlen(text), flags);

	assert_holds(summary, "node     b,");
	assert_holds(summary, "receives from lan\nlcore    not pinned, sleeps when idle, runs "
			      "cast stream collective forward, receives from net_memif0\n");
	assert_string_equal(outcome_of_bytes(text, strlen(text), twice),
			    "--port: port \"lan\" has the same device");
}

static void a_bad_flag_over_a_good_key_is_named(void **state UNUSED)
{
	static const char *const bad[][3] = {
		{"name", "a b"}, {"key", "~/k"}, {"inbox", "$HOME"}, {"peers", "n2"}, {"name", ""}};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		char *start = string_format("--%s: ", bad[i][0]);

		assert_holds(outcome_of_bytes(full, strlen(full), bad[i]), start);
		free(start);
	}
}

static int enter_scratch(void **state UNUSED)
{
	struct error error;

	return scratch_open(&scratch, &error) ? chdir(scratch.path) : -1;
}

static int leave_scratch(void **state UNUSED)
{
	scratch_close(&scratch);
	return 0;
}

static void lcores_follow_the_rate_within_the_cpus(void **state UNUSED)
{
	const uint64_t gbit = 1000000000;

	assert_int_equal(pipeline_lcores_for(0, 64), 1);
	assert_int_equal(pipeline_lcores_for(4 * gbit, 64), 1);
	assert_int_equal(pipeline_lcores_for(20 * gbit, 64), 2);
	assert_int_equal(pipeline_lcores_for(25 * gbit, 64), 3);
	assert_int_equal(pipeline_lcores_for(100 * gbit, 8), 4);
	assert_int_equal(pipeline_lcores_for(100 * gbit, 2), 1);
	assert_int_equal(pipeline_lcores_for(100 * gbit, 1), 1);
	assert_int_equal(pipeline_lcores_for(UINT64_MAX, 1024), LCORES_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_section_is_understood),
		cmocka_unit_test(the_way_it_was_typed_changes_nothing),
		cmocka_unit_test(a_mistake_gets_its_line_and_cause),
		cmocka_unit_test(long_lines_are_whole_or_refused),
		cmocka_unit_test(utf16_is_refused_by_name),
		cmocka_unit_test(paths_keep_their_signs_and_start_from_the_file),
		cmocka_unit_test(flags_override_keys_and_add_ports),
		cmocka_unit_test(lcores_follow_the_rate_within_the_cpus),
		cmocka_unit_test(a_bad_flag_over_a_good_key_is_named),
	};

	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}

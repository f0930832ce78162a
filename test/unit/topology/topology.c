#include <string.h>

#include "base/memory.h"
#include "control/json.h"
#include "support/graphs.h"
#include "support/test.h"
#include "topology/compare.h"
#include "topology/load.h"
#include "topology/picture.h"

/* A switch with a looped cable, and two parallel cables to an adapter. */
static const char infiniband[] =
	"# Topology file\n\nvendid=0x2c9\n"
	"Switch\t8 \"S-000000000000000a\"\t\t# \"leaf - 1\" enhanced port 0 lid 1 lmc 0\n"
	"[1]\t\"H-000000000000000b\"[1](b) \t\t# \"host 4xSDR\" lid 2 4xEDR\n"
	"[2][ext 5]\t\"H-000000000000000b\"[2](c) \t\t# \"host\" lid 3 4xEDR\n"
	"[7]\t\"S-000000000000000a\"[8]\t\t# \"leaf - 1\" lid 1 1xFDR10\n"
	"[8]\t\"S-000000000000000a\"[7]\t\t# \"leaf - 1\" lid 1 1xFDR10\n\n"
	"Ca\t2 \"H-000000000000000b\"\t\t# \"host\"\n"
	"[1](b) \t\"S-000000000000000a\"[1]\t\t# lid 2 lmc 0 \"leaf - 1\" lid 1 4xEDR\n"
	"[2](c) \t\"S-000000000000000a\"[2]\t\t# lid 3 lmc 0 \"leaf - 1\" lid 1 4xEDR\n";

static const char infiniband_ports[] =
	"DR path slid 0; dlid 0; 0,1 -> new Switch {000000000000000a} portnum 0 lid 0-0 \"\"\n"
	"SW 1 1 0x000000000000000a 4x EDR - CA 2 1 0x000000000000000b ( 'leaf - 1' - 'host' )\n"
	"SW 1 2 0x000000000000000a 4x EDR - CA 2 2 0x000000000000000b ( 'leaf - 1' - 'host' )\n"
	"SW 1 3 0x000000000000000a 4x ???                              'leaf - 1'\n"
	"SW 1 7 0x000000000000000a 1x FDR10 - SW 1 8 0x000000000000000a ( 'leaf' - 'leaf' )\n"
	"CA 2 1 0x000000000000000b 4x EDR - SW 1 1 0x000000000000000a ( 'host' - 'leaf - 1' )\n";

static void assert_same(const char *one, const char *other)
{
	struct topology *a = graph_of(one);
	struct topology *b = graph_of(other);

	if (!topology_equal(a, b))
		fail_msg("these differ:\n%s\n%s", one, other);
	topology_free(a);
	topology_free(b);
}

static void shapes_have_the_cables_that_their_names_say(void **state UNUSED)
{
	assert_same("switch:3x2", "n1 n2 n3\nn3 n2 n1");
	assert_same("ring:3", "n1 n2\nn2 n3\nn3 n1");
	assert_same("ring:2", "n1 n2\nn1 n2");
	assert_same("MESH:3X2", "n1 n2\nn2 n3\nn4 n5\nn5 n6\nn1 n4\nn2 n5\nn3 n6");
	assert_same("torus:1x3", "ring:3");
	assert_same("torus:2x2", "n1 n2\nn1 n2\nn3 n4\nn3 n4\nn1 n3\nn1 n3\nn2 n4\nn2 n4");
	assert_same("spidergon:4", "n1 n2\nn2 n3\nn3 n4\nn4 n1\nn1 n3\nn2 n4");
	assert_same("fattree:2x1x2", "n1 n5\nn2 n5\nn3 n6\nn4 n6\nn5 n7\nn6 n7");
}

static void a_list_reads_the_same_however_it_is_typed(void **state UNUSED)
{
	static const char *const texts[] = {
		"# rack 1\n\n  n1\tn2  # short\n\nn2 n3 n4\n",
		"n1,n2,\n,,\nn2, n3, n4",
		"\"n1\";\"n2\"\n'n2';'n3';'n4'",
		"n1 -- n2\n-----\nn2 <-> n3 <-> n4",
		"n1\xc2\xa0n2 25gbit\nn[2,3-4] 1Gbit",
		"n1 n2 25.0 Gbit/s\nn2,n3,n4,100 mbit",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_same(texts[i], "n1 n2\nn2 n3 n4");
}

static void a_rate_is_told_from_a_name_that_begins_with_a_digit(void **state UNUSED)
{
	struct topology *topology = graph_of("1 2 3 2.5 Gbit\n1e 1f 1g\na 4\na b 5e6f");

	assert_int_equal(topology->end_count, 11);
	assert_int_equal(topology->ends[0].rate_bps, 2500000000);
	topology_free(topology);
}

static void both_formats_of_ibnetdiscover_give_each_cable_once_with_its_rate(void **state UNUSED)
{
	const char *const texts[] = {infiniband, infiniband_ports};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct topology *topology = graph_of(texts[i]);

		assert_same(texts[i], "S-000000000000000a H-000000000000000b\n"
				      "S-000000000000000a H-000000000000000b\n"
				      "S-000000000000000a S-000000000000000a");
		assert_int_equal(topology->ends[0].rate_bps, UINT64_C(100000000000));
		assert_int_equal(topology->ends[5].rate_bps, UINT64_C(10000000000));
		assert_int_equal(topology->ends[5].port, 8);
		topology_free(topology);
	}
}

static void bad_input_is_refused_with_its_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{"mesh:4", "mesh:4: the form is mesh:WxH"},
		{"ring:3x3", "the form is ring:N"},
		{"mesh:0x4", "mesh:0x4: width: "},
		{"torus:8192x8192", "at most 8192 nodes"},
		{"spidergon:7", "an even number"},
		{"fattree:300x1x1", "at most 255 ports"},
		{"# nothing\n", "file has no cables"},
		{"a b\nc\n", "file:2: a segment needs two nodes"},
		{"a b 1gbit 2gbit", "one rate"},
		{"a b 25G", "\"25G\" is not a rate"},
		{"a b 100GbE", "\"100GbE\" is not a rate"},
		{"a b 25 Gbps", "\"25 Gbps\" is not a rate"},
		{"a;b;2,5gbit", "\"2\" is not a rate"},
		{"a @b", "\"@b\" is not a node name"},
		{"a[1-5000] b[1-5000]", "more than 8192 nodes"},
		{"Ca 1 \"a\"\n[1] \"b\"[1]\n[1] \"c\"[1]",
		 "file:3: a port 1 and c port 1 can't be"},
		{"Ca 1 \"a\"\n[1] \"b\"[1",
		 "file:2: this line of ibnetdiscover's output is damaged"},
		{"SW 1 1 0x000000000000000a 4x EDR - CA 2 1 0x0000", "cut short"},
	};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *text = cases[i][0];

		assert_null(topology_is_shape(text) ? topology_generate(text, &error)
						    : topology_import(text, "file", &error));
		if (strstr(error.text, cases[i][1]) == NULL)
			fail_msg("\"%s\" gave: %s", text, error.text);
	}
}

static void a_comparison_names_each_missing_and_extra_cable(void **state UNUSED)
{
	struct topology *expected = graph_of("a b\na b\nb c\na b c\nc d");
	struct topology *found = graph_of("c b b\nb a\na a\na b e");
	json_t *result = topology_compare(expected, found);
	char *text = json_dumps(result, JSON_COMPACT);

	for (char *at = text; (at = strchr(at, '"')) != NULL;)
		*at = '\'';
	assert_string_equal(text, "{'missing_nodes':['d'],'extra_nodes':['e'],"
				  "'missing_cables':[{'a':'a','b':'b'},{'a':'c','b':'d'}],"
				  "'extra_cables':[{'a':'a','b':'a'}],"
				  "'missing_rails':[{'nodes':['a','b','c']}],"
				  "'extra_rails':[{'nodes':['a','b','e']}],'matches':false}");
	free(text);
	json_decref(result);
	topology_free(expected);
	topology_free(found);
}

static void json_keeps_every_port_and_rate(void **state UNUSED)
{
	struct topology *topology = graph_of("a b a b 25gbit\nc c\na c\na b c 1gbit");
	json_t *map = topology_to_json(topology, NULL);
	struct error error;
	struct topology *copy = topology_from_json(map, &error);
	json_t *again = topology_to_json(copy, NULL);

	assert_true(topology_equal(topology, copy));
	assert_int_equal(copy->end_count, topology->end_count);
	assert_int_equal(copy->ends[0].rate_bps, UINT64_C(25000000000));
	assert_true(json_equal(map, again));
	json_decref(map);
	json_decref(again);
	topology_free(topology);
	topology_free(copy);
}

static void pictures_show_load_and_routes_and_keep_names_as_text(void **state UNUSED)
{
	struct topology *topology = graph_of("a b\na b c");
	json_t *map = topology_to_json(topology, (uint64_t[]){0, 5000000, 0, 0, 0});
	struct error error;

	json_object_set_new(map, "routes",
			    json_pack("[{sss[{ssss}]}]", "name", "\"]; <b>&lt;\\N", "hops", "from",
				      "a", "to", "b"));

	char *svg = topology_svg(map, &error);

	json_decref(map);
	topology_free(topology);
	if (svg == NULL) {
		assert_non_null(strstr(error.text, "needs the graphviz package"));
		print_message("%s\n", error.text);
		skip();
		return;
	}
	assert_non_null(strstr(svg, ">&quot;]; &lt;b&gt;&amp;lt;\\N</text>"));
	assert_non_null(strstr(svg, " Mbit/s</text>"));
	assert_non_null(strstr(svg, ">rail 1</text>"));
	free(svg);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shapes_have_the_cables_that_their_names_say),
		cmocka_unit_test(a_list_reads_the_same_however_it_is_typed),
		cmocka_unit_test(a_rate_is_told_from_a_name_that_begins_with_a_digit),
		cmocka_unit_test(both_formats_of_ibnetdiscover_give_each_cable_once_with_its_rate),
		cmocka_unit_test(bad_input_is_refused_with_its_cause),
		cmocka_unit_test(a_comparison_names_each_missing_and_extra_cable),
		cmocka_unit_test(json_keeps_every_port_and_rate),
		cmocka_unit_test(pictures_show_load_and_routes_and_keep_names_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

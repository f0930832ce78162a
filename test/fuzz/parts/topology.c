/* Shapes, both kinds of topology file, and maps as JSON. What is accepted must survive JSON. */
#include <string.h>

#include "base/memory.h"
#include "control/text_file.h"
#include "fuzz/harness/target.h"
#include "topology/compare.h"
#include "topology/load.h"
#include "topology/picture.h"

/* Larger ones come from a few digits of a shape, and only take longer. */
#define ENDS_EXAMINED_MAX 200

static void check_links(const struct topology *topology)
{
	assert_in_range(topology->node_count, 1, NODES_MAX);
	for (uint32_t i = 0; i < topology->node_count; i++) {
		const struct topology_node *node = &topology->nodes[i];

		assert_int_equal(topology_find_node(topology, node->name), i);
		for (size_t j = 0; j < node->ends.count; j++) {
			const struct topology_end *end = &topology->ends[node->ends.at[j]];

			assert_int_equal(end->node, i);
			assert_true(end->segment < topology->segment_count);
			assert_true(topology_is_on(topology, i, end->segment));
		}
	}
}

static void check_json(const struct topology *topology)
{
	json_t *map = topology_to_json(topology, NULL);
	struct error error;
	struct topology *again = topology_from_json(map, &error);

	if (again == NULL)
		fail_msg("%s", error.text);
	assert_true(topology_equal(topology, again));
	json_decref(topology_compare(topology, again));
	free(topology_dot(map));
	topology_free(again);
	json_decref(map);
}

static struct topology *read_json(const char *text, struct error *error)
{
	json_t *map = json_loads(text, 0, NULL);
	struct topology *topology = topology_from_json(map, error);

	if (topology != NULL)
		free(topology_dot(map));
	json_decref(map);
	return topology;
}

static void run(struct reader input)
{
	char *text = input_text(&input);
	struct error error = {""};
	struct topology *topology;

	text_file_tidy(text);
	if (topology_is_shape(text))
		topology = topology_generate(text, &error);
	else if (text[0] == '{')
		topology = read_json(text, &error);
	else
		topology = topology_import(text, "file", &error);
	free(text);
	if (topology == NULL) {
		assert_string_not_equal(error.text, "");
		return;
	}
	if (topology->end_count <= ENDS_EXAMINED_MAX) {
		check_links(topology);
		check_json(topology);
	}
	topology_free(topology);
}

static void sow(struct seeds *seeds)
{
	static const char *const shapes[] = {"switch:3x2", "ring:3",	  "mesh:2x2",
					     "torus:3x3",  "spidergon:4", "fattree:2x1x2"};
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct topology *topology = topology_generate(shapes[i], &error);
		json_t *map = topology_to_json(topology, NULL);
		char *text = json_dumps(map, JSON_COMPACT);

		seeds_add_text(seeds, shapes[i]);
		seeds_add_text(seeds, text);
		free(text);
		json_decref(map);
		topology_free(topology);
	}
	seeds_add_text(seeds, "\xef\xbb\xbf# cables\r\nn1 n2\r\nn2, n3 # one\nn[1-4] n1\nn4 n4\n");
	seeds_add_text(seeds, "Switch\t8 \"S-000000000000000a\"\t# \"leaf\" lid 1\n"
			      "[1][ext 5]\t\"H-000000000000000b\"[1](b)\t# \"host\" lid 2 4xEDR\n"
			      "[7]\t\"S-000000000000000a\"[8]\t# \"leaf\" lid 1 1xFDR10\n\n"
			      "Ca\t2 \"H-000000000000000b\"\t# \"host\"\n"
			      "[1](b) \t\"S-000000000000000a\"[1]\t# lid 2 \"leaf\" lid 1 4xEDR\n");
	seeds_add_text(seeds,
		       "SW 1 1 0x000000000000000a 4x EDR - CA 2 1 0x000000000000000b ( 'a' )\n"
		       "SW 1 3 0x000000000000000a 4x ??? 'leaf'\n");
	seeds_add_text(seeds,
		       "{\"cables\":[{\"a\":\"x\",\"b\":\"y\",\"a_load_bps\":5,\"rate_bps\":9}],"
		       "\"routes\":[{\"name\":\"r\",\"hops\":[{\"from\":\"x\",\"to\":\"y\"}]}]}");
}

const struct part topology_part = {run, sow, .has_edits = false};

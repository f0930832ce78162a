/* Small files that one parser reads each: a key, remembered nodes, and the rules that nft lists. */
#include <sys/stat.h>

#include "base/text.h"
#include "client/checkup.h"
#include "fuzz/harness/target.h"
#include "node/roster_file.h"
#include "seal/key_file.h"

#define UDP_PORT 7447

static void read_key(const char *path)
{
	struct error error = {""};
	struct secret key;

	assert_int_equal(chmod(path, S_IRUSR), 0);
	assert_true(key_file_load(path, &key, &error) || error.text[0] != '\0');
}

static void read_roster(const char *path)
{
	struct known_node *nodes;
	struct error error;
	size_t count;

	if (roster_file_read(path, &nodes, &count, &error)) {
		for (size_t i = 0; i < count; i++)
			assert_true(text_check_node_name(nodes[i].name, &error));
		free(roster_file_format(nodes, count));
	}
	free(nodes);
}

static void judge_rules(struct reader text)
{
	json_t *ruleset = json_loadb((const char *)text.data, text.left, 0, NULL);
	json_t *findings = json_array();

	checkup_ruleset(findings, ruleset, UDP_PORT);
	assert_int_equal(json_array_size(findings), 1);
	json_decref(findings);
	json_decref(ruleset);
}

static void run(struct reader input)
{
	const char *path = input_file(input);

	read_key(path);
	read_roster(path);
	judge_rules(input);
}

static void sow(struct seeds *seeds)
{
	seeds_add_text(seeds, "\xef\xbb\xbfweft-key-1 000102030405060708090a0b0c0d0e0f"
			      "101112131415161718191A1B1C1D1E1F\r\n");
	seeds_add_text(seeds, "weft nodes 1\nn1 inbox\nn2 no-inbox\n");
	seeds_add_text(seeds,
		       "{\"nftables\":[{\"chain\":{\"family\":\"ip\",\"name\":\"input\","
		       "\"hook\":\"input\",\"policy\":\"drop\"}},{\"rule\":{\"family\":\"inet\","
		       "\"chain\":\"input\",\"expr\":[{\"match\":{\"op\":\"==\",\"left\":"
		       "{\"payload\":{\"protocol\":\"udp\",\"field\":\"dport\"}},\"right\":"
		       "{\"set\":[1,{\"range\":[7000,8000]}]}}},{\"drop\":null}]}}]}");
}

const struct part stored_part = {run, sow, .has_edits = false};

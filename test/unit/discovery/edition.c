/* Differences between maps, and what damaged ones can do. */
#include <stdio.h>

#include "base/memory.h"
#include "discovery/state.h"
#include "test/support/fixture.h"
#include "test/support/limit.h"
#include "test/support/test.h"

#define NODES 12
#define NAME_LENGTH 4

static const struct version version = {{.term = 1, .manager = 1}, 1};

/* Node n is cabled to n-1 and n+1. */
static void write_record(struct writer *writer, uint64_t node, uint32_t sequence)
{
	const struct node_record header = {
		.incarnation = rte_cpu_to_be_64(node),
		.sequence = rte_cpu_to_be_32(sequence),
		.stages = stage_map_uniform(1),
		.end_count = 2,
		.name_length = NAME_LENGTH,
		.contact_count = RTE_BE16(2),
	};
	const struct record_end ends[] = {
		{.port = 0, .leader_port = 1, .leader = rte_cpu_to_be_64(node - 1)},
		{.port = 1, .leader_port = 1, .leader = header.incarnation},
	};
	char name[NAME_LENGTH + 1];

	snprintf(name, sizeof(name), "%04x", (uint16_t)node);
	write_bytes(writer, &header, sizeof(header));
	write_bytes(writer, ends, sizeof(ends));
	write_u64(writer, node - 1);
	write_u64(writer, node + 1);
	write_bytes(writer, name, NAME_LENGTH);
}

/* Without `random`, every node is there. */
static struct edition *chain(size_t nodes, struct random *random)
{
	struct writer writer = {0};
	struct record_set records = {0};

	for (uint64_t node = 1; node <= nodes; node++)
		if (random == NULL || node == 1 || random_below(random, 4) > 0)
			write_record(&writer, node, random != NULL ? random_below(random, 2) : 0);
	for (struct reader reader = reader_of(writer.data, writer.length); reader.left > 0;)
		record_set_put(&records, record_read(&reader));

	struct edition *edition = edition_new(version, true, &records);

	free(records.at);
	free(writer.data);
	return edition;
}

static void a_difference_turns_any_map_into_any_other(void **state UNUSED)
{
	struct random random = random_seeded(1);

	for (unsigned int i = 0; i < fixture_seeds(1000); i++) {
		struct edition *from = chain(NODES, &random);
		struct edition *to = chain(NODES, &random);
		struct writer writer = {0};

		edition_write_difference(&writer, from, to);

		struct reader reader = reader_of(writer.data, writer.length);
		struct edition *result = edition_read_difference(&reader, from, version);

		assert_non_null(result);
		assert_int_equal(result->records.count, to->records.count);
		assert_memory_equal(result->bytes, to->bytes,
				    to->records.count * record_size(to->records.at[0]));
		assert_int_equal(edition_write_difference(&writer, result, to), 0);
		free(writer.data);
		edition_release(from);
		edition_release(to);
		edition_release(result);
	}
}

static void expect_sound_graph(const struct edition *edition)
{
	struct reach reach = reach_from(&edition->records, version.claim.manager);
	struct map map;

	map_build(&map, edition, version.claim.manager);
	assert_in_range(reach.count, 1, edition->records.count);
	assert_int_equal(map.nodes[map.self].incarnation, version.claim.manager);
	for (size_t i = 0; i < map.topology->segment_count; i++)
		assert_true(map.topology->segments[i].ends.count >= 2);
	map_release(&map);
	reach_release(&reach);
}

static void a_damaged_map_is_refused_or_makes_a_sound_graph(void **state UNUSED)
{
	struct random random = random_seeded(1);
	struct edition *whole = chain(NODES, NULL);
	struct writer writer = {0};
	unsigned int tries = fixture_seeds(20000);
	unsigned int refused = 0;

	edition_write_difference(&writer, NULL, whole);
	for (unsigned int i = 0; i < tries; i++) {
		size_t length = i % 4 ? writer.length : 1 + random_below(&random, writer.length);
		uint8_t *bytes = memory_copy(writer.data, length);
		struct reader reader = reader_of(bytes, length);

		for (unsigned int flips = 1 + i % 3; flips > 0; flips--)
			bytes[random_below(&random, length)] ^= 1 << random_below(&random, 8);

		struct edition *edition = edition_read_difference(&reader, NULL, version);

		free(bytes);
		if (edition != NULL)
			expect_sound_graph(edition);
		refused += edition == NULL;
		edition_release(edition);
	}
	assert_in_range(refused, tries / 4, tries - 1);
	free(writer.data);
	edition_release(whole);
}

/* Returns how many the manager would publish. A longer map is refused. */
static size_t map_a_chain(size_t count)
{
	struct edition *whole = chain(count, NULL);
	struct reach reach = reach_from(&whole->records, version.claim.manager);
	size_t reached = reach.count;
	struct writer writer = {0};
	struct map map;

	edition_write_difference(&writer, NULL, whole);

	struct reader reader = reader_of(writer.data, writer.length);
	struct edition *copy = edition_read_difference(&reader, NULL, version);

	assert_int_equal(copy != NULL, reached == count);
	map_build(&map, whole, version.claim.manager);
	assert_int_equal(map.topology->node_count, count);
	assert_int_equal(map.topology->segment_count, count - 1);
	map_release(&map);
	reach_release(&reach);
	edition_release(copy);
	edition_release(whole);
	free(writer.data);
	return reached;
}

static void a_map_has_8192_nodes(void **state UNUSED)
{
	check_limit((struct limit){8192, map_a_chain, .memory = 64 * MIB});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_difference_turns_any_map_into_any_other),
		cmocka_unit_test(a_damaged_map_is_refused_or_makes_a_sound_graph),
		cmocka_unit_test(a_map_has_8192_nodes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

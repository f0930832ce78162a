/* Casts and copies on any cabling come out right, though a cable or a forwarder goes meanwhile. */
#include "support/test.h"

#include <stdio.h>

#include "support/cabling.h"
#include "support/fixture.h"
#include "support/graphs.h"
#include "support/typed_lab.h"

#define SEEDS_IN_CI 12
#define RATE_BPS 200000000
/* Long enough for several trees, and for the fault to fall inside the transfer. */
#define FILE_SIZE ((size_t)3 << 19)
#define FAULT_WITHIN_US 30000
#define TEXT_SIZE 512

static unsigned int any_node(struct random *random, unsigned int size)
{
	return 1 + random_below(random, size);
}

/* A ring outlasts any one fault. Its cables may have twin ports, and chords may be loops. */
static struct topology *ring_with_extras(struct random *random, unsigned int size)
{
	char text[TEXT_SIZE];
	FILE *out = fmemopen(text, sizeof(text), "w");

	for (unsigned int node = 1; node <= size; node++)
		fprintf(out, "n%u n%u\n", node, node % size + 1);
	for (uint64_t left = random_below(random, 4); left > 0; left--) {
		unsigned int a = any_node(random, size);
		unsigned int b = any_node(random, size);

		if (a != b && random_below(random, 3) == 0)
			fprintf(out, "n%u n%u ", a, b);
		fprintf(out, "n%u n%u\n", a, b);
	}
	if (random_below(random, 3) == 0)
		fprintf(out, "n[1-%u] 10mbit\n", size);
	fclose(out);
	return graph_of(text);
}

/* `idle` is neither the sender nor a receiver. */
static void write_fault(FILE *out, struct random *random, unsigned int size, unsigned int idle)
{
	unsigned int node = any_node(random, size);
	unsigned int after_us = 1 + random_below(random, FAULT_WITHIN_US);

	if (random_below(random, 3) == 0)
		fprintf(out, "kill n%u", idle);
	else
		fprintf(out, "cut n%u n%u%s", node, node % size + 1,
			random_below(random, 2) ? " --silent" : "");
	fprintf(out, " --after %uus; ", after_us);
}

static bool has_copy(struct typed_lab *typed, unsigned int node)
{
	return typed_lab_has_copy(typed, typed->lab->members[node - 1].pipeline->node.name, "file");
}

static void transfer_through_a_fault(unsigned int seed)
{
	struct random random = random_seeded(seed);
	unsigned int size = 4 + random_below(&random, 6);
	unsigned int idle = 1 + any_node(&random, size - 1);
	unsigned int only = 2 + (idle - 2 + any_node(&random, size - 2)) % (size - 1);
	bool is_copy = seed % 2 == 0;
	struct lab_config config = typed_lab_config("ring:4");
	char commands[TEXT_SIZE];
	FILE *out = fmemopen(commands, sizeof(commands), "w");

	topology_free(config.topology);
	config.topology = ring_with_extras(&random, size);
	config.seed = seed;
	config.link.rate_bps = RATE_BPS;
	config.link.loss = 0.01 * (double)random_below(&random, 2);
	config.lcores = 1 + random_below(&random, 2);
	write_fault(out, &random, size, idle);
	if (is_copy)
		fprintf(out, "copy file n%u:", only);
	else
		fprintf(out, "cast file --except n%u", idle);
	fclose(out);

	struct typed_lab *typed = typed_lab_new(config);

	typed_lab_make_file(typed, "file", FILE_SIZE);
	typed_lab_expect(typed, EXIT_WORKED, commands);
	for (unsigned int node = 2; node <= size; node++)
		if (has_copy(typed, node) != (is_copy ? node == only : node != idle))
			fail_msg("seed %u: \"%s\" went wrong at n%u", seed, commands, node);
	assert_int_equal(cabling_count(typed->lab, "forward.drop_overrun"), 0);
	typed_lab_free(typed);
}

static void transfers_outlast_any_one_fault(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(SEEDS_IN_CI); seed++)
		transfer_through_a_fault(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(transfers_outlast_any_one_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

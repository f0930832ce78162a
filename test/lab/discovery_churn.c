/* After any run of changes, with 5% loss on every link, each map is the wiring of its partition. */
#include <inttypes.h>

#include "base/memory.h"
#include "discovery/state.h"
#include "support/cabling.h"
#include "support/fixture.h"
#include "support/test.h"
#include "topology/compare.h"
#include "topology/load.h"

#define SEEDS_IN_CI 100
#define REPEAT "Repeat: WEFT_SEED=%" PRIu64 " lab_discovery_churn"
#define ROUNDS 3
#define CHANGES_MAX 8
/* A silent node takes 5 s to leave a rail, and a flapping port rests for up to 8. */
#define LIMIT_NS (30 * SECOND_NS)

/* Cables at random, so some are parallel or looped; and perhaps a rail, with a node on it twice. */
static struct topology *accident(struct random *random)
{
	struct topology *topology = topology_new();
	uint32_t size = 2 + random_below(random, 11);

	for (uint32_t i = 0; i < size; i++) {
		char name[NODE_NAME_SIZE];

		snprintf(name, sizeof(name), "n%u", i + 1);
		topology_add_node(topology, name);
	}
	for (uint32_t i = 0; i < 2 * size; i++)
		if (i < size || random_below(random, 2))
			topology_add_cable(topology, i % size, random_below(random, size));
	if (random_below(random, 2)) {
		uint32_t rail = topology_add_segment(topology);

		for (uint32_t i = 0; i < 5; i++)
			topology_attach(topology, rail, random_below(random, size), TOPOLOGY_NONE,
					0);
	}
	return topology;
}

static struct lab *random_lab(uint64_t seed, struct random *random)
{
	static const char *const shapes[] = {"ring:7",	    "mesh:4x3",	  "torus:3x3",
					     "spidergon:8", "switch:5x2", "fattree:3x2x2"};
	size_t shape = random_below(random, 2 * ARRAY_SIZE(shapes));
	struct error error;
	struct lab_config config =
		lab_defaults(shape < ARRAY_SIZE(shapes) ? topology_generate(shapes[shape], &error)
							: accident(random));

	config.seed = seed;
	config.link.loss = 0.05;
	config.spare_ports = 1;
	config.lcores = 1 + random_below(random, 2);
	config.log = getenv("WEFT_LOG") != NULL ? stderr : NULL;

	struct lab *lab = lab_new(&config, &error);

	assert_non_null(lab);
	return lab;
}

static void kill_or_revive(struct lab_member *member)
{
	if (member->dead)
		lab_revive(member);
	else
		lab_kill(member);
}

static void change(struct lab *lab, struct random *random)
{
	struct lab_member *a = &lab->members[random_below(random, lab->size)];
	struct lab_member *b = &lab->members[random_below(random, lab->size)];
	unsigned int a_port = random_below(random, a->port_count);
	unsigned int b_port = random_below(random, b->port_count);

	switch (random_below(random, 8)) {
	case 0:
		lab_set_cable(a, a_port, WIRE_NO_CARRIER);
		break;
	case 1:
		lab_set_cable(a, a_port, WIRE_SILENT);
		break;
	case 2:
		for (unsigned int port = 0; port < a->port_count; port++)
			lab_set_cable(a, port, WIRE_WHOLE);
		break;
	case 3:
		kill_or_revive(a);
		break;
	case 4:
		if (lab_node(a) != NULL)
			kill_or_revive(cabling_manager(lab, a));
		break;
	case 5:
		kill_or_revive(a);
		kill_or_revive(a);
		break;
	default:
		if (a != b || a_port != b_port)
			lab_plug(a, a_port, b, b_port);
	}
}

static void expect_right_maps(struct lab *lab, uint64_t seed)
{
	if (cabling_converge(lab, 50 * MILLISECOND_NS, LIMIT_NS) != TIME_NEVER)
		return;

	const struct lab_member *wrong = cabling_find_wrong(lab);

	json_dumpf(topology_compare(lab_wiring(lab), cabling_map(wrong)->topology), stderr, 0);
	fail_msg("%s has the wrong map, or is unsettled. " REPEAT, lab_node(wrong)->name, seed);
}

static void churn(uint64_t seed)
{
	struct random random = random_seeded(seed);
	struct lab *lab = random_lab(seed, &random);

	for (int round = 0; round < ROUNDS; round++) {
		/* Pauses of every order of size, so that changes fall inside discovery too. */
		for (uint64_t left = 1 + random_below(&random, CHANGES_MAX); left > 0; left--) {
			lab_run(lab, random_below(&random, SECOND_NS >> random_below(&random, 14)));
			change(lab, &random);
		}
		expect_right_maps(lab, seed);
	}
	/* It stays so, though a rail may yet be about to drop a dead node that the map lacks. */
	lab_run(lab, SECOND_NS);
	expect_right_maps(lab, seed);
	if (cabling_count(lab, "discovery.drop_malformed") > 0 || lab_free(lab) > 0)
		fail_msg("a message was malformed, or an mbuf was lost. " REPEAT, seed);
}

static void every_map_equals_the_wiring_after_any_run_of_changes(void **state UNUSED)
{
	const char *only = getenv("WEFT_SEED");
	uint64_t first = only != NULL ? strtoull(only, NULL, 10) : 1;
	uint64_t count = fixture_seeds(only != NULL ? 1 : SEEDS_IN_CI);

	for (uint64_t seed = first; seed < first + count; seed++)
		churn(seed);
}

/* As if the manager had lost sight of `left_out`, and its maps had come this far. */
static void offer_map_without(struct discovery *holder, uint64_t left_out, uint64_t ahead)
{
	struct edition *old = holder->edition;
	struct version version = {old->version.claim, old->version.number + ahead};
	struct record_set records = {0};

	for (size_t i = 0; i < old->records.count; i++)
		if (record_incarnation(old->records.at[i]) != left_out)
			record_set_put(&records, old->records.at[i]);
	holder->edition = edition_new(version, true, &records);
	free(records.at);
	edition_release(old);
	spread_state(contacts_find(holder, left_out));
}

static void maps_that_lack_a_node_are_fetched_once_each(void **state UNUSED)
{
	struct error error;
	struct lab_config config = lab_defaults(topology_generate("ring:4", &error));
	struct lab *lab = lab_new(&config, &error);

	assert_true(lab_settle(lab));

	size_t manager = cabling_manager(lab, lab->members) - lab->members;
	uint64_t before = cabling_count(lab, "discovery.whole_maps");
	struct discovery *round[4];

	for (size_t i = 0; i < ARRAY_SIZE(round); i++)
		round[i] = lab_node(&lab->members[(manager + i) % lab->size])->discovery;
	offer_map_without(round[1], round[2]->self, 1);
	offer_map_without(round[3], round[2]->self, 2);
	lab_run(lab, 10 * MILLISECOND_NS);
	assert_in_range(cabling_count(lab, "discovery.whole_maps") - before, 1, 2);
	assert_int_equal(lab_free(lab), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_map_equals_the_wiring_after_any_run_of_changes),
		cmocka_unit_test(maps_that_lack_a_node_are_fetched_once_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

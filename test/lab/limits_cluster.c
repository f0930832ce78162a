/* The limits of a cluster: its nodes, of which most are only said to exist, and its routes. */
#include "base/memory.h"
#include "net/hello_internal.h"
#include "route/route.h"
#include "support/fixture.h"
#include "support/kept_log.h"
#include "support/limit.h"
#include "support/test.h"
#include "support/typed_lab.h"

/* As if node `number` had answered the latest hello. Nothing is at its address. */
static void hear_of(const struct fixture_host *host, uint32_t number)
{
	char name[NODE_NAME_SIZE] = "";
	struct hello hello = {
		.answer = {host->hellos->incarnation, host->hellos->sequence},
		.size = full_size_of(RTE_ETHER_MTU),
		.id = {number, 1},
		.from = fixture_endpoint(host, 0),
		.name = name,
		.stages = stage_map_uniform(1),
		.mtu = RTE_ETHER_MTU,
	};

	snprintf(name, sizeof(name), "n%u", number);
	hello.from.address = htonl(ntohl(hello.from.address) + number - 1);
	hello.from.next_hop = (struct rte_ether_addr){{2, 1, 0, 0, number >> 8, number & 0xff}};
	links_hear(host->hellos, &hello);
}

/* One host, and neighbours that fall silent at once. */
static struct fixture *crowd_new(size_t nodes)
{
	struct fixture *fixture =
		fixture_new(&(struct fixture_config){.hosts = 1, .lcores = 2, .neighbours = true});

	fixture_run(fixture, MILLISECOND_NS);
	for (uint32_t number = 2; number <= nodes; number++)
		hear_of(&fixture->hosts[0], number);
	fixture_run(fixture, MILLISECOND_NS);
	return fixture;
}

static size_t crowd_a_rail(size_t count)
{
	struct fixture *fixture = crowd_new(count);
	size_t nodes = 1 + neighbours_count(fixture->hosts[0].lcores[1].neighbours);

	assert_int_equal(fixture_counter(&fixture->hosts[0], "hello.drop_table_full"),
			 count - nodes);
	fixture_free(fixture);
	return nodes;
}

static void a_rail_has_8192_nodes(void **state UNUSED)
{
	check_limit((struct limit){8192, crowd_a_rail, .memory = 64 * MIB});
}

static void a_silent_node_among_1000_is_away_after_about_40_seconds(void **state UNUSED)
{
	struct fixture *fixture = crowd_new(1000);
	const struct neighbours *table = fixture->hosts[0].neighbours;

	fixture_run(fixture, 30 * SECOND_NS);
	assert_int_equal(neighbours_count(table), 999);
	fixture_run(fixture, 20 * SECOND_NS);
	assert_int_equal(neighbours_count(table), 0);
	fixture_free(fixture);
}

static void ignore(void *context UNUSED)
{
}

/* Either way round in turn, as each route takes one of an association's streams. */
static size_t open_routes(size_t count)
{
	static const char *const members[] = {"n3", "n4"};
	struct lab_config config = typed_lab_config("ring:5");
	struct kept_log log;

	kept_log_open(&log, &config);

	struct typed_lab *typed = typed_lab_new(config);
	struct routes *routes = lab_node(&typed->lab->members[0])->lcores[0].routes;
	struct route_lanes **lanes = NEW_ARRAY(struct route_lanes *, count);
	size_t up = 0;

	for (size_t i = 0; i < count; i++)
		lanes[i] = route_lanes_open(routes, &(struct route_lanes_request){
							    {&members[i % 2], 1}, 1, ignore, NULL});
	lab_run(typed->lab, SECOND_NS);
	for (size_t i = 0; i < count; i++) {
		up += route_lane_is_up(lanes[i], 0);
		route_lanes_close(lanes[i]);
	}
	assert_int_equal(kept_log_count(&log, "too many routes"), count - up);
	free(lanes);
	typed_lab_free(typed);
	kept_log_close(&log);
	return up;
}

static void an_lcore_has_65536_routes(void **state UNUSED)
{
	check_limit((struct limit){65536, open_routes, 2048 * MIB, .slow = true});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rail_has_8192_nodes),
		cmocka_unit_test(a_silent_node_among_1000_is_away_after_about_40_seconds),
		cmocka_unit_test(an_lcore_has_65536_routes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

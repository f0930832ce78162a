/* How neighbours and their links come and go. */
#include "support/meeting.h"
#include "support/test.h"

static void nodes_meet_within_milliseconds_on_every_rail_and_lcore(void **state UNUSED)
{
	struct fixture *fixture = fixture_new(&(struct fixture_config){
		.hosts = 8, .rails = 2, .lcores = 2, .neighbours = true, .mtu = 9000});

	fixture_run(fixture, 2 * MILLISECOND_NS);
	for (size_t i = 0; i < 8; i++)
		assert_int_equal(neighbours_count(fixture->hosts[i].lcores[1].neighbours), 7);
	assert_true(meeting_is_current(fixture));
	assert_true(meeting_second(fixture)->has_inbox);
	assert_int_equal(stage_lcore_count(&meeting_second(fixture)->stages, STAGE_ANY), 2);
	assert_int_equal(meeting_second(fixture)->link_count, 2);
	for (unsigned int rail = 0; rail < 2; rail++) {
		const struct neighbour_link *link = &meeting_second(fixture)->links[rail];
		struct endpoint expected = fixture_endpoint(&fixture->hosts[1], rail);

		assert_true(endpoint_equal(&link->endpoint, &expected));
		assert_true(rte_is_same_ether_addr(&link->endpoint.next_hop,
						   &fixture->hosts[1].ports[rail]->mac));
		assert_int_equal(link->mtu, 9000);
		assert_true(link->speaks_tcp);
		assert_false(link->mtu_problem);
	}
	fixture_free(fixture);
}

static void nodes_meet_on_hosted_ports_and_on_ports_without_addresses(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){.hosts = 5, .hosted = true});

	assert_false(meeting_second(fixture)->links[0].speaks_tcp);
	fixture_free(fixture);
	fixture = meeting_new(
		(struct fixture_config){.hosts = 5, .link_local = true, .no_offloads = true});
	assert_int_equal(meeting_second(fixture)->links[0].endpoint.address,
			 net_address(fixture->hosts[1].net, 0));
	fixture_free(fixture);
}

static void a_goodbye_acts_at_once_and_silence_within_seconds(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){.hosts = 4, .rails = 2});
	struct neighbours *table = fixture->hosts[0].neighbours;

	hellos_goodbye(fixture->hosts[1].hellos);
	fixture_stop(&fixture->hosts[1]);
	fixture_stop(&fixture->hosts[2]);
	fixture_run(fixture, MILLISECOND_NS);
	assert_null(meeting_second(fixture));
	fixture_run(fixture, 3 * SECOND_NS);
	assert_int_equal(neighbours_count(table), 2);
	fixture_run(fixture, 2 * SECOND_NS);
	assert_int_equal(neighbours_count(table), 1);
	fixture_free(fixture);
}

static void heavy_loss_makes_no_node_leave_a_rail(void **state UNUSED)
{
	for (unsigned int seed = 0; seed < fixture_seeds(5); seed++) {
		struct fixture *fixture = meeting_new((struct fixture_config){
			.hosts = 4,
			.seed = seed,
			.link = {.loss = 0.5, .reorder = 0.2, .duplicate = 0.1}});
		uint64_t before[4];

		/* Until a second neighbour had answered, each port seemed to be on a cable. */
		for (size_t i = 0; i < 4; i++)
			before[i] = fixture_counter(&fixture->hosts[i], "hello.links_down");
		fixture_run(fixture, 120 * SECOND_NS);
		for (size_t i = 0; i < 4; i++)
			assert_int_equal(fixture_counter(&fixture->hosts[i], "hello.links_down"),
					 before[i]);
		assert_false(meeting_second(fixture)->links[0].mtu_problem);
		fixture_free(fixture);
	}
}

static void a_pause_of_our_own_makes_no_node_go(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){0});

	fixture->timers.now_ns += 60 * SECOND_NS;
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(fixture_counter(&fixture->hosts[0], "hello.links_down"), 0);
	fixture_free(fixture);
}

static void a_restart_is_seen_at_once(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){.hosts = 3, .rails = 2});
	struct witness witness;

	witness_watch(&witness, fixture->hosts[0].neighbours);
	meeting_restart(&fixture->hosts[1]);
	fixture_run(fixture, 2 * MILLISECOND_NS);
	assert_true(meeting_is_current(fixture));
	assert_int_equal(meeting_second(fixture)->link_count, 2);
	assert_int_equal(witness.departures, 1);
	fixture_free(fixture);
}

static void a_restart_at_another_address_is_no_duplicate(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){0});

	fixture->hosts[1].ports[0]->udp_port++;
	meeting_restart(&fixture->hosts[1]);
	assert_true(FIXTURE_RUN_UNTIL(fixture, meeting_is_current(fixture), 200 * MILLISECOND_NS));
	assert_int_equal(meeting_second(fixture)->links[0].endpoint.udp_port, FIXTURE_UDP_PORT + 1);
	assert_int_equal(fixture_counter(&fixture->hosts[0], "hello.duplicate_name"), 0);
	fixture_free(fixture);
}

static void links_come_and_go_singly(void **state UNUSED)
{
	for (enum wire_state cut = WIRE_NO_CARRIER; cut <= WIRE_SILENT; cut++) {
		struct fixture *fixture =
			meeting_new((struct fixture_config){.rails = 2, .lcores = 2});
		struct witness witness;

		witness_watch(&witness, fixture->hosts[0].lcores[1].neighbours);
		wire_set_state(fixture->hosts[1].ports[0], cut);
		fixture_run(fixture, cut == WIRE_SILENT ? 5 * SECOND_NS : MILLISECOND_NS);
		assert_int_equal(meeting_second(fixture)->link_count, 1);
		assert_int_equal(meeting_second(fixture)->links[0].endpoint.port, 1);
		wire_set_state(fixture->hosts[1].ports[0], WIRE_WHOLE);
		fixture_run(fixture, cut == WIRE_SILENT ? SECOND_NS : MILLISECOND_NS);
		assert_int_equal(meeting_second(fixture)->link_count, 2);
		assert_int_equal(witness.changes, 2);
		assert_int_equal(witness.departures, 0);
		fixture_free(fixture);
	}
}

static void without_multicast_all_are_learned_from_one_peer(void **state UNUSED)
{
	struct fixture *fixture = fixture_new(&(struct fixture_config){
		.hosts = 70, .neighbours = true, .link = {.blocks_multicast = true, .loss = 0.01}});
	const struct hello_peer peer = {.address = fixture_endpoint(&fixture->hosts[9], 0).address};

	fixture_run(fixture, SECOND_NS);
	assert_null(meeting_second(fixture));
	for (size_t i = 0; i < 70; i++) {
		fixture->hosts[i].peers = &peer;
		fixture->hosts[i].peer_count = 1;
		meeting_restart(&fixture->hosts[i]);
	}
	fixture_meet(fixture);

	/* They stay together without the peer, and still hear goodbyes. */
	fixture_stop(&fixture->hosts[9]);
	fixture_run(fixture, 8 * SECOND_NS);
	assert_int_equal(neighbours_count(fixture->hosts[0].neighbours), 68);
	wire_link(fixture->hosts[0].ports[0])->loss = 0;
	hellos_goodbye(fixture->hosts[1].hellos);
	fixture_run(fixture, MILLISECOND_NS);
	assert_null(meeting_second(fixture));
	fixture_free(fixture);
}

static void both_ends_know_of_a_link_that_drops_full_size_frames(void **state UNUSED)
{
	struct fixture *fixture =
		fixture_new(&(struct fixture_config){.rails = 2, .neighbours = true, .mtu = 9000});

	wire_link(fixture->hosts[0].ports[1])->mtu = 8999;
	for (int mended = 0; mended < 2; mended++) {
		fixture_run(fixture, 2 * SECOND_NS);
		for (size_t i = 0; i < 2; i++) {
			const struct neighbour *other =
				neighbours_next(fixture->hosts[i].neighbours, NULL);

			assert_int_equal(other->link_count, 2);
			assert_false(other->links[0].mtu_problem);
			assert_int_equal(other->links[1].mtu_problem, !mended);
		}
		wire_link(fixture->hosts[0].ports[1])->mtu = 0;
	}
	assert_int_equal(fixture_counter(&fixture->hosts[0], "hello.mtu_problems"), 1);
	fixture_free(fixture);
}

static void a_large_rail_meets_and_idles_without_a_storm(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){.hosts = 150});
	const struct fixture_host *host = &fixture->hosts[0];

	assert_in_range(fixture_counter(host, "hello.received"), 149, 3 * 149);
	fixture_run(fixture, 2 * SECOND_NS);

	uint64_t before = fixture_counter(host, "hello.received");

	fixture_run(fixture, 6 * SECOND_NS);
	assert_in_range(fixture_counter(host, "hello.received") - before, 6 * 80, 6 * 130);
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nodes_meet_within_milliseconds_on_every_rail_and_lcore),
		cmocka_unit_test(nodes_meet_on_hosted_ports_and_on_ports_without_addresses),
		cmocka_unit_test(a_goodbye_acts_at_once_and_silence_within_seconds),
		cmocka_unit_test(heavy_loss_makes_no_node_leave_a_rail),
		cmocka_unit_test(a_pause_of_our_own_makes_no_node_go),
		cmocka_unit_test(a_restart_is_seen_at_once),
		cmocka_unit_test(a_restart_at_another_address_is_no_duplicate),
		cmocka_unit_test(links_come_and_go_singly),
		cmocka_unit_test(without_multicast_all_are_learned_from_one_peer),
		cmocka_unit_test(both_ends_know_of_a_link_that_drops_full_size_frames),
		cmocka_unit_test(a_large_rail_meets_and_idles_without_a_storm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

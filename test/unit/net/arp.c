/* ARP, and the addresses that it finds and defends. */
#include <rte_ip.h>

#include "support/frames.h"
#include "support/test.h"

static void arp_requests_and_pings_are_answered(void **state UNUSED)
{
	static const uint8_t pong[] = {US, THEM, 0, 0, 0x3b, 0x9a, 0, 1, 0, 2, 'a', 'b', 'c'};
	struct fixture *fixture = frames_settled((struct fixture_config){0});

	FEED(fixture, who_has);
	FEED(fixture, ping);
	assert_int_equal(frames_sent.count, 2);
	assert_memory_equal(frames_sent.frames[0], is_at, sizeof(is_at));
	assert_int_equal(frames_sent.lengths[1], sizeof(ping));
	assert_memory_equal(frames_sent.frames[1], is_at, 12);
	assert_memory_equal(frames_sent.frames[1] + L4_AT - 8, pong, sizeof(pong));
	assert_int_equal(rte_raw_cksum(frames_sent.frames[1] + IP_AT, 20), 0xffff);
	fixture_free(fixture);
}

static void what_arp_cannot_place_is_counted(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	struct endpoint to;

	assert_false(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 1, 0, 1)), &to));
	assert_true(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 0, 5, 5)), &to));
	for (int i = 0; i < 20; i++)
		traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(frames_counter(fixture, "net.drop_unresolved"), 20);
	assert_int_equal(frames_sent.count, 12);
	fixture_free(fixture);
}

static void other_subnets_are_reached_through_the_gateway(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	struct endpoint to;

	fixture->hosts[0].ports[0]->gateway = RTE_BE32(RTE_IPV4(10, 0, 9, 9));
	FEED(fixture, who_has);
	assert_true(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 1, 0, 1)), &to));
	traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 0);
	assert_int_equal(frames_sent.lengths[1], 42 + TRAFFIC_SIZE);
	assert_memory_equal(frames_sent.frames[1], is_at, 12);

	/* But never a link-local address. */
	to.address = RTE_BE32(RTE_IPV4(169U, 254, 7, 7));
	traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 0);
	assert_int_equal(frames_sent.lengths[2], sizeof(who_has));
	assert_memory_equal(frames_sent.frames[2] + ARP_TARGET_AT, &to.address, sizeof(to.address));
	fixture_free(fixture);
}

static void the_latest_packet_waits_for_arp(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	struct endpoint to = fixture_endpoint(&fixture->hosts[1], 0);
	struct traffic_sink sink;

	fixture_stop(&fixture->hosts[0]);
	fixture_start(&fixture->hosts[0]);
	traffic_listen(&sink, fixture->hosts[1].net);
	for (uint32_t i = 0; i < 20; i++)
		traffic_send(fixture->hosts[0].net, &to, i, i < 19 ? 1 : 5);
	fixture_run(fixture, MILLISECOND_NS);
	assert_int_equal(sink.count, 7 + 5);
	fixture_free(fixture);
}

static void a_link_local_address_is_answered_for_by_broadcast(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){.link_local = true});
	rte_be32_t address = net_address(fixture->hosts[0].net, 0);
	uint8_t request[sizeof(who_has)];

	memcpy(request, who_has, sizeof(request));
	memcpy(request + ARP_TARGET_AT, &address, sizeof(address));
	FEED(fixture, request);
	assert_int_equal(frames_sent.count, 1);
	assert_memory_equal(frames_sent.frames[0], who_has, RTE_ETHER_ADDR_LEN);
	assert_int_equal(frames_counter(fixture, "net.arp_replies"), 1);
	fixture_free(fixture);
}

static void a_given_address_is_defended_but_rarely(void **state UNUSED)
{
	static const uint8_t defence[] = {EVERYONE, OURS, ARP(1), OURS, US, 0, 0, 0, 0, 0, 0, US};
	struct fixture *fixture = frames_settled((struct fixture_config){0});

	for (int i = 0; i < 3; i++)
		FEED(fixture, rival);
	assert_int_equal(frames_counter(fixture, "net.address_conflicts"), 3);
	assert_int_equal(frames_sent.count, 1);
	assert_memory_equal(frames_sent.frames[0], defence, sizeof(defence));
	assert_true(net_port_ready(fixture->hosts[0].net, 0));
	fixture_free(fixture);
}

static void a_link_local_address_that_is_taken_is_passed_over(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){.link_local = true});
	struct fixture_host *hosts = fixture->hosts;
	rte_be32_t first = net_address(hosts[0].net, 0);

	assert_int_equal(rte_be_to_cpu_32(first) >> 16, RTE_IPV4(0, 0, 169, 254));
	fixture_stop(&hosts[0]);
	fixture_stop(&hosts[1]);
	hosts[1].ports[0]->address = first;
	fixture_start(&hosts[1]);
	fixture_run(fixture, 3 * SECOND_NS);
	fixture_start(&hosts[0]);
	assert_false(net_port_ready(hosts[0].net, 0));
	assert_true(FIXTURE_RUN_UNTIL(fixture, net_port_ready(hosts[0].net, 0), SECOND_NS));
	assert_int_not_equal(net_address(hosts[0].net, 0), first);
	assert_int_equal(frames_counter(fixture, "net.address_conflicts"), 1);
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arp_requests_and_pings_are_answered),
		cmocka_unit_test(what_arp_cannot_place_is_counted),
		cmocka_unit_test(other_subnets_are_reached_through_the_gateway),
		cmocka_unit_test(the_latest_packet_waits_for_arp),
		cmocka_unit_test(a_link_local_address_is_answered_for_by_broadcast),
		cmocka_unit_test(a_given_address_is_defended_but_rarely),
		cmocka_unit_test(a_link_local_address_that_is_taken_is_passed_over),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* IPv4, ICMP, IGMP and UDP. */
#include <rte_ip.h>

#include "port/train.h"
#include "support/frames.h"
#include "support/test.h"

static void each_datagram_of_a_train_reaches_its_owner(void **state UNUSED)
{
	for (int plain = 0; plain < 2; plain++) {
		struct fixture *fixture = frames_settled(
			(struct fixture_config){.lcores = 3, .rails = 2, .no_offloads = plain});
		struct endpoint to = fixture_endpoint(&fixture->hosts[1], 1);
		struct port_statistics statistics = {0};
		struct traffic_sink sinks[3];

		for (size_t i = 0; i < 3; i++)
			traffic_listen(&sinks[i], fixture->hosts[1].lcores[i].net);
		/* The sender is not the port's poller, which is the lcore that hears ARP's reply.
		 */
		traffic_send(fixture->hosts[0].lcores[2].net, &to, 0, 60);
		fixture_run(fixture, MILLISECOND_NS);
		for (size_t i = 0; i < 3; i++) {
			assert_int_equal(sinks[i].count, 20);
			assert_int_equal(sinks[i].backwards, 0);
			assert_int_equal(sinks[i].from.address,
					 net_address(fixture->hosts[0].net, 1));
		}
		net_add_statistics(fixture->hosts[0].lcores[2].net, 1, &statistics);
		assert_int_equal(statistics.tx_packets, 61);
		assert_int_equal(statistics.tx_bytes, 42 + 60 * (42 + TRAFFIC_SIZE));
		fixture_free(fixture);
	}
}

static void a_querier_of_version_1_gets_its_own_reports_for_400_s(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){0});

	FEED(fixture, query_v1);
	fixture_run(fixture, 390 * SECOND_NS);
	FEED(fixture, query_v2);
	net_join(fixture->hosts[0].net, 0, TRAFFIC_GROUP);
	fixture_run(fixture, 11 * SECOND_NS);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(frames_sent.count, 5);
	for (size_t i = 0; i < frames_sent.count; i++)
		assert_int_equal(frames_sent.frames[i][IGMP_AT], i < 4 ? 0x12 : 0x16);
	fixture_free(fixture);
}

static void no_ping_is_answered_from_an_impossible_source(void **state UNUSED)
{
	static const uint8_t sources[][4] = {
		{0, 0, 0, 0}, {127, 0, 0, 1}, {10, 0, 255, 255}, {255, 255, 255, 255}, {GROUP},
	};
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	uint8_t frame[sizeof(ping)];

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		memcpy(frame, ping, sizeof(frame));
		memcpy(frame + IP_AT + 12, sources[i], sizeof(sources[i]));
		FEED(fixture, frame);
	}
	assert_int_equal(frames_counter(fixture, "net.drop_malformed"), ARRAY_SIZE(sources));
	assert_int_equal(frames_sent.count, 0);
	fixture_free(fixture);
}

static void note_length(void *context, const struct datagram *got)
{
	*(size_t *)context = got->length;
}

static void a_datagram_ends_where_udp_says(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	uint8_t frame[sizeof(datagram) + 4] = {0};
	struct rte_ipv4_hdr *ip = (void *)(frame + IP_AT);
	size_t length = 0;

	net_on_datagram(fixture->hosts[0].net, DATAGRAM_TCP, note_length, &length);
	memcpy(frame, datagram, sizeof(datagram));
	train_fill_checksums(frame);
	ip->total_length = RTE_BE16(sizeof(frame) - IP_AT);
	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	wire_inject(fixture->hosts[0].ports[0], frame, sizeof(frame));
	fixture_run(fixture, 0);
	assert_int_equal(length, 3);
	fixture_free(fixture);
}

static void groups_are_reported_on_joining_on_queries_and_on_leaving(void **state UNUSED)
{
	static const uint8_t report[] = {GROUP, 0x94, 4, 0, 0, 0x16, 0, 0xf8, 0x3a, GROUP};
	static const uint8_t leave[] = {224, 0, 0, 2, 0x94, 4, 0, 0, 0x17, 0, 0xf7, 0x3a, GROUP};
	struct fixture *fixture = frames_settled((struct fixture_config){.lcores = 2});
	const struct fixture_lcore *lcores = fixture->hosts[0].lcores;

	net_join(lcores[0].net, 0, TRAFFIC_GROUP);
	net_join(lcores[1].net, 0, TRAFFIC_GROUP);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(frames_sent.count, 4);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	net_leave(lcores[0].net, 0, TRAFFIC_GROUP);
	FEED(fixture, query_v3);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(frames_sent.count, 6);
	for (size_t i = 0; i < frames_sent.count; i++) {
		assert_memory_equal(frames_sent.frames[i], query_v3, RTE_ETHER_ADDR_LEN);
		assert_memory_equal(frames_sent.frames[i] + L4_AT - 4, report, sizeof(report));
		assert_int_equal(rte_raw_cksum(frames_sent.frames[i] + IP_AT, IGMP_AT - IP_AT),
				 0xffff);
	}
	net_leave(lcores[1].net, 0, TRAFFIC_GROUP);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(frames_sent.count, 7);
	assert_memory_equal(frames_sent.frames[6] + L4_AT - 4, leave, sizeof(leave));
	fixture_free(fixture);
}

static void each_fault_in_a_frame_has_its_counter(void **state UNUSED)
{
	static const struct {
		size_t at;
		uint8_t value;
		const char *counter;
	} faults[] = {
		{5, 9, "net.drop_not_ours"},
		{IP_AT - 2, 0x81, "net.drop_protocol"},
		{IP_AT, 0x65, "net.drop_malformed"},
		{IP_AT + 3, 99, "net.drop_malformed"},
		{IP_AT + 6, 0x20, "net.drop_fragment"},
		{IP_AT + 9, 132, "net.drop_protocol"},
		{IP_AT + 12, 224, "net.drop_malformed"},
		{IP_AT + 19, 2, "net.drop_not_ours"},
		{L4_AT + 3, 0, "net.drop_udp_port"},
		{L4_AT + 5, 12, "net.drop_malformed"},
		{L4_AT + 8, DATAGRAM_VERSION + 1, "net.drop_version"},
		{L4_AT + 9, 200, "net.drop_protocol"},
	};
	struct fixture *fixture = frames_settled((struct fixture_config){0});

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		uint64_t before = frames_counter(fixture, faults[i].counter);
		uint8_t frame[sizeof(datagram)];

		memcpy(frame, datagram, sizeof(frame));
		frame[faults[i].at] = faults[i].value;
		FEED(fixture, frame);
		assert_int_equal(frames_counter(fixture, faults[i].counter), before + 1);
	}
	assert_int_equal(frames_sent.count, 0);
	fixture_free(fixture);
}

static void the_backlog_is_bounded_and_keeps_its_order(void **state UNUSED)
{
	struct fixture *fixture = frames_settled((struct fixture_config){.hosted = true});
	struct endpoint to = fixture_endpoint(&fixture->hosts[1], 0);
	struct traffic_sink sink;

	traffic_listen(&sink, fixture->hosts[1].net);
	for (uint32_t i = 0; i < 200; i++)
		traffic_send(fixture->hosts[0].net, &to, i * 50, 50);
	assert_in_range(net_backlog_bytes(fixture->hosts[0].net, 0), 4 << 20, 5 << 20);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(sink.backwards, 0);
	assert_in_range(sink.count, 4000, 6000);
	assert_int_equal(sink.count + frames_counter(fixture, "net.drop_backlog"), 10000);
	assert_int_equal(net_backlog_bytes(fixture->hosts[0].net, 0), 0);
	fixture_free(fixture);
}

static void damaged_frames_do_no_harm(void **state UNUSED)
{
	static const struct {
		const uint8_t *bytes;
		size_t length;
	} samples[] = {
		{who_has, sizeof(who_has)}, {ping, sizeof(ping)},
		{too_big, sizeof(too_big)}, {query_v3, sizeof(query_v3)},
		{segment, sizeof(segment)}, {datagram, sizeof(datagram)},
	};
	struct fixture *fixture =
		frames_settled((struct fixture_config){.lcores = 2, .neighbours = true});
	struct random *random = &fixture->random;

	for (unsigned int round = 0; round < 1000 * fixture_seeds(20); round++) {
		size_t pick = random_below(random, ARRAY_SIZE(samples));
		size_t length = samples[pick].length;
		uint8_t frame[128] = {0};
		struct rte_ipv4_hdr *ip = (void *)(frame + IP_AT);

		memcpy(frame, samples[pick].bytes, length);
		for (int i = 0; i < 2; i++)
			frame[random_below(random, length)] ^= 1 << random_below(random, 8);
		if (pick > 0) {
			ip->hdr_checksum = 0;
			ip->hdr_checksum = rte_ipv4_cksum(ip);
		}
		wire_inject(fixture->hosts[0].ports[0], frame,
			    round % 4 ? length : 1 + random_below(random, length));
		fixture_run(fixture, MICROSECOND_NS);
	}
	assert_true(frames_counter(fixture, "net.drop_malformed") > 0);
	fixture_meet(fixture);
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_datagram_of_a_train_reaches_its_owner),
		cmocka_unit_test(a_querier_of_version_1_gets_its_own_reports_for_400_s),
		cmocka_unit_test(no_ping_is_answered_from_an_impossible_source),
		cmocka_unit_test(a_datagram_ends_where_udp_says),
		cmocka_unit_test(groups_are_reported_on_joining_on_queries_and_on_leaving),
		cmocka_unit_test(each_fault_in_a_frame_has_its_counter),
		cmocka_unit_test(the_backlog_is_bounded_and_keeps_its_order),
		cmocka_unit_test(damaged_frames_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

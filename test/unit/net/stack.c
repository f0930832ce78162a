/* Ethernet, ARP, IPv4, ICMP, IGMP and UDP. The frames are written out as the RFCs draw them. */
#include <rte_ip.h>

#include "port/train.h"
#include "test/support/test.h"
#include "test/support/traffic.h"

#define OURS 0x02, 0, 0, 0, 0, 0 /* the MAC of n1, at 10.0.0.1 */
#define THEIRS 0x02, 0xaa, 0xbb, 0xcc, 0xdd, 0xee
#define EVERYONE 0xff, 0xff, 0xff, 0xff, 0xff, 0xff
#define US 10, 0, 0, 1
#define THEM 10, 0, 9, 9
#define GROUP 239, 193, 2, 3
#define ARP(operation) 0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, operation
#define IPV4(length, protocol) 0x08, 0, 0x45, 0, 0, 20 + (length), 0, 0, 0, 0, 64, protocol, 0, 0
#define IP_AT RTE_ETHER_HDR_LEN
#define L4_AT (IP_AT + 20)
#define IGMP_AT (L4_AT + 4)
#define ARP_TARGET_AT (IP_AT + 24)

/* clang-format off */
static const uint8_t who_has[] = {EVERYONE, THEIRS, ARP(1), THEIRS, THEM, 0, 0, 0, 0, 0, 0, US};
static const uint8_t is_at[] = {THEIRS, OURS, ARP(2), OURS, US, THEIRS, THEM};
static const uint8_t rival[] = {EVERYONE, THEIRS, ARP(1), THEIRS, US, 0, 0, 0, 0, 0, 0, US};
static const uint8_t ping[] = {OURS, THEIRS, IPV4(11, 1), THEM, US,
	8, 0, 0x33, 0x9a, 0, 1, 0, 2, 'a', 'b', 'c'};
static const uint8_t too_big[] = {OURS, THEIRS, IPV4(36, 1), THEM, US,
	3, 4, 0x44, 0x59, 0, 0, 0x05, 0x00,
	0x45, 0, 0x05, 0xdc, 0, 0, 0x40, 0, 64, 6, 0, 0, US, 10, 7, 7, 7, 0x80, 1, 0, 80, 0x4d, 0x5f, 0, 0};
static const uint8_t query_v1[] = {1, 0, 0x5e, 0, 0, 1, THEIRS, IPV4(8, 2), THEM, 224, 0, 0, 1,
	0x11, 0, 0xee, 0xff, 0, 0, 0, 0};
static const uint8_t query_v2[] = {1, 0, 0x5e, 0, 0, 1, THEIRS, IPV4(8, 2), THEM, 224, 0, 0, 1,
	0x11, 10, 0xee, 0xf5, 0, 0, 0, 0};
static const uint8_t query_v3[] = {1, 0, 0x5e, 0x41, 2, 3, THEIRS, IPV4(12, 2), 0, 0, 0, 0, GROUP,
	0x11, 10, 0xfa, 0xb3, GROUP, 2, 125, 0, 0};
static const uint8_t segment[] = {OURS, THEIRS, IPV4(21, 6), THEM, US,
	0, 80, 0x80, 1, 0, 0, 0, 1, 0, 0, 0, 2, 0x50, 0x10, 1, 0, 0, 0, 0, 0, 'x'};
static const uint8_t datagram[] = {OURS, THEIRS, IPV4(11, 17), THEM, US,
	0x1d, 0x17, 0x1d, 0x17, 0, 11, 0, 0, DATAGRAM_VERSION, DATAGRAM_TCP, 0};
/* clang-format on */

static struct recording sent;

static void feed_bytes(struct fixture *fixture, const uint8_t *bytes, size_t length)
{
	uint8_t frame[128] = {0};

	memcpy(frame, bytes, length);
	if (frame[IP_AT - 1] == 0)
		train_fill_checksums(frame);
	wire_inject(fixture->hosts[0].ports[0], frame,
		    MAX(length, 60)); /* padded, as on Ethernet */
	fixture_run(fixture, 0);
}

#define FEED(fixture, frame) feed_bytes(fixture, frame, sizeof(frame))

/* Lets the announcements pass, then records what n1 sends. */
static struct fixture *settled(struct fixture_config config)
{
	struct fixture *fixture = fixture_new(&config);

	fixture_run(fixture, 3 * SECOND_NS);
	sent.count = 0;
	wire_tap(fixture->hosts[0].ports[0], WIRE_SENT, recording_add, &sent);
	return fixture;
}

static uint64_t counter(const struct fixture *fixture, const char *name)
{
	return fixture_counter(&fixture->hosts[0], name);
}

static void arp_requests_and_pings_are_answered(void **state UNUSED)
{
	static const uint8_t pong[] = {US, THEM, 0, 0, 0x3b, 0x9a, 0, 1, 0, 2, 'a', 'b', 'c'};
	struct fixture *fixture = settled((struct fixture_config){0});

	FEED(fixture, who_has);
	FEED(fixture, ping);
	assert_int_equal(sent.count, 2);
	assert_memory_equal(sent.frames[0], is_at, sizeof(is_at));
	assert_int_equal(sent.lengths[1], sizeof(ping));
	assert_memory_equal(sent.frames[1], is_at, 12);
	assert_memory_equal(sent.frames[1] + L4_AT - 8, pong, sizeof(pong));
	assert_int_equal(rte_raw_cksum(sent.frames[1] + IP_AT, 20), 0xffff);
	fixture_free(fixture);
}

static void each_datagram_of_a_train_reaches_its_owner(void **state UNUSED)
{
	for (int plain = 0; plain < 2; plain++) {
		struct fixture *fixture = settled(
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

static void what_arp_cannot_place_is_counted(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});
	struct endpoint to;

	assert_false(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 1, 0, 1)), &to));
	assert_true(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 0, 5, 5)), &to));
	for (int i = 0; i < 20; i++)
		traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(counter(fixture, "net.drop_unresolved"), 20);
	assert_int_equal(sent.count, 12);
	fixture_free(fixture);
}

static void other_subnets_are_reached_through_the_gateway(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});
	struct endpoint to;

	fixture->hosts[0].ports[0]->gateway = RTE_BE32(RTE_IPV4(10, 0, 9, 9));
	FEED(fixture, who_has);
	assert_true(net_route(fixture->hosts[0].net, RTE_BE32(RTE_IPV4(10, 1, 0, 1)), &to));
	traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 0);
	assert_int_equal(sent.lengths[1], 42 + TRAFFIC_SIZE);
	assert_memory_equal(sent.frames[1], is_at, 12);

	/* But never a link-local address. */
	to.address = RTE_BE32(RTE_IPV4(169U, 254, 7, 7));
	traffic_send(fixture->hosts[0].net, &to, 0, 1);
	fixture_run(fixture, 0);
	assert_int_equal(sent.lengths[2], sizeof(who_has));
	assert_memory_equal(sent.frames[2] + ARP_TARGET_AT, &to.address, sizeof(to.address));
	fixture_free(fixture);
}

static void the_latest_packet_waits_for_arp(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});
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
	struct fixture *fixture = settled((struct fixture_config){.link_local = true});
	rte_be32_t address = net_address(fixture->hosts[0].net, 0);
	uint8_t request[sizeof(who_has)];

	memcpy(request, who_has, sizeof(request));
	memcpy(request + ARP_TARGET_AT, &address, sizeof(address));
	FEED(fixture, request);
	assert_int_equal(sent.count, 1);
	assert_memory_equal(sent.frames[0], who_has, RTE_ETHER_ADDR_LEN);
	assert_int_equal(counter(fixture, "net.arp_replies"), 1);
	fixture_free(fixture);
}

static void a_querier_of_version_1_gets_its_own_reports_for_400_s(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});

	FEED(fixture, query_v1);
	fixture_run(fixture, 390 * SECOND_NS);
	FEED(fixture, query_v2);
	net_join(fixture->hosts[0].net, 0, TRAFFIC_GROUP);
	fixture_run(fixture, 11 * SECOND_NS);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(sent.count, 5);
	for (size_t i = 0; i < sent.count; i++)
		assert_int_equal(sent.frames[i][IGMP_AT], i < 4 ? 0x12 : 0x16);
	fixture_free(fixture);
}

static void no_ping_is_answered_from_an_impossible_source(void **state UNUSED)
{
	static const uint8_t sources[][4] = {
		{0, 0, 0, 0}, {127, 0, 0, 1}, {10, 0, 255, 255}, {255, 255, 255, 255}, {GROUP},
	};
	struct fixture *fixture = settled((struct fixture_config){0});
	uint8_t frame[sizeof(ping)];

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		memcpy(frame, ping, sizeof(frame));
		memcpy(frame + IP_AT + 12, sources[i], sizeof(sources[i]));
		FEED(fixture, frame);
	}
	assert_int_equal(counter(fixture, "net.drop_malformed"), ARRAY_SIZE(sources));
	assert_int_equal(sent.count, 0);
	fixture_free(fixture);
}

static void note_length(void *context, const struct datagram *got)
{
	*(size_t *)context = got->length;
}

static void a_datagram_ends_where_udp_says(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});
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

static void a_given_address_is_defended_but_rarely(void **state UNUSED)
{
	static const uint8_t defence[] = {EVERYONE, OURS, ARP(1), OURS, US, 0, 0, 0, 0, 0, 0, US};
	struct fixture *fixture = settled((struct fixture_config){0});

	for (int i = 0; i < 3; i++)
		FEED(fixture, rival);
	assert_int_equal(counter(fixture, "net.address_conflicts"), 3);
	assert_int_equal(sent.count, 1);
	assert_memory_equal(sent.frames[0], defence, sizeof(defence));
	assert_true(net_port_ready(fixture->hosts[0].net, 0));
	fixture_free(fixture);
}

static void a_link_local_address_that_is_taken_is_passed_over(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){.link_local = true});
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
	assert_int_equal(counter(fixture, "net.address_conflicts"), 1);
	fixture_free(fixture);
}

static void groups_are_reported_on_joining_on_queries_and_on_leaving(void **state UNUSED)
{
	static const uint8_t report[] = {GROUP, 0x94, 4, 0, 0, 0x16, 0, 0xf8, 0x3a, GROUP};
	static const uint8_t leave[] = {224, 0, 0, 2, 0x94, 4, 0, 0, 0x17, 0, 0xf7, 0x3a, GROUP};
	struct fixture *fixture = settled((struct fixture_config){.lcores = 2});
	const struct fixture_lcore *lcores = fixture->hosts[0].lcores;

	net_join(lcores[0].net, 0, TRAFFIC_GROUP);
	net_join(lcores[1].net, 0, TRAFFIC_GROUP);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(sent.count, 4);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	net_leave(lcores[0].net, 0, TRAFFIC_GROUP);
	FEED(fixture, query_v3);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(sent.count, 6);
	for (size_t i = 0; i < sent.count; i++) {
		assert_memory_equal(sent.frames[i], query_v3, RTE_ETHER_ADDR_LEN);
		assert_memory_equal(sent.frames[i] + L4_AT - 4, report, sizeof(report));
		assert_int_equal(rte_raw_cksum(sent.frames[i] + IP_AT, IGMP_AT - IP_AT), 0xffff);
	}
	net_leave(lcores[1].net, 0, TRAFFIC_GROUP);
	FEED(fixture, query_v2);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(sent.count, 7);
	assert_memory_equal(sent.frames[6] + L4_AT - 4, leave, sizeof(leave));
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
	struct fixture *fixture = settled((struct fixture_config){0});

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		uint64_t before = counter(fixture, faults[i].counter);
		uint8_t frame[sizeof(datagram)];

		memcpy(frame, datagram, sizeof(frame));
		frame[faults[i].at] = faults[i].value;
		FEED(fixture, frame);
		assert_int_equal(counter(fixture, faults[i].counter), before + 1);
	}
	assert_int_equal(sent.count, 0);
	fixture_free(fixture);
}

static void the_backlog_is_bounded_and_keeps_its_order(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){.hosted = true});
	struct endpoint to = fixture_endpoint(&fixture->hosts[1], 0);
	struct traffic_sink sink;

	traffic_listen(&sink, fixture->hosts[1].net);
	for (uint32_t i = 0; i < 200; i++)
		traffic_send(fixture->hosts[0].net, &to, i * 50, 50);
	assert_in_range(net_backlog_bytes(fixture->hosts[0].net, 0), 4 << 20, 5 << 20);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(sink.backwards, 0);
	assert_in_range(sink.count, 4000, 6000);
	assert_int_equal(sink.count + counter(fixture, "net.drop_backlog"), 10000);
	assert_int_equal(net_backlog_bytes(fixture->hosts[0].net, 0), 0);
	fixture_free(fixture);
}

/* ---- Frames as other devices hand them up ---- */

static struct {
	const struct port_driver *wire;
	struct pools *pools;
	size_t offset;
	struct outcome {
		struct tcp_too_big report;
		uint8_t segment[21];
	} outcome;
} splitter;

static unsigned int receive_split(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	count = splitter.wire->receive(port, frames, count);
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *whole = frames[i];
		size_t head = MIN(splitter.offset, whole->pkt_len);

		frames[i] = pool_slice(splitter.pools, whole, 0, head);
		rte_pktmbuf_chain(frames[i],
				  pool_slice(splitter.pools, whole, head, whole->pkt_len - head));
		frames[i]->tso_segsz = whole->tso_segsz;
		frames[i]->ol_flags |= whole->ol_flags &
				       (RTE_MBUF_F_RX_IP_CKSUM_MASK | RTE_MBUF_F_RX_L4_CKSUM_MASK);
		rte_pktmbuf_free(whole);
	}
	return count;
}

static unsigned int receive_vouched(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	count = splitter.wire->receive(port, frames, count);
	for (unsigned int i = 0; i < count; i++)
		frames[i]->ol_flags =
			(frames[i]->ol_flags & RTE_MBUF_F_EXTERNAL) | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return count;
}

static void a_device_that_checks_only_udp_leaves_ip_to_us(void **state UNUSED)
{
	struct fixture *fixture = settled((struct fixture_config){0});
	struct port *port = fixture->hosts[0].ports[0];
	struct port_driver driver = *port->driver;

	splitter.wire = port->driver;
	driver.receive = receive_vouched;
	port->driver = &driver;
	wire_inject(port, datagram, sizeof(datagram));
	fixture_run(fixture, 0);
	assert_int_equal(counter(fixture, "net.drop_checksum"), 1);
	fixture_free(fixture);
}

static void note_too_big(void *context UNUSED, const struct tcp_too_big *report)
{
	splitter.outcome.report = *report;
}

static void note_segment(void *context UNUSED, const struct ip_segment *got)
{
	uint8_t *copy = splitter.outcome.segment;

	assert_int_equal(got->length, sizeof(splitter.outcome.segment));
	memmove(copy, rte_pktmbuf_read(got->mbuf, got->offset, got->length, copy), got->length);
}

/* Puts n1 through every parser, and leaves what it sent in `sent`. */
static void run_split(size_t offset, bool plain)
{
	struct fixture *fixture = fixture_new(
		&(struct fixture_config){.lcores = 2, .neighbours = true, .no_offloads = plain});
	struct fixture_host *host = &fixture->hosts[0];
	struct port_driver driver = *host->ports[0]->driver;
	struct endpoint to = fixture_endpoint(host, 0);
	struct traffic_sink sinks[2];

	splitter.wire = host->ports[0]->driver;
	splitter.pools = host->pools;
	splitter.offset = offset;
	splitter.outcome = (struct outcome){0};
	driver.receive = receive_split;
	host->ports[0]->driver = &driver;
	memset(&sent, 0, sizeof(sent));
	wire_tap(host->ports[0], WIRE_SENT, recording_add, &sent);
	traffic_listen(&sinks[0], host->lcores[0].net);
	traffic_listen(&sinks[1], host->lcores[1].net);
	net_on_tcp(host->lcores[1].net, note_segment, NULL);
	net_on_tcp_too_big(host->lcores[1].net, note_too_big, NULL);
	FEED(fixture, who_has);
	FEED(fixture, ping);
	FEED(fixture, query_v2);
	FEED(fixture, too_big);
	FEED(fixture, segment);
	traffic_send(fixture->hosts[1].net, &to, 0, 2);
	fixture_meet(fixture);
	assert_int_equal(sinks[0].count + sinks[1].count, 2);
	assert_int_equal(counter(fixture, "net.igmp_queries"), 1);
	assert_int_equal(counter(fixture, "net.echo_replies"), 1);
	assert_int_equal(splitter.outcome.segment[20], 'x');
	assert_int_equal(splitter.outcome.report.mtu, 1280);
	assert_int_equal(splitter.outcome.report.local_tcp_port, 0x8001);
	assert_int_equal(splitter.outcome.report.peer_tcp_port, 80);
	assert_int_equal(splitter.outcome.report.sequence, 0x4d5f0000);
	assert_int_equal(splitter.outcome.report.peer.address, RTE_BE32(RTE_IPV4(10, 7, 7, 7)));
	fixture_free(fixture);
}

static void a_frame_split_at_any_offset_has_the_same_effect(void **state UNUSED)
{
	static struct recording whole;

	for (int plain = 0; plain < 2; plain++) {
		run_split(SIZE_MAX, plain);
		whole = sent;
		for (size_t offset = 0;
		     offset <= (plain ? RTE_ETHER_MAX_LEN : 42 + 2 * TRAFFIC_SIZE); offset++) {
			run_split(offset, plain);
			assert_int_equal(sent.count, whole.count);
			assert_int_equal(memcmp(sent.frames, whole.frames,
						whole.count * sizeof(whole.frames[0])),
					 0);
		}
	}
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
	struct fixture *fixture = settled((struct fixture_config){.lcores = 2, .neighbours = true});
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
	assert_true(counter(fixture, "net.drop_malformed") > 0);
	fixture_meet(fixture);
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arp_requests_and_pings_are_answered),
		cmocka_unit_test(each_datagram_of_a_train_reaches_its_owner),
		cmocka_unit_test(what_arp_cannot_place_is_counted),
		cmocka_unit_test(other_subnets_are_reached_through_the_gateway),
		cmocka_unit_test(the_latest_packet_waits_for_arp),
		cmocka_unit_test(a_link_local_address_is_answered_for_by_broadcast),
		cmocka_unit_test(a_querier_of_version_1_gets_its_own_reports_for_400_s),
		cmocka_unit_test(no_ping_is_answered_from_an_impossible_source),
		cmocka_unit_test(a_datagram_ends_where_udp_says),
		cmocka_unit_test(a_given_address_is_defended_but_rarely),
		cmocka_unit_test(a_link_local_address_that_is_taken_is_passed_over),
		cmocka_unit_test(groups_are_reported_on_joining_on_queries_and_on_leaving),
		cmocka_unit_test(each_fault_in_a_frame_has_its_counter),
		cmocka_unit_test(the_backlog_is_bounded_and_keeps_its_order),
		cmocka_unit_test(a_device_that_checks_only_udp_leaves_ip_to_us),
		cmocka_unit_test(a_frame_split_at_any_offset_has_the_same_effect),
		cmocka_unit_test(damaged_frames_do_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

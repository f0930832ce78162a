/* Frames as other devices hand them up. */
#include <rte_ip.h>

#include "support/frames.h"
#include "support/test.h"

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
	struct fixture *fixture = frames_settled((struct fixture_config){0});
	struct port *port = fixture->hosts[0].ports[0];
	struct port_driver driver = *port->driver;

	splitter.wire = port->driver;
	driver.receive = receive_vouched;
	port->driver = &driver;
	wire_inject(port, datagram, sizeof(datagram));
	fixture_run(fixture, 0);
	assert_int_equal(frames_counter(fixture, "net.drop_checksum"), 1);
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
	memset(&frames_sent, 0, sizeof(frames_sent));
	wire_tap(host->ports[0], WIRE_SENT, recording_add, &frames_sent);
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
	assert_int_equal(frames_counter(fixture, "net.igmp_queries"), 1);
	assert_int_equal(frames_counter(fixture, "net.echo_replies"), 1);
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
		whole = frames_sent;
		for (size_t offset = 0;
		     offset <= (plain ? RTE_ETHER_MAX_LEN : 42 + 2 * TRAFFIC_SIZE); offset++) {
			run_split(offset, plain);
			assert_int_equal(frames_sent.count, whole.count);
			assert_int_equal(memcmp(frames_sent.frames, whole.frames,
						whole.count * sizeof(whole.frames[0])),
					 0);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_device_that_checks_only_udp_leaves_ip_to_us),
		cmocka_unit_test(a_frame_split_at_any_offset_has_the_same_effect),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/*
 * Trains as Linux and captures give them, through each driver's framing to a node with a static
 * tree. A message describes one train, since an edit of its bytes could not make another.
 */
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "forward/static_tree.h"
#include "fuzz/harness/kernel.h"
#include "fuzz/harness/meddler.h"
#include "fuzz/harness/taps.h"
#include "port/group.h"
#include "support/fixture.h"
#include "tcp/tcp.h"

#define GROUP RTE_BE32(RTE_IPV4(239U, 1, 2, 3))
#define FEED_PORT 5000
#define MTU 1500
#define FULL_SIZE 1472
#define UDP_FRAME_HEADERS 42
#define FORWARD_BYTES (1 << 20)
#define BEGINNING_SIZE 8 /* of each datagram: enough for a label */

enum variant {
	TWO_LCORES = FRAMINGS << 0, /* the bits below name the framing */
	NO_OFFLOADS = FRAMINGS << 1,
	VARIANTS = FRAMINGS << 2,
};

enum train_flag {
	CHECKED = 1 << 0,
	KEEPS_LENGTHS = 1 << 1,
};

/* The frame's headers follow, and then zeros, but for the beginning of each datagram. */
struct train {
	uint8_t flags;
	rte_be16_t segment_size;
	rte_be16_t payload;
	uint8_t beginning[BEGINNING_SIZE];
} PACKED;

static const struct sample {
	uint8_t protocol;
	uint16_t to_port;
	uint16_t segment_size;
	uint16_t payload;
	uint8_t beginning[BEGINNING_SIZE];
} samples[] = {
	{IPPROTO_UDP, FEED_PORT, 0, 100, "prices"},
	{IPPROTO_UDP, FEED_PORT, FULL_SIZE, 3 * FULL_SIZE + 9, "prices"},
	{IPPROTO_UDP, FEED_PORT, 1024, 65500, "prices"}, /* more than a train holds */
	{IPPROTO_UDP, FIXTURE_UDP_PORT, 700, 2800, {DATAGRAM_VERSION, DATAGRAM_ROUTED, 1}},
	{IPPROTO_UDP, FIXTURE_UDP_PORT, 700, 2800, {DATAGRAM_VERSION, DATAGRAM_TCP, 1}},
	{IPPROTO_TCP, FEED_PORT, 1460, 4000, ""},
};

static struct {
	struct fixture_host *host;
	struct rte_mbuf *frame; /* for the port's next poll */
	size_t offered;		/* bytes of payload */
	size_t repeated;
} scene;

static unsigned int receive(struct port *port UNUSED, struct rte_mbuf **frames,
			    unsigned int count UNUSED)
{
	frames[0] = scene.frame;
	scene.frame = NULL;
	frame_fence(frames[0]);
	return frames[0] != NULL;
}

static void write_payload(struct writer *frame, const struct train *train)
{
	static const uint8_t zeros[UINT16_MAX];
	size_t length = rte_be_to_cpu_16(train->payload);
	size_t step = rte_be_to_cpu_16(train->segment_size);

	write_bytes(frame, zeros, length);
	for (size_t at = 0; at < length; at += step != 0 ? step : length)
		memcpy(frame->data + frame->length - length + at, train->beginning,
		       MIN(BEGINNING_SIZE, length - at));
}

static void arrive(void *context UNUSED, const uint8_t *data, size_t length)
{
	const struct train *train = (const void *)data;
	struct fixture_host *host = scene.host;
	struct writer frame = {0};

	if (length <= sizeof(*train))
		return;
	write_bytes(&frame, train + 1, length - sizeof(*train));
	write_payload(&frame, train);
	frame_mend(&frame, !(train->flags & KEEPS_LENGTHS));
	scene.offered += frame.length;
	scene.frame = kernel_deliver(
		&(struct arrival){meddler.variant % FRAMINGS, reader_of(frame.data, frame.length),
				  rte_be_to_cpu_16(train->segment_size), train->flags & CHECKED},
		host->ports[0], host->pools);
	free(frame.data);
	net_poll(host->net, 0);
}

static void write_headers(struct writer *message, const struct sample *sample, rte_be32_t to)
{
	const struct port *port = scene.host->ports[0];
	const struct rte_ether_hdr ethernet = {to == GROUP ? group_mac(to) : port->mac,
					       {{2, 0xff}},
					       RTE_BE16(RTE_ETHER_TYPE_IPV4)};
	const struct rte_ipv4_hdr ip = {.version_ihl = RTE_IPV4_VHL_DEF,
					.time_to_live = 1,
					.next_proto_id = sample->protocol,
					.src_addr = port->address + RTE_BE32(1),
					.dst_addr = to};
	/* UDP's header is as good as the beginning of this. */
	const struct rte_tcp_hdr l4 = {.src_port = RTE_BE16(FIXTURE_UDP_PORT),
				       .dst_port = rte_cpu_to_be_16(sample->to_port),
				       .data_off = sizeof(l4) << 2,
				       .tcp_flags = RTE_TCP_ACK_FLAG};

	write_bytes(message, &ethernet, sizeof(ethernet));
	write_bytes(message, &ip, sizeof(ip));
	write_bytes(message, &l4,
		    sample->protocol == IPPROTO_TCP ? sizeof(l4) : sizeof(struct rte_udp_hdr));
}

/* Returns how many bytes the tree should repeat of it. */
static size_t send_sample(const struct sample *sample)
{
	bool is_feed = sample->protocol == IPPROTO_UDP && sample->to_port == FEED_PORT;
	struct train train = {CHECKED, rte_cpu_to_be_16(sample->segment_size),
			      rte_cpu_to_be_16(sample->payload), ""};
	struct writer message = {0};

	memcpy(train.beginning, sample->beginning, BEGINNING_SIZE);
	write_bytes(&message, &train, sizeof(train));
	write_headers(&message, sample, is_feed ? GROUP : scene.host->ports[0]->address);
	if (!meddle(NULL, reader_of(message.data, message.length), arrive, NULL))
		arrive(NULL, message.data, message.length);
	free(message.data);
	return is_feed ? sample->payload : 0;
}

static bool count_repeated(void *context UNUSED, const uint8_t *frame, size_t length)
{
	const struct rte_ipv4_hdr *ip = (const void *)(frame + RTE_ETHER_HDR_LEN);

	assert_true(length <= RTE_ETHER_HDR_LEN + MTU);
	if (length > UDP_FRAME_HEADERS && ip->next_proto_id == IPPROTO_UDP && ip->dst_addr == GROUP)
		scene.repeated +=
			rte_be_to_cpu_16(ip->total_length) + RTE_ETHER_HDR_LEN - UDP_FRAME_HEADERS;
	return false;
}

static void send_samples(struct fixture *fixture)
{
	struct port *port = scene.host->ports[0];
	const struct port_driver *wire = port->driver;
	struct port_driver driver = *wire;
	size_t expected = 0;

	driver.receive = receive;
	port->driver = &driver;
	meddler_start(ARRAY_SIZE(samples), NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		expected += send_sample(&samples[i]);
	meddler_stop();
	port->driver = wire;
	fixture_run(fixture, 5 * MILLISECOND_NS);
	assert_true(scene.repeated <= scene.offered);
	if (!meddler.disturbed)
		assert_int_equal(scene.repeated, expected);
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);
	struct fixture *fixture = fixture_new(&(struct fixture_config){
		.hosts = 1,
		.rails = 3,
		.lcores = variant & TWO_LCORES ? 2 : 1,
		.mtu = MTU,
		.hosted = variant % FRAMINGS == FRAMING_SOCKET,
		.no_offloads = variant & NO_OFFLOADS,
	});
	struct net *net = fixture->hosts[0].lcores[fixture->config.lcores - 1].net;
	struct forwarder *forwarder = forwarder_new(net, FORWARD_BYTES);
	struct tcp *tcp = tcp_new(net);
	struct static_tree *tree = static_tree_new(
		forwarder,
		&(struct static_tree_config){.feed = {.udp_port = FEED_PORT, .address = GROUP},
					     .to = (const bool[]){false, true, true}});

	scene.host = fixture->hosts;
	scene.offered = scene.repeated = 0;
	wire_tap(scene.host->ports[1], WIRE_SENT, count_repeated, NULL);
	fixture_run(fixture, MILLISECOND_NS);
	send_samples(fixture);
	static_tree_free(tree);
	fixture_run(fixture, MILLISECOND_NS);
	tcp_free(tcp);
	forwarder_free(forwarder);
	fixture_free(fixture);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part drivers_part = {run, sow, .has_edits = true};

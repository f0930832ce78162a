/* The socket and packet drivers, on the real kernel. Two calls are wrapped to act as older ones. */
#include <arpa/inet.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "drivers/open.h"
#include "port/group.h"
#include "port/train.h"
#include "support/test.h"
#include "support/veth.h"

#define UDP_PORT 7471
#define HEADERS 42
#define GROUP(n) htonl(0xefc00000 + (n))
#define HOST(n) htonl(0x0a000000 + (n))

static struct world {
	struct pools *pools;
	struct port *ports[4];
	size_t port_count;
	bool old_kernel;
	int messages_until_full; /* 0: never full; -1: full now */
} world;

int uname(struct utsname *name)
{
	int result = (int)syscall(SYS_uname, name);

	if (world.old_kernel)
		strcpy(name->release, "6.1.0-18-amd64");
	return result;
}

int sendmmsg(int fd, struct mmsghdr *messages, unsigned int count, int flags)
{
	if (world.old_kernel && messages->msg_hdr.msg_controllen != 0)
		return errno = EIO, -1;
	if (world.messages_until_full < 0)
		return errno = EAGAIN, -1;
	if (world.messages_until_full > 0) {
		count = MIN(count, (unsigned int)world.messages_until_full);
		world.messages_until_full = -1;
	}
	return (int)syscall(SYS_sendmmsg, fd, messages, count, flags);
}

static int set_up(void **state UNUSED)
{
	world = (struct world){.pools = pools_new_quota(4 << 20, 16 << 20)};
	return 0;
}

static int tear_down(void **state UNUSED)
{
	struct pool_usage usage[POOL_COUNT];

	for (size_t i = 0; i < world.port_count; i++)
		world.ports[i]->driver->close(world.ports[i]);
	pools_usage(world.pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		assert_int_equal(usage[i].in_use, 0);
	pools_free(world.pools);
	return 0;
}

/* With an address of its own it is a packet port, which the far host is told how to reach. */
static struct port *open_on(unsigned int side, const char *device, rte_be32_t address)
{
	struct port_config config = {"p",
				     device,
				     .address = address,
				     .prefix_length = 24,
				     .udp_port = UDP_PORT,
				     .pools = world.pools};
	struct error error;

	veth_enter(side);

	struct port *port = driver_open(&config, &error);

	if (port == NULL)
		fail_msg("%s", error.text);
	world.ports[world.port_count++] = port;
	if (address != 0) {
		veth_enter(!side);
		veth_run("ip neigh add %s dev eth0 lladdr " RTE_ETHER_ADDR_PRT_FMT,
			 inet_ntoa((struct in_addr){address}), RTE_ETHER_ADDR_BYTES(&port->mac));
		veth_enter(side);
	}
	return port;
}

/* Each datagram of a train begins alike, and the rest depends on the place in the train. */
static uint8_t payload_byte(size_t offset, size_t size)
{
	return offset % size < 3 ? 0xfe : (offset * 31 + offset / 251) % 250;
}

/* To the port, or to a group if that is not 0. Chained after its headers. */
static struct rte_mbuf *train_to(const struct port *from, const struct port *to, rte_be32_t group,
				 size_t length, size_t size)
{
	struct rte_mbuf *train = pool_take(world.pools, HEADERS);
	struct rte_mbuf *payload = pool_take(world.pools, length);
	struct rte_ether_hdr *ethernet = (void *)rte_pktmbuf_append(train, HEADERS);
	struct rte_ipv4_hdr *ip = (void *)(ethernet + 1);
	uint8_t *bytes = (void *)rte_pktmbuf_append(payload, length);

	*ethernet = (struct rte_ether_hdr){group ? group_mac(group) : to->mac, from->mac,
					   RTE_BE16(RTE_ETHER_TYPE_IPV4)};
	*ip = (struct rte_ipv4_hdr){.version_ihl = RTE_IPV4_VHL_DEF,
				    .total_length = htons(28 + length),
				    .time_to_live = 1,
				    .next_proto_id = IPPROTO_UDP,
				    .src_addr = from->address,
				    .dst_addr = group ? group : to->address};
	*(struct rte_udp_hdr *)(ip + 1) =
		(struct rte_udp_hdr){htons(from->udp_port), htons(group ? UDP_PORT : to->udp_port),
				     htons(8 + length), 0};
	for (size_t i = 0; i < length; i++)
		bytes[i] = payload_byte(i, size);
	rte_pktmbuf_chain(train, payload);
	train->tx_offload = rte_mbuf_tx_offload(14, 20, 8, size, 0, 0, 0);
	return train;
}

static void send_to(struct port *from, const struct port *to, rte_be32_t group, size_t length,
		    size_t size)
{
	struct rte_mbuf *frames[TRAIN_MAX_PACKETS];
	unsigned int count = train_fit(world.pools, train_to(from, to, group, length, size),
				       from->capabilities, frames);

	assert_int_equal(from->driver->send(from, 0, frames, count), count);
}

/* The next UDP frame, after sleeping on the descriptor as an lcore does. NULL if none comes. */
static struct rte_mbuf *next_frame(struct port *port, int timeout_ms)
{
	struct rte_mbuf *frame;

	while (poll(&(struct pollfd){port->fd, POLLIN, 0}, 1, timeout_ms) > 0) {
		port->driver->sleep(port, false);
		if (port->driver->receive(port, &frame, 1) == 0)
			continue;

		const struct rte_ipv4_hdr *ip = rte_pktmbuf_mtod_offset(frame, void *, 14);

		if (ip->version_ihl == RTE_IPV4_VHL_DEF && ip->next_proto_id == IPPROTO_UDP)
			return frame;
		rte_pktmbuf_free(frame);
	}
	return NULL;
}

/* However the kernel has cut or merged it on the way, and nothing after it. */
static void expect(struct port *port, const struct port *from, rte_be32_t group, size_t length,
		   size_t size)
{
	static uint8_t copy[UINT16_MAX];

	for (size_t offset = 0; offset < length;) {
		struct rte_mbuf *frame = next_frame(port, 2000);

		assert_non_null(frame);

		const uint8_t *bytes = rte_pktmbuf_read(frame, 0, frame->pkt_len, copy);
		const struct rte_ipv4_hdr *ip = (const void *)(bytes + 14);
		const struct rte_udp_hdr *udp = (const void *)(ip + 1);
		struct rte_ether_addr mac = group ? group_mac(group) : port->mac;
		size_t payload = frame->pkt_len - HEADERS;

		assert_memory_equal(bytes, &mac, sizeof(mac));
		assert_int_equal(ip->src_addr, from->address);
		assert_int_equal(ip->dst_addr, group ? group : port->address);
		assert_int_equal(ntohs(ip->total_length), 28 + payload);
		assert_int_equal(ntohs(udp->src_port), from->udp_port);
		assert_int_equal(ntohs(udp->dgram_len), 8 + payload);
		assert_int_equal(frame->tso_segsz, payload > size ? size : 0);
		assert_true(frame->pkt_len > POOL_SMALL_ROOM || frame->nb_segs == 1);
		assert_true((frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD) ||
			    rte_ipv4_udptcp_cksum(ip, udp) == UINT16_MAX);
		for (size_t i = 0; i < payload; i++)
			assert_int_equal(bytes[HEADERS + i], payload_byte(offset++, size));
		rte_pktmbuf_free(frame);
	}
	assert_null(next_frame(port, 0));
}

static void exchange(struct port *from, struct port *to)
{
	static const size_t shapes[][2] = {
		{3, 1472},    {1472, 1472},  {1475, 1472},  {2048, 1024},
		{2052, 1024}, {64768, 1472}, {65000, 1300}, {6400, 100},
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		send_to(from, to, 0, shapes[i][0], shapes[i][1]);
		expect(to, from, 0, shapes[i][0], shapes[i][1]);
	}
}

static void join(struct port *port, rte_be32_t group)
{
	struct error error;

	if (!port->driver->join(port, group, &error))
		fail_msg("%s", error.text);
}

struct wanted_drops {
	const char *name;
	uint64_t value;
};

static void note_drops(void *context, const char *name, uint64_t value)
{
	struct wanted_drops *wanted = context;

	if (strcmp(name, wanted->name) == 0)
		wanted->value = value;
}

static uint64_t drops(struct port *port, const char *name)
{
	struct wanted_drops wanted = {name, UINT64_MAX};

	port->driver->drops(port, note_drops, &wanted);
	assert_int_not_equal(wanted.value, UINT64_MAX);
	return wanted.value;
}

static void trains_cross_between_any_two_drivers(void **state UNUSED)
{
	veth_create();

	struct port *near[] = {open_on(0, "eth0", 0), open_on(0, "eth0", HOST(11))};
	struct port *far[] = {open_on(1, "eth0", 0), open_on(1, "eth0", HOST(12))};

	assert_string_equal(near[0]->driver->name, "socket");
	assert_string_equal(near[1]->driver->name, "packet");
	for (int offloads = 1; offloads >= 0; offloads--) {
		veth_enter(0);
		veth_run("ethtool -K eth0 tx %s >/dev/null", offloads ? "on" : "off");
		for (size_t i = 0; i < 4; i++)
			exchange(near[i / 2], far[i % 2]);
	}
}

static void a_packet_port_reads_trains_without_virtio_headers(void **state UNUSED)
{
	veth_create();
	world.old_kernel = true;

	struct port *packet = open_on(1, "eth0", HOST(12));
	struct port *socket = open_on(0, "eth0", 0);

	world.old_kernel = false;
	assert_false(packet->capabilities & PORT_UDP_TRAINS);
	exchange(packet, socket);
	exchange(socket, packet);
}

static void a_refused_train_is_cut_and_goes_on_where_the_socket_filled(void **state UNUSED)
{
	veth_create();

	struct port *from = open_on(0, "eth0", 0);
	struct port *to = open_on(1, "eth0", 0);
	struct rte_mbuf *train = train_to(from, to, 0, 50000, 1000);

	world.old_kernel = true;
	for (int i = 0; i < 3; i++) {
		world.messages_until_full = 7;
		assert_int_equal(from->driver->send(from, 0, &train, 1), 0);
	}
	world.messages_until_full = 0;
	assert_int_equal(from->driver->send(from, 0, &train, 1), 1);
	expect(to, from, 0, 50000, 1000);
	exchange(from, to);
	assert_int_equal(drops(from, "send_failed"), 0);
}

static void nodes_share_an_interface_and_hear_only_their_own_groups(void **state UNUSED)
{
	for (int on_loopback = 0; on_loopback < 2; on_loopback++) {
		const char *device = on_loopback ? "lo" : "eth0";

		veth_create();

		struct port *first = open_on(0, device, 0);
		struct port *second = open_on(0, device, 0);

		assert_int_equal(first->udp_port, UDP_PORT);
		assert_int_not_equal(second->udp_port, UDP_PORT);
		join(first, GROUP(1));
		join(second, GROUP(1));
		join(second, GROUP(2));
		exchange(first, second);
		exchange(second, first);
		send_to(first, NULL, GROUP(1), 9000, 1000);
		expect(second, first, GROUP(1), 9000, 1000);
		send_to(second, NULL, GROUP(2), 10, 1000);
		send_to(second, NULL, GROUP(1), 20, 1000);
		expect(first, second, GROUP(1), 20, 1000);
		assert_null(next_frame(second, 0));
	}
}

static void more_groups_work_than_one_socket_may_join(void **state UNUSED)
{
	veth_create();

	struct port *from = open_on(0, "eth0", 0);
	struct port *to = open_on(1, "eth0", 0);

	for (int n = 0; n < 50; n++)
		join(to, GROUP(n));
	for (int n = 0; n < 50; n += 2)
		to->driver->leave(to, GROUP(n));
	for (int n = 0; n < 50; n++) {
		send_to(from, NULL, GROUP(n), 5000, 1000);
		expect(to, from, GROUP(n), n % 2 ? 5000 : 0, 1000);
	}
	exchange(from, to);
}

static void a_link_that_is_down_counts_its_drops_and_comes_back(void **state UNUSED)
{
	veth_create();

	struct port *to = open_on(1, "eth0", 0);
	struct port *ports[] = {open_on(0, "eth0", 0), open_on(0, "eth0", HOST(11))};

	assert_int_equal(to->driver->link(to).rate_bps, 0); /* not the one that veth claims */
	veth_run("ip link set eth0 down");
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		assert_false(ports[i]->driver->link(ports[i]).up);
		send_to(ports[i], to, 0, 100, 1000);
		assert_int_equal(drops(ports[i], "send_unreachable"), 1);
		assert_null(next_frame(ports[i], 0));
	}
	veth_run("ip link set eth0 up");
	for (int i = 0;
	     i < 300 && !(to->driver->link(to).up && ports[0]->driver->link(ports[0]).up); i++)
		usleep(10000);
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		assert_true(ports[i]->driver->link(ports[i]).up);
		exchange(ports[i], to);
	}
}

static void what_overflows_the_receive_buffer_is_counted(void **state UNUSED)
{
	veth_create();

	struct port *from = open_on(0, "eth0", 0);
	struct port *to = open_on(1, "eth0", 0);
	uint64_t received = 0;

	exchange(from, to);
	for (int i = 0; i < 700; i++)
		send_to(from, to, 0, 65000, 1300);
	for (struct rte_mbuf *frame; (frame = next_frame(to, 50)) != NULL; received++)
		rte_pktmbuf_free(frame);
	exchange(from, to);
	assert_in_range(received, 1, 699);
	assert_int_equal(drops(to, "receive_queue_full"), 700 - received);
}

static void small_datagrams_arrive_with_the_pools_dry(void **state UNUSED)
{
	static const size_t rooms[] = {POOL_SMALL_ROOM, POOL_LARGE_ROOM};

	veth_create();

	struct rte_mbuf *hoard = pool_take(world.pools, 1);
	struct port *from = open_on(0, "eth0", 0);
	struct port *to = open_on(1, "eth0", 0);

	send_to(from, to, 0, 9000, 1000);
	send_to(from, to, 0, 1000, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++)
		for (struct rte_mbuf *one; (one = pool_take(world.pools, rooms[i])) != NULL;)
			rte_pktmbuf_chain(hoard, one);
	expect(to, from, 0, 1000, 1000);
	assert_int_equal(drops(to, "receive_no_buffer"), 1);
	rte_pktmbuf_free(hoard);
	exchange(from, to);
}

static void a_mistake_names_its_cause(void **state UNUSED)
{
	const struct {
		struct port_config config;
		const char *cause;
	} mistakes[] = {
		{{.device = "eth7"}, "no interface \"eth7\" (this host has lo, "},
		{{.device = "eth0", .mtu = 9000}, "eth0 has an MTU of 1500, not 9000"},
		{{.device = "eth0", .address = HOST(1)}, "10.0.0.1 is this host's own address"},
		{{.device = "eth0", .gateway = HOST(9)}, "the host does the routing on eth0"},
		{{.device = "lo", .address = HOST(9)}, "lo is not Ethernet"},
		{{.device = "fffe:3b:00.0"}, "no PCI device fffe:3b:00.0"},
	};
	struct error error;

	veth_create();
	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		assert_null(driver_check(&mistakes[i].config, &error));
		assert_memory_equal(error.text, mistakes[i].cause, strlen(mistakes[i].cause));
	}
	veth_run("ip address flush eth0 && ip link set eth0 down && ip link set eth0 name net_a");
	assert_string_equal(driver_check(&(struct port_config){.device = "net_a"}, &error),
			    "packet");
	assert_string_equal(driver_check(&(struct port_config){.device = "net_b"}, &error),
			    "ethdev");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(trains_cross_between_any_two_drivers),
		TEST(a_packet_port_reads_trains_without_virtio_headers),
		TEST(a_refused_train_is_cut_and_goes_on_where_the_socket_filled),
		TEST(nodes_share_an_interface_and_hear_only_their_own_groups),
		TEST(more_groups_work_than_one_socket_may_join),
		TEST(a_link_that_is_down_counts_its_drops_and_comes_back),
		TEST(what_overflows_the_receive_buffer_is_counted),
		TEST(small_datagrams_arrive_with_the_pools_dry),
		TEST(a_mistake_names_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

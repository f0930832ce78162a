/* The socket and packet drivers, on the real kernel. */
#include <unistd.h>

#include "support/host_ports.h"

#define GROUP(n) htonl(0xefc00000 + (n))

static void join(struct port *port, rte_be32_t group)
{
	struct error error;

	if (!port->driver->join(port, group, &error))
		fail_msg("%s", error.text);
}

static void trains_cross_between_any_two_drivers(void **state UNUSED)
{
	veth_create();

	struct port *near[] = {host_open(0, "eth0", 0), host_open(0, "eth0", HOST(11))};
	struct port *far[] = {host_open(1, "eth0", 0), host_open(1, "eth0", HOST(12))};

	assert_string_equal(near[0]->driver->name, "socket");
	assert_string_equal(near[1]->driver->name, "packet");
	for (int offloads = 1; offloads >= 0; offloads--) {
		veth_enter(0);
		veth_run("ethtool -K eth0 tx %s >/dev/null", offloads ? "on" : "off");
		for (size_t i = 0; i < 4; i++)
			host_exchange(near[i / 2], far[i % 2]);
	}
}

static void nodes_share_an_interface_and_hear_only_their_own_groups(void **state UNUSED)
{
	for (int on_loopback = 0; on_loopback < 2; on_loopback++) {
		const char *device = on_loopback ? "lo" : "eth0";

		veth_create();

		struct port *first = host_open(0, device, 0);
		struct port *second = host_open(0, device, 0);

		assert_int_equal(first->udp_port, UDP_PORT);
		assert_int_not_equal(second->udp_port, UDP_PORT);
		join(first, GROUP(1));
		join(second, GROUP(1));
		join(second, GROUP(2));
		host_exchange(first, second);
		host_exchange(second, first);
		host_send(first, NULL, GROUP(1), 9000, 1000);
		host_expect(second, first, GROUP(1), 9000, 1000);
		host_send(second, NULL, GROUP(2), 10, 1000);
		host_send(second, NULL, GROUP(1), 20, 1000);
		host_expect(first, second, GROUP(1), 20, 1000);
		assert_null(host_next_frame(second, 0));
	}
}

static void more_groups_work_than_one_socket_may_join(void **state UNUSED)
{
	veth_create();

	struct port *from = host_open(0, "eth0", 0);
	struct port *to = host_open(1, "eth0", 0);

	for (int n = 0; n < 50; n++)
		join(to, GROUP(n));
	for (int n = 0; n < 50; n += 2)
		to->driver->leave(to, GROUP(n));
	for (int n = 0; n < 50; n++) {
		host_send(from, NULL, GROUP(n), 5000, 1000);
		host_expect(to, from, GROUP(n), n % 2 ? 5000 : 0, 1000);
	}
	host_exchange(from, to);
}

static void a_link_that_is_down_counts_its_drops_and_comes_back(void **state UNUSED)
{
	veth_create();

	struct port *to = host_open(1, "eth0", 0);
	struct port *ports[] = {host_open(0, "eth0", 0), host_open(0, "eth0", HOST(11))};

	assert_int_equal(to->driver->link(to).rate_bps, 0); /* not the one that veth claims */
	veth_run("ip link set eth0 down");
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		assert_false(ports[i]->driver->link(ports[i]).up);
		host_send(ports[i], to, 0, 100, 1000);
		assert_int_equal(host_drops(ports[i], "send_unreachable"), 1);
		assert_null(host_next_frame(ports[i], 0));
	}
	veth_run("ip link set eth0 up");
	for (int i = 0;
	     i < 300 && !(to->driver->link(to).up && ports[0]->driver->link(ports[0]).up); i++)
		usleep(10000);
	for (size_t i = 0; i < ARRAY_SIZE(ports); i++) {
		assert_true(ports[i]->driver->link(ports[i]).up);
		host_exchange(ports[i], to);
	}
}

static void what_overflows_the_receive_buffer_is_counted(void **state UNUSED)
{
	veth_create();

	struct port *from = host_open(0, "eth0", 0);
	struct port *to = host_open(1, "eth0", 0);
	uint64_t received = 0;

	host_exchange(from, to);
	for (int i = 0; i < 700; i++)
		host_send(from, to, 0, 65000, 1300);
	for (struct rte_mbuf *frame; (frame = host_next_frame(to, 50)) != NULL; received++)
		rte_pktmbuf_free(frame);
	host_exchange(from, to);
	assert_in_range(received, 1, 699);
	assert_int_equal(host_drops(to, "receive_queue_full"), 700 - received);
}

static void small_datagrams_arrive_with_the_pools_dry(void **state UNUSED)
{
	static const size_t rooms[] = {POOL_SMALL_ROOM, POOL_LARGE_ROOM};

	veth_create();

	struct rte_mbuf *hoard = pool_take(host_pools, 1);
	struct port *from = host_open(0, "eth0", 0);
	struct port *to = host_open(1, "eth0", 0);

	host_send(from, to, 0, 9000, 1000);
	host_send(from, to, 0, 1000, 1000);
	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++)
		for (struct rte_mbuf *one; (one = pool_take(host_pools, rooms[i])) != NULL;)
			rte_pktmbuf_chain(hoard, one);
	host_expect(to, from, 0, 1000, 1000);
	assert_int_equal(host_drops(to, "receive_no_buffer"), 1);
	rte_pktmbuf_free(hoard);
	host_exchange(from, to);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		HOST_TEST(trains_cross_between_any_two_drivers),
		HOST_TEST(nodes_share_an_interface_and_hear_only_their_own_groups),
		HOST_TEST(more_groups_work_than_one_socket_may_join),
		HOST_TEST(a_link_that_is_down_counts_its_drops_and_comes_back),
		HOST_TEST(what_overflows_the_receive_buffer_is_counted),
		HOST_TEST(small_datagrams_arrive_with_the_pools_dry),
		HOST_TEST(a_mistake_names_its_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

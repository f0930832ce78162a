#include "support/host_ports.h"

#include <poll.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "port/group.h"
#include "port/train.h"

#define HEADERS 42

struct pools *host_pools;
static struct port *ports[4];
static size_t port_count;

int host_set_up(void **state UNUSED)
{
	host_pools = pools_new_quota(4 << 20, 16 << 20);
	port_count = 0;
	return 0;
}

int host_tear_down(void **state UNUSED)
{
	struct pool_usage usage[POOL_COUNT];

	for (size_t i = 0; i < port_count; i++)
		ports[i]->driver->close(ports[i]);
	pools_usage(host_pools, usage);
	for (size_t i = 0; i < POOL_COUNT; i++)
		assert_int_equal(usage[i].in_use, 0);
	pools_free(host_pools);
	return 0;
}

struct port *host_open(unsigned int side, const char *device, rte_be32_t address)
{
	struct port_config config = {"p",
				     device,
				     .address = address,
				     .prefix_length = 24,
				     .udp_port = UDP_PORT,
				     .pools = host_pools};
	struct error error;

	veth_enter(side);

	struct port *port = driver_open(&config, &error);

	if (port == NULL)
		fail_msg("%s", error.text);
	ports[port_count++] = port;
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

struct rte_mbuf *host_train(const struct port *from, const struct port *to, rte_be32_t group,
			    size_t length, size_t size)
{
	struct rte_mbuf *train = pool_take(host_pools, HEADERS);
	struct rte_mbuf *payload = pool_take(host_pools, length);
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

void host_send(struct port *from, const struct port *to, rte_be32_t group, size_t length,
	       size_t size)
{
	struct rte_mbuf *frames[TRAIN_MAX_PACKETS];
	unsigned int count = train_fit(host_pools, host_train(from, to, group, length, size),
				       from->capabilities, frames);

	assert_int_equal(from->driver->send(from, 0, frames, count), count);
}

struct rte_mbuf *host_next_frame(struct port *port, int timeout_ms)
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

void host_expect(struct port *port, const struct port *from, rte_be32_t group, size_t length,
		 size_t size)
{
	static uint8_t copy[UINT16_MAX];

	for (size_t offset = 0; offset < length;) {
		struct rte_mbuf *frame = host_next_frame(port, 2000);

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
	assert_null(host_next_frame(port, 0));
}

void host_exchange(struct port *from, struct port *to)
{
	static const size_t shapes[][2] = {
		{3, 1472},    {1472, 1472},  {1475, 1472},  {2048, 1024},
		{2052, 1024}, {64768, 1472}, {65000, 1300}, {6400, 100},
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		host_send(from, to, 0, shapes[i][0], shapes[i][1]);
		host_expect(to, from, 0, shapes[i][0], shapes[i][1]);
	}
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

uint64_t host_drops(struct port *port, const char *name)
{
	struct wanted_drops wanted = {name, UINT64_MAX};

	port->driver->drops(port, note_drops, &wanted);
	assert_int_not_equal(wanted.value, UINT64_MAX);
	return wanted.value;
}

/* Puts the UDP, IPv4 and Ethernet headers before what is sent. */
#include <rte_tcp.h>
#include <rte_udp.h>

#include "net/internal.h"
#include "port/checksum.h"
#include "port/group.h"
#include "port/train.h"

#define UNICAST_TTL 64
#define GROUP_TTL 1

/* RFC 2113. Routers look only at those IGMP messages that have it. */
static const uint8_t router_alert[] = {0x94, 0x04, 0x00, 0x00};

struct udp_headers {
	struct ethernet_header ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
} PACKED __rte_aligned(2);

struct rte_mbuf *output_buffer(struct net *net, size_t room)
{
	struct rte_mbuf *mbuf = room <= POOL_SMALL_ROOM ? pool_take_urgent(net_pools(net))
							: pool_take(net_pools(net), room);

	if (mbuf == NULL)
		net->counters[NET_DROP_NO_BUFFER]++;
	return mbuf;
}

void output_drop(struct net *net, unsigned int port, struct rte_mbuf *frame, unsigned int counter)
{
	size_t packets =
		train_packets(frame, (size_t)frame->l2_len + frame->l3_len + frame->l4_len);

	net->counters[counter] += packets;
	net->queues[port].statistics.tx_dropped += packets;
	rte_pktmbuf_free(frame);
}

static void *prepend(struct rte_mbuf *mbuf, size_t size)
{
	void *header = rte_pktmbuf_prepend(mbuf, size);

	assert(header != NULL);
	return header;
}

static void write_ethernet(struct ethernet_header *ethernet, const struct port *device,
			   const struct rte_ether_addr *to, uint16_t type)
{
	memcpy(ethernet->destination, to, RTE_ETHER_ADDR_LEN);
	memcpy(ethernet->source, &device->mac, RTE_ETHER_ADDR_LEN);
	ethernet->type = rte_cpu_to_be_16(type);
}

void output_ethernet(struct net *net, unsigned int port, struct rte_mbuf *payload,
		     const struct rte_ether_addr *to, uint16_t type)
{
	const struct port *device = net_port(net, port);
	struct rte_mbuf *frames[TRAIN_MAX_PACKETS];

	write_ethernet(prepend(payload, RTE_ETHER_HDR_LEN), device, to, type);
	payload->l2_len = RTE_ETHER_HDR_LEN;
	if (unlikely(!queue_has_room(&net->queues[port]))) {
		output_drop(net, port, payload, NET_DROP_BACKLOG);
		return;
	}

	unsigned int count = train_fit(net_pools(net), payload, device->capabilities, frames);

	if (unlikely(count == 0))
		net->counters[NET_DROP_NO_BUFFER]++;
	queue_add(&net->queues[port], frames, count);
}

static inline void write_ipv4(struct net *net, struct rte_ipv4_hdr *ip, const struct endpoint *to,
			      uint8_t protocol, size_t length, size_t packets)
{
	*ip = (struct rte_ipv4_hdr){
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(length),
		.packet_id = rte_cpu_to_be_16(net->next_packet_id),
		.fragment_offset = RTE_BE16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = is_group(to->address) ? GROUP_TTL : UNICAST_TTL,
		.next_proto_id = protocol,
		.src_addr = net_interface(net, to->port)->address,
		.dst_addr = to->address,
	};
	net->next_packet_id += packets;
}

static void prepend_ipv4(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
			 uint8_t protocol)
{
	size_t packets = train_packets(payload, payload->l4_len);

	payload->l3_len = sizeof(struct rte_ipv4_hdr);
	if (unlikely(protocol == IPPROTO_IGMP)) {
		memcpy(prepend(payload, sizeof(router_alert)), router_alert, sizeof(router_alert));
		payload->l3_len += sizeof(router_alert);
	}

	struct rte_ipv4_hdr *ip = prepend(payload, sizeof(*ip));

	write_ipv4(net, ip, to, protocol, payload->pkt_len, packets);
	ip->version_ihl = IPVERSION << 4 | payload->l3_len / RTE_IPV4_IHL_MULTIPLIER;
	if (payload->l4_len == 0) /* train_fit() does those of UDP and TCP */
		ip->hdr_checksum = rte_ipv4_cksum(ip);
}

static size_t longest_packet(const struct rte_mbuf *train)
{
	return train->tso_segsz != 0 ? (size_t)train->l3_len + train->l4_len + train->tso_segsz
				     : train->pkt_len;
}

void output_ipv4(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		 uint8_t protocol)
{
	const struct interface *interface = net_interface(net, to->port);

	prepend_ipv4(net, to, payload, protocol);
	if (unlikely(!net_port_ready(net, to->port))) {
		output_drop(net, to->port, payload, NET_DROP_PORT_DOWN);
	} else if (unlikely(longest_packet(payload) > interface->port->mtu)) {
		output_drop(net, to->port, payload, NET_DROP_TOO_BIG);
	} else if (is_group(to->address)) {
		struct rte_ether_addr mac = group_mac(to->address);

		output_ethernet(net, to->port, payload, &mac, RTE_ETHER_TYPE_IPV4);
	} else if (is_hosted(interface) || rte_is_valid_assigned_ether_addr(&to->next_hop)) {
		output_ethernet(net, to->port, payload, &to->next_hop, RTE_ETHER_TYPE_IPV4);
	} else {
		arp_send_via(net, to->port, interface_next_hop(interface, to->address), payload);
	}
}

static void describe(struct rte_mbuf *train, size_t l4_length, size_t segment_size)
{
	train->tx_offload = 0;
	train->l4_len = l4_length;
	if (train->pkt_len - l4_length > segment_size)
		train->tso_segsz = segment_size;
}

/* One datagram for a known next hop, which the device takes as it is. */
static bool runs_straight(const struct net *net, const struct endpoint *to,
			  const struct rte_mbuf *payload, size_t datagram_size)
{
	const struct interface *interface = net_interface(net, to->port);
	const unsigned int needed = PORT_CHECKSUMS | (payload->nb_segs > 1 ? PORT_CHAINS : 0);

	return payload->pkt_len <= datagram_size &&
	       payload->pkt_len + sizeof(struct udp_headers) <=
		       (size_t)interface->port->mtu + RTE_ETHER_HDR_LEN &&
	       (interface->port->capabilities & needed) == needed && interface->up &&
	       interface->address != 0 && !is_group(to->address) &&
	       (is_hosted(interface) || rte_is_valid_assigned_ether_addr(&to->next_hop)) &&
	       queue_has_room(&net->queues[to->port]);
}

/* Each layer's reading back what the last has just written was most of the cost of forwarding. */
static void send_straight(struct net *net, const struct endpoint *to, struct rte_mbuf *payload)
{
	const struct interface *interface = net_interface(net, to->port);
	size_t length = sizeof(struct rte_udp_hdr) + payload->pkt_len;
	struct udp_headers *headers = prepend(payload, sizeof(*headers));

	write_ethernet(&headers->ethernet, interface->port, &to->next_hop, RTE_ETHER_TYPE_IPV4);
	write_ipv4(net, &headers->ip, to, IPPROTO_UDP, sizeof(headers->ip) + length, 1);
	headers->udp = (struct rte_udp_hdr){
		.src_port = rte_cpu_to_be_16(interface->port->udp_port),
		.dst_port = rte_cpu_to_be_16(to->udp_port),
		.dgram_len = rte_cpu_to_be_16(length),
		.dgram_cksum =
			checksum_pseudo(interface->address, to->address, IPPROTO_UDP, length),
	};
	payload->tx_offload = rte_mbuf_tx_offload(sizeof(headers->ethernet), sizeof(headers->ip),
						  sizeof(headers->udp), 0, 0, 0, 0);
	payload->ol_flags = (payload->ol_flags & ~RTE_MBUF_F_TX_OFFLOAD_MASK) | RTE_MBUF_F_TX_IPV4 |
			    RTE_MBUF_F_TX_IP_CKSUM | RTE_MBUF_F_TX_UDP_CKSUM;
	queue_add(&net->queues[to->port], &payload, 1);
}

void net_send_udp(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		  size_t datagram_size)
{
	if (endpoint_is_routed(to)) {
		routed_send(net, to, payload, datagram_size);
		return;
	}
	if (runs_straight(net, to, payload, datagram_size)) {
		send_straight(net, to, payload);
		return;
	}

	struct rte_udp_hdr *udp = prepend(payload, sizeof(*udp));

	*udp = (struct rte_udp_hdr){
		.src_port = rte_cpu_to_be_16(net_port(net, to->port)->udp_port),
		.dst_port = rte_cpu_to_be_16(to->udp_port),
		.dgram_len = rte_cpu_to_be_16(payload->pkt_len),
	};
	describe(payload, sizeof(*udp), datagram_size);
	output_ipv4(net, to, payload, IPPROTO_UDP);
}

void net_send_tcp(struct net *net, const struct endpoint *to, struct rte_mbuf *segment, size_t mss)
{
	const struct rte_tcp_hdr *tcp = rte_pktmbuf_mtod(segment, const struct rte_tcp_hdr *);

	describe(segment, (tcp->data_off >> 4) * sizeof(uint32_t), mss);
	output_ipv4(net, to, segment, IPPROTO_TCP);
}

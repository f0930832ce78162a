/* From a port's burst up through Ethernet and IPv4. */
#include <rte_tcp.h>

#include "base/address.h"
#include "net/internal.h"
#include "port/checksum.h"

#define FRAGMENT_BITS RTE_BE16(RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)

bool input_check_l4(struct net *net, const struct packet *packet, uint8_t protocol)
{
	if (packet->mbuf->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD)
		return true;

	uint16_t pseudo =
		checksum_pseudo(packet->from.address, packet->to, protocol, packet->length);
	uint16_t sum = checksum_chain(packet->mbuf, packet->offset, packet->length);

	if (checksum_add(sum, pseudo) == CHECKSUM_GOOD)
		return true;
	net->counters[NET_DROP_CHECKSUM]++;
	return false;
}

void input_count_train(struct net *net, const struct packet *packet, size_t l4_header_length)
{
	struct port_statistics *statistics = &net->queues[packet->from.port].statistics;

	if (packet->mbuf->tso_segsz == 0 || packet->length <= l4_header_length)
		return;

	size_t more = (packet->length - l4_header_length - 1) / packet->mbuf->tso_segsz;

	statistics->rx_packets += more;
	statistics->rx_bytes += more * (packet->offset + l4_header_length);
}

unsigned int net_tcp_owner(const struct net *net, uint16_t tcp_port)
{
	bool names_lcore = tcp_port >= TCP_EPHEMERAL_FIRST || tcp_port_is_for_streams(tcp_port);

	return stage_lcore(net_stages(net), names_lcore ? STAGE_ANY : STAGE_STREAM,
			   tcp_port % LCORES_MAX);
}

static void hand_up_tcp(struct net *net, const struct packet *packet)
{
	if (net->receive_tcp == NULL) {
		net->counters[NET_DROP_PROTOCOL]++;
		return;
	}

	METER(net->loop, METER_TCP, 1);

	net->receive_tcp(net->tcp_context, &(struct ip_segment){
						   .from = packet->from,
						   .to = packet->to,
						   .mbuf = packet->mbuf,
						   .offset = packet->offset,
						   .length = packet->length,
					   });
}

static void receive_tcp(struct net *net, const struct packet *packet)
{
	const struct rte_tcp_hdr *tcp = PACKET_HEADER(packet, struct rte_tcp_hdr);

	if (tcp == NULL) {
		net->counters[NET_DROP_MALFORMED]++;
	} else if (input_check_l4(net, packet, IPPROTO_TCP)) {
		input_count_train(net, packet, (tcp->data_off >> 4) * sizeof(uint32_t));
		crossing_deliver(net, net_tcp_owner(net, rte_be_to_cpu_16(tcp->dst_port)),
				 hand_up_tcp, packet);
	}
}

static bool is_well_formed(const struct rte_ipv4_hdr *ip, const struct packet *packet)
{
	return ip != NULL && ip->version_ihl >> 4 == IPVERSION &&
	       rte_ipv4_hdr_len(ip) >= sizeof(*ip) &&
	       rte_be_to_cpu_16(ip->total_length) >= rte_ipv4_hdr_len(ip) &&
	       rte_be_to_cpu_16(ip->total_length) <= packet->length;
}

/* A subnet of one or two addresses has none (RFC 3021). */
static bool is_subnet_broadcast(const struct port *port, rte_be32_t address)
{
	uint32_t hosts = (uint32_t)(UINT64_C(0xffffffff) >> port->prefix_length);

	return hosts > 1 && address == (port->address | rte_cpu_to_be_32(hosts));
}

/* RFC 1122, section 3.2.1.3. A switch that is the querier may have no address (RFC 4541). */
static bool has_valid_source(const struct interface *interface, const struct rte_ipv4_hdr *ip)
{
	if (!net_is_unicast(ip->src_addr))
		return ip->src_addr == 0 && ip->next_proto_id == IPPROTO_IGMP;
	return is_hosted(interface) || (!is_subnet_broadcast(interface->port, ip->src_addr) &&
					(!address_is_loopback(ip->src_addr) ||
					 address_is_loopback(interface->port->address)));
}

static bool is_for_us(const struct interface *interface, const struct rte_ipv4_hdr *ip)
{
	if (!is_group(ip->dst_addr))
		return is_hosted(interface) ||
		       (ip->dst_addr == interface->address && ip->dst_addr != 0);
	return (ip->next_proto_id == IPPROTO_UDP || ip->next_proto_id == IPPROTO_IGMP) &&
	       igmp_is_member(interface, ip->dst_addr);
}

/*
 * Linux answers ARP for all its addresses on every interface, so with two ports on one segment,
 * unicast for one may come in at the other. Any other address of the host is the port's own.
 */
static uint8_t port_addressed(const struct net *net, const struct interface *interface,
			      rte_be32_t address)
{
	if (address == interface->address || is_group(address))
		return interface->index;
	for (unsigned int port = 0; port < net_port_count(net); port++)
		if (is_hosted(net_interface(net, port)) && net_address(net, port) == address)
			return port;
	return interface->index;
}

static void dispatch(struct net *net, struct packet *packet, uint8_t protocol)
{
	switch (protocol) {
	case IPPROTO_UDP:
		udp_receive(net, packet);
		break;
	case IPPROTO_TCP:
		receive_tcp(net, packet);
		break;
	case IPPROTO_ICMP:
		icmp_receive(net, packet);
		break;
	case IPPROTO_IGMP:
		igmp_receive(net, packet);
		break;
	default:
		net->counters[NET_DROP_PROTOCOL]++;
	}
}

static void receive_ipv4(struct net *net, const struct interface *interface, struct packet *packet)
{
	const struct rte_ipv4_hdr *ip = PACKET_HEADER(packet, struct rte_ipv4_hdr);

	if (!is_well_formed(ip, packet) || !has_valid_source(interface, ip)) {
		net->counters[NET_DROP_MALFORMED]++;
	} else if (!(packet->mbuf->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_GOOD) &&
		   checksum_chain(packet->mbuf, packet->offset, rte_ipv4_hdr_len(ip)) !=
			   CHECKSUM_GOOD) {
		net->counters[NET_DROP_CHECKSUM]++;
	} else if (!is_for_us(interface, ip)) {
		net->counters[NET_DROP_NOT_OURS]++;
	} else if (ip->fragment_offset & FRAGMENT_BITS) {
		net->counters[NET_DROP_FRAGMENT]++;
	} else if (is_hosted(interface) && ip->next_proto_id != IPPROTO_UDP) {
		net->counters[NET_DROP_PROTOCOL]++;
	} else {
		packet->from.address = ip->src_addr;
		packet->from.port = port_addressed(net, interface, ip->dst_addr);
		packet->to = ip->dst_addr;
		packet->length = rte_be_to_cpu_16(ip->total_length);
		packet_skip(packet, rte_ipv4_hdr_len(ip));
		dispatch(net, packet, ip->next_proto_id);
	}
}

static void receive_frame(struct net *net, const struct interface *interface,
			  struct rte_mbuf *frame)
{
	struct packet packet = {
		.mbuf = frame, .from.port = interface->index, .length = frame->pkt_len};
	const struct ethernet_header *ethernet = PACKET_HEADER(&packet, struct ethernet_header);

	if (ethernet == NULL) {
		net->counters[NET_DROP_MALFORMED]++;
		return;
	}
	memcpy(&packet.from.next_hop, ethernet->source, RTE_ETHER_ADDR_LEN);
	packet_skip(&packet, sizeof(*ethernet));
	if (!is_hosted(interface) && !(ethernet->destination[0] & RTE_ETHER_GROUP_ADDR) &&
	    memcmp(ethernet->destination, &interface->port->mac, RTE_ETHER_ADDR_LEN) != 0)
		net->counters[NET_DROP_NOT_OURS]++;
	else if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_IPV4))
		receive_ipv4(net, interface, &packet);
	else if (ethernet->type == RTE_BE16(RTE_ETHER_TYPE_ARP) && !is_hosted(interface))
		arp_receive(net, &packet);
	else
		net->counters[NET_DROP_PROTOCOL]++;
}

unsigned int net_poll(struct net *net, unsigned int port)
{
	const struct interface *interface = net_interface(net, port);
	struct rte_mbuf *frames[NET_BURST];
	METER(net->loop, METER_RECEIVE, 0);

	if (unlikely(interface->stopped))
		return hook_poll_stopped(net, port);

	unsigned int count = net_receive_frames(net, port, frames, NET_BURST);

	if (count == 0)
		return 0;
	meter_move(&net->loop->meter, METER_NET, count);
	for (unsigned int i = 0; i < count; i++) {
		if (i + 1 < count)
			rte_prefetch0(rte_pktmbuf_mtod(frames[i + 1], void *));
		receive_frame(net, interface, frames[i]);
	}
	rte_pktmbuf_free_bulk(frames, count);
	crossing_flush(net);
	return count;
}

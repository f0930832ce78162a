/* ICMP (RFC 792): answers pings, and passes "fragmentation needed" (RFC 1191) to TCP. */
#include <netinet/ip_icmp.h>

#include "net/internal.h"
#include "port/checksum.h"

struct icmp_header {
	uint8_t type;
	uint8_t code;
	uint16_t checksum;
	rte_be16_t identifier;
	rte_be16_t mtu; /* in an echo, the sequence number */
} PACKED;
static_assert(sizeof(struct icmp_header) == 8, "RFC 792");

/* We send no IP options, so a quote of ours has none. */
struct too_big_message {
	struct icmp_header icmp;
	struct rte_ipv4_hdr ip;
	rte_be16_t source_port;
	rte_be16_t destination_port;
	rte_be32_t sequence;
} PACKED __rte_aligned(2);
static_assert(sizeof(struct too_big_message) == 36, "RFC 792");

static void answer_echo(struct net *net, const struct packet *request)
{
	if (request->length > MIN(net_port(net, request->from.port)->mtu, POOL_LARGE_ROOM)) {
		net->counters[NET_DROP_TOO_BIG]++;
		return;
	}

	struct rte_mbuf *reply = output_buffer(net, request->length);

	if (reply == NULL)
		return;

	struct icmp_header *icmp = (void *)rte_pktmbuf_append(reply, request->length);

	memmove(icmp, packet_header(request, request->length, icmp), request->length);
	icmp->type = ICMP_ECHOREPLY;
	icmp->checksum = 0;
	icmp->checksum = ~checksum_bytes(icmp, request->length);
	net->counters[NET_ECHO_REPLIES]++;
	output_ipv4(net, &request->from, reply, IPPROTO_ICMP);
}

static void hand_up_too_big(struct net *net, const struct packet *packet)
{
	const struct too_big_message *message = PACKET_HEADER(packet, struct too_big_message);
	const struct tcp_too_big report = {
		.peer = {.port = packet->from.port, .address = message->ip.dst_addr},
		.local_tcp_port = rte_be_to_cpu_16(message->source_port),
		.peer_tcp_port = rte_be_to_cpu_16(message->destination_port),
		.sequence = rte_be_to_cpu_32(message->sequence),
		.mtu = rte_be_to_cpu_16(message->icmp.mtu),
	};

	if (net->receive_too_big != NULL)
		net->receive_too_big(net->too_big_context, &report);
	else
		net->counters[NET_DROP_PROTOCOL]++;
}

static void receive_too_big(struct net *net, const struct packet *packet)
{
	const struct too_big_message *message = PACKET_HEADER(packet, struct too_big_message);

	if (message == NULL)
		net->counters[NET_DROP_MALFORMED]++;
	else if (message->ip.version_ihl != RTE_IPV4_VHL_DEF || message->ip.src_addr != packet->to)
		net->counters[NET_DROP_NOT_OURS]++;
	else if (message->ip.next_proto_id != IPPROTO_TCP)
		net->counters[NET_DROP_PROTOCOL]++;
	else
		crossing_deliver(net, net_tcp_owner(net, rte_be_to_cpu_16(message->source_port)),
				 hand_up_too_big, packet);
}

void icmp_receive(struct net *net, const struct packet *packet)
{
	const struct icmp_header *icmp = PACKET_HEADER(packet, struct icmp_header);

	if (icmp == NULL)
		net->counters[NET_DROP_MALFORMED]++;
	else if (checksum_chain(packet->mbuf, packet->offset, packet->length) != CHECKSUM_GOOD)
		net->counters[NET_DROP_CHECKSUM]++;
	else if (icmp->type == ICMP_ECHO)
		answer_echo(net, packet);
	else if (icmp->type == ICMP_DEST_UNREACH && icmp->code == ICMP_FRAG_NEEDED)
		receive_too_big(net, packet);
	else
		net->counters[NET_DROP_PROTOCOL]++;
}

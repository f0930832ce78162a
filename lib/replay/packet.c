#include "replay/packet.h"

#include <rte_arp.h>

#define HEADER_WORD_SIZE 4
#define FRAGMENT_BITS (RTE_IPV4_HDR_MF_FLAG | RTE_IPV4_HDR_OFFSET_MASK)

/* Steps over the options of a header that has `size` bytes in all. */
static bool skip_options(struct reader *reader, size_t size, size_t fixed_size)
{
	return size >= fixed_size && read_span(reader, size - fixed_size) != NULL;
}

static void find_tcp(struct captured_packet *packet, struct reader reader)
{
	const struct rte_tcp_hdr *tcp = (const void *)read_span(&reader, sizeof(*tcp));

	if (tcp == NULL ||
	    !skip_options(&reader, (size_t)(tcp->data_off >> 4) * HEADER_WORD_SIZE, sizeof(*tcp)))
		return;
	packet->tcp = tcp;
	packet->payload = reader;
}

static void find_ip(struct captured_packet *packet, struct reader reader)
{
	const struct rte_ipv4_hdr *ip = (const void *)read_span(&reader, sizeof(*ip));

	if (ip == NULL)
		return;
	packet->ip = ip;

	size_t length = rte_be_to_cpu_16(ip->total_length);

	/* Some hosts leave the length at 0 in a packet that the card will cut up. */
	if (length > 0) {
		if (length < sizeof(*ip) || length - sizeof(*ip) > reader.left)
			return;
		reader.left = length - sizeof(*ip);
	}
	if (ip->next_proto_id == IPPROTO_TCP &&
	    !(rte_be_to_cpu_16(ip->fragment_offset) & FRAGMENT_BITS) &&
	    skip_options(&reader, rte_ipv4_hdr_len(ip), sizeof(*ip)))
		find_tcp(packet, reader);
}

struct captured_packet captured_packet_of(const struct capture_frame *frame)
{
	struct reader reader = reader_of(frame->data, frame->length);
	struct captured_packet packet = {
		.ethernet = (const void *)read_span(&reader, sizeof(struct rte_ether_hdr)),
	};
	uint16_t type = packet.ethernet != NULL ? rte_be_to_cpu_16(packet.ethernet->ether_type) : 0;

	while (type == RTE_ETHER_TYPE_VLAN || type == RTE_ETHER_TYPE_QINQ) {
		read_u16(&reader);
		type = read_u16(&reader);
	}
	if (type == RTE_ETHER_TYPE_ARP)
		packet.arp = (const void *)read_span(&reader, sizeof(struct rte_arp_hdr));
	else if (type == RTE_ETHER_TYPE_IPV4)
		find_ip(&packet, reader);
	return packet;
}

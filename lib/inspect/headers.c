#include "inspect/headers.h"

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#define TYPE_OFFSET offsetof(struct rte_ether_hdr, ether_type)

bool headers_read(struct headers *headers, const struct rte_mbuf *frame)
{
	size_t available = MIN(frame->pkt_len, sizeof(headers->bytes));
	const struct rte_ipv4_hdr *ip = (const void *)(headers->bytes + RTE_ETHER_HDR_LEN);
	rte_be16_t type;

	*headers = (struct headers){0};
	memmove(headers->bytes, rte_pktmbuf_read(frame, 0, available, headers->bytes), available);
	memcpy(&type, headers->bytes + TYPE_OFFSET, sizeof(type));
	headers->ip_length = rte_ipv4_hdr_len(ip);
	if (type != RTE_BE16(RTE_ETHER_TYPE_IPV4) || headers->ip_length < sizeof(*ip) ||
	    (ip->fragment_offset & ~RTE_BE16(RTE_IPV4_HDR_DF_FLAG)) != 0 ||
	    rte_be_to_cpu_16(ip->total_length) != frame->pkt_len - RTE_ETHER_HDR_LEN)
		return false;

	const struct rte_tcp_hdr *tcp = (const void *)((const uint8_t *)ip + headers->ip_length);
	size_t tcp_length = (tcp->data_off >> 4) * sizeof(uint32_t);

	if (ip->next_proto_id == IPPROTO_UDP)
		headers->l4_length = sizeof(struct rte_udp_hdr);
	else if (ip->next_proto_id == IPPROTO_TCP && tcp_length >= sizeof(*tcp))
		headers->l4_length = tcp_length;
	headers->length = RTE_ETHER_HDR_LEN + headers->ip_length + headers->l4_length;
	return headers->l4_length != 0 && headers->length <= frame->pkt_len;
}

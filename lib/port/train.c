#include "port/train.h"

#include <assert.h>

#include <rte_tcp.h>
#include <rte_udp.h>

#include "port/checksum.h"

/* A place in a chain. */
struct cursor {
	struct rte_mbuf *segment;
	size_t offset;
};

static struct rte_ipv4_hdr *ip_of(uint8_t *frame)
{
	return (struct rte_ipv4_hdr *)(frame + RTE_ETHER_HDR_LEN);
}

static uint8_t *l4_of(struct rte_ipv4_hdr *ip)
{
	return (uint8_t *)ip + rte_ipv4_hdr_len(ip);
}

static size_t l4_length(const struct rte_ipv4_hdr *ip)
{
	return rte_be_to_cpu_16(ip->total_length) - rte_ipv4_hdr_len(ip);
}

static bool is_tcp(const struct rte_ipv4_hdr *ip)
{
	return ip->next_proto_id == IPPROTO_TCP;
}

static void set_l4_checksum(struct rte_ipv4_hdr *ip, uint16_t checksum)
{
	if (is_tcp(ip))
		((struct rte_tcp_hdr *)l4_of(ip))->cksum = checksum;
	else
		((struct rte_udp_hdr *)l4_of(ip))->dgram_cksum = checksum;
}

static void fill_ip_checksum(struct rte_ipv4_hdr *ip)
{
	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
}

void train_fill_checksums(uint8_t *frame)
{
	struct rte_ipv4_hdr *ip = ip_of(frame);

	fill_ip_checksum(ip);
	if (is_tcp(ip) || ip->next_proto_id == IPPROTO_UDP) {
		set_l4_checksum(ip, 0);
		set_l4_checksum(ip, checksum_l4(ip, checksum_bytes(l4_of(ip), l4_length(ip))));
	}
}

void train_narrow_headers(uint8_t *headers, size_t segment_size, struct train_part part)
{
	struct rte_ipv4_hdr *ip = ip_of(headers);
	size_t length = part.length;

	if (is_tcp(ip)) {
		struct rte_tcp_hdr *tcp = (struct rte_tcp_hdr *)l4_of(ip);

		length += (tcp->data_off >> 4) * sizeof(uint32_t);
		tcp->sent_seq = rte_cpu_to_be_32(rte_be_to_cpu_32(tcp->sent_seq) + part.offset);
		if (part.offset > 0)
			tcp->tcp_flags &= ~RTE_TCP_CWR_FLAG;
		if (part.offset + length < l4_length(ip))
			tcp->tcp_flags &= ~(RTE_TCP_FIN_FLAG | RTE_TCP_PSH_FLAG);
	} else {
		length += sizeof(struct rte_udp_hdr);
		((struct rte_udp_hdr *)l4_of(ip))->dgram_len = rte_cpu_to_be_16(length);
	}
	ip->total_length = rte_cpu_to_be_16(rte_ipv4_hdr_len(ip) + length);
	ip->packet_id =
		rte_cpu_to_be_16(rte_be_to_cpu_16(ip->packet_id) + part.offset / segment_size);
}

static size_t header_length(const struct rte_mbuf *frame)
{
	return (size_t)frame->l2_len + frame->l3_len + frame->l4_len;
}

static uint64_t offload_flags(const struct rte_ipv4_hdr *ip, bool train)
{
	uint64_t flags = RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;

	if (is_tcp(ip))
		return flags | RTE_MBUF_F_TX_TCP_CKSUM | (train ? RTE_MBUF_F_TX_TCP_SEG : 0);
	return flags | RTE_MBUF_F_TX_UDP_CKSUM | (train ? RTE_MBUF_F_TX_UDP_SEG : 0);
}

/* Fills in a frame's checksums, or asks the device to. Only the device can for a train. */
static void finish(struct rte_mbuf *frame, unsigned int capabilities)
{
	struct rte_ipv4_hdr *ip = ip_of(rte_pktmbuf_mtod(frame, uint8_t *));

	frame->ol_flags &= ~RTE_MBUF_F_TX_OFFLOAD_MASK;
	if (frame->l4_len == 0)
		return;
	if ((capabilities & PORT_CHECKSUMS) || frame->tso_segsz != 0) {
		frame->ol_flags |= offload_flags(ip, frame->tso_segsz != 0);
		ip->hdr_checksum = 0;
		set_l4_checksum(ip, rte_ipv4_phdr_cksum(ip, frame->ol_flags));
		return;
	}
	fill_ip_checksum(ip);
	set_l4_checksum(ip, 0);
	set_l4_checksum(ip,
			checksum_l4(ip, checksum_chain(frame, (size_t)frame->l2_len + frame->l3_len,
						       l4_length(ip))));
}

/* Adds the next `length` bytes at the cursor to a frame, as references or else as a copy. */
static bool extend(struct pools *pools, struct rte_mbuf *frame, struct cursor *from, size_t length,
		   bool by_reference)
{
	while (length > 0) {
		for (; from->offset >= from->segment->data_len; from->segment = from->segment->next)
			from->offset -= from->segment->data_len;

		size_t taken = MIN(length, from->segment->data_len - from->offset);

		if (by_reference) {
			struct rte_mbuf *slice =
				pool_slice(pools, from->segment, from->offset, taken);

			if (slice == NULL)
				return false;
			rte_pktmbuf_chain(frame, slice);
		} else {
			memcpy(rte_pktmbuf_append(frame, taken),
			       rte_pktmbuf_mtod_offset(from->segment, void *, from->offset), taken);
		}
		from->offset += taken;
		length -= taken;
	}
	return true;
}

/* A new frame with the headers of `train`, and `length` bytes from the cursor on. */
static struct rte_mbuf *rebuild(struct pools *pools, struct rte_mbuf *train, struct cursor *from,
				size_t length, bool by_reference)
{
	size_t headers = header_length(train);
	struct rte_mbuf *frame = pool_take(pools, headers + (by_reference ? 0 : length));

	if (frame == NULL)
		return NULL;
	frame->tx_offload = train->tx_offload;
	extend(pools, frame, &(struct cursor){.segment = train}, headers, false);
	if (extend(pools, frame, from, length, by_reference))
		return frame;
	rte_pktmbuf_free(frame);
	return NULL;
}

static unsigned int cut(struct pools *pools, struct rte_mbuf *train, unsigned int capabilities,
			struct rte_mbuf **frames)
{
	struct cursor from = {.segment = train, .offset = header_length(train)};
	size_t payload = train->pkt_len - from.offset;
	unsigned int count = 0;

	assert(train_packets(train, from.offset) <= TRAIN_MAX_PACKETS);
	for (size_t offset = 0; offset < payload; offset += train->tso_segsz) {
		struct train_part part = {offset, MIN(train->tso_segsz, payload - offset)};
		struct rte_mbuf *frame =
			rebuild(pools, train, &from, part.length, capabilities & PORT_CHAINS);

		if (frame == NULL) {
			rte_pktmbuf_free_bulk(frames, count);
			return 0;
		}
		train_narrow_headers(rte_pktmbuf_mtod(frame, uint8_t *), train->tso_segsz, part);
		frame->tso_segsz = 0;
		frames[count++] = frame;
	}
	return count;
}

static unsigned int join(struct pools *pools, struct rte_mbuf *chain, struct rte_mbuf **frame)
{
	struct cursor from = {.segment = chain, .offset = header_length(chain)};

	*frame = rebuild(pools, chain, &from, chain->pkt_len - from.offset, false);
	return *frame != NULL;
}

static bool must_cut(const struct rte_mbuf *train, unsigned int capabilities)
{
	return train->tso_segsz != 0 &&
	       !(capabilities &
		 (is_tcp(ip_of(rte_pktmbuf_mtod(train, uint8_t *))) ? PORT_TCP_TRAINS
								    : PORT_UDP_TRAINS));
}

unsigned int train_fit(struct pools *pools, struct rte_mbuf *train, unsigned int capabilities,
		       struct rte_mbuf *frames[TRAIN_MAX_PACKETS])
{
	unsigned int count = 1;

	if (train->pkt_len <= header_length(train) + train->tso_segsz)
		train->tso_segsz = 0;
	if (must_cut(train, capabilities)) {
		count = cut(pools, train, capabilities, frames);
		rte_pktmbuf_free(train);
	} else if (train->nb_segs > 1 && !(capabilities & PORT_CHAINS)) {
		count = join(pools, train, frames);
		rte_pktmbuf_free(train);
	} else {
		frames[0] = train;
	}
	for (unsigned int i = 0; i < count; i++)
		finish(frames[i], capabilities);
	return count;
}

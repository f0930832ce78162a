#include "drivers/packet/frame.h"

#include <assert.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>

#include <rte_ip.h>
#include <rte_net.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "port/train.h"

#ifndef VIRTIO_NET_HDR_GSO_UDP_L4
#define VIRTIO_NET_HDR_GSO_UDP_L4 5 /* in the headers of Linux 6.2 */
#endif

/* The datagrams of a train are all of one kind and for one lcore, so they begin alike. */
#define DATAGRAM_SIGNATURE_SIZE 3

/* Checksums are written here, in a copy, because the frame may be shared. */
struct prefix {
	struct virtio_net_hdr virtio;
	uint8_t headers[TRAIN_MAX_HEADERS];
};
static_assert(sizeof(struct prefix) <= SENDER_SCRATCH_SIZE, "it lives in a message's scratch");
static_assert(sizeof(struct virtio_net_hdr) <= RECEIVER_PREFIX_MAX, "and in a slot's prefix");

/* Unlike DPDK, Linux wants the pseudo-header's sum to cover the length of a whole train. */
static void ask_for_offloads(struct prefix *prefix, const struct rte_mbuf *frame)
{
	struct rte_ipv4_hdr *ip = (void *)&prefix->headers[frame->l2_len];
	struct virtio_net_hdr *virtio = &prefix->virtio;
	bool is_tcp = ip->next_proto_id == IPPROTO_TCP;

	ip->hdr_checksum = 0;
	ip->hdr_checksum = rte_ipv4_cksum(ip);
	if (frame->l4_len == 0)
		return;

	uint16_t sum = rte_ipv4_phdr_cksum(ip, 0);

	virtio->flags = VIRTIO_NET_HDR_F_NEEDS_CSUM;
	virtio->csum_start = frame->l2_len + frame->l3_len;
	virtio->csum_offset = is_tcp ? offsetof(struct rte_tcp_hdr, cksum)
				     : offsetof(struct rte_udp_hdr, dgram_cksum);
	virtio->hdr_len = virtio->csum_start + frame->l4_len;
	memcpy(&prefix->headers[virtio->csum_start + virtio->csum_offset], &sum, sizeof(sum));
	if (train_packets(frame, virtio->hdr_len) > 1) {
		virtio->gso_type = is_tcp ? VIRTIO_NET_HDR_GSO_TCPV4 : VIRTIO_NET_HDR_GSO_UDP_L4;
		virtio->gso_size = frame->tso_segsz;
	}
}

static bool describe(struct sender *sender, const struct rte_mbuf *frame)
{
	bool offloads = frame->ol_flags & RTE_MBUF_F_TX_IPV4;
	size_t copied = offloads ? frame->l2_len + frame->l3_len + frame->l4_len : 0;

	if (sender_add(sender, offsetof(struct prefix, headers) + copied, frame, copied,
		       frame->pkt_len - copied) == NULL)
		return false;

	struct prefix *prefix = sender_last_scratch(sender);

	prefix->virtio = (struct virtio_net_hdr){0};
	if (offloads) {
		memmove(prefix->headers, rte_pktmbuf_read(frame, 0, copied, prefix->headers),
			copied);
		ask_for_offloads(prefix, frame);
	}
	return true;
}

const struct sender_ops packet_sender_ops = {.describe = describe};

static bool begins_alike_every(const struct rte_mbuf *train, size_t start, size_t size)
{
	const uint8_t *first = rte_pktmbuf_mtod_offset(train, const uint8_t *, start);

	for (size_t offset = start + size; offset < train->pkt_len; offset += size) {
		uint8_t copy[DATAGRAM_SIGNATURE_SIZE];
		const void *next = rte_pktmbuf_read(train, offset, sizeof(copy), copy);

		if (next == NULL || memcmp(first, next, sizeof(copy)) != 0)
			return false;
	}
	return true;
}

/*
 * Without a virtio header, nothing says where a train is to be cut. For TCP it doesn't matter.
 * A wrong answer for UDP loses the train, since each datagram is authenticated.
 */
static uint16_t infer_segment_size(const struct rte_mbuf *frame, uint16_t mtu)
{
	struct rte_net_hdr_lens lengths = {0};
	uint32_t type = rte_net_get_ptype(frame, &lengths, RTE_PTYPE_ALL_MASK) & RTE_PTYPE_L4_MASK;
	size_t start = lengths.l2_len + lengths.l3_len + lengths.l4_len;
	size_t most = mtu - lengths.l3_len - lengths.l4_len;

	if (frame->pkt_len <= (size_t)mtu + lengths.l2_len ||
	    (type != RTE_PTYPE_L4_TCP && type != RTE_PTYPE_L4_UDP))
		return 0;
	if (type == RTE_PTYPE_L4_TCP)
		return most;
	for (size_t size = most; size * TRAIN_MAX_PACKETS >= frame->pkt_len - start; size--) {
		if (begins_alike_every(frame, start, size))
			return size;
	}
	return 0;
}

/* A frame from this host's own kernel, over veth, has a checksum that nobody has finished. */
struct rte_mbuf *packet_frame_of(const struct port *port, struct receiver *receiver,
				 unsigned int slot)
{
	struct rte_mbuf *frame = receiver_take(receiver, slot);
	bool checked;

	if (frame == NULL)
		return NULL;
	if (receiver->prefix_size != 0) {
		const struct virtio_net_hdr *virtio = (const void *)receiver->slots[slot].prefix;

		checked =
			virtio->flags & (VIRTIO_NET_HDR_F_NEEDS_CSUM | VIRTIO_NET_HDR_F_DATA_VALID);
		frame->tso_segsz = virtio->gso_size;
	} else {
		const struct tpacket_auxdata *details =
			receiver_control(receiver, slot, SOL_PACKET, PACKET_AUXDATA);

		checked = details->tp_status & (TP_STATUS_CSUMNOTREADY | TP_STATUS_CSUM_VALID);
		frame->tso_segsz = infer_segment_size(frame, port->mtu);
	}
	if (checked)
		frame->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return frame;
}

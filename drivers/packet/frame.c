#include "drivers/packet/frame.h"

#include <assert.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "drivers/segment_size.h"
#include "port/train.h"

#ifndef VIRTIO_NET_HDR_GSO_UDP_L4
#define VIRTIO_NET_HDR_GSO_UDP_L4 5 /* in the headers of Linux 6.2 */
#endif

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
		frame->tso_segsz = segment_size_infer(frame, port->mtu);
	}
	if (checked)
		frame->ol_flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return frame;
}

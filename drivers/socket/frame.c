#include "drivers/socket/frame.h"

#include <assert.h>
#include <netinet/in.h>
#include <netinet/udp.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "port/group.h"

struct udp_frame {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
} PACKED __rte_aligned(2);
static_assert(sizeof(struct udp_frame) == 42, "wire format");

struct envelope {
	struct sockaddr_in to;
	alignas(struct cmsghdr) uint8_t control[CMSG_SPACE(sizeof(uint16_t))];
};
static_assert(sizeof(struct envelope) <= SENDER_SCRATCH_SIZE, "it lives in a message's scratch");

static void ask_for_cutting(struct msghdr *message, struct envelope *envelope, uint16_t size)
{
	struct cmsghdr *control = (struct cmsghdr *)envelope->control;

	*control = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(sizeof(size)),
		.cmsg_level = SOL_UDP,
		.cmsg_type = UDP_SEGMENT,
	};
	memcpy(CMSG_DATA(control), &size, sizeof(size));
	message->msg_control = control;
	message->msg_controllen = sizeof(envelope->control);
}

static bool describe(struct sender *sender, const struct rte_mbuf *frame)
{
	struct udp_frame copy;
	const struct udp_frame *headers = rte_pktmbuf_read(frame, 0, sizeof(copy), &copy);

	if (unlikely(headers == NULL ||
		     headers->ethernet.ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4) ||
		     headers->ip.version_ihl != RTE_IPV4_VHL_DEF ||
		     headers->ip.next_proto_id != IPPROTO_UDP))
		return false;

	size_t size = frame->tso_segsz;
	size_t step = size != 0 && sender->cut_trains ? size : frame->pkt_len;
	size_t offset = sizeof(*headers);

	do {
		size_t length = MIN(step, frame->pkt_len - offset);
		struct msghdr *message = sender_add(sender, 0, frame, offset, length);

		if (message == NULL)
			return false;

		struct envelope *envelope = sender_last_scratch(sender);

		*envelope = (struct envelope){
			.to.sin_family = AF_INET,
			.to.sin_port = headers->udp.dst_port,
			.to.sin_addr.s_addr = headers->ip.dst_addr,
		};
		message->msg_name = &envelope->to;
		message->msg_namelen = sizeof(envelope->to);
		if (size != 0 && length > size)
			ask_for_cutting(message, envelope, size);
		offset += length;
	} while (offset < frame->pkt_len);
	return true;
}

/* The kernel answers a train with EIO where checksum offload is off, and under IPsec. */
static bool adapt(struct sender *sender, int error_number)
{
	if (error_number != EIO || sender->cut_trains)
		return false;
	sender->cut_trains = true;
	return true;
}

const struct sender_ops socket_sender_ops = {.describe = describe, .adapt = adapt};

static void write_headers(struct udp_frame *headers, size_t frame_length, const struct port *port,
			  const struct sockaddr_in *from, const struct sockaddr_in *to)
{
	bool to_group = IN_MULTICAST(ntohl(to->sin_addr.s_addr));
	size_t ip_length = frame_length - sizeof(headers->ethernet);
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(ip_length),
		.time_to_live = 1,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = from->sin_addr.s_addr,
		.dst_addr = to->sin_addr.s_addr,
	};

	*headers = (struct udp_frame){
		.ethernet.dst_addr = to_group ? group_mac(ip.dst_addr) : port->mac,
		.ethernet.ether_type = RTE_BE16(RTE_ETHER_TYPE_IPV4),
		.ip = ip,
		.udp.src_port = from->sin_port,
		.udp.dst_port = to->sin_port,
		.udp.dgram_len = rte_cpu_to_be_16(ip_length - sizeof(ip)),
	};
}

struct rte_mbuf *socket_frame_of(const struct port *port, struct receiver *receiver,
				 unsigned int slot)
{
	const struct sockaddr_in *from = (const void *)receiver->slots[slot].from;
	const struct sockaddr_in *to = receiver_control(receiver, slot, SOL_IP, IP_ORIGDSTADDR);
	const int *size = receiver_control(receiver, slot, SOL_UDP, UDP_GRO);

	/* The host loops our multicast back for its other nodes' sake. A card would not. */
	if (from->sin_addr.s_addr == port->address && ntohs(from->sin_port) == port->udp_port)
		return NULL;

	struct rte_mbuf *frame = receiver_take(receiver, slot);

	if (frame == NULL)
		return NULL;

	struct udp_frame *headers = (void *)rte_pktmbuf_prepend(frame, sizeof(*headers));

	write_headers(headers, frame->pkt_len, port, from, to);
	frame->tso_segsz = size != NULL ? *size : 0;
	frame->ol_flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return frame;
}

#include "fuzz/harness/kernel.h"

#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <netinet/udp.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "drivers/packet/frame.h"
#include "drivers/pcap/pcap.h"
#include "drivers/socket/frame.h"
#include "fuzz/harness/captures.h"
#include "fuzz/harness/target.h"

DECLARE_WRAP(recvmmsg);

static const struct arrival *waiting;

static void add_control(struct msghdr *message, int level, int type, struct reader data)
{
	struct cmsghdr *control = RTE_PTR_ADD(message->msg_control, message->msg_controllen);

	*control = (struct cmsghdr){
		.cmsg_len = CMSG_LEN(data.left), .cmsg_level = level, .cmsg_type = type};
	memcpy(CMSG_DATA(control), data.data, data.left);
	message->msg_controllen += CMSG_SPACE(data.left);
}

static void take_off_headers(struct msghdr *message, struct reader *frame)
{
	struct rte_ipv4_hdr ip = {0};
	struct rte_udp_hdr udp = {0};
	int size = waiting->segment_size;

	read_span(frame, RTE_ETHER_HDR_LEN);
	read_bytes(frame, &ip, sizeof(ip));
	read_bytes(frame, &udp, sizeof(udp));

	struct sockaddr_in from = {AF_INET, udp.src_port, .sin_addr = {ip.src_addr}};
	struct sockaddr_in to = {AF_INET, udp.dst_port, .sin_addr = {ip.dst_addr}};

	memcpy(message->msg_name, &from, sizeof(from));
	add_control(message, SOL_IP, IP_ORIGDSTADDR, reader_of(&to, sizeof(to)));
	if (size != 0)
		add_control(message, SOL_UDP, UDP_GRO, reader_of(&size, sizeof(size)));
}

static void fill(struct mmsghdr *slot, struct reader bytes)
{
	struct msghdr *message = &slot->msg_hdr;

	slot->msg_len = 0;
	for (size_t i = 0; i < message->msg_iovlen && bytes.left > 0; i++) {
		size_t length = MIN(bytes.left, message->msg_iov[i].iov_len);

		read_bytes(&bytes, message->msg_iov[i].iov_base, length);
		slot->msg_len += length;
	}
	message->msg_flags = bytes.left > 0 ? MSG_TRUNC : 0;
}

int WRAPPED(recvmmsg)(int fd UNUSED, struct mmsghdr *slots, unsigned int count UNUSED,
		      int flags UNUSED, struct timespec *timeout UNUSED)
{
	const struct virtio_net_hdr virtio = {
		.flags = waiting->checked ? VIRTIO_NET_HDR_F_DATA_VALID : 0,
		.gso_size = waiting->segment_size};
	const struct tpacket_auxdata details = {.tp_status = waiting->checked ? TP_STATUS_CSUM_VALID
									      : 0};
	struct reader frame = waiting->frame;
	struct writer bytes = {0};

	slots->msg_hdr.msg_controllen = 0;
	if (waiting->framing == FRAMING_VIRTIO)
		write_bytes(&bytes, &virtio, sizeof(virtio));
	else if (waiting->framing == FRAMING_AUXDATA)
		add_control(&slots->msg_hdr, SOL_PACKET, PACKET_AUXDATA,
			    reader_of(&details, sizeof(details)));
	else
		take_off_headers(&slots->msg_hdr, &frame);
	if (frame.left > 0)
		write_bytes(&bytes, frame.data, frame.left);
	fill(slots, reader_of(bytes.data, bytes.length));
	free(bytes.data);
	return 1;
}

static struct rte_mbuf *read_socket(const struct arrival *arrival, const struct port *port,
				    struct pools *pools)
{
	struct host_drops drops = {0};
	struct receiver receiver = {pools, &drops,
				    .prefix_size = arrival->framing == FRAMING_VIRTIO
							   ? sizeof(struct virtio_net_hdr)
							   : 0};

	waiting = arrival;
	assert_int_equal(receiver_read(&receiver, &(struct receiver_source){.fd = -1}, 1), 1);

	struct rte_mbuf *frame = arrival->framing == FRAMING_SOCKET
					 ? socket_frame_of(port, &receiver, 0)
					 : packet_frame_of(port, &receiver, 0);

	receiver_release(&receiver);
	return frame;
}

static struct rte_mbuf *read_capture(struct reader bytes, const struct port *port,
				     struct pools *pools)
{
	static const struct timers timers;
	struct rte_mbuf *frame = NULL;
	struct writer file = {0};
	struct error error;

	capture_write_header(&file);
	capture_write_frame(&file, bytes.data, bytes.left);

	struct port *capture = pcap_port_open(
		&(struct pcap_port_config){
			.port = {.name = port->name, .mtu = port->mtu, .pools = pools},
			.mac = port->mac,
			.input = input_file(reader_of(file.data, file.length)),
			.timers = &timers},
		&error);

	capture->driver->receive(capture, &frame, 1);
	capture->driver->close(capture);
	free(file.data);
	return frame;
}

struct rte_mbuf *kernel_deliver(const struct arrival *arrival, const struct port *port,
				struct pools *pools)
{
	return arrival->framing == FRAMING_CAPTURE ? read_capture(arrival->frame, port, pools)
						   : read_socket(arrival, port, pools);
}

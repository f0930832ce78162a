/* Frames on their way to a port. */
#include <stdlib.h>

#include <sanitizer/asan_interface.h>

#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/taps.h"
#include "port/checksum.h"

#define IP_START sizeof(struct rte_ether_hdr)
#define L4_START (IP_START + sizeof(struct rte_ipv4_hdr))
#define DATAGRAM_START (L4_START + sizeof(struct rte_udp_hdr))
#define BAD_CHECKSUMS 0xff /* a time to live that asks for them to be left alone */

struct passage {
	struct port *port;
	const uint8_t *frame;
	size_t length;
	size_t start; /* of the part */
};

static enum frame_part tapped_part;
static unsigned int tapped_kinds;
static const struct port_driver *wire_driver;
static struct port_driver fencing_driver;

void frame_fence(struct rte_mbuf *frame)
{
	for (struct rte_mbuf *part = frame; part != NULL; part = part->next)
		ASAN_POISON_MEMORY_REGION(rte_pktmbuf_mtod_offset(part, void *, part->data_len),
					  rte_pktmbuf_tailroom(part));
}

static unsigned int receive_fenced(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	count = wire_driver->receive(port, frames, count);
	for (unsigned int i = 0; i < count; i++)
		frame_fence(frames[i]);
	return count;
}

static struct rte_ipv4_hdr *ip_of(const uint8_t *frame, size_t length)
{
	const struct rte_ether_hdr *ethernet = (const void *)frame;

	return length >= L4_START && ethernet->ether_type == RTE_BE16(RTE_ETHER_TYPE_IPV4)
		       ? (struct rte_ipv4_hdr *)(frame + IP_START)
		       : NULL;
}

static void mend_checksums(struct rte_ipv4_hdr *ip, size_t room)
{
	size_t header = rte_ipv4_hdr_len(ip);
	size_t total = rte_be_to_cpu_16(ip->total_length);
	size_t field = ip->next_proto_id == IPPROTO_TCP ? offsetof(struct rte_tcp_hdr, cksum)
		       : ip->next_proto_id == IPPROTO_UDP
			       ? offsetof(struct rte_udp_hdr, dgram_cksum)
			       : sizeof(uint16_t); /* ICMP and IGMP */
	uint8_t *payload = (uint8_t *)ip + header;
	uint16_t sum;

	if (header > room || ip->time_to_live == BAD_CHECKSUMS)
		return;
	ip->hdr_checksum = 0;
	ip->hdr_checksum = ~checksum_bytes(ip, header);
	if (total > room || total < header + field + sizeof(sum))
		return;
	memset(payload + field, 0, sizeof(sum));
	sum = checksum_bytes(payload, total - header);
	sum = field == sizeof(sum) ? (uint16_t)~sum : checksum_l4(ip, sum);
	memcpy(payload + field, &sum, sizeof(sum));
}

static void mend_lengths(struct rte_ipv4_hdr *ip, size_t room)
{
	size_t header = rte_ipv4_hdr_len(ip);

	ip->total_length = rte_cpu_to_be_16(room);
	if (ip->next_proto_id == IPPROTO_UDP && header + sizeof(struct rte_udp_hdr) <= room)
		((struct rte_udp_hdr *)(ip + 1))->dgram_len = rte_cpu_to_be_16(room - header);
}

void frame_mend(struct writer *frame, bool lengths_too)
{
	struct rte_ipv4_hdr *ip = ip_of(frame->data, frame->length);

	if (ip != NULL && lengths_too && rte_ipv4_hdr_len(ip) == sizeof(*ip))
		mend_lengths(ip, frame->length - IP_START);
	if (ip != NULL)
		mend_checksums(ip, frame->length - IP_START);
}

static void inject(void *context, const uint8_t *data, size_t length)
{
	const struct passage *passage = context;
	struct writer frame = {0};

	write_bytes(&frame, passage->frame, passage->start);
	write_bytes(&frame, data, length);
	/* In a whole frame, an edit that keeps the length may be aimed at those very fields. */
	frame_mend(&frame, frame.length != passage->length);
	wire_inject(passage->port, frame.data, frame.length);
	free(frame.data);
}

/* 0 if the frame lacks the part. */
static size_t find_part(const uint8_t *frame, size_t length)
{
	const struct rte_ipv4_hdr *ip = ip_of(frame, length);

	if (tapped_part == TAP_FRAME)
		return offsetof(struct rte_ether_hdr, ether_type);
	if (ip != NULL && ip->next_proto_id == IPPROTO_TCP)
		return tapped_part == TAP_TCP ? L4_START : 0;
	if (ip == NULL || ip->next_proto_id != IPPROTO_UDP)
		return 0;

	const struct datagram_header *header = (const void *)(frame + DATAGRAM_START);

	return header->kind < DATAGRAM_KINDS && (tapped_kinds >> header->kind & 1) ? DATAGRAM_START
										   : 0;
}

static bool on_frame(void *port, const uint8_t *frame, size_t length)
{
	struct passage passage = {port, frame, length, find_part(frame, length)};
	/* A recalled part stands behind the headers of this frame, so they should be alike. */
	const void *channel = (const uint8_t *)port + passage.start;

	return passage.start == 0 ||
	       !meddle(channel, reader_of(frame + passage.start, length - passage.start), inject,
		       &passage);
}

void tap_port(struct port *port, enum frame_part part, unsigned int kinds)
{
	tapped_part = part;
	tapped_kinds = part == TAP_TCP ? 1U << DATAGRAM_TCP : kinds;
	wire_driver = port->driver;
	fencing_driver = *wire_driver;
	fencing_driver.receive = receive_fenced;
	port->driver = &fencing_driver;
	wire_tap(port, WIRE_RECEIVED, on_frame, port);
}

void tap_inject_ip(struct port *port, rte_be32_t source, uint8_t protocol, rte_be32_t destination,
		   struct reader payload)
{
	const struct rte_ether_hdr ethernet = {port->mac, {{2}}, RTE_BE16(RTE_ETHER_TYPE_IPV4)};
	const struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.total_length = rte_cpu_to_be_16(sizeof(ip) + payload.left),
		.time_to_live = 1,
		.next_proto_id = protocol,
		.src_addr = source,
		.dst_addr = destination,
	};
	struct writer frame = {0};

	write_bytes(&frame, &ethernet, sizeof(ethernet));
	write_bytes(&frame, &ip, sizeof(ip));
	write_bytes(&frame, payload.data, payload.left);
	if (port->driver != &fencing_driver || on_frame(port, frame.data, frame.length))
		inject(&(struct passage){port, frame.data, frame.length, 0}, frame.data,
		       frame.length);
	free(frame.data);
}

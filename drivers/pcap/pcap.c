#include "drivers/pcap/pcap.h"

#include <pcap/pcap.h>
#include <sys/stat.h>

#include <rte_ip.h>
#include <rte_net.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "base/memory.h"
#include "drivers/config.h"
#include "drivers/pcap/capture.h"
#include "drivers/segment_size.h"
#include "port/pool.h"

struct pcap_port {
	struct port port;
	struct pools *pools;
	const struct timers *timers;
	uint64_t opened_ns;
	uint64_t first_frame_ns; /* the same moment, in the capture's time */
	struct capture *input;
	enum capture_result state; /* of `next` */
	struct capture_frame next;
	struct error fault;
	pcap_dumper_t *output;
	char *output_path;
	uint64_t no_buffer;
};

static struct pcap_port *self_of(struct port *port)
{
	return CONTAINER_OF(port, struct pcap_port, port);
}

static bool is_own(const struct pcap_port *self, const struct capture_frame *frame)
{
	return frame->length >= RTE_ETHER_HDR_LEN &&
	       memcmp(frame->data + RTE_ETHER_ADDR_LEN, &self->port.mac, RTE_ETHER_ADDR_LEN) == 0;
}

static void advance(struct pcap_port *self)
{
	do {
		self->state = capture_next(self->input, &self->next, &self->fault);
		if (self->next.number == 1 && self->state == CAPTURE_FRAME)
			self->first_frame_ns = self->next.time_ns;
	} while (self->state == CAPTURE_FRAME && is_own(self, &self->next));
}

/* A capture's clock can step back. Such a frame is due at once. */
uint64_t pcap_port_next_ns(struct port *port)
{
	const struct pcap_port *self = self_of(port);

	if (self->state != CAPTURE_FRAME)
		return TIME_NEVER;

	uint64_t offset_ns = self->next.time_ns - MIN(self->next.time_ns, self->first_frame_ns);

	return MAX(self->opened_ns + offset_ns, self->timers->now_ns);
}

/* A capture on the sending host is taken before the card adds the payload to the checksum. */
static bool checksum_is_unfinished(const struct rte_mbuf *frame)
{
	struct rte_net_hdr_lens lengths = {0};
	uint32_t type = rte_net_get_ptype(frame, &lengths, RTE_PTYPE_ALL_MASK);
	uint32_t protocol = type & RTE_PTYPE_L4_MASK;
	const uint8_t *ip = rte_pktmbuf_mtod_offset(frame, const uint8_t *, lengths.l2_len);
	size_t field = lengths.l3_len + (protocol == RTE_PTYPE_L4_TCP
						 ? offsetof(struct rte_tcp_hdr, cksum)
						 : offsetof(struct rte_udp_hdr, dgram_cksum));

	if (!RTE_ETH_IS_IPV4_HDR(type) ||
	    (protocol != RTE_PTYPE_L4_TCP && protocol != RTE_PTYPE_L4_UDP) ||
	    lengths.l2_len + field + sizeof(uint16_t) > frame->data_len)
		return false;

	uint16_t sum = rte_ipv4_phdr_cksum((const struct rte_ipv4_hdr *)ip, 0);

	return memcmp(ip + field, &sum, sizeof(sum)) == 0;
}

static struct rte_mbuf *mbuf_of(struct pools *pools, const uint8_t *data, size_t length)
{
	size_t head = MIN(length, POOL_LARGE_ROOM);
	struct rte_mbuf *frame = pool_take(pools, head);

	if (frame == NULL)
		return NULL;
	memcpy(rte_pktmbuf_append(frame, head), data, head);
	if (head == length)
		return frame;

	struct rte_mbuf *tail = mbuf_of(pools, data + head, length - head);

	if (tail != NULL && rte_pktmbuf_chain(frame, tail) == 0)
		return frame;
	rte_pktmbuf_free(frame);
	return NULL;
}

static unsigned int pcap_receive(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	struct pcap_port *self = self_of(port);
	unsigned int received = 0;

	for (; received < count && pcap_port_next_ns(port) == self->timers->now_ns; advance(self)) {
		struct rte_mbuf *frame = mbuf_of(self->pools, self->next.data, self->next.length);

		if (frame == NULL) {
			self->no_buffer++;
			continue;
		}
		frame->tso_segsz = segment_size_infer(frame, port->mtu);
		if (checksum_is_unfinished(frame))
			frame->ol_flags |=
				RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
		frames[received++] = frame;
	}
	return received;
}

static unsigned int pcap_send(struct port *port, unsigned int queue UNUSED,
			      struct rte_mbuf **frames, unsigned int count)
{
	struct pcap_port *self = self_of(port);
	uint64_t time_ns = self->first_frame_ns + (self->timers->now_ns - self->opened_ns);

	for (unsigned int i = 0; self->output != NULL && i < count; i++) {
		struct pcap_pkthdr header = {
			.ts.tv_sec = (time_t)(time_ns / SECOND_NS),
			.ts.tv_usec = (suseconds_t)(time_ns % SECOND_NS),
			.caplen = frames[i]->data_len,
			.len = frames[i]->data_len,
		};

		pcap_dump((u_char *)self->output, &header, rte_pktmbuf_mtod(frames[i], u_char *));
	}
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

/* Like a promiscuous card, it filters nothing. */
static bool pcap_join(struct port *port UNUSED, rte_be32_t group UNUSED, struct error *error UNUSED)
{
	return true;
}

static void pcap_leave(struct port *port UNUSED, rte_be32_t group UNUSED)
{
}

static struct port_link pcap_link(struct port *port UNUSED)
{
	return (struct port_link){.up = true};
}

static void pcap_drops(struct port *port,
		       void (*add)(void *context, const char *name, uint64_t value), void *context)
{
	add(context, "receive_no_buffer", self_of(port)->no_buffer);
}

static void pcap_port_close(struct port *port)
{
	struct pcap_port *self = self_of(port);

	if (self->output != NULL)
		pcap_dump_close(self->output);
	capture_close(self->input);
	free(self->output_path);
	free(self);
}

static const struct port_driver pcap_driver = {
	.name = "pcap",
	.receive = pcap_receive,
	.send = pcap_send,
	.join = pcap_join,
	.leave = pcap_leave,
	.link = pcap_link,
	.drops = pcap_drops,
	.close = pcap_port_close,
};

static bool open_output(struct pcap_port *self, const struct pcap_port_config *config,
			struct error *error)
{
	struct stat input;
	struct stat output;

	if (stat(config->input, &input) == 0 && stat(config->output, &output) == 0 &&
	    input.st_dev == output.st_dev && input.st_ino == output.st_ino)
		return error_set(error, "%s is the capture itself; write to another file",
				 config->output);

	pcap_t *format = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, UINT16_MAX,
							      PCAP_TSTAMP_PRECISION_NANO);

	self->output_path = string_copy(config->output);
	self->output = pcap_dump_open(format, config->output);
	if (self->output == NULL)
		error_set(error, "cannot write %s", pcap_geterr(format));
	pcap_close(format);
	return self->output != NULL;
}

struct port *pcap_port_open(const struct pcap_port_config *config, struct error *error)
{
	struct capture *input = capture_open(config->input, error);

	if (input == NULL)
		return NULL;

	struct pcap_port *self = NEW(struct pcap_port);

	self->port = port_of_config(&pcap_driver, &config->port);
	self->port.mac = config->mac;
	self->pools = config->port.pools;
	self->timers = config->timers;
	self->opened_ns = config->timers->now_ns;
	self->input = input;
	if (config->output != NULL && !open_output(self, config, error)) {
		pcap_port_close(&self->port);
		return NULL;
	}
	advance(self);
	return &self->port;
}

bool pcap_port_finish(struct port *port, struct error *error)
{
	struct pcap_port *self = self_of(port);

	if (self->output != NULL &&
	    (pcap_dump_flush(self->output) < 0 || ferror(pcap_dump_file(self->output))))
		return error_errno(error, "cannot write %s", self->output_path);
	if (self->state == CAPTURE_FAILED)
		*error = self->fault;
	return self->state != CAPTURE_FAILED;
}

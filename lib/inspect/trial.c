#include "inspect/trial.h"

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/memory.h"
#include "inspect/headers.h"

#define BURST 32	   /* testpmd's */
#define BURSTS_PER_TURN 32 /* then the lcore's other ports and timers have theirs */
#define FULL_PORT_WAIT_NS (20 * MICROSECOND_NS)

/* testpmd's frame: 64 bytes of UDP to the discard port, between addresses of RFC 2544's range. */
#define MADE_UP_LENGTH 64
#define DISCARD_PORT 9

struct made_up_frame {
	uint8_t ethernet[RTE_ETHER_HDR_LEN];
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	uint8_t payload[22];
} PACKED __rte_aligned(2);
static_assert(sizeof(struct made_up_frame) == MADE_UP_LENGTH, "testpmd's default");

struct trial *trial_new(void)
{
	struct trial *trial = NEW(struct trial);

	trial->cleared = json_object();
	trial->shown = json_object();
	return trial;
}

void trial_free(struct trial *trial)
{
	for (size_t i = 0; trial->running != NULL && i < trial->stream_count; i++)
		trial_stream_detach(&trial->running[i]);
	free(trial->running);
	json_decref(trial->cleared);
	json_decref(trial->shown);
	free(trial);
}

static bool send_frames(struct trial_stream *stream, struct rte_mbuf **frames, unsigned int count)
{
	unsigned int sent = net_send_frames(stream->net, stream->to, frames, count);

	stream->sent += sent;
	stream->dropped += count - sent;
	return sent == count;
}

static void address(const struct trial_stream *stream, uint8_t *ethernet, const struct port *port)
{
	memcpy(ethernet, &stream->peer, RTE_ETHER_ADDR_LEN);
	memcpy(ethernet + RTE_ETHER_ADDR_LEN, &port->mac, RTE_ETHER_ADDR_LEN);
}

static struct made_up_frame make_up(const struct trial_stream *stream)
{
	size_t ip_length = MADE_UP_LENGTH - RTE_ETHER_HDR_LEN;
	struct made_up_frame frame = {
		.ethernet[offsetof(struct rte_ether_hdr, ether_type)] = RTE_ETHER_TYPE_IPV4 >> 8,
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .total_length = rte_cpu_to_be_16(ip_length),
		       .time_to_live = IPDEFTTL,
		       .next_proto_id = IPPROTO_UDP,
		       .src_addr = RTE_BE32(RTE_IPV4(198U, 18, 0, 1)),
		       .dst_addr = RTE_BE32(RTE_IPV4(198U, 18, 0, 2))},
		.udp = {.src_port = RTE_BE16(DISCARD_PORT),
			.dst_port = RTE_BE16(DISCARD_PORT),
			.dgram_len = rte_cpu_to_be_16(ip_length - sizeof(frame.ip))},
	};

	address(stream, frame.ethernet, net_port(stream->net, stream->to));
	train_fill_checksums((uint8_t *)&frame);
	return frame;
}

static bool send_made_up(struct trial_stream *stream, const struct made_up_frame *frame)
{
	struct rte_mempool *pool = pools_mempool(net_pools(stream->net), sizeof(*frame));
	struct rte_mbuf *frames[BURST];

	if (rte_pktmbuf_alloc_bulk(pool, frames, BURST) != 0)
		return false;
	for (unsigned int i = 0; i < BURST; i++)
		memcpy(rte_pktmbuf_append(frames[i], sizeof(*frame)), frame, sizeof(*frame));
	return send_frames(stream, frames, BURST);
}

static void generate(void *context)
{
	struct trial_stream *stream = context;
	struct made_up_frame frame = make_up(stream);
	bool taking = true;

	for (unsigned int i = 0; i < BURSTS_PER_TURN && taking; i++)
		taking = send_made_up(stream, &frame);
	timer_set_after(&stream->timer, taking ? 1 : FULL_PORT_WAIT_NS);
}

/* Linux hands a packet socket trains, chains and unfinished checksums, which a wire never does. */
static void send_from_kernel(struct trial_stream *stream, struct rte_mbuf *frame)
{
	unsigned int capabilities = net_port(stream->net, stream->to)->capabilities;
	struct rte_mbuf *frames[TRAIN_MAX_PACKETS];
	struct headers headers;

	if ((frame->tso_segsz != 0 || (frame->ol_flags & RTE_MBUF_F_RX_L4_CKSUM_GOOD)) &&
	    headers_read(&headers, frame) && headers.length <= frame->data_len) {
		frame->l2_len = RTE_ETHER_HDR_LEN;
		frame->l3_len = headers.ip_length;
		frame->l4_len = headers.l4_length;
	}

	bool can_cut =
		frame->tso_segsz == 0 ||
		(frame->l4_len != 0 && train_packets(frame, headers.length) <= TRAIN_MAX_PACKETS);
	unsigned int count = 0;

	if (can_cut)
		count = train_fit(net_pools(stream->net), frame, capabilities & PORT_CHAINS,
				  frames);
	else
		rte_pktmbuf_free(frame);
	stream->received += MAX(count, 1) - 1;
	stream->dropped += count == 0;
	send_frames(stream, frames, count);
}

static void pass_on(struct trial_stream *stream, struct rte_mbuf **frames, unsigned int count)
{
	const struct port *out = net_port(stream->net, stream->to);

	for (unsigned int i = 0; stream->mode == TRIAL_MAC && i < count; i++)
		if (frames[i]->data_len >= RTE_ETHER_HDR_LEN)
			address(stream, rte_pktmbuf_mtod(frames[i], uint8_t *), out);
	if (!stream->from_kernel) {
		send_frames(stream, frames, count);
		return;
	}
	for (unsigned int i = 0; i < count; i++)
		send_from_kernel(stream, frames[i]);
}

static unsigned int relay_burst(struct trial_stream *stream)
{
	unsigned int sent;
	unsigned int count = net_relay_frames(stream->net, stream->from, stream->to, &sent);

	stream->sent += sent;
	stream->dropped += count - sent;
	return count;
}

static unsigned int handle_burst(struct trial_stream *stream)
{
	struct rte_mbuf *frames[BURST];
	unsigned int count = net_receive_frames(stream->net, stream->from, frames, BURST);

	if (count > 0 && (stream->mode == TRIAL_IO || stream->mode == TRIAL_MAC))
		pass_on(stream, frames, count);
	else
		rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static unsigned int poll_port(struct borrower *borrower)
{
	struct trial_stream *stream = CONTAINER_OF(borrower, struct trial_stream, borrower);
	bool untouched = stream->mode == TRIAL_IO && !stream->from_kernel;
	unsigned int total = 0;

	for (unsigned int i = 0, count = 1; i < BURSTS_PER_TURN && count > 0; i++) {
		count = untouched ? relay_burst(stream) : handle_burst(stream);
		total += count;
	}
	stream->received += total;
	return total;
}

static void set_promiscuous(const struct trial_stream *stream, bool on)
{
	struct port *port = (struct port *)net_port(stream->net, stream->from);

	if (port->driver->promiscuous != NULL)
		port->driver->promiscuous(port, on);
}

void trial_stream_attach(struct trial_stream *stream, struct net *net)
{
	stream->net = net;
	stream->borrower.poll = poll_port;
	stream->from_kernel = strcmp(net_port(net, stream->from)->driver->name, "packet") == 0;
	timer_init(&stream->timer, net_loop(net)->timers, generate, stream);
	set_promiscuous(stream, true);
	net_lend(net, stream->from, &stream->borrower);
	if (stream->mode == TRIAL_TXONLY) {
		timer_set_now(&stream->timer);
	} else if (stream->sends_first) {
		struct made_up_frame frame = make_up(stream);

		send_made_up(stream, &frame);
	}
}

void trial_stream_detach(struct trial_stream *stream)
{
	timer_cancel(&stream->timer);
	net_lend(stream->net, stream->from, NULL);
	set_promiscuous(stream, false);
}

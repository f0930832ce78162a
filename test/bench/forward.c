/*
 * The forwarder on one core, between ports that make and free 1,500-byte packets as DPDK's null
 * device does. Prints the millions of packets sent each second, as JSON: at fan-out 4 by reference,
 * likewise by copying, and at fan-out 1. One line is for single packets, and one for trains.
 */
#include <stdio.h>

#include <rte_ip.h>
#include <rte_udp.h>

#include "base/memory.h"
#include "forward/forward.h"
#include "forward/wire.h"
#include "net/stack.h"
#include "port/eal.h"

#define FANOUT 4
#define UDP_PORT 7471
#define SMALL_BYTES (16 << 20)
#define LARGE_BYTES (64 << 20)
#define PACKETS_PER_TRIAL 64000
#define DATAGRAM_SIZE (RTE_ETHER_MTU - sizeof(struct rte_ipv4_hdr) - sizeof(struct rte_udp_hdr))
#define HEADERS_SIZE offsetof(struct headers, label)
#define TRAIN_PACKETS (TRAIN_MAX_BYTES / DATAGRAM_SIZE)
#define TRAINS_PER_BURST 4 /* as the host drivers read them */
#define TRIALS 30	   /* interleaved and short, so that the best of each is undisturbed */

struct headers {
	uint8_t ethernet[RTE_ETHER_HDR_LEN];
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	struct label_header label;
} PACKED __rte_aligned(2);

enum mode {
	REFERENCE,
	COPY,
	PLAIN,
	MODES,
};

static struct pools *pools;
static struct headers headers;
static struct channel_hop hops[1 + FANOUT]; /* upstream, and then the branches */
static size_t packets;			    /* in each frame */
static uint64_t sent;

static size_t frame_size(void)
{
	return HEADERS_SIZE + packets * DATAGRAM_SIZE;
}

static unsigned int make_frames(struct port *port UNUSED, struct rte_mbuf **frames,
				unsigned int count)
{
	if (packets > 1)
		count = TRAINS_PER_BURST;
	if (rte_pktmbuf_alloc_bulk(pools_mempool(pools, frame_size()), frames, count) != 0)
		abort();
	for (unsigned int i = 0; i < count; i++) {
		memcpy(rte_pktmbuf_mtod(frames[i], void *), &headers, sizeof(headers));
		for (size_t j = 1; j < packets; j++)
			*rte_pktmbuf_mtod_offset(frames[i], struct label_header *,
						 HEADERS_SIZE + j * DATAGRAM_SIZE) = headers.label;
		frames[i]->pkt_len = frames[i]->data_len = frame_size();
		frames[i]->tso_segsz = packets > 1 ? DATAGRAM_SIZE : 0;
		frames[i]->ol_flags = RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	}
	return count;
}

static unsigned int free_frames(struct port *port UNUSED, unsigned int queue UNUSED,
				struct rte_mbuf **frames, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		sent += frames[i]->pkt_len == frame_size() ? packets : 0;
	rte_pktmbuf_free_bulk(frames, count);
	return count;
}

static struct port_link always_up(struct port *port UNUSED)
{
	return (struct port_link){.up = true};
}

static bool join(struct port *port UNUSED, rte_be32_t group UNUSED, struct error *error UNUSED)
{
	return true;
}

static void copy_to_each(void *context, const struct labelled_run *run)
{
	for (size_t i = 1; i <= FANOUT; i++) {
		struct rte_mbuf *copy = pool_take(pools, run->length);

		memcpy(rte_pktmbuf_append(copy, run->length),
		       rte_pktmbuf_mtod_offset(run->mbuf, void *, run->offset), run->length);
		net_send_udp(context, &hops[i].endpoint, copy, run->datagram_size);
	}
}

static struct stack *build_stack(struct loop *loop)
{
	static const struct port_driver driver = {.name = "null",
						  .receive = make_frames,
						  .send = free_frames,
						  .join = join,
						  .link = always_up};
	static struct port ports[1 + FANOUT];
	struct stack_config config = {pools,
				      UDP_PORT,
				      ARRAY_SIZE(ports),
				      .lcore_count = 1,
				      .stages = stage_map_uniform(1),
				      .loops = {loop}};

	for (unsigned int i = 0; i < ARRAY_SIZE(ports); i++) {
		ports[i] = (struct port){
			.driver = &driver,
			.capabilities = PORT_CHECKSUMS | PORT_CHAINS | PORT_UDP_TRAINS,
			.mtu = RTE_ETHER_MTU,
			.address = rte_cpu_to_be_32(RTE_IPV4(10, i, 0, 1)),
			.udp_port = UDP_PORT,
		};
		config.ports[i] = &ports[i];
		hops[i].endpoint =
			(struct endpoint){i, UDP_PORT, rte_cpu_to_be_32(RTE_IPV4(10, i, 0, 2)),
					  .next_hop = {{2, 0, 0, 0, 0, i}}};
	}
	headers = (struct headers){
		.ethernet = {[12] = RTE_ETHER_TYPE_IPV4 >> 8},
		.ip = {.version_ihl = RTE_IPV4_VHL_DEF,
		       .next_proto_id = IPPROTO_UDP,
		       .src_addr = hops[0].endpoint.address,
		       .dst_addr = ports[0].address},
		.udp = {.src_port = RTE_BE16(UDP_PORT), .dst_port = RTE_BE16(UDP_PORT)},
		.label.datagram = {DATAGRAM_VERSION, DATAGRAM_ROUTED, 0},
	};
	return stack_new(&config);
}

static double trial(struct net *net, enum mode mode)
{
	struct forwarder *forwarder = forwarder_new(net, SMALL_BYTES);
	struct channel_config config = {
		.secret = &(struct secret){{0}},
		.upstream = &hops[0],
		.branches = &hops[1],
		.branch_count = mode == PLAIN ? 1 : FANOUT,
	};
	struct channel *channel = channel_open(forwarder, &config);
	uint64_t start_ns = clock_now_ns();
	uint64_t received = 0;

	if (mode == COPY)
		net_on_labelled(net, copy_to_each, net);
	sent = 0;
	while (received < PACKETS_PER_TRIAL) {
		received += packets * net_poll(net, 0);
		timers_run(net_loop(net)->timers);
	}

	double rate = 1e3 * (double)sent / (double)(clock_now_ns() - start_ns);

	if (sent != received * config.branch_count)
		abort();
	channel_close(channel);
	forwarder_free(forwarder);
	return rate;
}

static void measure(struct net *net, size_t packets_per_frame)
{
	double best[MODES] = {0};

	packets = packets_per_frame;
	headers.ip.total_length = rte_cpu_to_be_16(frame_size() - RTE_ETHER_HDR_LEN);
	headers.udp.dgram_len = rte_cpu_to_be_16(frame_size() - offsetof(struct headers, udp));
	for (unsigned int i = 0; i < TRIALS * MODES; i++) {
		double rate = trial(net, i % MODES);

		best[i % MODES] = MAX(best[i % MODES], rate);
	}
	printf("{\"packets\": %zu, \"reference\": %.2f, \"copy\": %.2f, \"plain\": %.2f}\n",
	       packets, best[REFERENCE], best[COPY], best[PLAIN]);
}

int main(void)
{
	static struct timers timers;
	static struct loop loop = {.timers = &timers};
	struct error error;

	if (!eal_start(&(struct eal_config){.pool_bytes = SMALL_BYTES + LARGE_BYTES}, &error) ||
	    (pools = pools_new(SMALL_BYTES, LARGE_BYTES, &error)) == NULL) {
		fprintf(stderr, "%s\n", error.text);
		return 1;
	}
	rte_thread_register();
	loop.random = random_seeded(1);

	struct net *net = stack_net(build_stack(&loop), 0);

	measure(net, 1);
	measure(net, TRAIN_PACKETS);
	return 0;
}

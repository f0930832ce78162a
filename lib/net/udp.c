/* Takes a train apart into datagrams, each on the lcore that owns it. */
#include <rte_udp.h>

#include "base/memory.h"
#include "net/internal.h"

typedef uint32_t owner_set;
static_assert(LCORES_MAX <= 8 * sizeof(owner_set), "a bit for each owner");

/* Walks the datagrams of a packet's payload. */
struct walk {
	const struct rte_mbuf *segment;
	size_t offset; /* of the next datagram, from the start of `segment` */
	size_t left;
	size_t size;
};

static struct walk walk_of(const struct packet *packet)
{
	return (struct walk){
		.segment = packet->mbuf,
		.offset = packet->offset,
		.left = packet->length,
		.size = packet->mbuf->tso_segsz != 0 ? packet->mbuf->tso_segsz : packet->length,
	};
}

/* Moves to the segment where the next datagram begins, and returns its length, or 0 at the end. */
static size_t walk_seek(struct walk *walk)
{
	if (walk->left == 0)
		return 0;
	for (; walk->offset >= walk->segment->data_len; walk->segment = walk->segment->next)
		walk->offset -= walk->segment->data_len;
	return MIN(walk->size, walk->left);
}

static void walk_skip(struct walk *walk, size_t length)
{
	walk->offset += length;
	walk->left -= length;
}

/* A segment other than the first doesn't know the chain's length, which rte_pktmbuf_read() needs.
 */
static const uint8_t *gather(struct net *net, struct walk walk, size_t length)
{
	RESERVE(net->scratch, net->scratch_size, length);
	for (size_t done = 0; done < length;) {
		walk_seek(&walk);

		size_t part = MIN(length - done, walk.segment->data_len - walk.offset);

		memcpy(net->scratch + done,
		       rte_pktmbuf_mtod_offset(walk.segment, void *, walk.offset), part);
		walk_skip(&walk, part);
		done += part;
	}
	return net->scratch;
}

static inline const uint8_t *walk_view(struct net *net, const struct walk *walk, size_t length)
{
	if (likely(walk->offset + length <= walk->segment->data_len))
		return rte_pktmbuf_mtod_offset(walk->segment, const uint8_t *, walk->offset);
	return gather(net, *walk, length);
}

/* Owner 0 also deals with what is too short to name an owner, or of another version. */
static unsigned int owner_of(struct net *net, const struct walk *walk, size_t length)
{
	if (length < sizeof(struct datagram_header))
		return 0;

	const struct datagram_header *header = (const void *)walk_view(net, walk, sizeof(*header));

	return header->version == DATAGRAM_VERSION ? header->home % net_owner_count(net) : 0;
}

static const enum meter_stage stage_of_kind[DATAGRAM_KINDS] = {
	[DATAGRAM_HELLO] = METER_HELLO,	   [DATAGRAM_TCP] = METER_TCP,
	[DATAGRAM_CAST] = METER_CAST,	   [DATAGRAM_CAST_ACK] = METER_CAST,
	[DATAGRAM_ROUTED] = METER_FORWARD, [DATAGRAM_CREDIT] = METER_FORWARD,
};

/* Hellos of any version go up, so that their senders can be reported. */
static void hand_up(struct net *net, const struct datagram *datagram)
{
	const struct datagram_header *header = (const void *)datagram->data;

	if (unlikely(datagram->length < sizeof(*header))) {
		net->counters[NET_DROP_MALFORMED]++;
	} else if (unlikely(header->version != DATAGRAM_VERSION &&
			    header->kind != DATAGRAM_HELLO)) {
		net->counters[NET_DROP_VERSION]++;
	} else if (unlikely(header->kind >= DATAGRAM_KINDS ||
			    net->datagram_handlers[header->kind].receive == NULL)) {
		net->counters[NET_DROP_PROTOCOL]++;
	} else {
		net->counters[NET_DATAGRAMS]++;
		meter_move(&net->loop->meter, stage_of_kind[header->kind], 1);
		net->datagram_handlers[header->kind].receive(
			net->datagram_handlers[header->kind].context, datagram);
	}
}

static void hand_up_own(struct net *net, const struct packet *packet)
{
	struct datagram datagram = {.from = packet->from};
	struct walk walk = walk_of(packet);
	bool owns_all = net_owner_count(net) == 1;
	METER(net->loop, METER_NET, 0);

	for (; (datagram.length = walk_seek(&walk)) > 0; walk_skip(&walk, datagram.length)) {
		if (!owns_all && owner_of(net, &walk, datagram.length) != net->lcore)
			continue;
		datagram.data = walk_view(net, &walk, datagram.length);
		net->counters[NET_STRADDLED] += datagram.data == net->scratch;
		hand_up(net, &datagram);
	}
}

/* A host that merges datagrams into trains knows nothing of owners, so a train may have several. */
static owner_set owners_of(struct net *net, const struct packet *packet)
{
	struct walk walk = walk_of(packet);
	owner_set owners = 0;

	if (net_owner_count(net) == 1)
		return 1;
	for (size_t length; (length = walk_seek(&walk)) > 0; walk_skip(&walk, length))
		owners |= (owner_set)1 << owner_of(net, &walk, length);
	return owners;
}

void udp_receive(struct net *net, struct packet *packet)
{
	const struct rte_udp_hdr *udp = PACKET_HEADER(packet, struct rte_udp_hdr);
	uint16_t our_port = is_group(packet->to) ? net_udp_port(net)
						 : net_port(net, packet->from.port)->udp_port;

	if (udp == NULL || rte_be_to_cpu_16(udp->dgram_len) != packet->length ||
	    packet->length == sizeof(*udp)) {
		net->counters[NET_DROP_MALFORMED]++;
		return;
	}
	if (rte_be_to_cpu_16(udp->dst_port) != our_port) {
		net->counters[NET_DROP_UDP_PORT]++;
		return;
	}
	if (udp->dgram_cksum != 0 && !input_check_l4(net, packet, IPPROTO_UDP))
		return;
	input_count_train(net, packet, sizeof(*udp));
	packet->from.udp_port = rte_be_to_cpu_16(udp->src_port);
	packet_skip(packet, sizeof(*udp));
	for (owner_set owners = owners_of(net, packet); owners != 0; owners &= owners - 1)
		crossing_deliver(net, __builtin_ctz(owners), hand_up_own, packet);
}

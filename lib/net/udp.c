/* Takes a train apart into datagrams, each on the lcore that owns it. */
#include <rte_udp.h>

#include "base/memory.h"
#include "net/internal.h"

typedef uint32_t owner_set;
static_assert(LCORES_MAX <= 8 * sizeof(owner_set), "a bit for each lcore");

/* Walks the datagrams of a packet's payload. */
struct walk {
	const struct rte_mbuf *segment;
	size_t offset; /* of the next datagram, from the start of `segment` */
	size_t left;
	size_t size;
	size_t gap; /* before each datagram that came along a route, where its label is */
};

static struct walk walk_of(const struct packet *packet)
{
	return (struct walk){
		.segment = packet->mbuf,
		.offset = packet->offset,
		.left = packet->length,
		.size = packet->mbuf->tso_segsz != 0 ? packet->mbuf->tso_segsz : packet->length,
		.gap = endpoint_gap(&packet->from),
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

static unsigned int owner_by_label(struct net *net, const struct walk *walk)
{
	rte_be64_t label;

	memcpy(&label, walk_view(net, walk, walk->gap + LABEL_SIZE) + walk->gap, LABEL_SIZE);
	return routed_owner(net, label_origin(rte_be_to_cpu_64(label)));
}

/* Lcore 0 also deals with what is too short to name an owner, or of another version. */
static unsigned int owner_of(struct net *net, const struct walk *walk, size_t length)
{
	size_t needed = walk->gap + sizeof(struct datagram_header);

	if (length < needed)
		return 0;

	const struct datagram_header *header =
		(const void *)(walk_view(net, walk, needed) + walk->gap);

	if (header->version != DATAGRAM_VERSION)
		return 0;
	switch (header->kind) {
	case DATAGRAM_CAST:
	case DATAGRAM_CAST_ACK:
		return stage_lcore(net_stages(net), STAGE_CAST, header->home);
	case DATAGRAM_ROUTED:
	case DATAGRAM_CREDIT:
		return length < walk->gap + LABEL_SIZE ? 0 : owner_by_label(net, walk);
	default:
		return header->home % net_lcore_count(net);
	}
}

static const enum meter_stage stage_of_kind[DATAGRAM_KINDS] = {
	[DATAGRAM_HELLO] = METER_HELLO,	   [DATAGRAM_TCP] = METER_TCP,
	[DATAGRAM_CAST] = METER_CAST,	   [DATAGRAM_CAST_ACK] = METER_CAST,
	[DATAGRAM_ROUTED] = METER_FORWARD, [DATAGRAM_CREDIT] = METER_FORWARD,
};

/* Hellos of any version go up, so that their senders can be reported, but none along a route. */
static void hand_up(struct net *net, const struct datagram *datagram)
{
	const struct datagram_header *header = (const void *)datagram->data;

	if (unlikely(datagram->length < sizeof(*header))) {
		net->counters[NET_DROP_MALFORMED]++;
	} else if (unlikely(header->version != DATAGRAM_VERSION &&
			    header->kind != DATAGRAM_HELLO)) {
		net->counters[NET_DROP_VERSION]++;
	} else if (unlikely(header->kind >= DATAGRAM_KINDS ||
			    net->datagram_handlers[header->kind].receive == NULL ||
			    (header->kind == DATAGRAM_HELLO &&
			     endpoint_is_routed(&datagram->from)))) {
		net->counters[NET_DROP_PROTOCOL]++;
	} else {
		net->counters[NET_DATAGRAMS]++;
		meter_move(&net->loop->meter, stage_of_kind[header->kind], 1);
		net->datagram_handlers[header->kind].receive(
			net->datagram_handlers[header->kind].context, datagram);
	}
}

/* The first bytes of the next datagram, if it is long enough to have a label. Otherwise 0. */
static inline rte_be64_t peek_label(struct net *net, const struct walk *walk, size_t length)
{
	rte_be64_t label = 0;

	if (likely(length > LABEL_SIZE))
		memcpy(&label, walk_view(net, walk, LABEL_SIZE), LABEL_SIZE);
	return label;
}

static bool is_label(rte_be64_t bytes)
{
	return rte_be_to_cpu_64(bytes) >> 48 == (DATAGRAM_VERSION << 8 | DATAGRAM_ROUTED);
}

/* Hands over the next datagram with all that follow under its label, so that trains stay whole. */
static void hand_up_run(struct net *net, const struct packet *packet, struct walk *walk,
			rte_be64_t label)
{
	struct labelled_run run = {
		.mbuf = packet->mbuf,
		.from = packet->from,
		.offset = packet->offset + packet->length - walk->left,
		.datagram_size = walk->size,
		.label = label,
	};
	size_t length = walk_seek(walk);
	size_t packets = 0;
	size_t most = MIN(TRAIN_MAX_PACKETS * walk->size, TRAIN_MAX_BYTES);

	do {
		run.length += length;
		packets++;
		walk_skip(walk, length);
		length = walk_seek(walk);
	} while (run.length + length <= most && peek_label(net, walk, length) == label);
	meter_move(&net->loop->meter, METER_FORWARD, packets);
	net->receive_labelled(net->labelled_context, &run);
}

static void hand_up_own(struct net *net, const struct packet *packet)
{
	struct datagram datagram = {.from = packet->from};
	struct walk walk = walk_of(packet);
	bool owns_all = net_lcore_count(net) == 1;
	METER(net->loop, METER_NET, 0);
	bool forwards = net->receive_labelled != NULL && walk.gap == 0;

	for (size_t length; (length = walk_seek(&walk)) > 0;) {
		if (owns_all || owner_of(net, &walk, length) == net->lcore) {
			rte_be64_t label = peek_label(net, &walk, length);

			if (is_label(label) && forwards) {
				hand_up_run(net, packet, &walk, label);
				continue;
			}

			const uint8_t *data = walk_view(net, &walk, length);

			net->counters[NET_STRADDLED] += data == net->scratch;
			datagram.data = data + walk.gap;
			datagram.length = length - walk.gap;
			hand_up(net, &datagram);
		}
		walk_skip(&walk, length);
	}
}

/* A host that merges datagrams into trains knows nothing of owners, so a train may have several. */
static owner_set owners_of(struct net *net, const struct packet *packet)
{
	struct walk walk = walk_of(packet);
	owner_set owners = 0;

	if (net_lcore_count(net) == 1)
		return 1;
	for (size_t length; (length = walk_seek(&walk)) > 0; walk_skip(&walk, length))
		owners |= (owner_set)1 << owner_of(net, &walk, length);
	return owners;
}

static void hand_to_owners(struct net *net, const struct packet *packet)
{
	for (owner_set owners = owners_of(net, packet); owners != 0; owners &= owners - 1)
		crossing_deliver(net, __builtin_ctz(owners), hand_up_own, packet);
}

void net_deliver(struct net *net, const struct labelled_run *run, const struct endpoint *source)
{
	hand_to_owners(net, &(struct packet){.mbuf = run->mbuf,
					     .from = *source,
					     .offset = run->offset,
					     .length = run->length});
}

void udp_receive(struct net *net, struct packet *packet)
{
	const struct rte_udp_hdr *udp = PACKET_HEADER(packet, struct rte_udp_hdr);
	uint16_t our_port = is_group(packet->to) ? net_udp_port(net)
						 : net_port(net, packet->from.port)->udp_port;

	if (udp == NULL || rte_be_to_cpu_16(udp->dgram_len) > packet->length ||
	    rte_be_to_cpu_16(udp->dgram_len) <= sizeof(*udp)) {
		net->counters[NET_DROP_MALFORMED]++;
		return;
	}
	packet->length = rte_be_to_cpu_16(udp->dgram_len); /* IP's payload may go on after it */

	uint16_t udp_port = rte_be_to_cpu_16(udp->dst_port);
	const struct feed *feed = udp_port != our_port ? feed_find(net, packet, udp_port) : NULL;

	if (udp_port != our_port && feed == NULL) {
		net->counters[NET_DROP_UDP_PORT]++;
		return;
	}
	if (udp->dgram_cksum != 0 && !input_check_l4(net, packet, IPPROTO_UDP))
		return;
	input_count_train(net, packet, sizeof(*udp));
	packet->from.udp_port = rte_be_to_cpu_16(udp->src_port);
	packet_skip(packet, sizeof(*udp));
	if (feed != NULL)
		feed_receive(net, feed, packet);
	else
		hand_to_owners(net, packet);
}

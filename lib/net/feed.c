/* Other programs' multicast, for static trees. */
#include "net/internal.h"

void net_add_feed(struct net *net, struct feed *feed)
{
	feed->net = net;
	LIST_INSERT_HEAD(&net->stack->feeds, feed, link);
	net_join(net, feed->source.port, feed->source.address);
}

void net_remove_feed(struct feed *feed)
{
	net_leave(feed->net, feed->source.port, feed->source.address);
	LIST_REMOVE(feed, link);
}

struct feed *feed_find(const struct net *net, const struct packet *packet, uint16_t udp_port)
{
	const struct endpoint source = {
		.port = packet->from.port, .udp_port = udp_port, .address = packet->to};
	struct feed *feed;

	LIST_FOREACH(feed, &net->stack->feeds, link)
		if (endpoint_equal(&feed->source, &source))
			break;
	return feed;
}

/* Linux may merge more into one frame than a train holds. */
static void hand_up_feed(struct net *net, const struct packet *packet)
{
	const struct feed *feed = feed_find(net, packet, packet->from.udp_port);
	uint32_t size = packet->mbuf->tso_segsz != 0 ? packet->mbuf->tso_segsz : packet->length;
	uint32_t most = CLAMP(TRAIN_MAX_BYTES / size, 1, TRAIN_MAX_PACKETS) * size;

	for (uint32_t done = 0; done < packet->length; done += most)
		feed->receive(feed->context, &(struct labelled_run){
						     .mbuf = packet->mbuf,
						     .from = packet->from,
						     .offset = packet->offset + done,
						     .length = MIN(most, packet->length - done),
						     .datagram_size = size,
					     });
}

void feed_receive(struct net *net, const struct feed *feed, const struct packet *packet)
{
	struct packet addressed = *packet;

	addressed.from = feed->source;
	crossing_deliver(net, feed->net->lcore, hand_up_feed, &addressed);
}

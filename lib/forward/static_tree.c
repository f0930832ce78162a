/* A feed takes no credit, so each port has a channel of its own, and a slow one loses alone. */
#include "forward/static_tree.h"

#include "base/memory.h"
#include "forward/internal.h"

/* A few milliseconds of bursts, and a small part of the pools. */
#define QUEUE_BYTES ((size_t)2 << 20)

struct static_tree {
	struct forwarder *forwarder;
	struct feed feed;
	size_t channel_count;
	struct channel *channels[];
};

static void repeat_on(struct channel *channel, struct rte_mbuf *payload, uint32_t datagram_size,
		      uint32_t packets)
{
	struct forwarder *forwarder = channel->forwarder;

	if (channel->statistics.queued_bytes >= QUEUE_BYTES) {
		forwarder->counters[FORWARD_DROP_FEED] += packets;
		return;
	}

	struct rte_mbuf *head =
		payload != NULL ? reference_behind_head(forwarder->pools, payload) : NULL;

	if (likely(head != NULL))
		channel_enqueue(channel, head, datagram_size, packets);
	else
		forwarder->counters[FORWARD_DROP_NO_BUFFER] += packets;
}

static void receive(void *context, const struct labelled_run *run)
{
	struct static_tree *tree = context;
	struct rte_mbuf *payload = reference_run(tree->forwarder->pools, run);
	uint32_t packets = howmany(run->length, run->datagram_size);

	tree->forwarder->counters[FORWARD_FEED_RECEIVED] += packets;
	for (size_t i = 0; i < tree->channel_count; i++)
		repeat_on(tree->channels[i], payload, run->datagram_size, packets);
	rte_pktmbuf_free(payload);
}

static struct channel *open_channel(struct forwarder *forwarder, struct endpoint to)
{
	static const struct secret unused;
	struct channel_config config = {.secret = &unused,
					.branches = &(struct channel_hop){.endpoint = to},
					.branch_count = 1};
	struct channel *channel = NULL;

	while (channel == NULL) {
		config.label = label_draw(&net_loop(forwarder->net)->random, 0);
		channel = channel_open(forwarder, &config);
	}
	return channel;
}

struct static_tree *static_tree_new(struct forwarder *forwarder,
				    const struct static_tree_config *config)
{
	struct net *net = forwarder->net;
	struct static_tree *tree =
		memory_zeroed(1, sizeof(*tree) + net_port_count(net) * sizeof(struct channel *));
	struct endpoint to = config->feed;

	tree->forwarder = forwarder;
	tree->feed = (struct feed){.source = config->feed, .receive = receive, .context = tree};
	for (to.port = 0; to.port < net_port_count(net); to.port++)
		if (config->to[to.port])
			tree->channels[tree->channel_count++] = open_channel(forwarder, to);
	net_add_feed(net, &tree->feed);
	return tree;
}

void static_tree_free(struct static_tree *tree)
{
	net_remove_feed(&tree->feed);
	for (size_t i = 0; i < tree->channel_count; i++)
		channel_close(tree->channels[i]);
	free(tree);
}

/* A channel's queue, which all of its branches read. */
#include "base/memory.h"
#include "forward/internal.h"

/* Trains that merge on the way take more buffers than they were charged, but never this many. */
#define QUEUE_MAX_BYTES (4 * WINDOW_MAX)
/* A bulk source keeps a few trains in hand, so that its branches need not move in step. */
#define SOURCE_BYTES ((size_t)512 << 10)
#define QUEUE_MIN_TRAINS 4

static rte_be64_t label_on_wire(uint64_t label)
{
	return rte_cpu_to_be_64((uint64_t)(DATAGRAM_VERSION << 8 | DATAGRAM_ROUTED) << LABEL_BITS |
				label);
}

struct channel *channel_open(struct forwarder *forwarder, const struct channel_config *config)
{
	if (forwarder_find(forwarder, label_on_wire(config->label)) != NULL)
		return NULL;

	struct channel *channel =
		memory_zeroed(1, sizeof(*channel) + config->branch_count * sizeof(struct branch));

	channel->label = label_on_wire(config->label);
	channel->forwarder = forwarder;
	channel->secret = *config->secret;
	channel->room = config->room;
	channel->is_source = config->upstream == NULL;
	if (!channel->is_source)
		channel->upstream = *config->upstream;
	channel->delivers = config->deliver_as != NULL;
	if (channel->delivers)
		channel->deliver_as = *config->deliver_as;
	channel->branch_count = config->branch_count;
	for (size_t i = 0; i < config->branch_count; i++)
		channel->branches[i] = (struct branch){
			.channel = channel,
			.hop = config->branches[i],
			.port = &forwarder->ports[config->branches[i].endpoint.port],
		};
	credit_init(channel, config->seat);
	HASH_ADD(hh, forwarder->channels, label, sizeof(channel->label), channel);
	return channel;
}

void channel_close(struct channel *channel)
{
	struct forwarder *forwarder = channel->forwarder;

	for (uint64_t number = channel->first; number < channel->end; number++) {
		forwarder->counters[FORWARD_DROP_CLOSED] += channel_train(channel, number)->packets;
		rte_pktmbuf_free(channel_train(channel, number)->mbuf);
	}
	for (size_t i = 0; i < channel->branch_count; i++)
		branch_leave_line(&channel->branches[i]);
	credit_release(channel);
	HASH_DEL(forwarder->channels, channel);
	forwarder->recent = NULL;
	free(channel->trains);
	free(channel);
}

static void grow_queue(struct channel *channel)
{
	size_t capacity = MAX(2 * channel->capacity, QUEUE_MIN_TRAINS);
	struct waiting_train *trains = NEW_ARRAY(struct waiting_train, capacity);

	for (uint64_t number = channel->first; number < channel->end; number++)
		trains[number & (capacity - 1)] = *channel_train(channel, number);
	free(channel->trains);
	channel->trains = trains;
	channel->capacity = capacity;
}

void channel_enqueue(struct channel *channel, struct rte_mbuf *mbuf, uint32_t datagram_size,
		     uint32_t packets)
{
	if (unlikely(channel->statistics.queued_bytes > QUEUE_MAX_BYTES)) {
		channel->forwarder->counters[FORWARD_DROP_OVERRUN] += packets;
		rte_pktmbuf_free(mbuf);
		return;
	}
	if (unlikely(channel->end - channel->first == channel->capacity))
		grow_queue(channel);

	struct waiting_train *train = channel_train(channel, channel->end++);

	*train = (struct waiting_train){
		.mbuf = mbuf,
		.cost = credit_cost(mbuf->pkt_len, packets),
		.datagram_size = datagram_size,
		.packets = (uint16_t)packets,
		.branches_left = (uint16_t)channel->branch_count,
	};
	channel->statistics.queued_bytes += train->cost;
	for (size_t i = 0; i < channel->branch_count; i++)
		branch_run(&channel->branches[i]);
}

void channel_retire(struct channel *channel)
{
	channel->statistics.queued_bytes -= channel_train(channel, channel->first++)->cost;
	if (channel->owes_limit)
		credit_grant(channel);
	if (channel->wants_room && channel->statistics.queued_bytes < SOURCE_BYTES) {
		channel->wants_room = false;
		timer_set_now(channel->room);
	}
}

static uint32_t packets_in(uint32_t length, uint32_t datagram_size)
{
	return length <= datagram_size ? 1 : howmany(length, datagram_size);
}

static void relay(struct channel *channel, const struct labelled_run *run, uint32_t packets)
{
	struct rte_mbuf *mbuf = reference_run(channel->forwarder->pools, run);

	if (likely(mbuf != NULL))
		channel_enqueue(channel, mbuf, run->datagram_size, packets);
	else
		channel->forwarder->counters[FORWARD_DROP_NO_BUFFER] += packets;
}

void channel_receive(void *context, const struct labelled_run *run)
{
	struct forwarder *forwarder = context;
	struct channel *channel = forwarder_find(forwarder, run->label);
	uint32_t packets = packets_in(run->length, run->datagram_size);

	if (unlikely(channel == NULL)) {
		forwarder->counters[FORWARD_DROP_LABEL] += packets;
		return;
	}
	if (unlikely(channel->is_source ||
		     !endpoint_equal(&run->from, &channel->upstream.endpoint))) {
		forwarder->counters[FORWARD_DROP_UPSTREAM] += packets;
		return;
	}
	forwarder->counters[FORWARD_RECEIVED] += packets;
	channel->statistics.packets += packets;
	channel->statistics.bytes += run->length;
	/* A member reads the frame first, because relaying may rewrite its headers. */
	if (channel->delivers)
		net_deliver(forwarder->net, run, &channel->deliver_as);
	if (channel->branch_count > 0)
		relay(channel, run, packets);
}

void channel_send(struct channel *channel, struct rte_mbuf *payload, size_t datagram_size)
{
	uint8_t *bytes = (uint8_t *)rte_pktmbuf_prepend(payload, LABEL_SIZE);
	uint32_t size = (uint32_t)datagram_size + LABEL_SIZE;
	uint32_t packets = packets_in(payload->pkt_len, size);

	for (size_t i = 0; i < packets; i++)
		memcpy(bytes + i * size, &channel->label, LABEL_SIZE);
	channel->statistics.packets += packets;
	channel->statistics.bytes += payload->pkt_len;
	channel_enqueue(channel, payload, size, packets);
}

bool channel_has_room(struct channel *channel)
{
	channel->wants_room = channel->statistics.queued_bytes >= SOURCE_BYTES;
	return !channel->wants_room;
}

struct channel_statistics channel_statistics(const struct channel *channel)
{
	return channel->statistics;
}

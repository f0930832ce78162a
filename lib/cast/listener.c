#include "cast/listener.h"

#include "base/memory.h"
#include "cast/packet.h"
#include "seal/replay.h"

#define REORDER_BLOCKS 8 /* a block that this many have overtaken counts as lost */
/* A lane is not heard when the tree has brought this many marks, over this long, and it nothing. */
#define DEAF_MARKS 3
#define DEAF_NS (20 * MILLISECOND_NS)
/* Marks that a stall or a retransmission has bunched up left no time for a probe between them. */
#define MARKS_APART_NS (5 * MILLISECOND_NS)
#define REMINDERS_MAX 3 /* if that many acknowledgements of a poll are lost, a report follows */
#define LAG_SMOOTHING 4
#define DRIFT_SHIFT 12 /* two clocks may drift apart by 244 parts in a million */

struct ear {
	struct aead *key;
	uint32_t key_sequence; /* one that the key is for */
	struct replay_window replay;
	uint64_t horizon;
	uint64_t heard_ns;
	unsigned int marks_unheard;

	uint32_t poll;
	uint32_t acknowledged;
	unsigned int reminders;
	int64_t missed; /* packets, since loss was last counted */
	uint32_t lost;

	/* Our clock less the sender's, in ticks, for the quickest packet. */
	uint16_t least_transit;
	uint64_t least_transit_ns; /* when that was set */
	uint64_t waiting_since_ns; /* when the oldest open poll would have come without queues */
};

void listener_init(struct listener *listener, struct cast *cast)
{
	listener->cast = cast;
	listener->ears = NEW_ARRAY(struct ear, cast->terms.lane_count);
	for (unsigned int i = 0; i < cast->terms.lane_count; i++)
		listener->ears[i].key = lane_key(&cast->terms, i, 0);
}

void listener_release(struct listener *listener)
{
	for (unsigned int i = 0; i < listener->cast->terms.lane_count; i++)
		aead_free(listener->ears[i].key);
	free(listener->ears);
}

void listener_join(struct listener *listener, bool joined)
{
	struct cast *cast = listener->cast;
	struct net *net = cast->casts->net;

	if (joined == listener->joined || cast->terms.lane_count == 0)
		return;
	listener->joined = joined;
	for (unsigned int port = 0; port < net_port_count(net); port++)
		(joined ? net_join : net_leave)(net, port, lane_group(&cast->terms));
	for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
		listener->ears[i].heard_ns = cast_now_ns(cast);
		listener->ears[i].marks_unheard = 0;
	}
}

static bool open_packet(const struct terms *terms, struct ear *ear, unsigned int lane,
			const struct lane_header *header, size_t length, uint8_t *plain)
{
	uint32_t sequence = rte_be_to_cpu_32(header->sequence);

	if (sequence >> EPOCH_SHIFT == ear->key_sequence >> EPOCH_SHIFT)
		return aead_open(ear->key, sequence, header, sizeof(*header), header + 1, length,
				 plain);

	struct aead *key = lane_key(terms, lane, sequence);
	bool genuine = aead_open(key, sequence, header, sizeof(*header), header + 1, length, plain);
	aead_free(genuine ? ear->key : key);
	if (genuine) {
		ear->key = key;
		ear->key_sequence = sequence;
	}
	return genuine;
}

/* How much longer than the quickest a packet has taken. */
static uint64_t queueing_ns(struct ear *ear, uint16_t sender_clock, uint64_t now_ns)
{
	uint16_t transit = (uint16_t)(now_ns >> CLOCK_SHIFT) - sender_clock;
	uint64_t drift = (now_ns - ear->least_transit_ns) >> (CLOCK_SHIFT + DRIFT_SHIFT);
	int64_t extra = (int16_t)(transit - ear->least_transit) - (int64_t)drift;

	if (ear->poll > 0 && extra > 0)
		return (uint64_t)extra << CLOCK_SHIFT;
	ear->least_transit = transit;
	ear->least_transit_ns = now_ns;
	return 0;
}

static void take_header(struct listener *listener, struct ear *ear,
			const struct lane_header *header)
{
	uint32_t sequence = rte_be_to_cpu_32(header->sequence);
	uint64_t now_ns = cast_now_ns(listener->cast);

	if (ear->replay.next > 0)
		ear->missed +=
			sequence < ear->replay.next ? -1 : (int64_t)(sequence - ear->replay.next);
	replay_record(&ear->replay, sequence);
	ear->heard_ns = now_ns;
	ear->marks_unheard = 0;
	if (header->since_poll == NO_POLL || sequence - header->since_poll <= ear->poll)
		return;

	uint64_t queued_ns = queueing_ns(ear, rte_be_to_cpu_16(header->clock), now_ns);
	if (ear->poll == ear->acknowledged)
		ear->waiting_since_ns = now_ns - MIN(now_ns, queued_ns);
	ear->poll = sequence - header->since_poll;
	ear->reminders = 0;
	cast_kick(listener->cast);
}

bool listener_take(struct listener *listener, const struct datagram *datagram)
{
	struct cast *cast = listener->cast;
	struct cache *cache = &cast->cache;
	const struct lane_header *header = (const void *)datagram->data;
	unsigned int lane = rte_be_to_cpu_16(header->label) & LABEL_LANE_MASK;
	uint64_t block = rte_be_to_cpu_32(header->block);
	size_t length = datagram->length - LANE_OVERHEAD;
	uint8_t discard[BLOCK_MAX_SIZE];

	if (lane >= cast->terms.lane_count ||
	    (length > 0 && length != cache_bytes(cache, block, block + 1)))
		return false;
	/* A slot is private until it is filled, so a forgery leaves nothing there that counts. */
	struct ear *ear = &listener->ears[lane];
	uint8_t *slot = length > 0 && listener->joined ? cache_slot(cache, block) : NULL;
	if (!open_packet(&cast->terms, ear, lane, header, length, slot != NULL ? slot : discard))
		return false;
	if (replay_seen(&ear->replay, rte_be_to_cpu_32(header->sequence))) {
		cast->casts->counters[CAST_DROP_REPLAYED]++;
		return true;
	}

	take_header(listener, ear, header);
	if (length == 0 || block + 1 == cache->blocks) {
		/* Nothing follows closely that could be overtaking. */
		ear->horizon = MAX(ear->horizon, block);
		listener->reminded |= header->since_poll > 0 && ear->reminders++ < REMINDERS_MAX;
		cast_kick(cast);
	} else if (block > REORDER_BLOCKS) {
		ear->horizon = MAX(ear->horizon, block - REORDER_BLOCKS);
	}
	if (slot != NULL)
		cache_fill(cache, block);
	if (length > 0)
		cast->casts->counters[slot != NULL ? CAST_BLOCKS_RECEIVED : CAST_DROP_UNWANTED]++;
	return true;
}

void listener_on_mark(struct listener *listener)
{
	if (cast_now_ns(listener->cast) - listener->marked_ns < MARKS_APART_NS)
		return;
	listener->marked_ns = cast_now_ns(listener->cast);
	for (unsigned int i = 0; i < listener->cast->terms.lane_count; i++)
		listener->ears[i].marks_unheard++;
}

void listener_acknowledge(struct listener *listener, bool withheld)
{
	for (unsigned int i = 0; i < listener->cast->terms.lane_count; i++) {
		struct ear *ear = &listener->ears[i];
		uint64_t waited_ns = cast_now_ns(listener->cast) - ear->waiting_since_ns;

		if (ear->poll == ear->acknowledged)
			continue;
		if (withheld) {
			listener->lag_ns = MAX(listener->lag_ns, waited_ns);
			continue;
		}
		listener->lag_ns =
			(listener->lag_ns * (LAG_SMOOTHING - 1) + waited_ns) / LAG_SMOOTHING;
		ear->acknowledged = ear->poll;
	}
}

void listener_feedback(struct listener *listener, bool pacing, struct feedback *feedback)
{
	const struct cast *cast = listener->cast;

	for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
		struct ear *ear = &listener->ears[i];

		if (ear->missed > 0) {
			ear->lost += pacing ? ear->missed : 0;
			ear->missed = 0;
		}
		feedback->lanes[i] = (struct lane_feedback){ear->acknowledged, ear->lost};
		if (ear->marks_unheard >= DEAF_MARKS &&
		    cast_now_ns(cast) - ear->heard_ns >= DEAF_NS)
			feedback->deaf_lanes |= 1U << i;
	}
}

uint64_t listener_horizon(const struct listener *listener)
{
	const struct cast *cast = listener->cast;
	uint64_t horizon = UINT64_MAX;

	/* Before the sender has said which lanes it uses, it may be any of them. */
	for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
		if (cast->mark.live_lanes == 0 || (cast->mark.live_lanes & (1U << i)) != 0)
			horizon = MIN(horizon, listener->ears[i].horizon);
	}
	return MAX(horizon, cast->mark.settled);
}

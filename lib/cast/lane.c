#include "cast/lane.h"

#include "base/memory.h"
#include "cast/packet.h"
#include "flow/congestion.h"

/* Acknowledgements climb a tree of busy processes, so they come later than a TCP peer's. */
#define JITTER_NS (6 * MILLISECOND_NS)
#define MIN_WINDOW_PACKETS 32
#define FLIGHTS_PER_WINDOW 3
#define FLIGHT_MAX_BYTES ((uint64_t)1024 * 1024)
#define FLIGHTS_MAX 256
#define COAST_NS (25 * MILLISECOND_NS) /* for how long a lane keeps its rate with no news */
#define TRAINS_PER_PASS 4
#define PROBE_FIRST_NS (250 * MICROSECOND_NS) /* doubles, until it is: */
#define PROBE_NS (4 * MILLISECOND_NS)
#define POOL_RETRY_NS (100 * MICROSECOND_NS)

/* What was sent up to a poll. */
struct flight {
	uint64_t first_block;
	uint64_t bytes;
	uint32_t poll;
	struct congestion_stamp stamp;
};

struct lane {
	unsigned int index;
	struct endpoint to;
	struct congestion *congestion;
	struct aead *key;
	uint32_t sequence; /* of the last packet */
	uint32_t poll;
	uint32_t lost;
	uint64_t in_flight;
	uint64_t sent_ns;
	uint64_t acknowledged_ns;
	uint64_t probe_gap_ns;
	struct flight open; /* not yet polled */
	struct flight flights[FLIGHTS_MAX];
	size_t oldest;
	size_t flight_count;
};

void lanes_init(struct lanes *lanes, struct cast *cast, const struct reach *reach)
{
	size_t packet_size = cast->terms.block_size + LANE_OVERHEAD;
	struct congestion_config config = {
		.packet_size = packet_size,
		.min_window = MIN_WINDOW_PACKETS * packet_size,
		.jitter_ns = JITTER_NS,
	};

	*lanes = (struct lanes){
		.cast = cast,
		.lanes = NEW_ARRAY(struct lane, cast->terms.lane_count),
		.trees = reach->trees,
		.first_tree = reach->port_count,
	};
	for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
		struct lane *lane = &lanes->lanes[i];

		lane->index = i;
		if (i >= lanes->first_tree)
			lane->to = route_lane_endpoint(lanes->trees, i - lanes->first_tree);
		else
			lane->to = (struct endpoint){.port = reach->ports[i],
						     .udp_port = net_udp_port(cast->casts->net),
						     .address = lane_group(&cast->terms)};
		lane->congestion = congestion_new(&config, cast_now_ns(cast));
		lane->key = lane_key(&cast->terms, i, 0);
		lane->sent_ns = cast_now_ns(cast);
		lane->probe_gap_ns = PROBE_FIRST_NS;
	}
}

void lanes_release(struct lanes *lanes)
{
	for (unsigned int i = 0; i < lanes->cast->terms.lane_count; i++) {
		congestion_free(lanes->lanes[i].congestion);
		aead_free(lanes->lanes[i].key);
	}
	free(lanes->lanes);
	if (lanes->trees != NULL)
		route_lanes_close(lanes->trees);
}

static void acknowledge(struct cast *cast, struct lane *lane, struct lane_feedback feedback)
{
	const struct flight *newest = NULL;
	uint64_t bytes = 0;

	while (lane->flight_count > 0 && lane->flights[lane->oldest].poll <= feedback.poll) {
		newest = &lane->flights[lane->oldest];
		bytes += newest->bytes;
		lane->oldest = (lane->oldest + 1) % FLIGHTS_MAX;
		lane->flight_count--;
	}
	if (newest == NULL)
		return;

	uint64_t lost = feedback.lost - MIN(feedback.lost, lane->lost);
	lost = MIN(bytes, lost * (cast->terms.block_size + LANE_OVERHEAD));
	lane->lost = feedback.lost;
	lane->in_flight -= bytes;
	lane->acknowledged_ns = cast_now_ns(cast);
	congestion_on_ack(lane->congestion, cast_now_ns(cast),
			  &(struct congestion_ack){
				  .stamp = &newest->stamp,
				  .delivered = bytes - lost,
				  .lost = lost,
				  .in_flight = lane->in_flight,
				  .rtt_ns = cast_now_ns(cast) - newest->stamp.sent_ns,
			  });
}

/* Nobody will acknowledge what is in flight, so it is left to the repairs. */
static void abandon(struct cast *cast, struct lane *lane)
{
	if (lane->in_flight > 0)
		congestion_on_timeout(lane->congestion, cast_now_ns(cast));
	lane->in_flight = lane->open.bytes = lane->flight_count = 0;
}

static bool is_up(const struct lanes *lanes, size_t index)
{
	return index < lanes->first_tree ||
	       route_lane_is_up(lanes->trees, index - lanes->first_tree);
}

static bool has_room(struct lanes *lanes, size_t index)
{
	return index < lanes->first_tree ||
	       route_lane_has_room(lanes->trees, index - lanes->first_tree);
}

void lanes_acknowledge(struct lanes *lanes, const struct feedback *feedback)
{
	lanes->live = 0;
	for (unsigned int i = 0; i < lanes->cast->terms.lane_count; i++) {
		if (i >= lanes->first_tree)
			congestion_set_forwarders(
				lanes->lanes[i].congestion,
				route_lane_endpoint(lanes->trees, i - lanes->first_tree)
					.forwarders);
		if (feedback->pacers == 0 || (feedback->deaf_lanes & (1U << i)) != 0 ||
		    !is_up(lanes, i)) {
			abandon(lanes->cast, &lanes->lanes[i]);
		} else if (feedback->lanes[i].poll > 0) {
			acknowledge(lanes->cast, &lanes->lanes[i], feedback->lanes[i]);
			lanes->live |= 1U << i;
		}
	}
}

static void add_packet(struct cast *cast, struct lane *lane, struct rte_mbuf *train, uint64_t block,
		       const uint8_t *data, size_t length, bool poll)
{
	if (train->data_len > 0)
		rte_pktmbuf_append(train, endpoint_gap(&lane->to));
	struct lane_header *header = (void *)rte_pktmbuf_append(train, LANE_OVERHEAD + length);

	lane->sequence++;
	if (lane->sequence % (1U << EPOCH_SHIFT) == 0) {
		aead_free(lane->key);
		lane->key = lane_key(&cast->terms, lane->index, lane->sequence);
	}
	if (poll)
		lane->poll = lane->sequence;
	*header = (struct lane_header){
		.datagram = {DATAGRAM_VERSION, DATAGRAM_CAST, terms_home(&cast->terms)},
		.since_poll = MIN(lane->sequence - lane->poll, NO_POLL),
		.label = rte_cpu_to_be_16(lane_label(&cast->terms, lane->index)),
		.clock = rte_cpu_to_be_16((uint16_t)(cast_now_ns(cast) >> CLOCK_SHIFT)),
		.sequence = rte_cpu_to_be_32(lane->sequence),
		.block = rte_cpu_to_be_32(block),
	};
	aead_seal(lane->key, lane->sequence, header, sizeof(*header), data, length, header + 1);
}

static void close_flight(struct lane *lane)
{
	lane->open.poll = lane->poll;
	lane->flights[(lane->oldest + lane->flight_count++) % FLIGHTS_MAX] = lane->open;
	lane->open.bytes = 0;
}

/* A lane that has used up its nonces falls silent, and the cast goes on without it. */
static bool exhausted(const struct lane *lane)
{
	return lane->sequence > UINT32_MAX - TRAIN_MAX_PACKETS;
}

static uint64_t flight_size(const struct lane *lane)
{
	return MIN(congestion_window(lane->congestion) / FLIGHTS_PER_WINDOW, FLIGHT_MAX_BYTES);
}

/*
 * When the window has room for another flight. An acknowledgement may be lost or late on any link
 * of the tree while the path goes on draining, so for a while that is taken on trust.
 */
static uint64_t window_opens_ns(const struct lane *lane)
{
	uint64_t needed = lane->in_flight + flight_size(lane) / 2;
	uint64_t window = congestion_window(lane->congestion);
	uint64_t rate_bps = congestion_rate_bps(lane->congestion);

	if (lane->open.bytes > 0 || needed <= window)
		return 0;
	if (rate_bps == 0)
		return TIME_NEVER;
	uint64_t drain_ns = (needed - window + flight_size(lane)) * 8 * SECOND_NS / rate_bps;
	return drain_ns > COAST_NS ? TIME_NEVER : lane->acknowledged_ns + drain_ns;
}

/* How many packets the lane may send now. */
static size_t train_room(struct cast *cast, struct lane *lane)
{
	uint64_t paced_ns = congestion_next_send_ns(lane->congestion);
	uint64_t opens_ns = window_opens_ns(lane);
	uint64_t due_ns = MAX(MAX(paced_ns, opens_ns), net_ready_ns(cast->casts->net, &lane->to));
	size_t packet_size = cast->terms.block_size + LANE_OVERHEAD;

	if (exhausted(lane) || lane->flight_count == FLIGHTS_MAX)
		return 0;
	if (due_ns > cast_now_ns(cast)) {
		timer_set_by(&cast->timer, due_ns);
		return 0;
	}
	size_t allowance = cast_allowance(cast);
	if (allowance == 0) {
		congestion_on_app_limited(lane->congestion, lane->in_flight);
		return 0;
	}
	size_t limit = MIN(congestion_burst(lane->congestion), TRAIN_MAX_BYTES);
	return CLAMP(MIN(limit, allowance) / (packet_size + endpoint_gap(&lane->to)), 1,
		     TRAIN_MAX_PACKETS);
}

/* Finds up to `room` of the next blocks in memory, and returns how many. */
static size_t next_blocks(struct lanes *lanes, const uint8_t **blocks, size_t room)
{
	struct cache *cache = &lanes->cast->cache;
	uint64_t limit = MIN(lanes->next_block + room, cache->blocks);
	size_t count = 0;
	bool held;

	for (uint64_t block = lanes->next_block; block < limit;) {
		const uint8_t *data = cache_get(cache, block, cache->blocks);

		if (data == NULL)
			break;
		for (uint64_t end = cache_run(cache, block, limit, &held); block < end; block++) {
			blocks[count++] = data;
			data += cache->block_size;
		}
	}
	return count;
}

static bool send_train(struct lanes *lanes, struct lane *lane)
{
	struct cast *cast = lanes->cast;
	const uint8_t *blocks[TRAIN_MAX_PACKETS];
	size_t room = train_room(cast, lane);
	size_t count = next_blocks(lanes, blocks, room);
	uint64_t first = lanes->next_block;

	if (count < room)
		congestion_on_app_limited(lane->congestion, lane->in_flight);
	if (count == 0)
		return false;
	size_t bytes = cache_bytes(&cast->cache, first, first + count) + count * LANE_OVERHEAD;
	struct rte_mbuf *train =
		pool_take(net_pools(cast->casts->net), bytes + count * endpoint_gap(&lane->to));
	if (train == NULL) {
		timer_set_by(&cast->timer, cast_now_ns(cast) + POOL_RETRY_NS);
		return false;
	}

	if (lane->open.bytes == 0)
		lane->open.first_block = first;
	lane->open.bytes += bytes;
	lane->sent_ns = cast_now_ns(cast);
	lane->open.stamp =
		congestion_on_send(lane->congestion, lane->sent_ns, bytes, lane->in_flight);
	lane->in_flight += bytes;
	lanes->next_block += count;

	bool poll = lane->open.bytes + bytes / 2 >= flight_size(lane) ||
		    lanes->next_block == cast->cache.blocks;
	for (size_t i = 0; i < count; i++)
		add_packet(cast, lane, train, first + i, blocks[i],
			   cache_bytes(&cast->cache, first + i, first + i + 1),
			   poll && i == count - 1);
	if (poll)
		close_flight(lane);
	net_send_udp(cast->casts->net, &lane->to, train, cast->terms.block_size + LANE_OVERHEAD);
	cast_spend(cast, bytes);
	cast->casts->counters[CAST_BLOCKS_SENT] += count;
	return true;
}

void lanes_send(struct lanes *lanes)
{
	struct cast *cast = lanes->cast;

	for (unsigned int round = 0; round < TRAINS_PER_PASS; round++) {
		bool sent = false;

		for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
			if ((lanes->live & (1U << i)) != 0 && has_room(lanes, i))
				sent |= send_train(lanes, &lanes->lanes[i]);
		}
		if (!sent)
			return;
	}
	timer_set_by(&cast->timer, cast_now_ns(cast) + 1);
}

static void probe(struct lanes *lanes, struct lane *lane)
{
	struct cast *cast = lanes->cast;

	lane->sent_ns = cast_now_ns(cast);
	lane->probe_gap_ns = MIN(2 * lane->probe_gap_ns, PROBE_NS);
	struct rte_mbuf *packet =
		exhausted(lane) ? NULL : pool_take_urgent(net_pools(cast->casts->net));
	if (packet == NULL)
		return;

	/* Where it can, a probe repeats the last poll: only those who missed that answer. */
	bool poll = lane->open.bytes > 0 || lane->poll == 0 ||
		    lane->sequence + 1 - lane->poll >= NO_POLL;
	add_packet(cast, lane, packet, lanes->next_block, (const uint8_t *)"", 0, poll);
	if (lane->open.bytes > 0)
		close_flight(lane);
	net_send_udp(cast->casts->net, &lane->to, packet, LANE_OVERHEAD);
	cast->casts->counters[CAST_PROBES_SENT]++;
}

void lanes_probe(struct lanes *lanes)
{
	struct cast *cast = lanes->cast;

	for (unsigned int i = 0; i < cast->terms.lane_count; i++) {
		struct lane *lane = &lanes->lanes[i];

		if (cast_now_ns(cast) >= lane->sent_ns + lane->probe_gap_ns)
			probe(lanes, lane);
		timer_set_by(&cast->timer, lane->sent_ns + lane->probe_gap_ns);
	}
}

uint64_t lanes_settled(const struct lanes *lanes)
{
	uint64_t settled = lanes->next_block;

	for (unsigned int i = 0; i < lanes->cast->terms.lane_count; i++) {
		const struct lane *lane = &lanes->lanes[i];

		if (lane->flight_count > 0)
			settled = MIN(settled, lane->flights[lane->oldest].first_block);
		else if (lane->open.bytes > 0)
			settled = MIN(settled, lane->open.first_block);
	}
	return settled;
}

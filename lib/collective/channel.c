#include "collective/channel.h"

#include "base/memory.h"
#include "collective/atlas.h"

#define LEAD_PIECES 2	  /* that a flow keeps ahead for each hop that its data has left */
#define COMPARED_FLOWS 32 /* of those that have waited longest */
#define PACE_AHEAD_NS (200 * MICROSECOND_NS) /* a timer this late leaves no link idle */
/* On a switch, an alltoall sends to the next few sites, so that none gets from all at once. */
#define SITES_AT_ONCE 3

static const char broke_protocol[] = "broke the protocol for groups";

struct piece_notice {
	uint8_t type;
	rte_be32_t flow;
	rte_be32_t length;
} PACKED;

static void reject(struct channel *channel, const char *cause)
{
	struct group *group = channel->group;

	group->collectives->counters[COLLECTIVE_DROP_MALFORMED]++;
	group_fail(group,
		   verdict_make(&group->lineup, lineup_ranks(&group->lineup, channel->site).at[0],
				group->round, " %s", cause));
}

/* ---- Receiving ---- */

static void on_piece(void *context, const uint8_t *data, size_t length)
{
	struct channel *channel = context;
	const struct piece_notice *notice = (const void *)data;
	bool known = length == sizeof(*notice) && notice->type == GROUP_PIECE &&
		     rte_be_to_cpu_32(notice->flow) < channel->term_count;
	struct term *term = known ? channel->terms[rte_be_to_cpu_32(notice->flow)] : NULL;
	uint64_t piece = known ? rte_be_to_cpu_32(notice->length) : 0;

	if (piece == 0 || piece > term->parcel->length - term->arrived) {
		reject(channel, broke_protocol);
		return;
	}
	term_arrive(channel->group->script, term, piece);
	if (term->arrived < term->parcel->length)
		return;
	stream_deregister(channel->inlet, term->stag);
	channel->terms_open--;
}

static void on_inlet_closed(void *context, const char *cause)
{
	struct channel *channel = context;

	channel->inlet = NULL;
	if (channel->terms_open > 0 && channel->group->state == GROUP_RUNNING)
		group_suspect(channel->group, channel->site, cause);
}

static void open_inlet(struct channel *channel)
{
	static const struct stream_handlers handlers = {.message = on_piece,
							.closed = on_inlet_closed};
	const struct group *group = channel->group;
	struct writer writer = group_message_begin(GROUP_ATTACH);

	channel->inlet =
		stream_open(group->collectives->setup.streams, group->lineup.nodes[channel->site],
			    SERVICE_COLLECTIVE, group->home, &handlers, channel);
	stream_set_priority(channel->inlet, STREAM_URGENT);
	write_u8(&writer, COLLECTIVE_VERSION);
	write_u64(&writer, group->id);
	write_u16(&writer, group->site);
	group_message_send(channel->inlet, &writer);
}

static void grant(struct channel *channel)
{
	struct writer writer = group_message_begin(GROUP_GRANT);

	if (channel->inlet == NULL)
		open_inlet(channel);
	write_u64(&writer, channel->group->round);
	write_u64(&writer, channel->group->script->digest);
	for (size_t i = 0; i < channel->term_count; i++) {
		struct term *term = channel->terms[i];

		term->stag = stream_register(channel->inlet, term->data, term->parcel->length,
					     STAG_WRITE);
		write_u32(&writer, term->stag);
	}
	group_message_send(channel->inlet, &writer);
}

void channel_expect(struct channel *channel, struct term *term)
{
	RESERVE(channel->terms, channel->term_capacity, channel->term_count + 1);
	channel->terms[channel->term_count++] = term;
	channel->terms_open++;
}

void channels_grant(struct group *group)
{
	for (uint32_t site = 0; site < group->lineup.site_count; site++)
		if (group->channels[site].term_count > 0)
			grant(&group->channels[site]);
}

/* ---- Sending ---- */

void channel_carry(struct channel *channel, struct flow *flow)
{
	flow->channel = channel;
	flow->number = channel->flow_count;
	RESERVE(channel->flows, channel->flow_capacity, channel->flow_count + 1);
	channel->flows[channel->flow_count++] = flow;
	channel->flows_open++;
}

void channel_offer(struct flow *flow)
{
	if (!flow->queued)
		TAILQ_INSERT_TAIL(&flow->channel->queue, flow, link);
	flow->queued = true;
}

/* All flows advance together, but each keeps ahead of the hops that come after it. */
static int64_t progress_of(const struct flow *flow, uint64_t piece)
{
	return (int64_t)flow->sent - (int64_t)(piece * LEAD_PIECES * flow->hops);
}

static struct flow *next_flow(struct channel *channel)
{
	uint64_t piece = channel->group->script->piece;
	struct flow *best = TAILQ_FIRST(&channel->queue);
	struct flow *flow = best;

	for (int i = 1; i < COMPARED_FLOWS && (flow = TAILQ_NEXT(flow, link)) != NULL; i++)
		if (progress_of(flow, piece) < progress_of(best, piece))
			best = flow;
	TAILQ_REMOVE(&channel->queue, best, link);
	best->queued = false;
	return best;
}

/* A switch's one link leads to all sites. */
static uint64_t *pace_of(struct channel *channel)
{
	return channel->group->script->flat ? &channel->group->channels[0].idle_ns
					    : &channel->idle_ns;
}

/*
 * Data that waits in a port's queue holds up the acknowledgements for the other direction, and
 * can't be overtaken by more urgent data. So it waits here until the link is about to be idle.
 */
static bool link_is_ready(struct channel *channel)
{
	struct group *group = channel->group;
	uint64_t idle_ns = *pace_of(channel);

	if (idle_ns <= loop_now_ns(group->collectives->loop) + PACE_AHEAD_NS)
		return true;
	timer_set_by(&group->work, idle_ns - PACE_AHEAD_NS);
	return false;
}

static void occupy_link(struct channel *channel, uint32_t length)
{
	const struct group *group = channel->group;
	uint64_t *idle_ns = pace_of(channel);

	if (channel->rate_bps > 0)
		*idle_ns = MAX(*idle_ns, loop_now_ns(group->collectives->loop)) +
			   piece_wire_bytes(atlas_chart(group->atlas), length) * 8 * SECOND_NS /
				   channel->rate_bps;
}

static void send_piece(struct channel *channel, struct flow *flow)
{
	struct script *script = channel->group->script;
	const struct parcel *parcel = flow->parcel;
	uint32_t length = MIN(parcel->ready - flow->sent, script->piece);
	struct piece_notice notice = {GROUP_PIECE, rte_cpu_to_be_32(flow->number),
				      rte_cpu_to_be_32(length)};

	stream_write(channel->outlet, parcel->data + flow->sent, length, flow->stag, flow->sent);
	stream_send(channel->outlet, &(struct iovec){&notice, sizeof(notice)}, 1);
	channel->group->collectives->counters[COLLECTIVE_SENT_BYTES] += length;
	occupy_link(channel, length);
	channel->writes++;
	script->unfinished++;
	flow->sent += length;
	if (flow->sent < parcel->ready)
		channel_offer(flow);
	if (flow->sent == parcel->length) {
		if (--channel->flows_open == 0)
			group_wake(channel->group);
		script->unfinished--;
	}
}

static void send_pieces(void *context)
{
	struct channel *channel = context;

	while (channel->granted && channel->outlet != NULL && !TAILQ_EMPTY(&channel->queue) &&
	       link_is_ready(channel) && stream_room(channel->outlet) > 0)
		send_piece(channel, next_flow(channel));
}

void channels_send(struct group *group)
{
	uint32_t count = group->lineup.site_count;
	bool in_turn = group->script->flat && group->script->call->operation == PLAN_ALLTOALL;
	uint32_t turns = in_turn ? SITES_AT_ONCE : count;

	for (uint32_t step = 1; step < count && turns > 0; step++) {
		struct channel *channel = &group->channels[(group->site + step) % count];

		send_pieces(channel);
		turns -= channel->flows_open > 0;
	}
}

/* 0 if any port's rate is unknown. */
static uint64_t fastest_port_bps(const struct map *map)
{
	const struct topology_ends *ends = &map->topology->nodes[map->self].ends;
	uint64_t fastest_bps = 0;

	for (size_t i = 0; i < ends->count; i++) {
		if (map->topology->ends[ends->at[i]].rate_bps == 0)
			return 0;
		fastest_bps = MAX(fastest_bps, map->topology->ends[ends->at[i]].rate_bps);
	}
	return fastest_bps;
}

/* A detour would take links from other flows, so lines serve only in place of links that fail. */
static void keep_to_links(struct channel *channel)
{
	const struct group *group = channel->group;
	const struct neighbour *peer = neighbours_find(group->collectives->setup.neighbours,
						       group->lineup.nodes[channel->site]);
	unsigned int direct = 0;

	for (size_t i = 0; peer != NULL && i < peer->link_count; i++)
		direct += !endpoint_is_routed(&peer->links[i].endpoint);

	unsigned int links =
		MAX(direct, chart_links(atlas_chart(group->atlas), group->site, channel->site));

	stream_limit_paths(channel->outlet, links);
	channel->rate_bps = links * fastest_port_bps(maps_current(group->collectives->setup.maps));
}

static void on_grant(void *context, const uint8_t *data, size_t length)
{
	struct channel *channel = context;
	struct reader reader = reader_of(data, length);
	bool due = read_u8(&reader) == GROUP_GRANT && read_u64(&reader) == channel->group->round &&
		   channel->group->script != NULL && !channel->granted;

	/* Flows have only numbers, so under two plans the wrong bytes could fill a buffer. */
	if (due && read_u64(&reader) != channel->group->script->digest) {
		reject(channel,
		       "made another plan than its peer; run the same weftd on every node");
		return;
	}
	for (size_t i = 0; due && i < channel->flow_count; i++)
		channel->flows[i]->stag = read_u32(&reader);
	if (!due || channel->flow_count == 0 || !reader_done(&reader)) {
		reject(channel, broke_protocol);
		return;
	}
	channel->granted = true;
	keep_to_links(channel);
	group_wake(channel->group);
}

static void finish_writes(struct channel *channel, size_t count)
{
	struct script *script = channel->group->script;

	channel->writes -= count;
	if (count > 0 && (script->unfinished -= count) == 0)
		group_wake(channel->group);
}

static void on_written(void *context)
{
	finish_writes(context, 1);
}

static void on_outlet_closed(void *context, const char *cause)
{
	struct channel *channel = context;

	channel->outlet = NULL;
	finish_writes(channel, channel->writes);
	if (channel->granted && channel->flows_open > 0)
		group_suspect(channel->group, channel->site, cause);
}

bool channel_admit(struct collectives *collectives, struct stream *stream, struct reader *reader)
{
	static const struct stream_handlers handlers = {.message = on_grant,
							.writable = send_pieces,
							.closed = on_outlet_closed,
							.completed = on_written};
	struct group *group = collectives_find(collectives, read_u64(reader));
	uint16_t site = read_u16(reader);

	if (group == NULL || !reader_done(reader) || site >= group->lineup.site_count ||
	    group->channels[site].granted)
		return false;

	struct channel *channel = &group->channels[site];

	/* Its other end has seen it fail. */
	if (channel->outlet != NULL)
		stream_close(channel->outlet);
	channel->outlet = stream;
	stream_adopt(stream, &handlers, channel);
	stream_set_priority(stream, STREAM_BULK);
	stream_set_two_way(stream);
	return true;
}

/* ---- All of a group's ---- */

void channels_init(struct group *group)
{
	group->channels = NEW_ARRAY(struct channel, group->lineup.site_count);
	for (uint32_t site = 0; site < group->lineup.site_count; site++)
		group->channels[site] = (struct channel){.group = group, .site = site};
	channels_clear(group);
}

void channels_clear(struct group *group)
{
	for (uint32_t site = 0; site < group->lineup.site_count; site++) {
		struct channel *channel = &group->channels[site];

		channel->term_count = channel->terms_open = 0;
		channel->flow_count = channel->flows_open = 0;
		channel->granted = false;
		TAILQ_INIT(&channel->queue);
	}
}

void channels_release(struct group *group)
{
	for (uint32_t site = 0; site < group->lineup.site_count; site++) {
		struct channel *channel = &group->channels[site];

		if (channel->inlet != NULL)
			stream_close(channel->inlet);
		if (channel->outlet != NULL)
			stream_close(channel->outlet);
		free(channel->terms);
		free(channel->flows);
	}
	free(group->channels);
}

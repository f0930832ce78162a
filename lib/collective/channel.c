#include "collective/channel.h"

#include "base/memory.h"
#include "collective/exit.h"

#define COMPARED_FLOWS 32 /* of those that have waited longest */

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
	write_u64(&writer, exit_share_bps(channel));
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
	channel->inflow += term->parcel->length;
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
static int64_t progress_of(const struct flow *flow, uint64_t lead)
{
	return (int64_t)flow->sent - (int64_t)(lead * flow->hops);
}

static struct flow *next_flow(struct channel *channel)
{
	uint64_t lead = channel->group->script->lead;
	struct flow *best = TAILQ_FIRST(&channel->queue);
	struct flow *flow = best;

	for (int i = 1; i < COMPARED_FLOWS && (flow = TAILQ_NEXT(flow, link)) != NULL; i++)
		if (progress_of(flow, lead) < progress_of(best, lead))
			best = flow;
	TAILQ_REMOVE(&channel->queue, best, link);
	best->queued = false;
	return best;
}

static uint32_t send_piece(struct channel *channel, struct flow *flow)
{
	struct script *script = channel->group->script;
	const struct parcel *parcel = flow->parcel;
	uint32_t length = MIN(parcel->ready - flow->sent, script->piece);
	struct piece_notice notice = {GROUP_PIECE, rte_cpu_to_be_32(flow->number),
				      rte_cpu_to_be_32(length)};

	stream_write(channel->outlet, parcel->data + flow->sent, length, flow->stag, flow->sent);
	stream_send(channel->outlet, &(struct iovec){&notice, sizeof(notice)}, 1);
	channel->group->collectives->counters[COLLECTIVE_SENT_BYTES] += length;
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
	return length;
}

uint32_t channel_advance(struct channel *channel)
{
	if (!channel->granted || channel->full || channel->outlet == NULL ||
	    TAILQ_EMPTY(&channel->queue))
		return 0;
	channel->full = stream_room(channel->outlet) == 0;
	return channel->full ? 0 : send_piece(channel, next_flow(channel));
}

static void on_writable(void *context)
{
	struct channel *channel = context;

	channel->full = false;
	if (channel->flows_open > 0)
		exit_send(channel->exit);
}

static void take_grant(struct channel *channel)
{
	struct group *group = channel->group;
	struct reader reader = reader_of(channel->grant.data, channel->grant.length);

	if (channel->grant.length == 0 || group->state != GROUP_RUNNING)
		return;

	bool sound = read_u8(&reader) == GROUP_GRANT;
	uint64_t round = read_u64(&reader);

	if (round == group->round + 1)
		return;
	/*
	 * Flows have only numbers, so under two plans the wrong bytes could fill a buffer. If it is
	 * the calls that differ, the leader says whose is wrong.
	 */
	if (sound && round == group->round && read_u64(&reader) != group->script->digest) {
		if (group->script->agreed)
			reject(channel,
			       "made another plan than its peer; run the same weftd on every node");
		return;
	}
	channel->granted_bps = read_u64(&reader);
	sound &= round == group->round && !channel->granted && channel->flow_count > 0;
	for (size_t i = 0; sound && i < channel->flow_count; i++)
		channel->flows[i]->stag = read_u32(&reader);
	if (!sound || !reader_done(&reader)) {
		reject(channel, broke_protocol);
		return;
	}
	channel->grant.length = 0;
	channel->granted = true;
	collectives_keep_to_links(group->collectives, channel->outlet, channel->way.links);
	group_wake(group);
}

/* A grant that is refused ends the group, and so its channels. */
void channels_take_grants(struct group *group)
{
	for (uint32_t site = 0; group->state == GROUP_RUNNING && site < group->lineup.site_count;
	     site++)
		take_grant(&group->channels[site]);
}

/* A receiver can't end its round without this site's data, so at most one grant waits. */
static void on_grant(void *context, const uint8_t *data, size_t length)
{
	struct channel *channel = context;

	if (channel->grant.length > 0 || length == 0) {
		reject(channel, broke_protocol);
		return;
	}
	write_bytes(&channel->grant, data, length);
	take_grant(channel);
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
	channel->grant.length = 0;
	finish_writes(channel, channel->writes);
	if (channel->granted && channel->flows_open > 0)
		group_suspect(channel->group, channel->site, cause);
}

bool channel_admit(struct collectives *collectives, struct stream *stream, struct reader *reader)
{
	static const struct stream_handlers handlers = {.message = on_grant,
							.writable = on_writable,
							.closed = on_outlet_closed,
							.completed = on_written};
	struct group *group = collectives_find(collectives, read_u64(reader));
	uint16_t site = read_u16(reader);

	if (group == NULL || !reader_done(reader) || site >= group->lineup.site_count ||
	    (group->channels[site].granted && group->channels[site].flows_open > 0))
		return false;

	struct channel *channel = &group->channels[site];

	/* Its other end has seen it fail. */
	if (channel->outlet != NULL) {
		stream_close(channel->outlet);
		on_outlet_closed(channel, NULL);
	}
	channel->outlet = stream;
	channel->full = false;
	stream_adopt(stream, &handlers, channel);
	stream_set_priority(stream, STREAM_BULK);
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
	LIST_INIT(&group->exits);
	for (uint32_t site = 0; site < group->lineup.site_count; site++) {
		struct channel *channel = &group->channels[site];

		channel->term_count = channel->terms_open = 0;
		channel->inflow = channel->due_ns = 0;
		channel->flow_count = channel->flows_open = 0;
		channel->granted = channel->full = false;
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
		free(channel->grant.data);
		free(channel->terms);
		free(channel->flows);
	}
	free(group->channels);
}

/* The leader's list of who is there. */
#include "collective/leader.h"

#include <string.h>

#include "base/memory.h"

void leader_judge(struct leader *leader, struct verdict verdict)
{
	timer_cancel(&leader->deadline);
	if (!verdict_merge(&leader->verdict, verdict))
		return;
	for (uint32_t site = 0; site < leader->lineup.site_count; site++)
		if (leader->seats[site].stream != NULL)
			verdict_send(leader->seats[site].stream, &leader->verdict);
}

static void leader_free(struct leader *leader)
{
	for (uint32_t site = 0; site < leader->lineup.site_count; site++) {
		if (leader->seats[site].stream != NULL)
			stream_close(leader->seats[site].stream);
		free(leader->seats[site].report.data);
	}
	timer_cancel(&leader->deadline);
	LIST_REMOVE(leader, link);
	free(leader->verdict.text);
	free(leader->chart.data);
	free(leader);
}

void leaders_free(struct collectives *collectives)
{
	for (struct leader *each = LIST_FIRST(&collectives->leaders), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		leader_free(each);
	}
}

static void start(struct leader *leader)
{
	uint64_t id = random_u64(&leader->collectives->loop->random) | 1;

	timer_cancel(&leader->deadline);
	leader_survey(leader);
	for (uint32_t site = 0; site < leader->lineup.site_count; site++) {
		struct writer writer = group_message_begin(GROUP_START);

		collectives_keep_to_links(leader->collectives, leader->seats[site].stream, 1);
		write_u64(&writer, id);
		write_u32(&writer, leader->delay_ns);
		group_message_send(leader->seats[site].stream, &writer);
	}
}

static void miss_member(void *context)
{
	struct leader *leader = context;
	uint32_t others = leader->lineup.size - leader->present_count - 1;
	uint32_t rank = 0;

	while (leader->present[rank])
		rank++;
	leader_judge(leader,
		     others > 0
			     ? verdict_make(&leader->lineup, rank, 0,
					    " and %u more have not joined in time", others)
			     : verdict_make(&leader->lineup, rank, 0, " has not joined in time"));
}

static bool on_present(struct seat *seat, struct reader *reader)
{
	struct leader *leader = seat->leader;
	uint16_t rank = read_u16(reader);
	uint64_t wait_ns = read_u64(reader);

	if (!reader_done(reader) || rank >= leader->lineup.size || wait_ns > JOIN_MAX_NS ||
	    leader->lineup.site_of[rank] != seat->site || leader->present[rank])
		return false;
	if (leader->verdict.text != NULL)
		return true;
	leader->present[rank] = true;
	timer_set_by(&leader->deadline, loop_now_ns(leader->collectives->loop) + wait_ns);
	if (++leader->present_count == leader->lineup.size)
		start(leader);
	return true;
}

static bool hear(struct seat *seat, struct reader *reader)
{
	struct verdict verdict;

	switch (read_u8(reader)) {
	case GROUP_READY:
		return leader_on_ready(seat, reader);
	case GROUP_PRESENT:
		return on_present(seat, reader);
	case GROUP_VERDICT:
		if (!verdict_decode(reader, &seat->leader->lineup, &verdict))
			return false;
		leader_judge(seat->leader, verdict);
		return true;
	default:
		return false;
	}
}

static uint32_t first_rank(const struct seat *seat)
{
	return lineup_ranks(&seat->leader->lineup, seat->site).at[0];
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct seat *seat = context;
	struct leader *leader = seat->leader;
	struct reader reader = reader_of(data, length);

	if (hear(seat, &reader))
		return;
	leader->collectives->counters[COLLECTIVE_DROP_MALFORMED]++;
	leader_judge(leader, verdict_make(&leader->lineup, first_rank(seat), 0,
					  " broke the protocol for groups"));
}

/* A site closes its stream only when there is a verdict. */
static void on_closed(void *context, const char *cause)
{
	struct seat *seat = context;
	struct leader *leader = seat->leader;

	seat->stream = NULL;
	if (cause != NULL || leader->verdict.text == NULL)
		leader_judge(leader,
			     verdict_make(&leader->lineup, first_rank(seat), 0, " is lost: %s",
					  cause != NULL ? cause : "its node has stopped"));
	if (--leader->stream_count == 0)
		leader_free(leader);
}

static struct leader *leader_for(struct collectives *collectives, const struct lineup *lineup)
{
	struct leader *leader;

	LIST_FOREACH(leader, &collectives->leaders, link)
		if (leader->present_count < leader->lineup.size && leader->verdict.text == NULL &&
		    strcmp(leader->lineup.name, lineup->name) == 0)
			return leader;
	leader = memory_zeroed(1, sizeof(*leader) + lineup->site_count * sizeof(leader->seats[0]));
	leader->collectives = collectives;
	leader->lineup = *lineup;
	leader->castable = true;
	timer_init(&leader->deadline, collectives->loop->timers, miss_member, leader);
	LIST_INSERT_HEAD(&collectives->leaders, leader, link);
	return leader;
}

static void turn_away(struct leader *leader, struct stream *stream, struct verdict verdict)
{
	verdict_send(stream, &verdict);
	stream_close(stream);
	leader_judge(leader, verdict);
}

bool leader_admit(struct collectives *collectives, struct stream *stream, struct reader *reader)
{
	static const struct stream_handlers handlers = {.message = on_message, .closed = on_closed};
	struct lineup lineup;
	bool decoded = lineup_decode(reader, &lineup);
	uint16_t site = read_u16(reader);
	bool castable = read_u8(reader);

	if (!decoded || !reader_done(reader) || site >= lineup.site_count)
		return false;

	struct leader *leader = leader_for(collectives, &lineup);
	uint32_t rank = lineup_ranks(&lineup, site).at[0];

	stream_set_priority(stream, STREAM_URGENT);
	if (!lineup_equal(&lineup, &leader->lineup)) {
		turn_away(leader, stream,
			  verdict_make(&lineup, rank, 0,
				       " lists other members than those who joined before it"));
	} else if (leader->seats[site].stream != NULL) {
		turn_away(leader, stream, verdict_make(&lineup, rank, 0, " has joined twice"));
	} else {
		leader->seats[site] = (struct seat){leader, stream, .site = site};
		leader->stream_count++;
		leader->castable &= castable;
		stream_adopt(stream, &handlers, &leader->seats[site]);
	}
	return true;
}

/* A site's stream to its group's leader. */
#include "base/memory.h"
#include "collective/state.h"

#define REDIAL_NS (100 * MILLISECOND_NS) /* while the leader's node has yet to appear */
#define LEADER_GRACE_NS SECOND_NS	 /* for it to say who has not joined */

static bool hear(struct group *group, struct reader *reader)
{
	struct verdict verdict;

	switch (read_u8(reader)) {
	case GROUP_GO:
		return round_on_go(group, reader);
	case GROUP_CHART:
		return round_on_chart(group, reader);
	case GROUP_START:
		if (group->state != GROUP_FORMING ||
		    group->member_count < group_ranks(group).count || group->next_atlas == NULL)
			return false;
		group->id = read_u64(reader);
		group->delay_ns = read_u32(reader);
		group->state = GROUP_IDLE;
		collectives_keep_to_links(group->collectives, group->tether, 1);
		timer_cancel(&group->deadline);
		return reader_done(reader) && group->id != 0;
	case GROUP_VERDICT:
		if (!verdict_decode(reader, &group->lineup, &verdict))
			return false;
		group_judge(group, verdict);
		return true;
	default:
		return false;
	}
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct group *group = context;
	struct reader reader = reader_of(data, length);

	group_wake(group);
	if (hear(group, &reader))
		return;
	group->collectives->counters[COLLECTIVE_DROP_MALFORMED]++;
	group_fail(group, verdict_make(&group->lineup, 0, 0, " broke the protocol for groups"));
}

static void on_closed(void *context, const char *cause)
{
	struct group *group = context;
	struct verdict verdict = verdict_make(&group->lineup, 0, 0, " %s: %s",
					      group->id != 0 ? "is lost" : "cannot be reached",
					      cause != NULL ? cause : "its node has stopped");

	group->tether = NULL;
	if (group->state != GROUP_FORMING) {
		group_judge(group, verdict);
		return;
	}
	free(group->hindrance.text);
	group->hindrance = verdict;
	timer_set_after(&group->redial, REDIAL_NS);
}

static void send_present(const struct group_member *member)
{
	const struct group *group = member->group;
	uint64_t now_ns = loop_now_ns(group->collectives->loop);
	struct writer writer = group_message_begin(GROUP_PRESENT);

	write_u16(&writer, member->rank);
	write_u64(&writer, member->deadline_ns - MIN(member->deadline_ns, now_ns));
	group_message_send(group->tether, &writer);
}

static void dial(void *context)
{
	static const struct stream_handlers handlers = {.message = on_message, .closed = on_closed};
	struct group *group = context;
	const struct collectives_setup *setup = &group->collectives->setup;
	struct writer writer = group_message_begin(GROUP_JOIN);

	group->tether = stream_open(setup->streams, group->lineup.nodes[0], SERVICE_COLLECTIVE,
				    group->home, &handlers, group);
	stream_set_priority(group->tether, STREAM_URGENT);
	write_u8(&writer, COLLECTIVE_VERSION);
	lineup_encode(&writer, &group->lineup);
	write_u16(&writer, group->site);
	write_u8(&writer, stage_lcore(net_stages(setup->net), STAGE_CAST, group->home) ==
				  net_lcore(setup->net));
	group_message_send(group->tether, &writer);
	for (uint32_t rank = 0; rank < group->lineup.size; rank++)
		if (group->members[rank] != NULL)
			send_present(group->members[rank]);
}

static void give_up(void *context)
{
	struct group *group = context;
	struct verdict verdict = group->hindrance;

	group->hindrance.text = NULL;
	group_fail(group, verdict.text != NULL
				  ? verdict
				  : verdict_make(&group->lineup, 0, 0, " does not answer"));
}

void tether_init(struct group *group)
{
	timer_init(&group->redial, group->collectives->loop->timers, dial, group);
	timer_init(&group->deadline, group->collectives->loop->timers, give_up, group);
	dial(group);
}

void tether_announce(struct group_member *member)
{
	timer_set_by(&member->group->deadline, member->deadline_ns + LEADER_GRACE_NS);
	if (member->group->tether != NULL)
		send_present(member);
}

void tether_release(struct group *group)
{
	timer_cancel(&group->redial);
	timer_cancel(&group->deadline);
	if (group->tether != NULL)
		stream_close(group->tether);
	group->tether = NULL;
	free(group->hindrance.text);
}

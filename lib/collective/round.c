/*
 * A site's part in a round: it prepares, tells the leader, and runs when all have. A small
 * operation is one round whose data rides on those two messages. A very large one takes several.
 */
#include <string.h>

#include "collective/atlas.h"
#include "collective/channel.h"
#include "collective/multicast.h"

static const struct collective_call *first_call(const struct group *group)
{
	return group_call(group, group_ranks(group).at[0]);
}

static bool all_have_called(const struct group *group)
{
	struct ranks own = group_ranks(group);

	for (uint32_t i = 0; i < own.count; i++)
		if (STAILQ_EMPTY(&group->members[own.at[i]]->waiting))
			return false;
	return true;
}

static bool all_agree(const struct group *group)
{
	struct ranks own = group_ranks(group);

	for (uint32_t i = 1; i < own.count; i++)
		if (!call_equal(first_call(group), group_call(group, own.at[i])))
			return false;
	return true;
}

static void send_ready(struct group *group)
{
	struct writer writer = group_message_begin(GROUP_READY);
	struct ranks own = group_ranks(group);
	uint32_t size = group->lineup.size;

	write_u32(&writer, group->script != NULL ? atlas_version(group->atlas) : 0);
	for (uint32_t i = 0; i < own.count; i++) {
		const struct collective_call *call = group_call(group, own.at[i]);

		call_encode(&writer, call);
		if (call->bytes > 0 && call_is_small(call, size) && call_gives(call, own.at[i]))
			write_bytes(&writer, call->send, call_given(call, size));
	}
	group_message_send(group->tether, &writer);
	group->state = GROUP_WAITING;
}

/* Without a chart, or with members that disagree, the leader's answer will not be to go. */
static void begin(struct group *group)
{
	const struct collective_call *call = first_call(group);

	if (group->atlas == NULL || call_is_small(call, group->lineup.size) || !all_agree(group)) {
		send_ready(group);
	} else if (atlas_find(group->atlas, call) == NULL) {
		group->state = GROUP_PLANNING;
		atlas_plan(group->atlas, call);
	} else if (multicast_suits(group, call)) {
		group->script = script_new_cast(group);
		multicast_prepare(group);
		send_ready(group);
	} else {
		group->script = script_new(group, atlas_find(group->atlas, call));
		send_ready(group);
	}
}

void round_abandon(struct group *group)
{
	if (group->multicast != NULL)
		multicast_abandon(group->multicast);
	if (group->script != NULL)
		script_free(group->script);
	group->script = NULL;
}

static void end(struct group *group, uint64_t slice)
{
	struct ranks own = group_ranks(group);

	round_abandon(group);
	group->state = GROUP_IDLE;
	group->round++;
	group->offset += slice;
	if (group->offset < first_call(group)->bytes)
		return;
	group->offset = 0;
	for (uint32_t i = 0; i < own.count; i++) {
		struct group_member *member = group->members[own.at[i]];
		struct operation *operation = STAILQ_FIRST(&member->waiting);

		STAILQ_REMOVE_HEAD(&member->waiting, link);
		STAILQ_INSERT_TAIL(&member->completed, operation, link);
	}
}

static void run(struct group *group)
{
	if (script_work(group->script))
		timer_set_by(&group->work, loop_now_ns(group->collectives->loop) + 1);
	channels_send(group);
	if (group->script->unfinished == 0)
		end(group, group->script->slice);
}

void round_work(struct group *group)
{
	if (group->state == GROUP_RUNNING)
		run(group);
	if (group->state == GROUP_IDLE && !group_is_doomed(group) && all_have_called(group))
		begin(group);
}

bool round_on_chart(struct group *group, struct reader *reader)
{
	struct atlas *atlas = group->state == GROUP_WAITING ? atlas_new(group, reader) : NULL;

	if (atlas == NULL)
		return false;
	round_abandon(group);
	if (group->atlas != NULL)
		atlas_free(group->atlas);
	group->atlas = atlas;
	group->state = GROUP_IDLE;
	return true;
}

static bool take_results(struct group *group, struct reader *reader)
{
	struct ranks own = group_ranks(group);

	for (uint32_t i = 0; i < own.count; i++) {
		const struct collective_call *call = group_call(group, own.at[i]);

		if (call->bytes > 0 && call_is_answered(call, own.at[i]))
			read_bytes(reader, call->receive, call_taken(call, group->lineup.size));
	}
	if (!reader_done(reader))
		return false;
	end(group, first_call(group)->bytes);
	return true;
}

bool round_on_go(struct group *group, struct reader *reader)
{
	if (group->state != GROUP_WAITING || !all_agree(group))
		return false;
	if (call_is_small(first_call(group), group->lineup.size))
		return take_results(group, reader);
	if (group->script == NULL || !reader_done(reader))
		return false;
	group->state = GROUP_RUNNING;
	channels_grant(group);
	if (group->multicast != NULL)
		multicast_start(group);
	return true;
}

uint64_t collective_predict_ns(const struct group_member *member,
			       const struct collective_call *call)
{
	const struct group *group = member->group;
	struct collective_call normal = call_normalize(call);
	const struct pattern *pattern =
		group->atlas != NULL ? atlas_find(group->atlas, &normal) : NULL;

	if (pattern == NULL || call_is_small(&normal, group->lineup.size))
		return 0;

	/* A cast takes the same links as the trees would, but a switch makes its copies. */
	const struct pattern cast = {.load = pattern->load, .grain = pattern->grain, .depth = 1};

	return pattern_predict_ns(multicast_suits(group, &normal) ? &cast : pattern,
				  atlas_chart(group->atlas), normal.bytes);
}

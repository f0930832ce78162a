/*
 * A site's part in a round: it tells the leader its call, and moves data at once, but ends only
 * when the leader has found that all made that call. A small operation is one round whose data
 * rides on those two messages. A very large one takes several.
 */
#include <string.h>

#include "collective/atlas.h"
#include "collective/exit.h"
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

	for (uint32_t i = 0; i < own.count; i++) {
		const struct collective_call *call = group_call(group, own.at[i]);

		call_encode(&writer, call);
		if (call->bytes > 0 && call_is_small(call, size) && call_gives(call, own.at[i]))
			write_bytes(&writer, call->send, call_given(call, size));
	}
	group_message_send(group->tether, &writer);
}

/* Until the leader's first go, a sender may not have heard the id that would name its group. */
static bool may_grant_early(const struct group *group)
{
	return group->round > 0;
}

static void start_script(struct group *group, const struct pattern *pattern)
{
	struct error error;

	if (multicast_suits(group, first_call(group))) {
		group->script = script_new_cast(group);
		multicast_prepare(group);
	} else if ((group->script = script_new(group, pattern, &error)) == NULL) {
		group_fail(group, verdict_make(&group->lineup, group_ranks(group).at[0],
					       group->round, ": %s", error.text));
		return;
	}
	exits_arrange(group);
	group->state = GROUP_RUNNING;
	send_ready(group);
	if (may_grant_early(group))
		channels_grant(group);
	channels_take_grants(group);
	group_wake(group);
}

static void renew_atlas(struct group *group)
{
	if (group->next_atlas == NULL)
		return;
	if (group->atlas != NULL)
		atlas_free(group->atlas);
	group->atlas = group->next_atlas;
	group->next_atlas = NULL;
}

/* With members that disagree, the leader's answer will not be to go. */
static void begin(struct group *group)
{
	const struct collective_call *call = first_call(group);
	const struct pattern *pattern;

	renew_atlas(group);
	if (call_is_small(call, group->lineup.size) || !all_agree(group)) {
		group->state = GROUP_WAITING;
		send_ready(group);
	} else if ((pattern = atlas_find(group->atlas, call)) != NULL) {
		start_script(group, pattern);
	} else {
		group->state = GROUP_PLANNING;
		atlas_plan(group->atlas, call);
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
	exits_send(group);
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
	if (group->state == GROUP_IDLE || group->state == GROUP_PLANNING)
		return false;
	if (group->next_atlas != NULL)
		atlas_free(group->next_atlas);
	group->next_atlas = atlas_new(group, reader);
	return group->next_atlas != NULL;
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
	group->delay_ns = read_u32(reader);
	if (group->state == GROUP_WAITING)
		return all_agree(group) && take_results(group, reader);
	if (group->state != GROUP_RUNNING || group->script->agreed || !reader_done(reader))
		return false;
	group->script->agreed = true;
	group->script->unfinished--;
	if (!may_grant_early(group))
		channels_grant(group);
	if (group->multicast != NULL)
		multicast_start(group);
	channels_take_grants(group);
	return true;
}

uint64_t collective_predict_ns(const struct group_member *member,
			       const struct collective_call *call)
{
	const struct group *group = member->group;
	struct collective_call normal = call_normalize(call);
	bool has_trees = group->atlas != NULL && !call_is_small(&normal, group->lineup.size);
	const struct pattern *pattern = has_trees ? atlas_find(group->atlas, &normal) : NULL;

	if (pattern == NULL)
		return 0;

	/* A cast takes the same links as the trees would, but a switch makes its copies. */
	const struct pattern cast = {.load = pattern->load, .grain = pattern->grain, .depth = 1};

	return pattern_predict_ns(multicast_suits(group, &normal) ? &cast : pattern,
				  atlas_chart(group->atlas), normal.bytes, group->delay_ns);
}

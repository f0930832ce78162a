/* A group's members on this node: how they join, call and leave, and how they are told. */
#include <string.h>

#include "base/memory.h"
#include "collective/atlas.h"
#include "collective/channel.h"

/* A site that has failed tells the leader why, which is worth waiting for. */
#define ACCUSAL_NS (100 * MILLISECOND_NS)

/* What is sent still goes, but no member's memory is touched again. */
static void halt(struct group *group)
{
	if (group->state == GROUP_FAILED)
		return;
	group->state = GROUP_FAILED;
	round_abandon(group);
	channels_release(group);
	tether_release(group);
	timer_cancel(&group->accusal);
	if (group->atlas != NULL)
		atlas_free(group->atlas);
	if (group->next_atlas != NULL)
		atlas_free(group->next_atlas);
	group->atlas = group->next_atlas = NULL;
}

void group_judge(struct group *group, struct verdict verdict)
{
	if (group->state == GROUP_FAILED)
		free(verdict.text);
	else
		verdict_merge(&group->verdict, verdict);
	if (group_is_doomed(group))
		halt(group);
	group_wake(group);
}

void group_fail(struct group *group, struct verdict verdict)
{
	if (group->tether != NULL)
		verdict_send(group->tether, &verdict);
	group_judge(group, verdict);
}

/* The leader's verdict follows, so that all name the same member. */
static void accuse(void *context)
{
	struct group *group = context;

	verdict_send(group->tether, &group->suspicion);
}

void group_suspect(struct group *group, uint32_t site, const char *cause)
{
	if (group->suspicion.text != NULL)
		return;
	group->suspicion =
		verdict_make(&group->lineup, lineup_ranks(&group->lineup, site).at[0], group->round,
			     " is lost: %s", cause != NULL ? cause : "it closed its stream");
	timer_set_after(&group->accusal, ACCUSAL_NS);
}

/* Makes one callback, after which the member may be gone. Returns false if none is due. */
static bool report(struct group_member *member)
{
	struct group *group = member->group;
	const struct group_failure failure = {group->verdict.rank, group->verdict.text};
	bool failed = group->state == GROUP_FAILED;
	bool completed = !STAILQ_EMPTY(&member->completed);
	struct operations *queue = completed ? &member->completed : &member->waiting;
	collective_done_fn *joined = member->joined;

	if (joined != NULL && group->state != GROUP_FORMING) {
		member->joined = NULL;
		joined(member->context, group->id != 0 ? NULL : &failure);
		return true;
	}
	if (!completed && (!failed || STAILQ_EMPTY(queue)))
		return false;

	struct operation *first = STAILQ_FIRST(queue);
	const struct operation operation = *first;

	STAILQ_REMOVE_HEAD(queue, link);
	free(first);
	group->collectives->counters[completed ? COLLECTIVE_OPERATIONS : COLLECTIVE_FAILED]++;
	operation.done(operation.context, completed ? NULL : &failure);
	return true;
}

static void work(void *context)
{
	struct group *group = context;
	struct ranks own = group_ranks(group);

	round_work(group);
	if (group_is_doomed(group))
		halt(group);
	for (uint32_t i = 0; i < own.count; i++)
		while (group->members[own.at[i]] != NULL && report(group->members[own.at[i]]))
			continue;
	if (group->member_count == 0)
		group_free(group);
}

static struct group *group_new(struct collectives *collectives, const struct lineup *lineup,
			       uint16_t site)
{
	struct group *group = NEW(struct group);

	group->collectives = collectives;
	group->lineup = *lineup;
	group->site = site;
	group->home = group_home(lineup->name);
	timer_init(&group->work, collectives->loop->timers, work, group);
	timer_init(&group->accusal, collectives->loop->timers, accuse, group);
	LIST_INSERT_HEAD(&collectives->groups, group, link);
	channels_init(group);
	tether_init(group);
	return group;
}

void group_free(struct group *group)
{
	halt(group);
	timer_cancel(&group->work);
	LIST_REMOVE(group, link);
	if (LIST_EMPTY(&group->collectives->groups))
		scratchpad_release(group->collectives, &group->collectives->spare);
	collectives_refund(group->collectives, GROUP_BYTES);
	free(group->verdict.text);
	free(group->suspicion.text);
	free(group);
}

/* A name is free again once its group has started. */
static struct group *find_forming(const struct collectives *collectives, const char *name)
{
	struct group *group;

	LIST_FOREACH(group, &collectives->groups, link)
		if (group->state == GROUP_FORMING && strcmp(group->lineup.name, name) == 0)
			break;
	return group;
}

static bool check_request(const struct collectives *collectives,
			  const struct group_request *request, struct lineup *lineup,
			  struct error *error)
{
	const char *own_name = neighbours_own_name(collectives->setup.neighbours);
	const struct group *group = find_forming(collectives, request->name);

	if (collectives->stopped != NULL)
		return error_set(error, "%s", collectives->stopped);
	if (!lineup_init(lineup, request->name, request->nodes, request->size, error))
		return false;
	if (request->rank >= request->size)
		return error_set(error, "there is no rank %u: they are 0 to %u", request->rank,
				 request->size - 1);
	if (strcmp(request->nodes[request->rank], own_name) != 0)
		return error_set(error, "rank %u is listed on %s, but this is %s", request->rank,
				 request->nodes[request->rank], own_name);
	if (group != NULL && !lineup_equal(lineup, &group->lineup))
		return error_set(error, "a group of this name is forming with other members");
	if (group != NULL && group->members[request->rank] != NULL)
		return error_set(error, "rank %u of this group is taken", request->rank);
	return true;
}

struct group_member *group_join(struct collectives *collectives,
				const struct group_request *request, struct error *error)
{
	struct lineup lineup;

	if (!check_request(collectives, request, &lineup, error))
		return NULL;

	struct group *group = find_forming(collectives, request->name);

	if (group == NULL && !collectives_charge(collectives, GROUP_BYTES, error))
		return NULL;

	struct group_member *member = NEW(struct group_member);

	if (group == NULL)
		group = group_new(collectives, &lineup, lineup.site_of[request->rank]);
	*member = (struct group_member){
		.group = group,
		.rank = request->rank,
		.deadline_ns =
			loop_now_ns(collectives->loop) + MIN(request->timeout_ns, JOIN_MAX_NS),
		.joined = request->joined,
		.context = request->context,
	};
	STAILQ_INIT(&member->waiting);
	STAILQ_INIT(&member->completed);
	group->members[member->rank] = member;
	group->member_count++;
	tether_announce(member);
	return member;
}

void group_leave(struct group_member *member, const char *cause)
{
	struct group *group = member->group;

	group_fail(group, cause != NULL ? verdict_make(&group->lineup, member->rank, group->round,
						       ": %s", cause)
					: verdict_make(&group->lineup, member->rank, group->round,
						       " has left the group"));
	STAILQ_CONCAT(&member->waiting, &member->completed);
	for (struct operation *each = STAILQ_FIRST(&member->waiting), *next; each; each = next) {
		next = STAILQ_NEXT(each, link);
		free(each);
	}
	group->members[member->rank] = NULL;
	group->member_count--;
	free(member);
}

bool collective_start(struct group_member *member, const struct collective_call *call,
		      collective_done_fn *done, void *context, struct error *error)
{
	struct collective_extent extent;

	if (!collective_check(call, member->group->lineup.size, member->rank, &extent, error))
		return false;

	struct operation operation = {
		.call = call_normalize(call), .done = done, .context = context};

	if (!call_check_buffers(&operation.call, member->rank, extent, error))
		return false;

	struct operation *queued = memory_copy(&operation, sizeof(operation));

	STAILQ_INSERT_TAIL(&member->waiting, queued, link);
	group_wake(member->group);
	return true;
}

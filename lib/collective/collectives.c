/* The groups of one lcore: the streams that come for them, and their jobs on other threads. */
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "collective/channel.h"
#include "collective/drill.h"
#include "collective/multicast.h"

static const struct counter_table collective_counters =
	COUNTER_TABLE("collective", COLLECTIVE_COUNTERS);

/* A stream that has yet to say what it is for. */
struct stranger {
	LIST_ENTRY(stranger) link;
	struct collectives *collectives;
	struct stream *stream;
};

struct job {
	struct task task;
	struct collectives *collectives;
	struct executor *worker;
	void (*work)(void *context);
	void (*done)(void *context);
	void *context;
};

static void finish_job(struct task *task)
{
	struct job *job = CONTAINER_OF(task, struct job, task);
	struct disks *disks = job->collectives->setup.disks;

	disks->close(disks, job->worker);
	job->collectives->pending--;
	job->done(job->context);
	free(job);
}

static void run_job(struct task *task)
{
	struct job *job = CONTAINER_OF(task, struct job, task);

	job->work(job->context);
	task_post(job->collectives->loop->executor, task, finish_job);
}

void collectives_delegate(struct collectives *collectives, void (*work)(void *context),
			  void (*done)(void *context), void *context)
{
	struct disks *disks = collectives->setup.disks;
	struct job *job = NEW(struct job);

	*job = (struct job){.collectives = collectives,
			    .worker = disks->open(disks),
			    .work = work,
			    .done = done,
			    .context = context};
	collectives->pending++;
	task_post(job->worker, &job->task, run_job);
}

void collectives_keep_to_links(const struct collectives *collectives, struct stream *stream,
			       unsigned int least)
{
	const struct neighbour *peer =
		neighbours_find(collectives->setup.neighbours, stream_peer(stream));
	unsigned int direct = 0;

	for (size_t i = 0; peer != NULL && i < peer->link_count; i++)
		direct += !endpoint_is_routed(&peer->links[i].endpoint);
	stream_limit_paths(stream, MAX(direct, least));
}

bool collectives_charge(struct collectives *collectives, uint64_t bytes, struct error *error)
{
	if (atomic_fetch_add(collectives->setup.held_bytes, bytes) + bytes <= GROUPS_MEMORY_MAX)
		return true;
	collectives_refund(collectives, bytes);
	return error_set(
		error, "the groups of a node may hold 4 GiB, and too little is left for another %s",
		format_size(bytes).text);
}

void collectives_refund(struct collectives *collectives, uint64_t bytes)
{
	atomic_fetch_sub(collectives->setup.held_bytes, bytes);
}

struct group *collectives_find(const struct collectives *collectives, uint64_t id)
{
	struct group *group;

	/* Its sites on other nodes have the same id, but no lcore has two. */
	LIST_FOREACH(group, &collectives->groups, link)
		if (group->id == id && id != 0 && group->state != GROUP_FAILED)
			break;
	return group;
}

static void forget_stranger(void *context, const char *cause UNUSED)
{
	struct stranger *stranger = context;

	LIST_REMOVE(stranger, link);
	free(stranger);
}

static const char *admit(struct collectives *collectives, struct stream *stream,
			 struct reader *reader)
{
	uint8_t type = read_u8(reader);

	if (read_u8(reader) != COLLECTIVE_VERSION)
		return "it speaks another version of the protocol for groups";
	if (collectives->stopped != NULL)
		return collectives->stopped;
	if (type == GROUP_ATTACH)
		return channel_admit(collectives, stream, reader) ? NULL : "its group has ended";
	if ((type == GROUP_JOIN && leader_admit(collectives, stream, reader)) ||
	    (type == GROUP_INVITE && drill_admit(collectives, stream, reader)))
		return NULL;
	collectives->counters[COLLECTIVE_DROP_MALFORMED]++;
	return "it could not read the request";
}

static void hear_stranger(void *context, const uint8_t *data, size_t length)
{
	struct stranger *stranger = context;
	struct reader reader = reader_of(data, length);
	const char *refusal = admit(stranger->collectives, stranger->stream, &reader);

	if (refusal != NULL)
		stream_abort(stranger->stream, refusal);
	forget_stranger(stranger, NULL);
}

static void accept_stream(void *context, struct stream *stream)
{
	static const struct stream_handlers handlers = {.message = hear_stranger,
							.closed = forget_stranger};
	struct collectives *collectives = context;
	struct stranger *stranger = NEW(struct stranger);

	stranger->collectives = collectives;
	stranger->stream = stream;
	LIST_INSERT_HEAD(&collectives->strangers, stranger, link);
	stream_adopt(stream, &handlers, stranger);
}

struct collectives *collectives_new(const struct collectives_setup *setup)
{
	struct collectives *collectives = NEW(struct collectives);

	collectives->setup = *setup;
	collectives->loop = net_loop(setup->net);
	collectives->counters = counters_of(&collectives->loop->counters, &collective_counters);
	streams_serve(setup->streams, SERVICE_COLLECTIVE, accept_stream, collectives);
	casts_serve(setup->casts, CAST_SERVICE_COLLECTIVE, multicast_accept, collectives);
	return collectives;
}

void collectives_stop(struct collectives *collectives, const char *cause)
{
	struct group *group;

	if (collectives->stopped == NULL)
		collectives->stopped = string_copy(cause);
	LIST_FOREACH(group, &collectives->groups, link)
		group_fail(group, verdict_make(&group->lineup, group_ranks(group).at[0],
					       group->round, ": %s", cause));
}

bool collectives_idle(const struct collectives *collectives)
{
	return collectives->pending == 0 && LIST_EMPTY(&collectives->drills);
}

void collectives_free(struct collectives *collectives)
{
	struct stranger *stranger, *next_stranger;
	struct group *group, *next_group;

	for (group = LIST_FIRST(&collectives->groups); group != NULL; group = next_group) {
		next_group = LIST_NEXT(group, link);
		group_free(group);
	}
	for (stranger = LIST_FIRST(&collectives->strangers); stranger; stranger = next_stranger) {
		next_stranger = LIST_NEXT(stranger, link);
		stream_close(stranger->stream);
		free(stranger);
	}
	leaders_free(collectives);
	streams_serve(collectives->setup.streams, SERVICE_COLLECTIVE, NULL, NULL);
	free(collectives->stopped);
	free(collectives);
}

uint8_t group_home(const char *name)
{
	unsigned int sum = 0;

	while (*name != '\0')
		sum = 31 * sum + (uint8_t)*name++;
	return (uint8_t)sum;
}

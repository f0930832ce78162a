#include "collective/multicast.h"

#include <string.h>

#include "base/memory.h"
#include "collective/atlas.h"

/* Less is done sooner on streams, which need not join a group or find the rate. */
#define MULTICAST_MIN_BYTES (UINT64_C(1) << 20)
/* A cast takes about 30 hops' delays longer than warm streams, which should be a small part. */
#define MULTICAST_MIN_DELAYS 512
#define MULTICAST_MIN_SITES 3

struct multicast {
	struct cast_store store;
	struct collectives *collectives;
	struct group *group; /* NULL once it has let go */
	struct term *term;
	struct cast *cast; /* NULL until it begins */
	struct timer finishing;
};

static const char abandoned[] = "its group has failed";

static struct multicast *multicast_of(struct cast_store *store)
{
	return CONTAINER_OF(store, struct multicast, store);
}

static uint32_t root_site(const struct group *group)
{
	return group->lineup.site_of[group->script->call->root];
}

static void complete_io(struct task *task)
{
	struct cast_io *io = CONTAINER_OF(task, struct cast_io, task);
	const struct multicast *multicast = io->context;

	cast_io_done(io, multicast->group != NULL ? NULL : abandoned);
}

static void post_completion(struct multicast *multicast, struct cast_io *io)
{
	io->context = multicast;
	task_post(multicast->collectives->loop->executor, &io->task, complete_io);
}

static void read_memory(struct cast_store *store, struct cast_io *io)
{
	struct multicast *multicast = multicast_of(store);

	if (multicast->group != NULL)
		memcpy(io->data, multicast->term->data + io->offset, io->length);
	post_completion(multicast, io);
}

static void write_memory(struct cast_store *store, struct cast_io *io)
{
	struct multicast *multicast = multicast_of(store);

	if (multicast->group != NULL) {
		memcpy(multicast->term->data + io->offset, io->data, io->length);
		term_arrive(multicast->group->script, multicast->term, io->length);
	}
	post_completion(multicast, io);
}

static void answer(void *context)
{
	struct multicast *multicast = context;

	cast_sink_done(multicast->cast, true, "", 0);
}

static void finish(struct cast_store *store)
{
	timer_set_now(&multicast_of(store)->finishing);
}

static void end(struct multicast *multicast)
{
	struct group *group = multicast->group;

	if (group != NULL) {
		group->multicast = NULL;
		group_wake(group);
	}
	multicast->collectives->pending--;
	timer_cancel(&multicast->finishing);
	free(multicast);
}

/* A sink repairs others from its member's memory until now. */
static void release_sink(struct cast_store *store)
{
	struct multicast *multicast = multicast_of(store);
	struct group *group = multicast->group;

	if (group != NULL && multicast->term->arrived == multicast->term->parcel->length)
		group->script->unfinished--;
	else if (group != NULL)
		group_suspect(group, root_site(group), "its broadcast broke off");
	end(multicast);
}

static void release_source(struct cast_store *store UNUSED)
{
}

static void sent(void *context, const struct cast_result *results,
		 const struct cast_progress *progress)
{
	struct multicast *multicast = context;
	struct group *group = multicast->group;
	size_t i = 0;

	while (i < progress->members && results[i].outcome == CAST_DELIVERED)
		i++;
	if (group != NULL && i == progress->members)
		group->script->unfinished--;
	else if (group != NULL)
		group_suspect(group, i + (i >= group->site), (const char *)results[i].answer);
	end(multicast);
}

bool multicast_suits(const struct group *group, const struct collective_call *call)
{
	const struct chart *chart = atlas_chart(group->atlas);

	return call->operation == PLAN_BROADCAST && call->bytes >= MULTICAST_MIN_BYTES &&
	       group->lineup.site_count >= MULTICAST_MIN_SITES && chart->multicast &&
	       call->bytes >= chart_bytes_in(chart, MULTICAST_MIN_DELAYS * group->delay_ns);
}

void multicast_prepare(struct group *group)
{
	struct multicast *multicast = NEW(struct multicast);

	multicast->store = (struct cast_store){read_memory, write_memory, finish,
					       root_site(group) == group->site ? release_source
									       : release_sink};
	multicast->collectives = group->collectives;
	multicast->group = group;
	multicast->term = SLIST_FIRST(&group->script->parcels)->terms;
	timer_init(&multicast->finishing, group->collectives->loop->timers, answer, multicast);
	group->multicast = multicast;
	group->script->unfinished++;
}

void multicast_start(struct group *group)
{
	const char *nodes[GROUP_MEMBERS_MAX];
	struct writer description = {0};
	size_t count = 0;

	if (root_site(group) != group->site)
		return;
	for (uint32_t site = 0; site < group->lineup.site_count; site++)
		if (site != group->site)
			nodes[count++] = group->lineup.nodes[site];
	write_u64(&description, group->id);
	write_u64(&description, group->round);
	group->collectives->pending++;
	group->collectives->counters[COLLECTIVE_MULTICASTS]++;
	group->multicast->cast = cast_start(group->collectives->setup.casts,
					    &(struct cast_request){
						    .service = CAST_SERVICE_COLLECTIVE,
						    .members = nodes,
						    .member_count = count,
						    .description = description.data,
						    .description_length = description.length,
						    .source = &group->multicast->store,
						    .length = group->script->slice,
						    .home = group->home,
						    .fanout = CAST_FANOUT_DEFAULT,
						    .done = sent,
						    .context = group->multicast,
					    });
	free(description.data);
}

void multicast_abandon(struct multicast *multicast)
{
	multicast->group->multicast = NULL;
	multicast->group = NULL;
	if (multicast->cast != NULL)
		cast_cancel(multicast->cast, abandoned);
	else
		free(multicast);
}

struct cast_store *multicast_accept(void *context, struct cast *cast,
				    const struct cast_offer *offer, struct error *error)
{
	struct reader reader = reader_of(offer->description, offer->description_length);
	struct group *group = collectives_find(context, read_u64(&reader));
	uint64_t round = read_u64(&reader);

	if (group == NULL || !reader_done(&reader) || round != group->round ||
	    group->multicast == NULL || group->multicast->cast != NULL ||
	    root_site(group) == group->site || offer->length != group->script->slice) {
		error_set(error, "it is not in this broadcast");
		return NULL;
	}
	group->collectives->pending++;
	group->multicast->cast = cast;
	return &group->multicast->store;
}

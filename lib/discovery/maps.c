/* One lcore's view of the map. */
#include "base/memory.h"
#include "discovery/state.h"

struct maps {
	struct loop *loop;
	const struct neighbours *neighbours;
	struct edition *edition;
	struct map map; /* has no topology until it is asked for */
	bool flat;	/* found once, as every look-up of a neighbour asks */
	TAILQ_HEAD(, map_watch) watches;
};

struct posted_edition {
	struct task task;
	struct maps *maps;
	struct edition *edition;
};

struct maps *maps_new(struct net *net, struct neighbours *neighbours)
{
	struct maps *maps = NEW(struct maps);

	maps->loop = net_loop(net);
	maps->neighbours = neighbours;
	TAILQ_INIT(&maps->watches);
	return maps;
}

static bool is_on_segment(const struct node_record *record, const struct record_end *other)
{
	for (size_t i = 0; i < record->end_count; i++)
		if (record_ends(record)[i].leader == other->leader &&
		    record_ends(record)[i].leader_port == other->leader_port)
			return true;
	return false;
}

static bool is_on_segments_of(const struct node_record *record, const struct node_record *other)
{
	for (size_t i = 0; i < other->end_count; i++)
		if (!is_on_segment(record, &record_ends(other)[i]))
			return false;
	return true;
}

static bool is_flat(const struct record_set *records)
{
	for (size_t i = 1; records->count > 2 && i < records->count; i++)
		if (!is_on_segments_of(records->at[i], records->at[0]) ||
		    !is_on_segments_of(records->at[0], records->at[i]))
			return false;
	return true;
}

/* Takes over the reference. */
static void hold(struct maps *maps, struct edition *edition)
{
	maps->edition = edition;
	maps->flat = is_flat(&edition->records);
}

void maps_start(struct maps *maps, struct edition *edition)
{
	hold(maps, edition_retain(edition));
}

void maps_free(struct maps *maps)
{
	map_release(&maps->map);
	edition_release(maps->edition);
	free(maps);
}

const struct map *maps_current(struct maps *maps)
{
	if (maps->map.topology == NULL)
		map_build(&maps->map, maps->edition, neighbours_own_incarnation(maps->neighbours),
			  maps->loop->log);
	return &maps->map;
}

uint64_t maps_version(const struct maps *maps)
{
	return maps->edition->version.number;
}

bool maps_is_flat(const struct maps *maps)
{
	return maps->flat;
}

void maps_each_node(const struct maps *maps,
		    void (*each)(void *context, const char *name, const struct map_node *node),
		    void *context)
{
	for (size_t i = 0; i < maps->edition->records.count; i++) {
		const struct node_record *record = maps->edition->records.at[i];
		const struct map_node node = record_node(record);

		each(context, record_name(record).text, &node);
	}
}

void maps_watch(struct maps *maps, struct map_watch *watch)
{
	TAILQ_INSERT_TAIL(&maps->watches, watch, link);
}

void maps_unwatch(struct maps *maps, struct map_watch *watch)
{
	TAILQ_REMOVE(&maps->watches, watch, link);
}

static void install(struct task *task)
{
	struct posted_edition *posted = CONTAINER_OF(task, struct posted_edition, task);
	struct maps *maps = posted->maps;
	struct map_watch *watch, *next;

	map_release(&maps->map);
	edition_release(maps->edition);
	hold(maps, posted->edition);
	free(posted);
	TAILQ_FOREACH_SAFE(watch, &maps->watches, link, next)
		watch->changed(watch);
}

void maps_post(struct maps *maps, struct edition *edition)
{
	struct posted_edition *posted = NEW(struct posted_edition);

	posted->maps = maps;
	posted->edition = edition_retain(edition);
	task_post(maps->loop->executor, &posted->task, install);
}

/* One lcore's view of the map. */
#include "base/memory.h"
#include "discovery/state.h"

/* A node that restarts is its own namesake until its contacts miss it, which may take 3 s. */
#define NAMESAKE_PATIENCE_NS (10 * SECOND_NS)

struct maps {
	struct loop *loop;
	const struct neighbours *neighbours;
	struct edition *edition;
	struct map map; /* has no topology until it is asked for */
	bool flat;	/* found once, as every look-up of a neighbour asks */
	TAILQ_HEAD(, map_watch) watches;
	struct edition *suspect; /* had a name twice; NULL unless the timer is set */
	struct timer namesake_timer;
};

struct posted_edition {
	struct task task;
	struct maps *maps;
	struct edition *edition;
};

static void suspect_namesakes(struct maps *maps)
{
	if (maps->suspect != NULL || maps->map.topology->node_count == maps->edition->records.count)
		return;
	maps->suspect = edition_retain(maps->edition);
	timer_set_after(&maps->namesake_timer, NAMESAKE_PATIENCE_NS);
}

static void report_namesakes(void *context)
{
	struct maps *maps = context;
	const struct map *map = maps_current(maps);
	struct edition *earlier = maps->suspect;

	for (size_t i = 0; i < maps->edition->records.count; i++) {
		struct record_name name = record_name(maps->edition->records.at[i]);
		uint64_t node = record_incarnation(maps->edition->records.at[i]);
		uint64_t shown =
			map->nodes[topology_find_node(map->topology, name.text)].incarnation;

		if (node != shown && record_set_find(&earlier->records, node) != NULL &&
		    record_set_find(&earlier->records, shown) != NULL)
			log_event(maps->loop->log, LOG_LEVEL_WARNING,
				  "two nodes are named %s, and the map shows only one", name.text);
	}
	maps->suspect = NULL;
	if (earlier != maps->edition)
		suspect_namesakes(maps);
	edition_release(earlier);
}

struct maps *maps_new(struct net *net, struct neighbours *neighbours)
{
	struct maps *maps = NEW(struct maps);

	maps->loop = net_loop(net);
	maps->neighbours = neighbours;
	TAILQ_INIT(&maps->watches);
	timer_init(&maps->namesake_timer, maps->loop->timers, report_namesakes, maps);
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
	timer_cancel(&maps->namesake_timer);
	if (maps->suspect != NULL)
		edition_release(maps->suspect);
	map_release(&maps->map);
	edition_release(maps->edition);
	free(maps);
}

const struct map *maps_current(struct maps *maps)
{
	if (maps->map.topology == NULL) {
		map_build(&maps->map, maps->edition, neighbours_own_incarnation(maps->neighbours));
		suspect_namesakes(maps);
	}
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

/* Only the nodes that are away are stored here. The neighbour table has the others. */
#include "node/roster.h"

#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "node/roster_file.h"
#include "transfer/transfer.h"

/* The first change is saved at once. A cluster that is starting makes many, which share a write. */
#define SAVE_INTERVAL_NS (250 * MILLISECOND_NS)
#define SAVE_RETRY_NS (30 * SECOND_NS)

struct absentee {
	UT_hash_handle hh;
	struct known_node node;
};

struct roster {
	struct roster_setup setup;
	struct neighbour_watch watch;
	struct absentee *absent;
	char *path;
	char *next_path; /* or NULL; taken at the next save, since a write may be using `path` */
	bool stopped;
	bool changed; /* perhaps, since `text` was made */

	struct timer timer;
	uint64_t next_save_ns;
	struct executor *disk; /* while a write runs, which owns the rest */
	struct task task;
	char *text;
	bool failed;
};

static struct absentee *find_absent(const struct roster *roster, const char *name)
{
	struct absentee *absentee;

	HASH_FIND_STR(roster->absent, name, absentee);
	return absentee;
}

static void remove_absent(struct roster *roster, struct absentee *absentee)
{
	HASH_DEL(roster->absent, absentee);
	free(absentee);
}

static void add_absent(struct roster *roster, const struct known_node *node)
{
	if (find_absent(roster, node->name) != NULL ||
	    strcmp(node->name, neighbours_own_name(roster->setup.neighbours)) == 0)
		return;
	if (HASH_COUNT(roster->absent) == NODES_MAX) {
		log_event(roster->setup.loop->log, LOG_LEVEL_WARNING,
			  "forgetting %s, since %d nodes are away", roster->absent->node.name,
			  NODES_MAX);
		remove_absent(roster, roster->absent);
	}

	struct absentee *absentee = NEW(struct absentee);

	absentee->node = *node;
	HASH_ADD_STR(roster->absent, node.name, absentee);
}

static struct known_node describe(const struct neighbour *neighbour, bool present)
{
	struct known_node node = {.has_inbox = neighbour->has_inbox, .present = present};

	memcpy(node.name, neighbour->name, sizeof(node.name));
	return node;
}

static int by_name(const void *a, const void *b)
{
	return strverscmp(((const struct known_node *)a)->name,
			  ((const struct known_node *)b)->name);
}

struct known_node *roster_list(const struct roster *roster, size_t *count)
{
	const struct neighbours *neighbours = roster->setup.neighbours;
	struct known_node *nodes = NEW_ARRAY(struct known_node, neighbours_count(neighbours) +
									HASH_COUNT(roster->absent));

	*count = 0;
	for (const struct neighbour *at = NULL; (at = neighbours_next(neighbours, at)) != NULL;)
		nodes[(*count)++] = describe(at, true);
	for (const struct absentee *at = roster->absent; at != NULL; at = at->hh.next)
		nodes[(*count)++] = at->node;
	qsort(nodes, *count, sizeof(*nodes), by_name);
	return nodes;
}

static void plan_save(struct roster *roster)
{
	if (roster->changed && roster->disk == NULL)
		timer_set(&roster->timer, roster->stopped ? 0 : roster->next_save_ns);
}

static void note_change(struct roster *roster)
{
	if (roster->path == NULL || roster->stopped || roster->changed)
		return;
	roster->changed = true;
	plan_save(roster);
}

static void saved(struct task *task)
{
	struct roster *roster = CONTAINER_OF(task, struct roster, task);

	roster->setup.disks->close(roster->setup.disks, roster->disk);
	roster->disk = NULL;
	roster->next_save_ns = loop_now_ns(roster->setup.loop) +
			       (roster->failed ? SAVE_RETRY_NS : SAVE_INTERVAL_NS);
	roster->changed |= roster->failed && !roster->stopped;
	plan_save(roster);
}

static void write_file(struct task *task)
{
	struct roster *roster = CONTAINER_OF(task, struct roster, task);
	struct loop *loop = roster->setup.loop;
	struct error error;

	roster->failed =
		!roster_file_write(roster->path, roster->text, !roster->setup.skip_sync, &error);
	if (roster->failed)
		log_event(loop->log, LOG_LEVEL_ERROR, "%s", error.text);
	task_post(loop->executor, task, saved);
}

static bool take_next_path(struct roster *roster)
{
	if (roster->next_path == NULL)
		return false;
	free(roster->path);
	roster->path = roster->next_path;
	roster->next_path = NULL;
	return true;
}

static void save(void *context)
{
	struct roster *roster = context;
	size_t count;
	struct known_node *nodes = roster_list(roster, &count);
	char *text = roster_file_format(nodes, count);

	roster->changed = false;
	if (take_next_path(roster) || roster->failed || strcmp(text, roster->text) != 0) {
		free(roster->text);
		roster->text = string_copy(text);
		roster->disk = roster->setup.disks->open(roster->setup.disks);
		task_post(roster->disk, &roster->task, write_file);
	} else {
		roster->next_save_ns = loop_now_ns(roster->setup.loop) + SAVE_INTERVAL_NS;
	}
	free(text);
	free(nodes);
}

static void neighbour_changed(struct neighbour_watch *watch, const struct neighbour *neighbour,
			      bool present)
{
	struct roster *roster = CONTAINER_OF(watch, struct roster, watch);
	struct absentee *absentee = find_absent(roster, neighbour->name);

	if (!present) {
		struct known_node node = describe(neighbour, false);

		add_absent(roster, &node);
		return;
	}
	if (absentee != NULL)
		remove_absent(roster, absentee);
	note_change(roster);
}

bool roster_forget(struct roster *roster, const char *name, struct error *error)
{
	struct absentee *absentee = find_absent(roster, name);

	if (strcmp(name, neighbours_own_name(roster->setup.neighbours)) == 0)
		return error_set(error, "%s is this node", name);
	if (neighbours_find(roster->setup.neighbours, name) != NULL)
		return error_set(error, "%s is up, and would be found again; stop it first", name);
	if (absentee == NULL)
		return error_set(error, "no node \"%s\" is remembered", name);
	remove_absent(roster, absentee);
	note_change(roster);
	return true;
}

static bool load(struct roster *roster, struct error *error)
{
	struct known_node *nodes;
	size_t count;
	bool ok = roster_file_read(roster->path, &nodes, &count, error);

	for (size_t i = 0; i < count; i++)
		add_absent(roster, &nodes[i]);
	roster->text = roster_file_format(nodes, count);
	free(nodes);
	return ok;
}

void roster_set_key(struct roster *roster, const struct secret *key)
{
	if (roster->path == NULL)
		return;
	free(roster->next_path);
	roster->next_path = roster_file_path(roster->setup.folder, key);
	if (strcmp(roster->next_path, roster->path) != 0) {
		note_change(roster);
	} else {
		free(roster->next_path);
		roster->next_path = NULL;
	}
}

struct roster *roster_new(const struct roster_setup *setup, struct error *error)
{
	struct roster *roster = NEW(struct roster);

	roster->setup = *setup;
	roster->watch.changed = neighbour_changed;
	neighbours_watch(setup->neighbours, &roster->watch);
	timer_init(&roster->timer, setup->loop->timers, save, roster);
	if (setup->folder == NULL)
		return roster;
	roster->path = roster_file_path(setup->folder, setup->key);
	if (setup->second_key != NULL && access(roster->path, F_OK) < 0) {
		free(roster->path);
		roster->path = roster_file_path(setup->folder, setup->second_key);
	}
	if (!load(roster, error)) {
		roster_free(roster);
		return NULL;
	}
	roster_set_key(roster, setup->key);
	return roster;
}

void roster_stop(struct roster *roster)
{
	roster->stopped = true;
	plan_save(roster);
}

bool roster_idle(const struct roster *roster)
{
	return !roster->changed && roster->disk == NULL;
}

void roster_free(struct roster *roster)
{
	struct absentee *absentee = roster->absent;

	HASH_CLEAR(hh, roster->absent);
	for (struct absentee *next; absentee != NULL; absentee = next) {
		next = absentee->hh.next;
		free(absentee);
	}
	neighbours_unwatch(roster->setup.neighbours, &roster->watch);
	timer_cancel(&roster->timer);
	free(roster->path);
	free(roster->next_path);
	free(roster->text);
	free(roster);
}

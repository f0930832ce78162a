#include "base/hash.h"
#include "base/memory.h"
#include "net/neighbour_change.h"

struct entry {
	struct neighbour neighbour;
	UT_hash_handle hh;
};

struct neighbours {
	struct executor *executor;
	struct neighbour self;
	struct entry *entries;
	const struct neighbours *base; /* these two are NULL unless it is a view */
	struct neighbour_view *view;
	TAILQ_HEAD(, neighbour_watch) watches;
};

struct posted_change {
	struct task task;
	struct neighbours *neighbours;
	struct neighbour_change change;
};

struct neighbours *neighbours_new(struct net *net, const char *own_name)
{
	struct neighbours *neighbours = NEW(struct neighbours);

	neighbours->executor = net_loop(net)->executor;
	snprintf(neighbours->self.name, NODE_NAME_SIZE, "%s", own_name);
	TAILQ_INIT(&neighbours->watches);
	return neighbours;
}

struct neighbours *neighbours_new_view(const struct neighbours *base, struct neighbour_view *view)
{
	struct neighbours *neighbours = NEW(struct neighbours);

	memcpy(neighbours->self.name, base->self.name, NODE_NAME_SIZE);
	neighbours->base = base;
	neighbours->view = view;
	TAILQ_INIT(&neighbours->watches);
	return neighbours;
}

static void free_entry(struct entry *entry)
{
	free(entry->neighbour.links);
	free(entry);
}

void neighbours_free(struct neighbours *neighbours)
{
	struct entry *entry = neighbours->entries;

	HASH_CLEAR(hh, neighbours->entries);
	for (struct entry *next; entry != NULL; entry = next) {
		next = entry->hh.next;
		free_entry(entry);
	}
	free(neighbours->self.links);
	free(neighbours);
}

const char *neighbours_own_name(const struct neighbours *neighbours)
{
	return neighbours->self.name;
}

uint64_t neighbours_own_incarnation(const struct neighbours *neighbours)
{
	return (neighbours->base != NULL ? neighbours->base : neighbours)->self.incarnation;
}

const struct neighbour *neighbours_self(const struct neighbours *neighbours)
{
	return &neighbours->self;
}

void neighbours_set_own_incarnation(struct neighbours *neighbours, uint64_t incarnation)
{
	neighbours->self.incarnation = incarnation;
}

size_t neighbours_count(const struct neighbours *neighbours)
{
	if (neighbours->view != NULL)
		return neighbours->view->count(neighbours->view);
	return HASH_COUNT(neighbours->entries);
}

static struct entry *find(const struct neighbours *neighbours, const char *name)
{
	struct entry *entry;

	HASH_FIND_STR(neighbours->entries, name, entry);
	return entry;
}

static const struct neighbour *neighbour_of(const struct entry *entry)
{
	return entry != NULL ? &entry->neighbour : NULL;
}

const struct neighbour *neighbours_find(const struct neighbours *neighbours, const char *name)
{
	if (neighbours->view != NULL)
		return neighbours->view->find(neighbours->view, name);
	return neighbour_of(find(neighbours, name));
}

const struct neighbour *neighbours_next(const struct neighbours *neighbours,
					const struct neighbour *previous)
{
	if (neighbours->view != NULL)
		return neighbours->view->next(neighbours->view, previous);
	return neighbour_of(previous == NULL
				    ? neighbours->entries
				    : CONTAINER_OF(previous, struct entry, neighbour)->hh.next);
}

void neighbours_watch(struct neighbours *neighbours, struct neighbour_watch *watch)
{
	TAILQ_INSERT_TAIL(&neighbours->watches, watch, link);
}

void neighbours_unwatch(struct neighbours *neighbours, struct neighbour_watch *watch)
{
	TAILQ_REMOVE(&neighbours->watches, watch, link);
}

void neighbours_tell(struct neighbours *neighbours, const struct neighbour *neighbour, bool present)
{
	struct neighbour_watch *watch;
	struct neighbour_watch *next;

	TAILQ_FOREACH_SAFE(watch, &neighbours->watches, link, next)
		watch->changed(watch, neighbour, present);
}

static uint64_t rank(const struct endpoint *endpoint)
{
	return (uint64_t)endpoint->port << 48 |
	       (uint64_t)rte_be_to_cpu_32(endpoint->address) << 16 | endpoint->udp_port;
}

/* Where the link to this endpoint is, or belongs. */
static size_t place_of(const struct neighbour *neighbour, const struct endpoint *endpoint)
{
	size_t i = 0;

	while (i < neighbour->link_count && rank(&neighbour->links[i].endpoint) < rank(endpoint))
		i++;
	return i;
}

static void set_link(struct neighbour *neighbour, const struct neighbour_link *link)
{
	size_t place = place_of(neighbour, &link->endpoint);
	size_t count = neighbour->link_count;

	if (place == count || !endpoint_equal(&neighbour->links[place].endpoint, &link->endpoint)) {
		size_t capacity = count;

		RESERVE(neighbour->links, capacity, count + 1);
		memmove(&neighbour->links[place + 1], &neighbour->links[place],
			(count - place) * sizeof(*link));
		neighbour->link_count++;
	}
	neighbour->links[place] = *link;
}

static void remove_link(struct neighbour *neighbour, const struct neighbour_link *link)
{
	size_t place = place_of(neighbour, &link->endpoint);

	neighbour->link_count--;
	memmove(&neighbour->links[place], &neighbour->links[place + 1],
		(neighbour->link_count - place) * sizeof(*link));
}

static const struct neighbour *apply_loop(struct neighbours *neighbours,
					  const struct neighbour_change *change)
{
	struct neighbour_watch *watch;

	if (change->up)
		set_link(&neighbours->self, &change->link);
	else
		remove_link(&neighbours->self, &change->link);
	TAILQ_FOREACH(watch, &neighbours->watches, link)
		if (watch->looped != NULL)
			watch->looped(watch);
	return &neighbours->self;
}

const struct neighbour *neighbours_apply(struct neighbours *neighbours,
					 const struct neighbour_change *change)
{
	if (change->neighbour.incarnation == neighbours->self.incarnation)
		return apply_loop(neighbours, change);

	struct entry *entry = find(neighbours, change->neighbour.name);

	if (entry == NULL) {
		entry = NEW(struct entry);
		entry->neighbour = change->neighbour;
		entry->neighbour.link_count = 0;
		entry->neighbour.links = NULL;
		HASH_ADD_STR(neighbours->entries, neighbour.name, entry);
	}
	if (change->up) {
		set_link(&entry->neighbour, &change->link);
	} else if (entry->neighbour.link_count > 1) {
		remove_link(&entry->neighbour, &change->link);
	} else {
		HASH_DEL(neighbours->entries, entry);
		entry->neighbour.may_return = change->neighbour.may_return;
		neighbours_tell(neighbours, &entry->neighbour, false);
		free_entry(entry);
		return NULL;
	}
	neighbours_tell(neighbours, &entry->neighbour, true);
	return &entry->neighbour;
}

static void apply_posted(struct task *task)
{
	struct posted_change *posted = CONTAINER_OF(task, struct posted_change, task);

	neighbours_apply(posted->neighbours, &posted->change);
	free(posted);
}

void neighbours_post(struct neighbours *neighbours, const struct neighbour_change *change)
{
	struct posted_change *posted = NEW(struct posted_change);

	posted->neighbours = neighbours;
	posted->change = *change;
	task_post(neighbours->executor, &posted->task, apply_posted);
}

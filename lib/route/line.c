/*
 * A line joins two nodes, in both directions. It has a route only while it is in use, and whichever
 * end has something to send sets one up.
 */
#include <stdio.h>

#include "base/memory.h"
#include "route/internal.h"

/* Twice the time between TCP's keepalives, so a line stays open while a path runs along it. */
#define IDLE_NS (30 * SECOND_NS)

struct forest line_paths(const struct map *map, uint32_t from, uint32_t to, size_t *forwarded)
{
	struct forest paths = tree_paths(map->topology, from, to, LINES_MAX);

	*forwarded = 0;
	for (size_t i = 0; i < paths.count; i++) {
		struct tree path = paths.trees[i];

		if (path.hop_count == 1)
			continue;
		paths.trees[i] = paths.trees[*forwarded];
		paths.trees[(*forwarded)++] = path;
	}
	return paths;
}

/* When paths are lost, lines double up on those that are left, so that no connection breaks. */
static struct seating plan_line(struct outlet *outlet)
{
	const struct line *line = CONTAINER_OF(outlet, struct line, outlet);
	const struct map *map = maps_current(outlet->routes->maps);
	uint32_t peer = topology_find_node(map->topology, line->peer);
	struct seating plan = {0};
	size_t forwarded;

	if (peer == TOPOLOGY_NONE || peer == map->self)
		return plan;

	/* Both ends plan from the opener's side, and so agree. */
	struct forest paths = line->ours ? line_paths(map, map->self, peer, &forwarded)
					 : line_paths(map, peer, map->self, &forwarded);

	for (size_t i = 0; i < paths.count && plan.count == 0; i++) {
		struct tree *path = &paths.trees[(outlet->line.rank + i) % paths.count];

		if (!seating_fits(map, path, outlet->line.mtu))
			continue;
		if (!line->ours)
			seating_reverse_path(map->topology, path);
		plan = seating_of_tree(map->topology, path, NULL);
	}
	forest_release(&paths);
	return plan;
}

static void line_free(struct line *line)
{
	TAILQ_REMOVE(&line->outlet.routes->lines, line, link);
	timer_cancel(&line->idle);
	outlet_release(&line->outlet);
	free(line);
}

static void check_idle(void *context)
{
	struct line *line = context;
	struct outlet *outlet = &line->outlet;

	if (!outlet->used) {
		outlet->routes->counters[ROUTE_EXPIRED] += outlet->wanted;
		outlet_rest(outlet);
	}
	outlet->used = false;
	if (outlet->wanted || outlet->channel != NULL)
		timer_set_after(&line->idle, IDLE_NS);
	else if (!line->ours && !peers_has(outlet->routes->peers, line->peer))
		line_free(line);
}

static void watch_idleness(struct outlet *outlet)
{
	struct line *line = CONTAINER_OF(outlet, struct line, outlet);

	if (!timer_is_set(&line->idle))
		timer_set_after(&line->idle, IDLE_NS);
}

static struct line *line_new(struct routes *routes, const char *peer, struct line_terms terms,
			     uint64_t id)
{
	static const struct outlet_ops ops = {plan_line, watch_idleness};
	struct line *line = NEW(struct line);

	outlet_init(&line->outlet, routes, &ops, id);
	line->outlet.is_line = true;
	line->outlet.line = terms;
	line->ours = id == 0;
	snprintf(line->peer, sizeof(line->peer), "%s", peer);
	timer_init(&line->idle, routes->loop->timers, check_idle, line);
	TAILQ_INSERT_TAIL(&routes->lines, line, link);
	return line;
}

struct line *line_open(struct routes *routes, const char *peer, struct line_terms terms)
{
	return line_new(routes, peer, terms, 0);
}

struct outlet *line_accept(struct routes *routes, const struct setup *setup)
{
	struct outlet *outlet = outlet_find(routes, setup->endpoint_id);

	if (outlet == NULL && setup->endpoint_id != 0)
		return &line_new(routes, setup->root, setup->line, setup->endpoint_id)->outlet;
	if (outlet == NULL || !outlet->is_line ||
	    strcmp(CONTAINER_OF(outlet, struct line, outlet)->peer, setup->root) != 0)
		return NULL;
	return outlet;
}

void lines_close(struct routes *routes, const char *peer)
{
	struct line *line, *next;

	TAILQ_FOREACH_SAFE(line, &routes->lines, link, next)
		if (peer == NULL || strcmp(line->peer, peer) == 0)
			line_free(line);
}

/*
 * The table of nodes that the layers above see: the adjacent ones, and the rest of the map. A node
 * has an entry here only if it is far, or if its lines have been asked for, so behind a switch this
 * holds nothing.
 */
#include <stdio.h>

#include "base/memory.h"
#include "route/internal.h"

/* As long as an association waits for a silent peer. */
#define GRACE_NS (3 * SECOND_NS)

struct peer {
	struct neighbour neighbour;
	UT_hash_handle hh;
	bool far;	     /* not adjacent */
	bool has_left;	     /* it said goodbye or was long silent, so it gets no grace */
	uint64_t mapped_on;  /* the last map_serial that had it */
	uint64_t planned_on; /* the one that its links are for */
	uint64_t expires_ns; /* 0 while it is on the map */
	struct line **lines; /* by rank; NULL until it has one */
};

struct peers {
	struct neighbour_view view;
	struct routes *routes;
	struct neighbours *table;
	struct peer *by_name;
	size_t far_count;
	struct timer expiry;
};

static struct peers *peers_of(struct neighbour_view *view)
{
	return CONTAINER_OF(view, struct peers, view);
}

static struct peer *find_peer(const struct peers *peers, const char *name)
{
	struct peer *peer;

	HASH_FIND_STR(peers->by_name, name, peer);
	return peer;
}

static struct peer *add_peer(struct peers *peers, const struct neighbour *identity)
{
	struct peer *peer = NEW(struct peer);

	peer->neighbour = *identity;
	peer->neighbour.link_count = 0;
	peer->neighbour.links = NULL;
	HASH_ADD_STR(peers->by_name, neighbour.name, peer);
	return peer;
}

static void set_far(struct peers *peers, struct peer *peer, bool far)
{
	peers->far_count += (size_t)far - peer->far;
	peer->far = far;
	peer->has_left = false;
	peer->expires_ns = 0;
	peer->planned_on = 0;
	peer->neighbour.link_count = 0;
}

static void free_peer(struct peer *peer)
{
	free(peer->neighbour.links);
	free(peer->lines);
	free(peer);
}

/* `peer` is its entry, or NULL. */
static void dismiss(struct peers *peers, struct peer *peer, const struct neighbour *neighbour)
{
	if (peer != NULL) {
		set_far(peers, peer, false);
		HASH_DEL(peers->by_name, peer);
	}
	lines_close(peers->routes, neighbour->name);
	neighbours_tell(peers->table, neighbour, false);
	if (peer != NULL)
		free_peer(peer);
}

static void begin_grace(struct peers *peers, struct peer *peer)
{
	if (peer->expires_ns == 0)
		peer->expires_ns =
			loop_now_ns(peers->routes->loop) + (peer->has_left ? 0 : GRACE_NS);
	timer_set_by(&peers->expiry, peer->expires_ns);
}

static void expire(void *context)
{
	struct peers *peers = context;
	struct peer *peer, *next;

	HASH_ITER(hh, peers->by_name, peer, next) {
		if (peer->expires_ns > loop_now_ns(peers->routes->loop))
			timer_set_by(&peers->expiry, peer->expires_ns);
		else if (peer->expires_ns != 0)
			dismiss(peers, peer, &peer->neighbour);
	}
}

/* ---- Links ---- */

/* A line whose packets no longer fit its path is left to those who use it, and a new one made. */
static struct neighbour_link line_link(struct peers *peers, struct peer *peer, uint8_t rank,
				       const struct tree *path)
{
	const struct map *map = maps_current(peers->routes->maps);

	if (peer->lines == NULL)
		peer->lines = NEW_ARRAY(struct line *, LINES_MAX);
	if (peer->lines[rank] == NULL ||
	    !seating_fits(map, path, peer->lines[rank]->outlet.line.mtu))
		peer->lines[rank] = line_open(peers->routes, peer->neighbour.name,
					      (struct line_terms){rank, seating_mtu(map, path, 1)});

	const struct outlet *outlet = &peer->lines[rank]->outlet;

	return (struct neighbour_link){.endpoint = routed_endpoint(outlet->id),
				       .mtu = outlet->line.mtu};
}

static void plan_links(struct peers *peers, struct peer *peer, const struct neighbour *adjacent)
{
	const struct map *map = maps_current(peers->routes->maps);
	uint32_t node = topology_find_node(map->topology, peer->neighbour.name);
	struct neighbour *neighbour = &peer->neighbour;
	size_t direct = adjacent != NULL ? MIN(adjacent->link_count, UINT8_MAX - LINES_MAX) : 0;
	struct forest paths = {0};
	size_t forwarded = 0;

	if (node != TOPOLOGY_NONE)
		paths = line_paths(map, map->self, node, &forwarded);
	free(neighbour->links);
	neighbour->links = NEW_ARRAY(struct neighbour_link, direct + forwarded);
	neighbour->link_count = direct + forwarded;
	for (size_t i = 0; i < direct; i++)
		neighbour->links[i] = adjacent->links[i];
	for (size_t i = 0; i < forwarded; i++)
		neighbour->links[direct + i] = line_link(peers, peer, i, &paths.trees[i]);
	forest_release(&paths);
	peer->planned_on = peers->routes->map_serial;
}

/* ---- The view ---- */

static size_t count_nodes(struct neighbour_view *view)
{
	return neighbours_count(peers_of(view)->routes->adjacent) + peers_of(view)->far_count;
}

static const struct neighbour *find_node(struct neighbour_view *view, const char *name)
{
	struct peers *peers = peers_of(view);
	const struct neighbour *adjacent = neighbours_find(peers->routes->adjacent, name);
	struct peer *peer = find_peer(peers, name);

	if (peer == NULL && (adjacent == NULL || maps_is_flat(peers->routes->maps)))
		return adjacent;
	if (peer == NULL)
		peer = add_peer(peers, adjacent);
	if (peer->planned_on != peers->routes->map_serial)
		plan_links(peers, peer, adjacent);
	return &peer->neighbour;
}

static const struct neighbour *next_node(struct neighbour_view *view,
					 const struct neighbour *previous)
{
	struct peers *peers = peers_of(view);
	const struct peer *peer = previous != NULL ? find_peer(peers, previous->name) : NULL;

	if (peer != NULL && peer->far) {
		peer = peer->hh.next;
	} else {
		const struct neighbour *next = neighbours_next(peers->routes->adjacent, previous);

		if (next != NULL)
			return next;
		peer = peers->by_name;
	}
	while (peer != NULL && !peer->far)
		peer = peer->hh.next;
	return peer != NULL ? &peer->neighbour : NULL;
}

/* ---- Events ---- */

static void on_arrival(struct peers *peers, struct peer *peer, const struct neighbour *neighbour)
{
	if (peer != NULL && peer->neighbour.incarnation != neighbour->incarnation)
		dismiss(peers, peer, &peer->neighbour);
	else if (peer != NULL)
		set_far(peers, peer, false);
	neighbours_tell(peers->table, neighbour, true);
}

static bool is_mapped(struct peers *peers, const struct neighbour *neighbour)
{
	const struct map *map = maps_current(peers->routes->maps);
	uint32_t node = topology_find_node(map->topology, neighbour->name);

	return node != TOPOLOGY_NONE && map->nodes[node].incarnation == neighbour->incarnation;
}

/* On a flat map there is no other way to it, but its link may be back in a moment. */
static void on_departure(struct peers *peers, struct peer *peer, const struct neighbour *neighbour)
{
	bool flat = maps_is_flat(peers->routes->maps);

	if (flat && !neighbour->may_return) {
		dismiss(peers, peer, neighbour);
		return;
	}
	if (peer == NULL)
		peer = add_peer(peers, neighbour);
	set_far(peers, peer, true);
	peer->has_left = !neighbour->may_return;
	if (flat || !is_mapped(peers, neighbour))
		begin_grace(peers, peer);
	neighbours_tell(peers->table, &peer->neighbour, true);
}

void peers_on_adjacent(struct peers *peers, const struct neighbour *neighbour, bool present)
{
	(present ? on_arrival : on_departure)(peers, find_peer(peers, neighbour->name), neighbour);
}

static void note_mapped(void *context, const char *name, const struct map_node *node)
{
	struct peers *peers = context;
	struct routes *routes = peers->routes;
	struct peer *peer = find_peer(peers, name);

	if (peer != NULL && peer->neighbour.incarnation == node->incarnation) {
		peer->mapped_on = routes->map_serial;
		peer->expires_ns = 0;
	}
}

static void admit_mapped(void *context, const char *name, const struct map_node *node)
{
	struct peers *peers = context;
	struct routes *routes = peers->routes;
	struct peer *peer = find_peer(peers, name);

	if ((peer != NULL && peer->mapped_on == routes->map_serial) ||
	    neighbours_find(routes->adjacent, name) != NULL ||
	    strcmp(name, neighbours_own_name(routes->adjacent)) == 0)
		return;
	if (peer != NULL)
		dismiss(peers, peer, &peer->neighbour);

	struct neighbour identity = {.incarnation = node->incarnation,
				     .has_inbox = node->has_inbox,
				     .stages = node->stages};

	snprintf(identity.name, sizeof(identity.name), "%s", name);
	peer = add_peer(peers, &identity);
	peer->mapped_on = routes->map_serial;
	set_far(peers, peer, true);
	neighbours_tell(peers->table, &peer->neighbour, true);
}

void peers_on_map(struct peers *peers)
{
	struct routes *routes = peers->routes;
	struct peer *peer, *next;

	if (!maps_is_flat(routes->maps)) {
		maps_each_node(routes->maps, note_mapped, peers);
		maps_each_node(routes->maps, admit_mapped, peers);
	}
	HASH_ITER(hh, peers->by_name, peer, next) {
		if (peer->far && peer->mapped_on != routes->map_serial)
			begin_grace(peers, peer);
		else if (peer->planned_on != 0)
			neighbours_tell(peers->table, &peer->neighbour, true);
	}
}

bool peers_has(const struct peers *peers, const char *name)
{
	return find_peer(peers, name) != NULL ||
	       neighbours_find(peers->routes->adjacent, name) != NULL;
}

struct neighbours *peers_table(const struct peers *peers)
{
	return peers->table;
}

struct peers *peers_new(struct routes *routes)
{
	struct peers *peers = NEW(struct peers);

	peers->view = (struct neighbour_view){count_nodes, find_node, next_node};
	peers->routes = routes;
	peers->table = neighbours_new_view(routes->adjacent, &peers->view);
	timer_init(&peers->expiry, routes->loop->timers, expire, peers);
	return peers;
}

void peers_free(struct peers *peers)
{
	struct peer *peer = peers->by_name;

	HASH_CLEAR(hh, peers->by_name);
	for (struct peer *next; peer != NULL; peer = next) {
		next = peer->hh.next;
		free_peer(peer);
	}
	timer_cancel(&peers->expiry);
	neighbours_free(peers->table);
	free(peers);
}

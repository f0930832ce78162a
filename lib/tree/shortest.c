/*
 * Shortest-path trees. Members join in turn, the nearest first, each by the fewest new links that
 * keep it on a shortest path. Of equal ways it takes the one that lies before most other members.
 */
#include "base/memory.h"
#include "tree/grove.h"
#include "tree/mesh.h"

/* Of the members beyond a vertex, this many are told apart when choosing among equal ways. */
#define SAMPLE_MEMBERS 64

struct way {
	uint32_t search;
	uint32_t link;	 /* onwards to the member */
	uint32_t length; /* from here to the member */
	uint32_t worth;	 /* the members beyond each vertex on it, summed */
};

struct builder {
	const struct link_set *links;
	uint32_t *distances;
	uint64_t
		*beyond; /* for each vertex, bits for the members that it is on a shortest way to */
	struct way *ways;
	uint32_t *queue;
	uint32_t search;
	struct grove *grove;
};

/* Whether a link that ends at `vertex` is on a shortest way to it. */
static bool leads_to(const struct builder *builder, uint32_t link, uint32_t vertex)
{
	return builder->links->open[link] &&
	       builder->distances[link_tail(builder->links, link)] + 1 ==
		       builder->distances[vertex] &&
	       builder->distances[vertex] != 0;
}

static void mark_before(struct builder *builder, uint32_t member, uint64_t bit)
{
	const struct link_set *links = builder->links;
	size_t queued = 1;

	builder->queue[0] = member;
	for (size_t next = 0; next < queued; next++) {
		uint32_t vertex = builder->queue[next];
		const struct topology_ends *ends = vertex_ends(links, vertex);

		for (size_t i = 0; i < ends->count; i++) {
			uint32_t link = link_reverse(vertex_exit(links, vertex, ends->at[i]));
			uint32_t tail = link_tail(links, link);

			if (leads_to(builder, link, vertex) && (builder->beyond[tail] & bit) == 0) {
				builder->beyond[tail] |= bit;
				builder->queue[queued++] = tail;
			}
		}
	}
}

static void extend_ways(struct builder *builder, uint32_t vertex, size_t *queued)
{
	const struct link_set *links = builder->links;
	const struct topology_ends *ends = vertex_ends(links, vertex);
	const struct way *here = &builder->ways[vertex];
	uint32_t worth = here->worth + __builtin_popcountll(builder->beyond[vertex]);

	for (size_t i = 0; i < ends->count; i++) {
		uint32_t link = link_reverse(vertex_exit(links, vertex, ends->at[i]));
		struct way *way = &builder->ways[link_tail(links, link)];
		bool fresh = way->search != builder->search;

		if (!leads_to(builder, link, vertex) || (!fresh && way->worth >= worth))
			continue;
		*way = (struct way){builder->search, link, here->length + 1, worth};
		if (fresh)
			builder->queue[(*queued)++] = link_tail(links, link);
	}
}

static void join(struct builder *builder, uint32_t member)
{
	uint32_t start = member;
	size_t queued = 1;

	builder->ways[member] = (struct way){.search = ++builder->search};
	builder->queue[0] = member;
	for (size_t next = 0; !grove_holds(builder->grove, 0, start);
	     start = builder->queue[++next])
		extend_ways(builder, start, &queued);

	uint32_t *walk = builder->queue;
	size_t length = builder->ways[start].length;

	for (size_t i = 0; i < length; start = link_head(builder->links, walk[i++]))
		walk[i] = builder->ways[start].link;
	grove_add_walk(builder->grove, 0, walk, length);
}

static struct tree build(const struct link_set *links, const struct tree_group *group)
{
	struct members members = link_set_members(links, group);
	struct builder builder = {
		.links = links,
		.distances = link_set_distances(links, group->root),
		.beyond = NEW_ARRAY(uint64_t, links->vertex_count),
		.ways = NEW_ARRAY(struct way, links->vertex_count),
		.queue = NEW_ARRAY(uint32_t, links->vertex_count),
		.grove = grove_new(links, &members, 1),
	};

	for (size_t i = 0; i < members.count; i++)
		mark_before(&builder, members.at[i], UINT64_C(1) << i % SAMPLE_MEMBERS);
	for (size_t i = 0; i < members.count; i++)
		join(&builder, members.at[i]);

	struct tree tree = grove_prune(builder.grove, 0);

	grove_free(builder.grove);
	free(builder.distances);
	free(builder.beyond);
	free(builder.ways);
	free(builder.queue);
	free(members.at);
	return tree;
}

static size_t count_reached(const struct link_set *links, const struct tree_group *group)
{
	struct members members = link_set_members(links, group);

	free(members.at);
	return members.count;
}

struct tree tree_shortest(const struct topology *topology, const struct tree_group *group)
{
	struct link_set all = link_set_new(topology);
	size_t reachable = count_reached(&all, group);
	struct link_set fast = link_set_copy(&all);
	uint64_t least_bps = all.fastest_bps;

	do {
		least_bps /= SLOW_FACTOR;
		link_set_release(&fast);
		fast = link_set_copy(&all);
		link_set_close_below(&fast, least_bps);
	} while (count_reached(&fast, group) < reachable);

	struct tree tree = build(&fast, group);

	link_set_release(&fast);
	link_set_release(&all);
	return tree;
}

/*
 * Each quadrant has one half of an axis, like the sails of a windmill. So each is a rectangle with
 * one corner next to the root. The root is in none.
 */
static int quadrant_of(struct mesh_place root, struct mesh_place place)
{
	if (place.x > root.x && place.y >= root.y)
		return 1;
	if (place.y > root.y)
		return 2;
	if (place.x < root.x)
		return 3;
	return place.y < root.y ? 4 : 0;
}

bool tree_quad_branch(const struct topology *topology, const struct tree_group *group,
		      struct tree *tree)
{
	struct mesh mesh;

	if (!mesh_recognise(topology, &mesh))
		return false;

	struct link_set links = link_set_new(topology);

	link_set_close_rails(&links);
	for (uint32_t end = 0; end < topology->end_count; end++) {
		if (!links.open[link_out(end)])
			continue;

		struct mesh_place root = mesh.places[group->root];
		int near = quadrant_of(root, mesh.places[topology->ends[end].node]);
		int far = quadrant_of(root, mesh.places[topology_peer(topology, end)]);

		if (near != far && near != 0 && far != 0)
			link_set_close_end(&links, end);
	}
	*tree = build(&links, group);
	link_set_release(&links);
	free(mesh.places);
	return true;
}

struct tree tree_multicast(const struct topology *topology, const struct tree_group *group)
{
	struct tree tree;

	return tree_quad_branch(topology, group, &tree) ? tree : tree_shortest(topology, group);
}

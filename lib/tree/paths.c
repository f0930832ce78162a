/* Paths with the fewest links in all: a least-cost flow, by successive shortest paths. */
#include "base/memory.h"
#include "tree/grove.h"
#include "tree/packers.h"

struct label {
	int32_t cost;
	uint32_t previous;
	uint32_t link; /* to take, or to give back */
	bool queued;
};

/* Bellman and Ford's search, since giving back a link has a cost of -1. */
static void search(const struct link_set *links, const bool *carries, uint32_t from,
		   struct label *labels)
{
	size_t vertices = links->vertex_count;
	uint32_t *queue = NEW_ARRAY(uint32_t, vertices);
	size_t queued = 1;

	for (size_t i = 0; i < vertices; i++)
		labels[i] = (struct label){.cost = i == from ? 0 : INT32_MAX};
	queue[0] = from;
	for (size_t next = 0; next < queued; next++) {
		uint32_t vertex = queue[next % vertices];
		const struct topology_ends *ends = vertex_ends(links, vertex);

		labels[vertex].queued = false;
		for (size_t i = 0; i < ends->count; i++) {
			uint32_t link = vertex_exit(links, vertex, ends->at[i]);
			struct label *far = &labels[link_head(links, link)];
			bool gives_back = carries[link_reverse(link)];
			int32_t cost = labels[vertex].cost + (gives_back ? -1 : 1);

			if (cost >= far->cost ||
			    (!gives_back && (!links->open[link] || carries[link])))
				continue;
			if (!far->queued)
				queue[queued++ % vertices] = link_head(links, link);
			*far = (struct label){cost, vertex, gives_back ? link_reverse(link) : link,
					      true};
		}
	}
	free(queue);
}

struct forest pack_paths(const struct link_set *links, const struct members *members, size_t count)
{
	struct label *labels = NEW_ARRAY(struct label, links->vertex_count);
	bool *carries = NEW_ARRAY(bool, 2 * links->topology->end_count);
	struct grove *grove = grove_new(links, members, count);
	uint32_t from = members->root;
	uint32_t to = members->at[0];

	for (size_t i = 0; i < count; i++) {
		search(links, carries, from, labels);
		for (uint32_t vertex = to; vertex != from; vertex = labels[vertex].previous)
			carries[labels[vertex].link] ^= true;
	}
	for (size_t i = 0; i < count; i++)
		grove_follow(grove, i, carries, from, to);
	free(carries);
	free(labels);
	return grove_harvest(grove);
}

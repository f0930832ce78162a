#include "tree/link_set.h"

#include <string.h>

#include "base/memory.h"

/* A port that doesn't tell its rate is taken to have at least this, as it does in the lab. */
#define UNKNOWN_RATE_BPS UINT64_C(10000000000)

struct link_set link_set_new(const struct topology *topology)
{
	struct link_set links = {
		.topology = topology,
		.vertex_count = topology->node_count + topology->segment_count,
		.open = NEW_ARRAY(bool, 2 * topology->end_count),
	};

	memset(links.open, true, 2 * topology->end_count);
	for (uint32_t end = 0; end < topology->end_count; end++) {
		uint64_t rate_bps = topology->ends[end].rate_bps;

		links.fastest_bps =
			MAX(links.fastest_bps, rate_bps != 0 ? rate_bps : UNKNOWN_RATE_BPS);
	}
	return links;
}

struct link_set link_set_copy(const struct link_set *links)
{
	struct link_set copy = *links;

	copy.open = memory_copy(links->open, 2 * links->topology->end_count);
	return copy;
}

void link_set_release(struct link_set *links)
{
	free(links->open);
}

void link_set_close_end(struct link_set *links, uint32_t end)
{
	links->open[link_out(end)] = false;
	links->open[link_in(end)] = false;
}

void link_set_close_rails(struct link_set *links)
{
	for (uint32_t end = 0; end < links->topology->end_count; end++)
		if (topology_is_rail(links->topology, links->topology->ends[end].segment))
			link_set_close_end(links, end);
}

static uint64_t link_set_rate(const struct link_set *links, uint32_t end)
{
	uint64_t rate_bps = links->topology->ends[end].rate_bps;

	return rate_bps != 0 ? rate_bps : links->fastest_bps;
}

void link_set_close_below(struct link_set *links, uint64_t rate_bps)
{
	for (uint32_t end = 0; end < links->topology->end_count; end++)
		if (link_set_rate(links, end) < rate_bps)
			link_set_close_end(links, end);
}

/* Rates within a tenth of each other are one class, which bounds the number of classes. */
uint64_t link_set_next_rate(const struct link_set *links, uint64_t rate_bps)
{
	uint64_t top_bps = 0;

	for (uint32_t end = 0; end < links->topology->end_count; end++)
		if (link_set_rate(links, end) < rate_bps)
			top_bps = MAX(top_bps, link_set_rate(links, end));

	uint64_t next_bps = top_bps;

	for (uint32_t end = 0; end < links->topology->end_count; end++)
		if (link_set_rate(links, end) >= top_bps - top_bps / 10)
			next_bps = MIN(next_bps, link_set_rate(links, end));
	return next_bps;
}

/* Fills `order` with the vertices as it reaches them, and returns how many. */
static size_t search(const struct link_set *links, uint32_t from, uint32_t *distances,
		     uint32_t *order)
{
	size_t count = 1;

	for (size_t i = 0; i < links->vertex_count; i++)
		distances[i] = TOPOLOGY_NONE;
	distances[from] = 0;
	order[0] = from;
	for (size_t next = 0; next < count; next++) {
		const struct topology_ends *ends = vertex_ends(links, order[next]);

		for (size_t i = 0; i < ends->count; i++) {
			uint32_t link = vertex_exit(links, order[next], ends->at[i]);
			uint32_t head = link_head(links, link);

			if (links->open[link] && distances[head] == TOPOLOGY_NONE) {
				distances[head] = distances[order[next]] + 1;
				order[count++] = head;
			}
		}
	}
	return count;
}

uint32_t *link_set_distances(const struct link_set *links, uint32_t from)
{
	uint32_t *distances = NEW_ARRAY(uint32_t, links->vertex_count);
	uint32_t *order = NEW_ARRAY(uint32_t, links->vertex_count);

	search(links, from, distances, order);
	free(order);
	return distances;
}

struct members link_set_members(const struct link_set *links, const struct tree_group *group)
{
	struct members members = {group->root, NEW_ARRAY(uint32_t, links->vertex_count), 0};
	uint32_t *distances = NEW_ARRAY(uint32_t, links->vertex_count);
	bool *listed = NEW_ARRAY(bool, links->vertex_count);
	size_t reached = search(links, group->root, distances, members.at);

	for (size_t i = 0; i < group->member_count; i++)
		listed[group->members[i]] = true;
	for (size_t i = 1; i < reached; i++)
		if (listed[members.at[i]])
			members.at[members.count++] = members.at[i];
	free(listed);
	free(distances);
	return members;
}

/* From the map to the bytes of a chart. */
#include "collective/chart.h"

#include <string.h>

#include "base/memory.h"

/* A port so much slower than the best, as on a management rail, is left out. */
#define SLOW_FACTOR 4
#define GUESSED_MTU 1500

struct plug {
	uint16_t site;
	uint32_t rate_kbps;
};

/* The ports on one of the chart's segments. */
struct junction {
	struct plug *plugs;
	size_t count, capacity;
};

struct drawing {
	const struct map *map;
	const struct lineup *lineup;
	uint32_t nodes[GROUP_MEMBERS_MAX]; /* of the map, by site */
	uint16_t *site_of;		   /* by node of the map */
	uint32_t *merged;		   /* by segment: another that it is one with, or itself */
	struct chart chart;
};

static bool is_fast(const struct topology *topology, uint32_t segment, uint64_t least_bps)
{
	const struct topology_ends *ends = &topology->segments[segment].ends;

	for (size_t i = 0; i < ends->count; i++) {
		uint64_t rate_bps = topology->ends[ends->at[i]].rate_bps;

		if (rate_bps == 0 || rate_bps >= least_bps)
			return true;
	}
	return false;
}

static uint32_t representative(uint32_t *merged, uint32_t segment)
{
	while (merged[segment] != segment)
		segment = merged[segment] = merged[merged[segment]];
	return segment;
}

/* Nodes without members forward, so all that they join is like one cable or switch. */
static void merge_segments(struct drawing *drawing, const bool *used)
{
	const struct topology *topology = drawing->map->topology;
	uint32_t *merged = drawing->merged;

	for (uint32_t segment = 0; segment < topology->segment_count; segment++)
		merged[segment] = segment;
	for (uint32_t node = 0; node < topology->node_count; node++) {
		const struct topology_ends *ends = &topology->nodes[node].ends;
		uint32_t first = TOPOLOGY_NONE;

		for (size_t i = 0; drawing->site_of[node] == NO_SITE && i < ends->count; i++) {
			uint32_t segment = topology->ends[ends->at[i]].segment;

			if (used[segment] && first == TOPOLOGY_NONE)
				first = representative(merged, segment);
			else if (used[segment])
				merged[representative(merged, segment)] = first;
		}
	}
}

static void plug_site(struct drawing *drawing, uint16_t site, const bool *used,
		      struct junction *junctions)
{
	const struct topology *topology = drawing->map->topology;
	const struct topology_ends *ends = &topology->nodes[drawing->nodes[site]].ends;
	struct chart *chart = &drawing->chart;

	for (size_t i = 0; i < ends->count; i++) {
		const struct topology_end *end = &topology->ends[ends->at[i]];
		struct junction *junction =
			&junctions[representative(drawing->merged, end->segment)];

		if (!used[end->segment])
			continue;
		RESERVE(junction->plugs, junction->capacity, junction->count + 1);
		junction->plugs[junction->count++] = (struct plug){site, end->rate_bps / 1000};
		chart->mtu = MIN(chart->mtu, drawing->map->mtus[ends->at[i]]);
	}
}

static int compare_junctions(const void *left, const void *right)
{
	const struct junction *a = left;
	const struct junction *b = right;

	for (size_t i = 0; i < MIN(a->count, b->count); i++)
		if (a->plugs[i].site != b->plugs[i].site)
			return a->plugs[i].site - b->plugs[i].site;
	if (a->count != b->count)
		return a->count > b->count ? 1 : -1;
	for (size_t i = 0; i < a->count; i++)
		if (a->plugs[i].rate_kbps != b->plugs[i].rate_kbps)
			return a->plugs[i].rate_kbps < b->plugs[i].rate_kbps ? 1 : -1;
	return 0;
}

static void encode(struct writer *writer, const struct chart *chart,
		   const struct junction *junctions, size_t count)
{
	write_u16(writer, chart->mtu);
	write_u8(writer, chart->multicast);
	for (const struct junction *each = junctions; each < junctions + count; each++) {
		if (each->count == 0 || each->plugs[0].site == each->plugs[each->count - 1].site)
			continue;
		write_u32(writer, each->count);
		for (size_t i = 0; i < each->count; i++) {
			write_u16(writer, each->plugs[i].site);
			write_u32(writer, each->plugs[i].rate_kbps);
		}
	}
}

static bool draw(struct writer *writer, struct drawing *drawing, uint64_t least_bps, bool castable)
{
	const struct topology *topology = drawing->map->topology;
	size_t count = topology->segment_count;
	struct junction *junctions = NEW_ARRAY(struct junction, count + 1);
	bool *used = NEW_ARRAY(bool, count + 1);
	size_t start = writer->length;

	drawing->chart = (struct chart){.mtu = UINT16_MAX};
	for (uint32_t segment = 0; segment < count; segment++) {
		used[segment] = is_fast(topology, segment, least_bps);
		drawing->chart.multicast |= castable && used[segment] &&
					    topology_holds_all(topology, segment, drawing->nodes,
							       drawing->lineup->site_count);
	}
	merge_segments(drawing, used);
	for (uint32_t site = 0; site < drawing->lineup->site_count; site++)
		plug_site(drawing, site, used, junctions);
	qsort(junctions, count, sizeof(*junctions), compare_junctions);
	encode(writer, &drawing->chart, junctions, count);
	for (size_t i = 0; i < count; i++)
		free(junctions[i].plugs);
	free(junctions);
	free(used);

	struct reader proof = reader_of(writer->data + start, writer->length - start);

	if (!chart_decode(&proof, drawing->lineup, &drawing->chart)) {
		writer->length = start;
		return false;
	}
	chart_release(&drawing->chart);
	return true;
}

/* Also finds the rate that every site has on some port. */
static bool find_sites(struct drawing *drawing, uint64_t *common_bps)
{
	const struct topology *topology = drawing->map->topology;

	memset(drawing->site_of, UINT8_MAX, topology->node_count * sizeof(*drawing->site_of));
	for (uint32_t site = 0; site < drawing->lineup->site_count; site++) {
		uint32_t node = topology_find_node(topology, drawing->lineup->nodes[site]);
		uint64_t best_bps = 0;

		if (node == TOPOLOGY_NONE)
			return false;
		drawing->site_of[node] = site;
		drawing->nodes[site] = node;
		for (size_t i = 0; i < topology->nodes[node].ends.count; i++)
			best_bps = MAX(best_bps,
				       topology->ends[topology->nodes[node].ends.at[i]].rate_bps);
		*common_bps = MIN(*common_bps, best_bps);
	}
	return true;
}

bool chart_draw(struct writer *writer, const struct map *map, const struct lineup *lineup,
		bool castable)
{
	struct drawing drawing = {
		.map = map,
		.lineup = lineup,
		.site_of = NEW_ARRAY(uint16_t, map->topology->node_count + 1),
		.merged = NEW_ARRAY(uint32_t, map->topology->segment_count + 1),
	};
	uint64_t common_bps = UINT64_MAX;
	bool drawn = find_sites(&drawing, &common_bps) &&
		     (draw(writer, &drawing, common_bps / SLOW_FACTOR, castable) ||
		      draw(writer, &drawing, 0, castable));

	free(drawing.site_of);
	free(drawing.merged);
	return drawn;
}

void chart_guess(struct writer *writer, const struct lineup *lineup)
{
	struct plug plugs[GROUP_MEMBERS_MAX];

	for (uint32_t site = 0; site < lineup->site_count; site++)
		plugs[site] = (struct plug){.site = site};
	encode(writer, &(struct chart){.mtu = GUESSED_MTU},
	       &(struct junction){.plugs = plugs, .count = lineup->site_count}, 1);
}

#include "collective/chart.h"

#include <string.h>

#include "base/memory.h"

#define SLOW_FACTOR \
	4 /* a port so much slower than the best, as on a management rail, is left out */
#define GUESSED_MTU 1500

/* The sites on one of the chart's segments, with one entry for each port. */
struct junction {
	uint16_t *sites;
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
		RESERVE(junction->sites, junction->capacity, junction->count + 1);
		junction->sites[junction->count++] = site;
		chart->mtu = MIN(chart->mtu, drawing->map->mtus[ends->at[i]]);
		if (end->rate_bps > 0 && (chart->rate_bps == 0 || end->rate_bps < chart->rate_bps))
			chart->rate_bps = end->rate_bps;
	}
}

static int compare_junctions(const void *left, const void *right)
{
	const struct junction *a = left;
	const struct junction *b = right;

	for (size_t i = 0; i < MIN(a->count, b->count); i++)
		if (a->sites[i] != b->sites[i])
			return a->sites[i] - b->sites[i];
	return (a->count > b->count) - (a->count < b->count);
}

static void encode(struct writer *writer, const struct chart *chart,
		   const struct junction *junctions, size_t count)
{
	write_u64(writer, chart->rate_bps);
	write_u16(writer, chart->mtu);
	write_u8(writer, chart->multicast);
	for (const struct junction *each = junctions; each < junctions + count; each++) {
		if (each->count == 0 || each->sites[0] == each->sites[each->count - 1])
			continue;
		write_u32(writer, each->count);
		for (size_t i = 0; i < each->count; i++)
			write_u16(writer, each->sites[i]);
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
		free(junctions[i].sites);
	free(junctions);
	free(used);

	struct reader proof = reader_of(writer->data + start, writer->length - start);

	if (!chart_decode(&proof, drawing->lineup, &drawing->chart)) {
		writer->length = start;
		return false;
	}
	topology_free(drawing->chart.topology);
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
	uint16_t sites[GROUP_MEMBERS_MAX];

	for (uint32_t site = 0; site < lineup->site_count; site++)
		sites[site] = site;
	encode(writer, &(struct chart){.mtu = GUESSED_MTU},
	       &(struct junction){.sites = sites, .count = lineup->site_count}, 1);
}

static bool decode_segment(struct reader *reader, struct topology *topology)
{
	uint32_t count = read_u32(reader);
	uint32_t segment = topology_add_segment(topology);

	if (count < 2 || count > PLAN_ENDS_MAX - topology->end_count)
		return false;
	while (count-- > 0) {
		uint16_t site = read_u16(reader);

		if (reader->failed || site >= topology->node_count)
			return false;
		topology_attach(topology, segment, site, TOPOLOGY_NONE, 0);
	}
	return true;
}

bool chart_decode(struct reader *reader, const struct lineup *lineup, struct chart *chart)
{
	uint32_t distances[GROUP_MEMBERS_MAX];

	chart->topology = topology_new();
	chart->rate_bps = read_u64(reader);
	chart->mtu = read_u16(reader);
	chart->multicast = read_u8(reader);

	bool sound = !reader->failed && chart->mtu >= LEAST_MTU;

	for (uint32_t site = 0; site < lineup->site_count; site++)
		topology_add_node(chart->topology, lineup->nodes[site]);
	while (sound && reader->left > 0)
		sound = decode_segment(reader, chart->topology);
	topology_distances(chart->topology, 0, distances);
	for (uint32_t site = 0; site < lineup->site_count; site++)
		sound &= distances[site] != TOPOLOGY_NONE;
	if (!sound)
		topology_free(chart->topology);
	return sound;
}

unsigned int chart_links(const struct chart *chart, uint32_t a, uint32_t b)
{
	const struct topology *topology = chart->topology;
	const struct topology_ends *ends = &topology->nodes[a].ends;
	unsigned int count = 0;

	for (size_t i = 0; i < ends->count; i++)
		count += topology_is_on(topology, b, topology->ends[ends->at[i]].segment);
	return count;
}

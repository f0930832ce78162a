#include "collective/chart.h"

#include "base/memory.h"
#include "base/time.h"

#define UNRATED_BPS \
	UINT64_C(1000000000) /* what a port of unknown rate is taken for, to weigh delay */

static bool decode_segment(struct reader *reader, struct topology *topology)
{
	uint32_t count = read_u32(reader);
	uint32_t segment = topology_add_segment(topology);

	if (count < 2 || count > PLAN_ENDS_MAX - topology->end_count)
		return false;
	while (count-- > 0) {
		uint16_t site = read_u16(reader);
		uint64_t rate_bps = read_u32(reader) * UINT64_C(1000);

		if (reader->failed || site >= topology->node_count)
			return false;
		topology_attach(topology, segment, site, TOPOLOGY_NONE, rate_bps);
	}
	return true;
}

/* The leader sorts the segments, so those with the same sites are next to each other. */
static bool repeats_previous(const struct topology *topology, uint32_t segment)
{
	if (segment == 0)
		return false;

	const struct topology_ends *ends = &topology->segments[segment].ends;
	const struct topology_ends *previous = &topology->segments[segment - 1].ends;
	bool same = ends->count == previous->count;

	for (size_t i = 0; same && i < ends->count; i++)
		same = topology->ends[ends->at[i]].node == topology->ends[previous->at[i]].node;
	return same;
}

/* One port of unknown rate leaves nothing to compare, so then all count alike. */
static bool forget_partial_rates(struct topology *topology)
{
	bool rated = true;

	for (size_t end = 0; end < topology->end_count; end++)
		rated &= topology->ends[end].rate_bps > 0;
	for (size_t end = 0; !rated && end < topology->end_count; end++)
		topology->ends[end].rate_bps = 0;
	return rated;
}

static void find_trunks(struct chart *chart)
{
	const struct topology *topology = chart->topology;
	bool rated = forget_partial_rates(chart->topology);

	chart->trunk_of = NEW_ARRAY(uint32_t, topology->end_count + 1);
	chart->widths = NEW_ARRAY(uint64_t, topology->end_count + 1);
	for (uint32_t segment = 0; segment < topology->segment_count; segment++) {
		const struct topology_ends *ends = &topology->segments[segment].ends;
		bool repeats = repeats_previous(topology, segment);

		for (uint32_t end = ends->at[0]; end < ends->at[0] + ends->count; end++) {
			bool twin = end > ends->at[0] &&
				    topology->ends[end].node == topology->ends[end - 1].node;
			uint32_t trunk = repeats ? chart->trunk_of[end - ends->count]
					 : twin	 ? chart->trunk_of[end - 1]
						 : end;

			chart->trunk_of[end] = trunk;
			chart->widths[trunk] += rated ? topology->ends[end].rate_bps : 1;
			chart->widest = MAX(chart->widest, chart->widths[trunk]);
		}
	}
	chart->rate_bps = rated ? chart->widest : 0;
}

bool chart_decode(struct reader *reader, const struct lineup *lineup, struct chart *chart)
{
	uint32_t distances[GROUP_MEMBERS_MAX];

	*chart = (struct chart){.topology = topology_new()};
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
	if (sound)
		find_trunks(chart);
	else
		chart_release(chart);
	return sound;
}

void chart_release(struct chart *chart)
{
	topology_free(chart->topology);
	free(chart->trunk_of);
	free(chart->widths);
}

uint64_t chart_scale(const struct chart *chart, uint32_t end, uint64_t load)
{
	return (uint64_t)((__uint128_t)load * chart->widest / chart->widths[chart->trunk_of[end]]);
}

uint64_t chart_bytes_in(const struct chart *chart, uint64_t time_ns)
{
	uint64_t rate_bps = chart->rate_bps > 0 ? chart->rate_bps : UNRATED_BPS;

	return (uint64_t)((__uint128_t)rate_bps * time_ns / 8 / SECOND_NS);
}

bool chart_is_even(const struct chart *chart)
{
	for (size_t end = 0; end < chart->topology->end_count; end++)
		if (chart->widths[chart->trunk_of[end]] != chart->widest)
			return false;
	return true;
}

bool chart_is_flat(const struct chart *chart)
{
	for (size_t i = 0; i < chart->topology->segment_count; i++)
		if (chart->topology->segments[i].node_count < chart->topology->node_count)
			return false;
	return true;
}

static uint32_t end_on(const struct topology *topology, uint32_t site, uint32_t segment)
{
	const struct topology_ends *ends = &topology->nodes[site].ends;

	for (size_t i = 0; i < ends->count; i++)
		if (topology->ends[ends->at[i]].segment == segment)
			return ends->at[i];
	return TOPOLOGY_NONE;
}

struct way chart_way(const struct chart *chart, uint32_t from, uint32_t to)
{
	const struct topology *topology = chart->topology;
	const struct topology_ends *ends = &topology->nodes[from].ends;
	struct way way = {0};
	size_t fewest = SIZE_MAX;

	for (size_t i = 0; i < ends->count; i++) {
		const struct topology_end *end = &topology->ends[ends->at[i]];
		uint32_t far_end = end_on(topology, to, end->segment);

		if (far_end == TOPOLOGY_NONE)
			continue;
		way.links++;
		way.rate_bps += end->rate_bps;
		if (topology->segments[end->segment].node_count < fewest) {
			fewest = topology->segments[end->segment].node_count;
			way.hop = (struct tree_hop){chart->trunk_of[ends->at[i]],
						    chart->trunk_of[far_end]};
		}
	}
	return way;
}

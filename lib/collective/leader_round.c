/* The leader's part in a round: it compares the calls, and answers or lets the sites end it. */
#include <string.h>

#include "base/memory.h"
#include "collective/fold.h"
#include "collective/leader.h"

/* Less is no more than the wake-ups that every pattern's cost counts, and is mostly noise. */
#define DELAY_MIN_NS (100 * MICROSECOND_NS)

/* The lowest rank whose call is the commonest. */
static uint32_t find_majority(const struct leader *leader)
{
	uint32_t best = 0;
	uint32_t best_votes = 0;

	for (uint32_t rank = 0; best_votes < leader->lineup.size - rank; rank++) {
		uint32_t votes = 0;

		for (uint32_t other = rank; other < leader->lineup.size; other++)
			votes += call_equal(&leader->calls[rank], &leader->calls[other]);
		if (votes > best_votes) {
			best = rank;
			best_votes = votes;
		}
	}
	return best;
}

static bool check_agreement(struct leader *leader)
{
	uint32_t usual = find_majority(leader);
	uint32_t odd = 0;

	while (odd < leader->lineup.size && call_equal(&leader->calls[odd], &leader->calls[usual]))
		odd++;
	if (odd == leader->lineup.size)
		return true;

	char *odd_text = call_describe(&leader->calls[odd]);
	char *usual_text = call_describe(&leader->calls[usual]);

	leader_judge(leader, verdict_make(&leader->lineup, odd, leader->round,
					  " called %s, but rank %u called %s", odd_text, usual,
					  usual_text));
	free(odd_text);
	free(usual_text);
	return false;
}

static void write_result(struct writer *writer, const struct leader *leader, uint32_t taker)
{
	const struct collective_call *call = &leader->calls[0];
	const struct semantics *kind = call_semantics(call);
	uint64_t offset = kind->personal ? taker * call->bytes : 0;
	uint32_t first = kind->from_root ? call->root : 0;

	for (uint32_t giver = first; giver < (kind->collects ? leader->lineup.size : first + 1);
	     giver++)
		write_bytes(writer, (const uint8_t *)leader->calls[giver].send + offset,
			    call->bytes);
}

/* In the order of the ranks. The result takes the place of the first term. */
static void reduce(struct leader *leader)
{
	const uint8_t *terms[GROUP_MEMBERS_MAX];

	for (uint32_t rank = 0; rank < leader->lineup.size; rank++)
		terms[rank] = leader->calls[rank].send;
	fold(&leader->calls[0], (uint8_t *)leader->calls[0].send, terms, leader->lineup.size,
	     leader->calls[0].bytes);
}

static void send_go(struct leader *leader)
{
	const struct collective_call *call = &leader->calls[0];
	bool answers = call->bytes > 0 && call_is_small(call, leader->lineup.size);

	if (answers && call_semantics(call)->reduces)
		reduce(leader);
	for (uint32_t site = 0; site < leader->lineup.site_count; site++) {
		struct writer writer = group_message_begin(GROUP_GO);
		struct ranks ranks = lineup_ranks(&leader->lineup, site);

		write_u32(&writer, leader->delay_ns);
		for (uint32_t i = 0; answers && i < ranks.count; i++)
			if (call_is_answered(call, ranks.at[i]))
				write_result(&writer, leader, ranks.at[i]);
		group_message_send(leader->seats[site].stream, &writer);
		leader->seats[site].ready = false;
	}
	leader->ready_count = 0;
	leader->round++;
}

/* While the map lacks a site, the old chart serves: streams find their way round a cut. */
static bool redraw_chart(struct leader *leader)
{
	struct maps *maps = leader->collectives->setup.maps;
	struct writer chart = {0};

	if (leader->chart.length > 0 && leader->map_version == maps_version(maps))
		return false;
	leader->map_version = maps_version(maps);
	if (!chart_draw(&chart, maps_current(maps), &leader->lineup, leader->castable) &&
	    leader->chart.length == 0)
		chart_guess(&chart, &leader->lineup);
	if (chart.length == 0 || (chart.length == leader->chart.length &&
				  memcmp(chart.data, leader->chart.data, chart.length) == 0)) {
		free(chart.data);
		return false;
	}
	free(leader->chart.data);
	leader->chart = chart;
	return true;
}

/* The nearest site is one hop away. */
static uint32_t measure_delay(const struct leader *leader)
{
	uint64_t rtt_ns = TIME_NEVER;

	for (uint32_t site = 1; site < leader->lineup.site_count; site++)
		rtt_ns = MIN(rtt_ns, stream_rtt_ns(leader->seats[site].stream));
	return rtt_ns / 2 >= DELAY_MIN_NS && rtt_ns <= UINT32_MAX ? rtt_ns / 2 : 0;
}

void leader_survey(struct leader *leader)
{
	leader->delay_ns = measure_delay(leader);
	if (!redraw_chart(leader))
		return;
	for (uint32_t site = 0; site < leader->lineup.site_count; site++) {
		struct writer writer = group_message_begin(GROUP_CHART);

		write_bytes(&writer, leader->chart.data, leader->chart.length);
		group_message_send(leader->seats[site].stream, &writer);
	}
}

static bool decode_report(struct seat *seat)
{
	struct leader *leader = seat->leader;
	struct reader reader = reader_of(seat->report.data, seat->report.length);
	struct ranks ranks = lineup_ranks(&leader->lineup, seat->site);
	uint32_t size = leader->lineup.size;

	for (uint32_t i = 0; i < ranks.count; i++) {
		struct collective_call *call = &leader->calls[ranks.at[i]];

		if (!call_decode(&reader, size, call))
			return false;
		if (call_is_small(call, size) && call_gives(call, ranks.at[i]))
			call->send = read_span(&reader, call_given(call, size));
	}
	return reader_done(&reader);
}

bool leader_on_ready(struct seat *seat, struct reader *reader)
{
	struct leader *leader = seat->leader;

	/* Whatever the verdict, some site will never be ready for this round. */
	if (leader->verdict.text != NULL)
		return true;
	if (seat->ready || leader->present_count < leader->lineup.size)
		return false;
	seat->report.length = 0;
	write_bytes(&seat->report, reader->data, reader->left);
	if (!decode_report(seat))
		return false;
	seat->ready = true;
	if (++leader->ready_count == leader->lineup.site_count && check_agreement(leader)) {
		leader_survey(leader);
		send_go(leader);
	}
	return true;
}

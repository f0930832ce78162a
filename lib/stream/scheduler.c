/*
 * Which path gets the next train: of those with room, the one where it will arrive first.
 *
 * TCP's queues are short, so the best path is often full while a slower one has room. The slower
 * one may then take only what will arrive within a small lag of the best. More would hold up the
 * end of a message, and use up the stream's credit while the receiver waits for it.
 */
#include <math.h>

#include "stream/stream_private.h"

#define LAG_MAX_NS (5 * MILLISECOND_NS)
#define LAG_WINDOW_DIVISOR 4
#define LONG_RTT_NS MILLISECOND_NS
#define UNTRIED_RATE_BPS 100e6
#define UNTRIED_PACKETS 2 /* in a round trip */
/* An urgent message waits behind this. On a link so slow that it is little, a copy costs little. */
#define DIRECT_QUEUE_NS (100 * MICROSECOND_NS)
#define URGENT_QUEUE_BYTES (256 * 1024)
#define PROMPT_NS (100 * MILLISECOND_NS) /* queues stay short this long after a prompt message */
#define CANDIDATES_MAX (2 * PATHS_MAX)

struct candidate {
	struct path *path;
	double bytes_per_ns;
	double arrival_ns; /* from now, of one more packet */
	size_t unsent;
};

uint64_t scheduler_window(const struct association *association)
{
	const struct path *path;

	TAILQ_FOREACH(path, &association->paths, link)
		if (endpoint_is_routed(&path->endpoint) ||
		    tcp_info(mpa_tcp(path->mpa)).min_rtt_ns > LONG_RTT_NS)
			return STREAM_LONG_WINDOW;
	return STREAM_WINDOW;
}

/* A path that has carried little is taken for faster, or it would never get enough to tell. */
static double least_rate_bps(const struct path *path, const struct tcp_info *info)
{
	double bits = 8.0 * UNTRIED_PACKETS * (double)tcp_mss(mpa_tcp(path->mpa));

	if (info->rate_is_tried)
		return 1;
	if (endpoint_is_routed(&path->endpoint) || info->min_rtt_ns == 0)
		return UNTRIED_RATE_BPS;
	return MIN(UNTRIED_RATE_BPS, bits * SECOND_NS / (double)info->min_rtt_ns);
}

static struct candidate assess(struct path *path, const struct tcp_info *info, size_t bytes)
{
	double rate_bps = MAX((double)info->rate_bps, least_rate_bps(path, info));
	double bytes_per_ns = rate_bps / 8 / SECOND_NS;
	double one_way_ns = (double)info->min_rtt_ns / 2;
	/* Of what is unacknowledged, half a round trip's worth has arrived already. */
	double cleared_ns =
		(double)(info->written - info->acknowledged) / bytes_per_ns - one_way_ns;

	/* Others' traffic shows only in the round trip, which is stale on an idle path. */
	if (info->written > info->acknowledged)
		cleared_ns = MAX(cleared_ns, (double)info->rtt_ns - one_way_ns);
	bytes = MIN(bytes, tcp_mss(mpa_tcp(path->mpa)));
	return (struct candidate){
		.path = path,
		.bytes_per_ns = bytes_per_ns,
		.arrival_ns = MAX(cleared_ns, one_way_ns) + (double)bytes / bytes_per_ns,
		.unsent = info->written - info->sent,
	};
}

static size_t find_candidates(struct association *association, const struct demand *demand,
			      struct candidate candidates[CANDIDATES_MAX])
{
	size_t limit =
		demand->path_limit > 0 ? MIN(demand->path_limit, CANDIDATES_MAX) : CANDIDATES_MAX;
	size_t count = 0;
	uint64_t now_ns = association->work.timers->now_ns;
	struct path *path;

	if (demand->prompt)
		association->prompt_until_ns = now_ns + PROMPT_NS;
	TAILQ_FOREACH(path, &association->paths, link) {
		struct tcp_info info = path_observe(path);

		if (path->state != PATH_UP || count == limit)
			continue;
		tcp_set_bulk(mpa_tcp(path->mpa), now_ns >= association->prompt_until_ns);
		candidates[count++] = assess(path, &info, demand->bytes);
	}
	return count;
}

static size_t room_in_queue(const struct candidate *candidate, size_t queue_bytes)
{
	return queue_bytes - MIN(candidate->unsent, queue_bytes);
}

static struct choice choice_of(const struct candidate *candidate, double deadline_ns, bool earliest)
{
	size_t in_time = (size_t)((deadline_ns - candidate->arrival_ns) * candidate->bytes_per_ns);
	size_t paced = mpa_room(candidate->path->mpa);

	if (!earliest)
		paced = MIN(paced, in_time);

	size_t direct =
		room_in_queue(candidate, (size_t)(candidate->bytes_per_ns * DIRECT_QUEUE_NS));
	size_t urgent = room_in_queue(candidate, URGENT_QUEUE_BYTES);

	direct = earliest ? MAX(paced, direct) : paced;
	return (struct choice){
		.path = candidate->path,
		.earliest = earliest,
		.room = {paced, direct, earliest ? MAX(direct, urgent) : paced},
	};
}

bool scheduler_choose(struct association *association, const struct demand *demand,
		      struct choice *choice)
{
	struct candidate candidates[CANDIDATES_MAX];
	size_t count = find_candidates(association, demand, candidates);
	double earliest_ns = INFINITY;
	double bytes_per_ns = 0;
	double lag_ns = LAG_MAX_NS;

	if (count == 0)
		return false;
	for (size_t i = 0; i < count; i++) {
		earliest_ns = MIN(earliest_ns, candidates[i].arrival_ns);
		bytes_per_ns += candidates[i].bytes_per_ns;
		if (endpoint_is_routed(&candidates[i].path->endpoint))
			lag_ns = LAG_MAX_NS + LINE_LAG_NS;
	}

	if (count > 1)
		lag_ns = MIN(lag_ns, (double)scheduler_window(association) / LAG_WINDOW_DIVISOR /
					     bytes_per_ns);

	double deadline_ns = earliest_ns + lag_ns;
	double chosen_ns = deadline_ns;

	for (size_t i = 0; i < count; i++) {
		double arrival_ns = candidates[i].arrival_ns;

		if (arrival_ns >= chosen_ns)
			continue;

		struct choice option =
			choice_of(&candidates[i], deadline_ns, arrival_ns <= earliest_ns);

		if (option.room[demand->push] > 0) {
			*choice = option;
			chosen_ns = arrival_ns;
		}
	}
	return chosen_ns < deadline_ns;
}

#include "cast/report.h"

#include "cast/children.h"
#include "cast/repair.h"

#define HEARTBEAT_NS (50 * MILLISECOND_NS)
#define BACKLOG_BYTES (UINT64_C(4) << 20)      /* that may wait for the store */
#define RELAY_AHEAD_BYTES (UINT64_C(16) << 20) /* that a relayed member asks for in advance */
#define RELAY_ASKS_PER_WINDOW 8

static struct feedback own_feedback(struct member *member)
{
	const struct cache *cache = &member->cast.cache;
	struct feedback own = {
		.pacers = !member->out && member->pace.state == PACE_SETTING,
		.written = cache->written,
		.held_by_sink = cache_bytes(cache, cache->written, cache->complete) > BACKLOG_BYTES,
	};
	bool held_by_holes =
		cache_bytes(cache, cache->written, cache->frontier) > CACHE_WINDOW_BYTES / 2;

	/* A poll that is not acknowledged holds the sender back. */
	listener_acknowledge(&member->listener,
			     !member->cast.shape.relay && (own.held_by_sink || held_by_holes));
	listener_feedback(&member->listener, own.pacers > 0, &own);
	own.lag_sum_ns = member->listener.lag_ns;
	return own;
}

/* The block up to which the parent should now be asked for what is missing. */
static uint64_t ask_limit(const struct member *member)
{
	const struct cast *cast = &member->cast;
	const struct cache *cache = &cast->cache;

	if (member->out)
		return cache->blocks;
	if (!cast->shape.relay) {
		uint64_t horizon = listener_horizon(&member->listener);
		/* While the lanes run, asking once a poll is soon enough. */
		bool due = member->listener.polled || !member->listener.joined ||
			   cast->mark.settled >= cache->blocks;

		return due ? MIN(horizon, cache_window_end(cache)) : member->asked;
	}
	uint64_t ahead = RELAY_AHEAD_BYTES / cache->block_size;
	uint64_t limit = MIN(cache->written + ahead, cache->blocks);
	bool due = limit == cache->blocks || limit >= member->asked + ahead / RELAY_ASKS_PER_WINDOW;
	return due ? limit : member->asked;
}

static bool is_news(const struct feedback *now, const struct feedback *before,
		    unsigned int lane_count)
{
	for (unsigned int i = 0; i < lane_count; i++) {
		if (now->lanes[i].poll != before->lanes[i].poll)
			return true;
	}
	return (now->pacers == 0) != (before->pacers == 0) || now->deaf_lanes != before->deaf_lanes;
}

void report_send(struct member *member)
{
	struct cast *cast = &member->cast;
	struct feedback sum = children_feedback(cast);
	struct feedback own = own_feedback(member);
	uint64_t limit = ask_limit(member);
	struct range_set asks = {0};

	feedback_merge(&sum, &own, cast->terms.lane_count);
	if (!member->out)
		repair_find_missing(cast, member->asked, limit, &asks);
	member->asked = MAX(member->asked, limit);
	member->listener.polled = false;

	if (asks.count > 0 || is_news(&sum, &member->reported, cast->terms.lane_count) ||
	    cast_now_ns(cast) >= member->report_due_ns) {
		struct writer writer = {0};

		report_encode(&writer, &cast->terms, &sum, member->asked, &asks);
		message_send(member->uplink->stream, &writer);
		member->reported = sum;
		member->report_due_ns = cast_now_ns(cast) + HEARTBEAT_NS;
	}
	range_set_release(&asks);
}

void report_restart(struct member *member)
{
	member->asked = member->cast.cache.complete;
	member->report_due_ns = 0;
	member->listener.polled = true;
}

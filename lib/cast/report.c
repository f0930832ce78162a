#include "cast/report.h"

#include "cast/ack.h"
#include "cast/children.h"
#include "cast/repair.h"

#define HEARTBEAT_NS (50 * MILLISECOND_NS)
#define BACKLOG_BYTES (UINT64_C(4) << 20)      /* that may wait for the store */
#define RELAY_AHEAD_BYTES (UINT64_C(16) << 20) /* that a relayed member asks for in advance */
#define ASK_BYTES (UINT64_C(1) << 20)
#define ASK_NS (25 * MILLISECOND_NS)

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

/* The block up to which the parent should now be asked for what is missing. Asks are batched. */
static uint64_t ask_limit(const struct member *member)
{
	const struct cast *cast = &member->cast;
	const struct cache *cache = &cast->cache;
	uint64_t ahead = cache->written + RELAY_AHEAD_BYTES / cache->block_size;

	if (member->out)
		return cache->blocks;
	uint64_t horizon = cast->shape.relay ? cache->blocks : listener_horizon(&member->listener);
	uint64_t limit = MIN(horizon, cast->shape.relay ? ahead : cache_window_end(cache));

	if (limit + 1 >= cache->blocks || limit >= member->asked + ASK_BYTES / cache->block_size ||
	    cast_now_ns(cast) - member->asked_ns >= ASK_NS)
		return MIN(limit, cache->blocks);
	return member->asked;
}

static bool polls_differ(const struct feedback *now, const struct feedback *before,
			 unsigned int lane_count)
{
	for (unsigned int i = 0; i < lane_count; i++) {
		if (now->lanes[i].poll != before->lanes[i].poll)
			return true;
	}
	return false;
}

static bool must_arrive(const struct feedback *now, const struct feedback *before)
{
	return (now->pacers == 0) != (before->pacers == 0) || now->deaf_lanes != before->deaf_lanes;
}

static void find_asks(struct member *member, struct range_set *asks)
{
	uint64_t limit = ask_limit(member);

	if (!member->out)
		repair_find_missing(&member->cast, member->asked, limit, asks);
	member->asked = MAX(member->asked, limit);
	if (asks->count > 0)
		member->asked_ns = cast_now_ns(&member->cast);
}

void report_send(struct member *member)
{
	struct cast *cast = &member->cast;
	struct stream *stream = member->uplink->stream;
	struct feedback sum = children_feedback(cast);
	struct feedback own = own_feedback(member);
	struct range_set asks = {0};

	feedback_merge(&sum, &own, cast->terms.lane_count);
	sum.serial = member->reported.serial + 1;
	sum.complete = cast->cache.complete;
	find_asks(member, &asks);

	bool ack = member->listener.reminded ||
		   polls_differ(&sum, &member->reported, cast->terms.lane_count);
	bool report = asks.count > 0 || must_arrive(&sum, &member->reported) ||
		      cast_now_ns(cast) >= member->report_due_ns;
	if (ack)
		ack_send(cast, member->ack_key, stream_peer(stream), &sum);
	if (report) {
		struct writer writer = {0};

		report_encode(&writer, &cast->terms, &sum, member->asked, &asks);
		message_send(stream, &writer);
		member->report_due_ns = cast_now_ns(cast) + HEARTBEAT_NS;
	}
	if (ack || report)
		member->reported = sum;
	member->listener.reminded = false;
	range_set_release(&asks);
}

void report_restart(struct member *member)
{
	struct cast *cast = &member->cast;

	aead_free(member->ack_key);
	member->ack_key = ack_key(cast, cast->shape.seats[0].member);
	member->reported = (struct feedback){0};
	member->asked = cast->cache.complete;
	member->report_due_ns = 0;
}

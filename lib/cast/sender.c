/* The sender's role: it chooses the route and the tree, feeds the lanes, and collects results. */
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cast/children.h"
#include "cast/lane.h"
#include "cast/packet.h"
#include "cast/repair.h"
#include "cast/roster.h"

#define MARK_NS (20 * MILLISECOND_NS)
#define WAITING_MARK_NS                                                                            \
	(7 * MILLISECOND_NS)		      /* while the cast waits to learn if multicast passes \
					       */
#define RESHAPE_GAP_NS (2 * MILLISECOND_NS)   /* so that failures which come together share one */
#define RETURN_HOLD_NS (100 * MILLISECOND_NS) /* doubles with each fallback */
#define TREE_REPAIR_NS (2 * SECOND_NS)	      /* a tree that is down is being mended */
#define RETURN_MIN_BYTES (UINT64_C(16) << 20)
#define EXCUSED_SHARE 4 /* at most one member in this many is left behind */

struct sender {
	struct cast cast;
	struct roster roster;
	struct lanes lanes;
	struct cast_progress progress;
	unsigned int fanout;
	bool held_by_sink;
	uint64_t worked_ns;
	uint64_t marked_ns;
	uint64_t reshape_after_ns;
	uint64_t hoped_ns;   /* when some lane was last not known to be deaf */
	uint64_t unheard_ns; /* when no lane was last live */
	uint64_t return_hold_ns;
	void (*done)(void *context, const struct cast_result *results,
		     const struct cast_progress *progress);
	void *context;
};

static struct sender *sender_of(const struct cast *cast)
{
	return CONTAINER_OF(cast, struct sender, cast);
}

static void reshape(struct sender *sender)
{
	struct cast *cast = &sender->cast;
	struct shape *shape = &cast->shape;

	cast->casts->counters[CAST_RESHAPES] += shape->generation++ > 0;
	shape->relay = sender->progress.route != CAST_BY_MULTICAST;
	/* In a chain, each link carries the data once. */
	shape->fanout = shape->relay && cast->terms.length > SMALL_BYTES ? 1 : sender->fanout;
	size_t tree_size = roster_seat(&sender->roster, shape);

	children_close(cast);
	children_open(cast, 0, tree_size, 1);
	children_open(cast, tree_size, shape->count - tree_size, shape->count - tree_size);
	sender->reshape_after_ns = cast_now_ns(cast) + RESHAPE_GAP_NS;
}

/* Falls back when some member hears no lane, and returns when all have heard one for a while. */
static void choose_route(struct sender *sender, const struct feedback *feedback)
{
	struct cast *cast = &sender->cast;
	unsigned int all_lanes = (1U << cast->terms.lane_count) - 1;

	if (sender->lanes.live == 0)
		sender->unheard_ns = cast_now_ns(cast);
	if (sender->progress.route == CAST_BY_MULTICAST) {
		if (feedback->deaf_lanes != all_lanes)
			sender->hoped_ns = cast_now_ns(cast);
		/* Joining a group takes a round trip, which members don't allow for. */
		if (cast_now_ns(cast) - sender->hoped_ns <=
		    cast->answer_ns + (sender->lanes.trees != NULL ? TREE_REPAIR_NS : 0))
			return;
		sender->progress.route = CAST_BY_FALLBACK;
		sender->return_hold_ns = MAX(RETURN_HOLD_NS, 2 * sender->return_hold_ns);
		cast->casts->counters[CAST_FALLBACKS]++;
	} else {
		uint64_t next = MAX(sender->lanes.next_block, cast->relayed);

		if (cast_now_ns(cast) - sender->unheard_ns < sender->return_hold_ns ||
		    cache_bytes(&cast->cache, next, cast->cache.blocks) < RETURN_MIN_BYTES)
			return;
		sender->progress.route = CAST_BY_MULTICAST;
		sender->lanes.next_block = next;
	}
	sender->roster.stale = true;
}

static void mark(struct sender *sender, const struct feedback *feedback)
{
	struct cast *cast = &sender->cast;
	uint64_t settled = lanes_settled(&sender->lanes);
	size_t present = sender->roster.present;
	uint64_t gap_ns = sender->progress.route == CAST_BY_MULTICAST && sender->lanes.live == 0
				  ? WAITING_MARK_NS
				  : MARK_NS;

	if (settled < cast->cache.blocks && cast_now_ns(cast) - sender->marked_ns < gap_ns)
		return;
	cast->mark = (struct mark){
		.settled = settled,
		.live_lanes = sender->lanes.live,
		.pacers = feedback->pacers,
		.lag_sum_ns = feedback->lag_sum_ns,
		.may_excuse = feedback->pacers + howmany(present, EXCUSED_SHARE) > present,
	};
	sender->marked_ns = cast_now_ns(cast);
	children_mark(cast);
}

static void run_lanes(struct sender *sender, const struct feedback *feedback)
{
	lanes_acknowledge(&sender->lanes, feedback);
	choose_route(sender, feedback);
	if (sender->progress.route == CAST_BY_MULTICAST && !sender->roster.stale)
		lanes_send(&sender->lanes);
	lanes_probe(&sender->lanes);
	mark(sender, feedback);
}

static void account(struct sender *sender, const struct feedback *feedback)
{
	struct cast *cast = &sender->cast;
	struct cast_progress *progress = &sender->progress;
	uint64_t elapsed_ns = cast_now_ns(cast) - sender->worked_ns;

	progress->done = MAX(progress->done, cache_bytes(&cast->cache, 0, feedback->written));
	progress->source_wait_ns += cast->cache.starved ? elapsed_ns : 0;
	progress->sink_wait_ns += sender->held_by_sink ? elapsed_ns : 0;
	cast->cache.starved = false;
	sender->held_by_sink = feedback->held_by_sink;
	sender->worked_ns = cast_now_ns(cast);
}

static void notice(struct cast *cast, const struct notice *news)
{
	roster_take(&sender_of(cast)->roster, news);
}

static void cancel(struct cast *cast, const char *cause)
{
	for (size_t i = 0; i < sender_of(cast)->roster.count; i++)
		cast_notify(cast, NOTICE_FAILED, i, cause, strlen(cause));
	children_dismiss(cast);
	cast_end(cast);
}

static void work(struct cast *cast)
{
	struct sender *sender = sender_of(cast);
	const char *fault = cast_store_fault(cast);

	if (fault != NULL || sender->roster.pending == 0) {
		cancel(cast, fault != NULL ? fault : "");
		return;
	}
	if (sender->roster.stale && cast_now_ns(cast) >= sender->reshape_after_ns)
		reshape(sender);

	struct feedback feedback = children_feedback(cast);
	account(sender, &feedback);
	repair_serve(cast);
	uint64_t floor = repair_floor(cast);
	if (cast->terms.lane_count > 0 && cast->mark.settled < cast->cache.blocks)
		run_lanes(sender, &feedback);
	if (!cast->shape.relay)
		floor = MIN(floor, sender->lanes.next_block);
	cache_trim(&cast->cache, floor);
	if (sender->roster.stale)
		timer_set_by(&cast->timer, MAX(sender->reshape_after_ns, cast_now_ns(cast)));
}

static struct cast_progress progress(const struct cast *cast)
{
	const struct sender *sender = sender_of(cast);
	struct cast_progress now = sender->progress;

	now.finished = now.members - sender->roster.pending;
	return now;
}

static void sender_free(struct cast *cast)
{
	struct sender *sender = sender_of(cast);
	struct cast_progress last = progress(cast);

	for (size_t i = 0; i < last.members; i++) {
		if (sender->roster.results[i].outcome == CAST_DELIVERED)
			last.done = last.length;
	}
	sender->done(sender->context, sender->roster.results, &last);
	lanes_release(&sender->lanes);
	roster_release(&sender->roster);
	free(sender);
}

static void strike_absent(struct cast *cast, const struct cast_request *request)
{
	static const char cause[] = "it is not on the network";

	for (size_t i = 0; i < request->member_count; i++) {
		if (neighbours_find(cast->casts->neighbours, request->members[i]) == NULL)
			cast_notify(cast, NOTICE_LOST, i, cause, strlen(cause));
	}
}

struct cast *cast_start(struct casts *casts, const struct cast_request *request)
{
	static const struct cast_role role = {.work = work,
					      .notice = notice,
					      .cancel = cancel,
					      .progress = progress,
					      .free = sender_free};
	struct sender *sender = NEW(struct sender);
	struct cast *cast = &sender->cast;
	struct reach reach = reach_survey(casts, request, cast);
	struct terms terms = {
		.id = random_u64(&casts->loop->random) << 8 | request->home,
		.length = request->length,
		.block_size = lane_block_size(reach.mtu),
		.lane_count = reach.port_count + reach.tree_count,
		.service = request->service,
		.description_length = request->description_length,
		.description = memory_copy(request->description, request->description_length),
	};

	random_fill(&casts->loop->random, &terms.secret, sizeof(terms.secret));
	snprintf(terms.sender, sizeof(terms.sender), "%s", neighbours_own_name(casts->neighbours));
	cast_init(cast, casts, &role, &terms);
	secret_wipe(&terms.secret);
	cast->cache.store = request->source;
	cache_set_source(&cast->cache);
	cast->throttle.rate_bps = request->max_rate_bps;
	lanes_init(&sender->lanes, cast, &reach);
	roster_init(&sender->roster, request->members, reach_order(casts, request),
		    request->member_count, request->fanout == 0);
	sender->fanout = CLAMP(request->fanout, 1, CAST_FANOUT_MAX);
	sender->done = request->done;
	sender->context = request->context;
	sender->worked_ns = sender->marked_ns = sender->hoped_ns = cast_now_ns(cast);
	sender->progress = (struct cast_progress){
		.length = request->length,
		.members = request->member_count,
		.route = reach.relayed		? CAST_BY_RELAY
			 : terms.lane_count > 0 ? CAST_BY_MULTICAST
						: CAST_BY_FALLBACK,
	};

	strike_absent(cast, request);
	if (casts->stopped != NULL)
		cancel(cast, casts->stopped);
	else if (request->member_count > NODES_MAX)
		cancel(cast, "a cast has at most " RTE_STR(NODES_MAX) " receivers");
	else if (cast->cache.blocks > BLOCKS_MAX)
		cancel(cast, "too much for one cast, which carries 5 TB at an MTU of 1500; send it "
			     "in parts");
	return cast;
}

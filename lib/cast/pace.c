#include "cast/pace.h"

#define LAG_MARGIN_NS (2 * MILLISECOND_NS)
#define SPEED_UP_NS (100 * MILLISECOND_NS) /* for the sender to find the others' rate */
#define TRIAL_NS (250 * MILLISECOND_NS)
#define TRUST_MIN_NS SECOND_NS /* doubles with each trial that is passed */
#define TRUST_MAX_NS (16 * SECOND_NS)
#define CAUGHT_UP_BYTES (UINT64_C(1) << 20)

static bool lags_alone(const struct mark *mark, uint64_t lag_ns)
{
	if (!mark->may_excuse || mark->pacers < 2)
		return false;
	uint64_t others_ns =
		(mark->lag_sum_ns - MIN(mark->lag_sum_ns, lag_ns)) / (mark->pacers - 1);
	return lag_ns > 3 * others_ns + LAG_MARGIN_NS;
}

static void while_setting(struct pace *pace, const struct cast *cast, uint64_t lag_ns)
{
	uint64_t now_ns = cast_now_ns(cast);

	if (pace->since_ns == 0 || now_ns < pace->trusted_until_ns ||
	    !lags_alone(&cast->mark, lag_ns)) {
		pace->since_ns = now_ns;
	} else if (now_ns - pace->since_ns >= cast_patience_ns(cast)) {
		pace->state = PACE_ON_TRIAL;
		pace->since_ns = now_ns;
		pace->measuring = false;
		cast->casts->counters[CAST_EXCUSES]++;
	}
}

static void set_pace_again(struct pace *pace, uint64_t now_ns)
{
	pace->state = PACE_SETTING;
	pace->trust_ns = CLAMP(2 * pace->trust_ns, TRUST_MIN_NS, TRUST_MAX_NS);
	pace->trusted_until_ns = now_ns + pace->trust_ns;
}

static void while_on_trial(struct pace *pace, const struct cast *cast, uint64_t horizon)
{
	uint64_t elapsed_ns = cast_now_ns(cast) - pace->since_ns;

	if (!pace->measuring) {
		pace->measuring = elapsed_ns >= SPEED_UP_NS;
		pace->horizon = horizon;
		pace->written = cast->cache.written;
		return;
	}
	/* The store moves a chunk at a time, so a shorter distance shows nothing. */
	uint64_t distance = horizon - MIN(horizon, pace->horizon);
	if (elapsed_ns < TRIAL_NS || distance < UINT64_C(4) << cast->cache.chunk_shift)
		return;
	if (2 * (cast->cache.written - pace->written) >= distance) {
		set_pace_again(pace, cast_now_ns(cast));
	} else {
		pace->state = PACE_BEHIND;
		cast->casts->counters[CAST_DETACHES]++;
	}
}

static bool caught_up(const struct cast *cast)
{
	return cache_bytes(&cast->cache, cast->cache.written,
			   MAX(cast->cache.written, cast->mark.settled)) <= CAUGHT_UP_BYTES;
}

void pace_update(struct pace *pace, const struct cast *cast, uint64_t lag_ns, uint64_t horizon)
{
	if (cast->shape.relay)
		*pace = (struct pace){0};
	if (cast->shape.relay || cast->mark.settled >= cast->cache.blocks)
		return;

	if (pace->state == PACE_SETTING)
		while_setting(pace, cast, lag_ns);
	else if (cast->mark.pacers == 0 || (pace->state == PACE_BEHIND && caught_up(cast)))
		set_pace_again(pace, cast_now_ns(cast));
	else if (pace->state == PACE_ON_TRIAL)
		while_on_trial(pace, cast, horizon);
}

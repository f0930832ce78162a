#include "collective/exit.h"

#include "collective/atlas.h"

#define PACE_AHEAD_NS (200 * MICROSECOND_NS) /* a timer this late leaves no link idle */
#define CATCH_UP 1.25 /* what a sender that was held up may take of its share */
/* What all senders together may be ahead of their shares. It waits in the switch's queue. */
#define BURST_BYTES (UINT64_C(256) * 1024)

static struct exit *exit_for(struct channel *channel)
{
	struct exit *exit;

	LIST_FOREACH(exit, &channel->group->exits, link)
		if (exit->trunk == channel->way.hop.from)
			return exit;
	exit = &channel->own_exit;
	exit->trunk = channel->way.hop.from;
	exit->inflow = 0;
	TAILQ_INIT(&exit->turns);
	LIST_INSERT_HEAD(&channel->group->exits, exit, link);
	return exit;
}

/* Each site begins with the one after it, so that no receiver has all senders' turns at once. */
void exits_arrange(struct group *group)
{
	uint32_t count = group->lineup.site_count;

	for (uint32_t step = 1; step < count; step++) {
		struct channel *channel = &group->channels[(group->site + step) % count];

		if (channel->flow_count == 0 && channel->term_count == 0)
			continue;
		channel->way = chart_way(atlas_chart(group->atlas), group->site, channel->site);
		channel->exit = exit_for(channel);
		channel->exit->inflow += channel->inflow;
		if (channel->flow_count > 0)
			TAILQ_INSERT_TAIL(&channel->exit->turns, channel, turn);
	}
}

uint64_t exit_share_bps(const struct channel *channel)
{
	return (uint64_t)(CATCH_UP * (double)channel->way.rate_bps * (double)channel->inflow /
			  (double)channel->exit->inflow);
}

/*
 * Data that waits in a port's queue holds up the acknowledgements for the other direction, and
 * can't be overtaken by more urgent data. So it waits here until the link is about to be idle.
 */
static bool is_due(struct group *group, uint64_t due_ns, uint64_t ahead_ns)
{
	if (due_ns <= loop_now_ns(group->collectives->loop) + ahead_ns)
		return true;
	timer_set_by(&group->work, due_ns - ahead_ns);
	return false;
}

static void postpone(const struct group *group, uint64_t *due_ns, uint32_t length,
		     uint64_t rate_bps)
{
	if (rate_bps > 0)
		*due_ns = MAX(*due_ns, loop_now_ns(group->collectives->loop)) +
			  piece_wire_bytes(atlas_chart(group->atlas), length) * 8 * SECOND_NS /
				  rate_bps;
}

static bool is_within_share(const struct channel *channel)
{
	return channel->granted_bps == 0 || channel->way.rate_bps == 0 ||
	       is_due(channel->group, channel->due_ns,
		      MAX(PACE_AHEAD_NS, BURST_BYTES * 8 * SECOND_NS / channel->way.rate_bps));
}

static bool take_turn(struct exit *exit, struct channel *channel)
{
	uint32_t length = is_within_share(channel) ? channel_advance(channel) : 0;

	if (length == 0)
		return false;
	postpone(channel->group, &exit->idle_ns, length, channel->way.rate_bps);
	postpone(channel->group, &channel->due_ns, length, channel->granted_bps);
	TAILQ_REMOVE(&exit->turns, channel, turn);
	if (channel->flows_open > 0)
		TAILQ_INSERT_TAIL(&exit->turns, channel, turn);
	return true;
}

/* One that has to pass keeps its place. */
void exit_send(struct exit *exit)
{
	struct channel *channel = TAILQ_FIRST(&exit->turns);

	while (channel != NULL && is_due(channel->group, exit->idle_ns, PACE_AHEAD_NS))
		channel = take_turn(exit, channel) ? TAILQ_FIRST(&exit->turns)
						   : TAILQ_NEXT(channel, turn);
}

void exits_send(struct group *group)
{
	struct exit *exit;

	LIST_FOREACH(exit, &group->exits, link)
		exit_send(exit);
}

/* An association's life, its work at the end of a pass, and its watch for a dead peer. */
#include "base/memory.h"
#include "stream/stream_private.h"

/* Silence is counted in ticks, so that a time in which this lcore didn't run counts for little. */
#define TICK_NS (250 * MILLISECOND_NS)
#define PING_TICKS 2
#define DEAD_TICKS 12
#define REVIVAL_TICKS 4 /* that retries may take to find a mended path */
/* Paths that live and deliver nothing, as when every large packet is altered. */
#define STALLED_TICKS 40

const char *association_peer(const struct association *association)
{
	return association->initiator ? association->parties.responder
				      : association->parties.initiator;
}

static void close_paths(struct association *association)
{
	struct path *path, *next;

	TAILQ_FOREACH_SAFE(path, &association->paths, link, next)
		path_close(path, mpa_abort);
}

void association_free(struct association *association)
{
	struct streams *streams = association->streams;
	struct stream *stream, *next;

	association_fail(association, "is shutting down");
	close_paths(association);
	HASH_ITER(hh, association->by_id, stream, next)
		stream_free(stream);
	failover_release(association);
	timer_cancel(&association->work);
	timer_cancel(&association->tick);
	HASH_DEL(streams->associations, association);
	streams->unproven -= !association->initiator && !association->keyed;
	records_release(&association->records);
	range_set_release(&association->path_numbers);
	range_set_release(&association->streams_seen);
	handshake_free(association->handshake);
	free(association->flight.data);
	free(association->parcel);
	free(association->failure);
	free(association);
}

void association_fail(struct association *association, const char *cause)
{
	if (association->failure != NULL)
		return;
	association->failure = string_format("%s %s", association_peer(association), cause);
	peer_delist(association);
	association_wake(association);
}

static void finish_failing(struct association *association)
{
	struct stream *stream, *next;

	association_count(association, STREAM_ASSOCIATIONS_FAILED, association->by_id != NULL);
	close_paths(association);
	HASH_ITER(hh, association->by_id, stream, next)
		stream_end(stream, association->failure);
	association_free(association);
}

static void on_work(void *context)
{
	struct association *association = context;
	METER(association->streams->loop, METER_STREAM, 0);

	while (!TAILQ_EMPTY(&association->chores))
		stream_do_chore(TAILQ_FIRST(&association->chores));
	if (association->failure != NULL) {
		finish_failing(association);
		return;
	}
	if (association->stranded)
		failover_rescue(association);
	output_run(association);
	packer_finish(association);
}

static const char *silence_cause(const struct association *association)
{
	const struct neighbour *neighbour =
		neighbours_find(association->streams->neighbours, association_peer(association));

	for (size_t i = 0; neighbour != NULL && i < neighbour->link_count; i++)
		if (neighbour->links[i].mtu_problem)
			return "gets only small packets: the network's MTU is less than the ports'";
	return association->keyed ? "has been silent for 3 s" : "has not answered within 3 s";
}

/* Returns whether any path is still opening. */
static bool tick_paths(struct association *association, bool in_use)
{
	struct path *path, *next;
	bool opening = false;

	TAILQ_FOREACH_SAFE(path, &association->paths, link, next) {
		if (path->state == PATH_OPENING)
			opening = true;
		else if (!in_use)
			continue;
		path_observe(path);
		if (++path->quiet_ticks > DEAD_TICKS)
			path_close(path, mpa_abort);
		else if (path->state != PATH_OPENING && path->quiet_ticks > PING_TICKS)
			packer_send_ack(path);
	}
	return opening;
}

static void on_tick(void *context)
{
	struct association *association = context;
	bool retains = !STAILQ_EMPTY(&association->retained);
	bool in_use = association->by_id != NULL || retains || !association->keyed;
	bool opening = tick_paths(association, in_use);

	association->quiet_ticks = in_use ? association->quiet_ticks + 1 : 0;
	association->stalled_ticks = retains ? association->stalled_ticks + 1 : 0;
	if (association->quiet_ticks > DEAD_TICKS)
		association_fail(association, silence_cause(association));
	else if (association->stalled_ticks > STALLED_TICKS)
		association_fail(association,
				 "has taken nothing for 10 s: packets are being damaged");
	else if (in_use)
		dial_missing_paths(association);
	else if (TAILQ_EMPTY(&association->paths))
		association_fail(association, "has no path left");
	if (in_use || opening)
		association_watch(association);
}

bool association_is_fit(const struct association *association)
{
	return association->quiet_ticks <= DEAD_TICKS - REVIVAL_TICKS &&
	       (!association->keyed || !TAILQ_EMPTY(&association->paths));
}

void association_watch(struct association *association)
{
	if (!association->local && !timer_is_set(&association->tick))
		timer_set_after(&association->tick, TICK_NS);
}

struct association *association_new(struct streams *streams, const struct parties *parties,
				    bool initiator)
{
	struct association *association = NEW(struct association);

	association->streams = streams;
	association->id = parties->association_id;
	association->parties = *parties;
	association->initiator = initiator;
	association->handshake =
		handshake_new(&streams->keys.first, &streams->loop->random, initiator);
	if (!initiator && streams->keys.has_second)
		handshake_accept_too(association->handshake, &streams->keys.second);
	TAILQ_INIT(&association->paths);
	TAILQ_INIT(&association->chores);
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		TAILQ_INIT(&association->ready[i]);
	timer_init(&association->work, streams->loop->timers, on_work, association);
	timer_init(&association->tick, streams->loop->timers, on_tick, association);
	failover_init(association);
	HASH_ADD(hh, streams->associations, id, sizeof(association->id), association);
	streams->unproven += !initiator;
	association_watch(association);
	return association;
}

void association_key(struct association *association)
{
	struct streams *streams = association->streams;
	struct secret exported = handshake_export(association->handshake);
	struct secret secret = parties_bind(
		&association->parties,
		association->initiator ? association->peer_incarnation
				       : neighbours_own_incarnation(streams->neighbours),
		&exported);

	records_init(&association->records, &secret, association->initiator);
	secret_wipe(&secret);
	secret_wipe(&exported);
	handshake_free(association->handshake);
	association->handshake = NULL;
	association->keyed = true;
	streams->unproven -= !association->initiator;
	association_count(association, STREAM_ASSOCIATIONS, 1);
}

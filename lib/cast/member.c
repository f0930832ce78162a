#include "cast/member.h"

#include <string.h>

#include <rte_common.h>

#include "base/memory.h"
#include "cast/ack.h"
#include "cast/children.h"
#include "cast/repair.h"
#include "cast/report.h"

#define ORPHAN_NS (15 * SECOND_NS) /* for the sender to notice several dead ancestors in turn */
#define FINISH_TIMEOUT_HOURS 12

static void notify_self(struct member *member, enum notice_kind kind)
{
	bool is_result = kind == NOTICE_DELIVERED || kind == NOTICE_FAILED;

	if (member->uplink != NULL)
		cast_notify(&member->cast, kind, member->cast.shape.seats[0].member, member->answer,
			    is_result ? member->answer_length : 0);
}

void cast_sink_done(struct cast *cast, bool ok, const void *answer, size_t length)
{
	struct member *member = member_of(cast);

	/* A failure after delivery is passed on too: the sender then takes it out of the tree. */
	if (cast->ending || member->out ||
	    (ok && (member->has_result || cast->cache.failure != NULL)))
		return;
	if (member->has_result)
		notify_self(member, member->result);
	free(member->answer);
	member->has_result = true;
	member->result = ok ? NOTICE_DELIVERED : NOTICE_FAILED;
	member->answer = memory_copy(answer, length);
	member->answer_length = length;
	member->out = !ok;
	notify_self(member, member->result);
	cast_kick(cast);
}

static void fail(struct member *member, const char *cause)
{
	cast_sink_done(&member->cast, false, cause, strlen(cause));
}

static void leave(struct member *member, const char *cause)
{
	if (member->uplink != NULL)
		uplink_close(member->uplink, cause);
	member->uplink = NULL;
	listener_join(&member->listener, false);
	cast_end(&member->cast);
}

static void run_store(struct member *member)
{
	struct cast *cast = &member->cast;
	struct cache *cache = &cast->cache;
	bool verifying =
		member->finishing && cache->written == cache->blocks && !member->has_result;

	/* Meanwhile the store may hash all of an old copy, and reads wait behind that. */
	if (verifying)
		cache->busy_since_ns = cast_now_ns(cast);
	const char *fault = cast_store_fault(cast);
	if (verifying && cast_now_ns(cast) - member->finishing_since_ns >
				 SECOND_NS * 3600 * FINISH_TIMEOUT_HOURS)
		fault = "the disk has not finished in " RTE_STR(FINISH_TIMEOUT_HOURS) " hours";
	if (fault != NULL) {
		fail(member, fault);
		return;
	}
	cache_flush(cache);
	if (cache->complete == cache->blocks && !member->finishing) {
		member->finishing = true;
		member->finishing_since_ns = cast_now_ns(cast);
		cache->store->finish(cache->store);
	}
	repair_serve(cast);
	cache_trim(cache, repair_floor(cast));
}

static void run_pace(struct member *member)
{
	struct listener *listener = &member->listener;
	bool was_setting = member->pace.state == PACE_SETTING;

	if (member->cast.terms.lane_count == 0)
		return;
	pace_update(&member->pace, &member->cast, listener->lag_ns, listener_horizon(listener));
	if (was_setting != (member->pace.state == PACE_SETTING))
		notify_self(member, was_setting ? NOTICE_POOR : NOTICE_FIT);
	listener_join(listener, member->pace.state != PACE_BEHIND);
}

static bool abandoned(const struct member *member)
{
	const struct cast *cast = &member->cast;

	return member->uplink == NULL &&
	       (cast_now_ns(cast) - member->orphaned_ns > ORPHAN_NS ||
		neighbours_find(cast->casts->neighbours, cast->terms.sender) == NULL);
}

static void work(struct cast *cast)
{
	struct member *member = member_of(cast);

	if (abandoned(member)) {
		log_event(cast->casts->loop->log, LOG_LEVEL_WARNING, "a cast from %s broke off",
			  cast->terms.sender);
		leave(member, NULL);
		return;
	}
	if (!member->out)
		run_store(member);
	if (!member->out) {
		run_pace(member);
	} else {
		listener_join(&member->listener, false);
		if (cast->cache.pending == 0)
			cache_release(&cast->cache);
	}
	if (member->uplink != NULL) {
		report_send(member);
		outbox_flush(&member->outbox, member->uplink->stream, cast->shape.count,
			     cast_now_ns(cast));
	}
}

static void notice(struct cast *cast, const struct notice *news)
{
	outbox_add(&member_of(cast)->outbox, news, cast_now_ns(cast));
}

static bool packet(struct cast *cast, const struct datagram *datagram)
{
	return listener_take(&member_of(cast)->listener, datagram);
}

static void cancel(struct cast *cast, const char *cause)
{
	leave(member_of(cast), cause);
}

static struct cast_progress progress(const struct cast *cast)
{
	enum cast_route relayed = cast->terms.lane_count > 0 ? CAST_BY_FALLBACK : CAST_BY_RELAY;

	return (struct cast_progress){
		.length = cast->terms.length,
		.done = cache_bytes(&cast->cache, 0, cast->cache.written),
		.members = cast->shape.count,
		.finished = MIN(member_of(cast)->outbox.resolved, cast->shape.count),
		.route = cast->shape.relay ? relayed : CAST_BY_MULTICAST,
	};
}

static void member_free(struct cast *cast)
{
	struct member *member = member_of(cast);

	listener_release(&member->listener);
	outbox_release(&member->outbox);
	aead_free(member->ack_key);
	free(member->answer);
	free(member);
}

static const struct cast_role member_role = {
	.work = work,
	.notice = notice,
	.packet = packet,
	.cancel = cancel,
	.progress = progress,
	.free = member_free,
};

bool member_has_terms(const struct cast *cast, const struct terms *terms)
{
	return cast->role == &member_role && cast->terms.length == terms->length &&
	       cast->terms.block_size == terms->block_size &&
	       cast->terms.lane_count == terms->lane_count;
}

static struct cast_store *find_sink(struct cast *cast, struct error *error)
{
	const struct acceptor *acceptor = &cast->casts->services[cast->terms.service];
	struct cast_offer offer = {
		.sender = cast->terms.sender,
		.length = cast->terms.length,
		.description = cast->terms.description,
		.description_length = cast->terms.description_length,
	};

	if (acceptor->accept == NULL) {
		error_set(error, "it takes no casts of this kind");
		return NULL;
	}
	return acceptor->accept(acceptor->context, cast, &offer, error);
}

struct member *member_new(struct casts *casts, const struct terms *terms)
{
	struct member *member = NEW(struct member);
	struct cast *cast = &member->cast;
	struct error error;

	cast_init(cast, casts, &member_role, terms);
	cast->terms.description = memory_copy(terms->description, terms->description_length);
	listener_init(&member->listener, cast);
	cast->cache.store = find_sink(cast, &error);
	if (cast->cache.store == NULL)
		fail(member, error.text);
	return member;
}

void member_seat(struct member *member, struct uplink *uplink, const struct shape *shape)
{
	struct cast *cast = &member->cast;

	if (member->uplink != NULL)
		uplink_close(member->uplink, NULL);
	member->uplink = uplink;
	children_close(cast);
	free(cast->shape.seats);
	cast->shape = *shape;
	cast->shape.seats = memory_copy(shape->seats, shape->count * sizeof(*shape->seats));
	children_open(cast, 1, shape->count - 1, shape->fanout);

	/* The new parent knows nothing, and what the old one had not passed on is lost. */
	report_restart(member);
	outbox_release(&member->outbox);
	if (member->has_result)
		notify_self(member, member->result);
	if (shape->seats[0].poor != (member->pace.state != PACE_SETTING))
		notify_self(member, shape->seats[0].poor ? NOTICE_FIT : NOTICE_POOR);
	cast_kick(cast);
}

bool member_take(struct member *member, struct reader *reader)
{
	struct cast *cast = &member->cast;

	cast_kick(cast);
	switch (read_u8(reader)) {
	case MESSAGE_BLOCKS:
		return member->out || repair_take(cast, reader);
	case MESSAGE_MARK:
		if (!mark_decode(reader, &cast->mark))
			return false;
		listener_on_mark(&member->listener);
		children_mark(cast);
		return true;
	case MESSAGE_END:
		children_dismiss(cast);
		leave(member, NULL);
		return true;
	default:
		return false;
	}
}

void member_orphan(struct member *member)
{
	member->uplink = NULL;
	member->orphaned_ns = cast_now_ns(&member->cast);
	if (member->out)
		leave(member, NULL);
}

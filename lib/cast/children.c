#include "cast/children.h"

#include <string.h>

#include "base/memory.h"
#include "cast/ack.h"
#include "cast/shape.h"

#define SILENCE_NS (200 * MILLISECOND_NS) /* several heartbeats, on top of the cast's patience */

static void child_free(struct child *child)
{
	TAILQ_REMOVE(&child->cast->children, child, link);
	range_set_release(&child->wanted);
	aead_free(child->ack_key);
	free(child);
}

static void on_closed(void *context, const char *cause)
{
	struct child *child = context;
	struct cast *cast = child->cast;
	const char *text = cause != NULL ? cause : "it left the cast";

	cast_notify(cast, child->heard ? NOTICE_LOST : NOTICE_UNREACHED, child->member, text,
		    strlen(text));
	child_free(child);
	cast_kick(cast);
}

void child_take_feedback(struct child *child, const struct feedback *feedback)
{
	if (feedback->serial <= child->feedback.serial)
		return;
	child->feedback = *feedback;
	child->heard_ns = cast_now_ns(child->cast);
	cast_kick(child->cast);
}

static bool take_report(struct child *child, struct reader *reader)
{
	struct feedback feedback;

	if (!report_decode(reader, &child->cast->terms, &feedback, &child->asked, &child->wanted))
		return false;
	child_take_feedback(child, &feedback);
	return true;
}

static bool take_notice(struct cast *cast, struct reader *reader)
{
	struct notice notice;
	bool valid = notice_decode(reader, &notice);

	if (valid)
		cast->role->notice(cast, &notice);
	range_set_release(&notice.members);
	return valid;
}

static bool take_message(struct child *child, struct reader *reader)
{
	switch (read_u8(reader)) {
	case MESSAGE_REPORT:
		return take_report(child, reader);
	case MESSAGE_NOTICE:
		return take_notice(child->cast, reader);
	default:
		return false;
	}
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	static const char cause[] = "it sent a malformed cast message";
	struct child *child = context;
	struct cast *cast = child->cast;
	struct reader reader = reader_of(data, length);

	cast->casts->counters[CAST_FEEDBACK]++;
	cast->casts->counters[CAST_FEEDBACK_BYTES] += length;
	if (!child->heard)
		cast->answer_ns = MAX(cast->answer_ns, cast_now_ns(cast) - child->heard_ns);
	child->heard = true;
	cast_kick(cast);
	if (!take_message(child, &reader)) {
		cast->casts->counters[CAST_BAD_MESSAGES]++;
		stream_abort(child->stream, cause);
		on_closed(child, cause);
	}
}

static void on_writable(void *context)
{
	struct child *child = context;

	if (child->wanted.count > 0)
		cast_kick(child->cast);
}

static void child_mark(struct child *child)
{
	struct writer writer = {0};

	mark_encode(&writer, &child->cast->mark);
	message_send(child->stream, &writer);
}

static void child_open(struct cast *cast, struct cast_seat *seats, size_t count)
{
	static const struct stream_handlers handlers = {
		.message = on_message, .writable = on_writable, .closed = on_closed};
	struct child *child = NEW(struct child);
	struct shape subtree = cast->shape;
	struct writer writer = {0};

	child->cast = cast;
	child->member = seats->member;
	child->ack_key = ack_key(cast, child->member);
	child->heard_ns = cast_now_ns(cast);
	/* Until it reports, it has acknowledged nothing. */
	child->feedback.pacers = !seats->poor;
	child->stream = stream_open(cast->casts->streams, seats->name, SERVICE_CAST,
				    terms_home(&cast->terms), &handlers, child);
	stream_set_priority(child->stream, STREAM_BULK);
	TAILQ_INSERT_TAIL(&cast->children, child, link);

	subtree.parent_home = net_home(cast->casts->net, STAGE_CAST);
	subtree.seats = seats;
	subtree.count = count;
	offer_encode(&writer, &cast->terms, &subtree);
	message_send(child->stream, &writer);
	if (cast->terms.lane_count > 0)
		child_mark(child);
}

void children_open(struct cast *cast, size_t first, size_t count, size_t parts)
{
	while (count > 0) {
		size_t size = shape_part(count, parts--);

		child_open(cast, &cast->shape.seats[first], size);
		first += size;
		count -= size;
	}
}

void children_close(struct cast *cast)
{
	struct child *child;
	struct child *next;

	TAILQ_FOREACH_SAFE(child, &cast->children, link, next) {
		stream_close(child->stream);
		child_free(child);
	}
}

void children_dismiss(struct cast *cast)
{
	struct child *child;
	uint8_t type = MESSAGE_END;

	TAILQ_FOREACH(child, &cast->children, link)
		stream_send(child->stream, &(struct iovec){&type, 1}, 1);
	children_close(cast);
}

void children_mark(struct cast *cast)
{
	struct child *child;

	TAILQ_FOREACH(child, &cast->children, link)
		child_mark(child);
}

void feedback_merge(struct feedback *sum, const struct feedback *part, unsigned int lane_count)
{
	if (part->pacers == 0)
		return;
	if (sum->pacers == 0) {
		*sum = *part;
		return;
	}
	sum->pacers += part->pacers;
	sum->lag_sum_ns += part->lag_sum_ns;
	sum->written = MIN(sum->written, part->written);
	sum->deaf_lanes |= part->deaf_lanes;
	sum->held_by_sink |= part->held_by_sink;
	for (unsigned int i = 0; i < lane_count; i++) {
		sum->lanes[i].poll = MIN(sum->lanes[i].poll, part->lanes[i].poll);
		sum->lanes[i].lost = MAX(sum->lanes[i].lost, part->lanes[i].lost);
	}
}

struct feedback children_feedback(struct cast *cast)
{
	struct feedback sum = {0};
	struct child *child;

	TAILQ_FOREACH(child, &cast->children, link) {
		if (child->feedback.pacers > 0 &&
		    cast_now_ns(cast) - child->heard_ns > SILENCE_NS + cast_patience_ns(cast)) {
			child->feedback.pacers = 0;
			cast_notify(cast, NOTICE_POOR, child->member, NULL, 0);
		}
		feedback_merge(&sum, &child->feedback, cast->terms.lane_count);
	}
	return sum;
}

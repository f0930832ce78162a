#include "cast/uplink.h"

#include "base/memory.h"
#include "cast/member.h"

static const char malformed[] = "it cannot read the cast's messages; is it the same version?";

static void uplink_free(struct uplink *uplink)
{
	LIST_REMOVE(uplink, link);
	free(uplink);
}

void uplink_close(struct uplink *uplink, const char *cause)
{
	if (cause != NULL)
		stream_abort(uplink->stream, cause);
	else
		stream_close(uplink->stream);
	uplink_free(uplink);
}

/* Gives the offer to its member, who keeps what it needs. Returns why not, or NULL. */
static const char *place_offer(struct uplink *uplink, struct terms *terms, struct shape *shape)
{
	struct casts *casts = uplink->casts;
	struct cast *cast = casts_find(casts, terms->id);

	if (casts->stopped != NULL)
		return casts->stopped;
	if (casts_have_ended(casts, terms->id) || (cast != NULL && cast->ending))
		return "it has left the cast";
	if (cast != NULL && !member_has_terms(cast, terms))
		return "it has another cast of that number";
	if (cast != NULL && cast->shape.generation >= shape->generation)
		return "it has a newer parent";

	uplink->member = cast != NULL ? member_of(cast) : member_new(casts, terms);
	member_seat(uplink->member, uplink, shape);
	return NULL;
}

static const char *take_offer(struct uplink *uplink, struct reader *reader)
{
	struct terms terms = {0};
	struct shape shape = {0};
	const char *refusal = malformed;

	if (read_u8(reader) == MESSAGE_OFFER && offer_decode(reader, &terms, &shape) &&
	    shape.generation > 0 && (shape.relay || terms.lane_count > 0))
		refusal = place_offer(uplink, &terms, &shape);
	secret_wipe(&terms.secret);
	free(terms.description);
	free(shape.seats);
	return refusal;
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct uplink *uplink = context;
	struct member *member = uplink->member;
	struct reader reader = reader_of(data, length);
	const char *refusal = NULL;

	if (member == NULL)
		refusal = take_offer(uplink, &reader);
	else if (!member_take(member, &reader))
		refusal = malformed;
	if (refusal == NULL)
		return;

	uplink->casts->counters[CAST_BAD_MESSAGES] += refusal == malformed;
	if (member != NULL)
		member_orphan(member);
	uplink_close(uplink, refusal);
}

static void on_closed(void *context, UNUSED const char *cause)
{
	struct uplink *uplink = context;

	if (uplink->member != NULL)
		member_orphan(uplink->member);
	uplink_free(uplink);
}

void uplink_accept(void *context, struct stream *stream)
{
	static const struct stream_handlers handlers = {.message = on_message, .closed = on_closed};
	struct uplink *uplink = NEW(struct uplink);

	uplink->casts = context;
	uplink->stream = stream;
	LIST_INSERT_HEAD(&uplink->casts->uplinks, uplink, link);
	stream_adopt(stream, &handlers, uplink);
	stream_set_priority(stream, STREAM_URGENT);
}

/*
 * Associations between two lcores of this node, or of an lcore with itself. Their chunks cross in
 * parcels of memory, unsealed, and they have no paths, acknowledgements or timeouts.
 */
#include <stdio.h>

#include "base/memory.h"
#include "stream/stream_private.h"

#define PARCEL_BYTES (4 * RECORD_CONTENT_MAX)
#define PARCELS_MAX 4 /* under way: enough to keep two lcores busy, and they stay in the cache */

/* It goes to the other end full, and comes back empty. */
struct parcel {
	struct task task;
	struct association *from;
	struct streams *to;
	size_t used;
	uint8_t content[PARCEL_BYTES];
};

void streams_add_sibling(struct streams *streams, struct streams *sibling)
{
	streams->siblings[net_lcore(sibling->net)].streams = sibling;
}

static struct association *end_new(struct streams *streams, unsigned int lcore, bool initiator)
{
	struct parties parties = {.association_id = random_u64(&streams->loop->random)};

	snprintf(parties.initiator, NODE_NAME_SIZE, "%s", neighbours_own_name(streams->neighbours));
	memcpy(parties.responder, parties.initiator, NODE_NAME_SIZE);

	struct association *end = association_new(streams, &parties, initiator);

	end->local = end->keyed = true;
	end->peer_lcore = lcore;
	streams->unproven -= !initiator;
	timer_cancel(&end->tick);
	return end;
}

bool local_is_named(const struct streams *streams, const char *name)
{
	return streams->siblings[0].streams != NULL &&
	       strcmp(name, neighbours_own_name(streams->neighbours)) == 0;
}

struct association *local_association(struct streams *streams, unsigned int lcore)
{
	struct sibling *sibling = &streams->siblings[lcore];

	if (sibling->association == NULL)
		sibling->association = end_new(streams, lcore, true);
	return sibling->association;
}

void local_retire(struct association *association)
{
	association->streams->siblings[association->peer_lcore].association = NULL;
}

static void come_back(struct task *task)
{
	struct parcel *parcel = CONTAINER_OF(task, struct parcel, task);

	if (parcel->from->parcels_away-- == PARCELS_MAX)
		association_wake(parcel->from);
	free(parcel);
}

static void arrive(struct task *task)
{
	struct parcel *parcel = CONTAINER_OF(task, struct parcel, task);
	struct association *from = parcel->from;
	struct reader chunks = reader_of(parcel->content, parcel->used);

	if (from->twin == NULL) {
		from->twin = end_new(parcel->to, net_lcore(from->streams->net), false);
		from->twin->twin = from;
	}
	input_chunks(from->twin, &chunks, true);
	task_post(from->streams->loop->executor, task, come_back);
}

void local_flush(struct association *association)
{
	struct parcel *parcel = association->parcel;

	if (parcel == NULL)
		return;
	association->parcel = NULL;
	association->parcels_away++;
	task_post(parcel->to->loop->executor, &parcel->task, arrive);
}

size_t local_room(struct association *association, const struct demand *demand)
{
	const struct parcel *parcel = association->parcel;

	if (parcel != NULL && PARCEL_BYTES - parcel->used >= MIN(demand->bytes, RECORD_CONTENT_MAX))
		return PARCEL_BYTES - parcel->used;
	local_flush(association);
	return association->parcels_away < PARCELS_MAX ? PARCEL_BYTES : 0;
}

uint8_t *local_reserve(struct association *association, const struct demand *demand, size_t *room)
{
	*room = MIN(local_room(association, demand), RECORD_CONTENT_MAX);
	if (*room == 0)
		return NULL;
	if (association->parcel == NULL) {
		association->parcel = memory_raw(sizeof(struct parcel));
		association->parcel->from = association;
		association->parcel->to =
			association->streams->siblings[association->peer_lcore].streams;
		association->parcel->used = 0;
		association_wake(association);
	}
	return association->parcel->content + association->parcel->used;
}

void local_commit(struct association *association, size_t length, const uint8_t *payload,
		  size_t payload_length)
{
	struct parcel *parcel = association->parcel;
	uint8_t *place = parcel->content + parcel->used + length;

	if (payload_length > 0 && payload != place)
		memcpy(place, payload, payload_length);
	parcel->used += length + payload_length;
}

/* The work that a script does in memory. */
#include <string.h>

#include "base/memory.h"
#include "collective/channel.h"
#include "collective/fold.h"

/* Read and written in one pass of the lcore, which has ports to poll: about 50 us. */
#define PASS_BYTES (UINT64_C(512) * 1024)
#define TURN_BYTES (UINT64_C(64) * 1024)

static void enqueue(struct script *script, struct parcel *parcel)
{
	if (!parcel->queued)
		STAILQ_INSERT_TAIL(&script->queue, parcel, link);
	parcel->queued = true;
}

struct parcel *parcel_new(struct script *script, uint64_t length, uint32_t terms, uint32_t sinks,
			  uint32_t flows)
{
	struct parcel *parcel =
		memory_zeroed(1, sizeof(*parcel) + terms * sizeof(struct term) +
					 flows * sizeof(struct flow) + sinks * sizeof(uint8_t *));

	parcel->length = length;
	parcel->terms = (void *)(parcel + 1);
	parcel->flows = (void *)(parcel->terms + terms);
	parcel->sinks = (void *)(parcel->flows + flows);
	SLIST_INSERT_HEAD(&script->parcels, parcel, all);
	enqueue(script, parcel);
	script->unfinished++;
	return parcel;
}

void term_arrive(struct script *script, struct term *term, uint64_t length)
{
	term->arrived += length;
	enqueue(script, term->parcel);
	group_wake(script->group);
}

/* How far all terms have come. A sum stops between elements. */
static uint64_t horizon(const struct parcel *parcel)
{
	uint64_t least = parcel->length;

	for (uint32_t i = 0; i < parcel->term_count; i++)
		least = MIN(least, parcel->terms[i].arrived);
	return least < parcel->length ? least - least % FOLD_ELEMENT_MAX : least;
}

static void advance(struct script *script, struct parcel *parcel, uint64_t length)
{
	const uint8_t *terms[GROUP_MEMBERS_MAX];
	uint8_t *data = parcel->data + parcel->ready;

	for (uint32_t i = 0; i < parcel->term_count; i++)
		terms[i] = parcel->terms[i].data + parcel->ready;
	if (parcel->term_count > 1)
		fold(script->call, data, terms, parcel->term_count, length);
	for (uint32_t i = 0; i < parcel->sink_count; i++)
		memmove(parcel->sinks[i] + parcel->ready, data, length);
	parcel->ready += length;
	script->unfinished -= parcel->ready == parcel->length;
	for (uint32_t i = 0; i < parcel->flow_count; i++)
		channel_offer(&parcel->flows[i]);
}

bool script_work(struct script *script)
{
	struct parcel *parcel;

	for (uint64_t spent = 0; spent < PASS_BYTES && (parcel = STAILQ_FIRST(&script->queue));) {
		uint64_t copies = parcel->term_count - 1 + parcel->sink_count;
		uint64_t due = horizon(parcel) - parcel->ready;
		uint64_t length = copies > 0 ? MIN(due, TURN_BYTES) : due;

		STAILQ_REMOVE_HEAD(&script->queue, link);
		parcel->queued = false;
		if (length > 0)
			advance(script, parcel, length);
		if (length < due)
			enqueue(script, parcel);
		spent += copies * length;
	}
	return !STAILQ_EMPTY(&script->queue);
}

void scratchpad_release(struct collectives *collectives, struct scratchpad *scratch)
{
	collectives_refund(collectives, scratch->size);
	free(scratch->data);
	*scratch = (struct scratchpad){0};
}

/* An lcore keeps only the largest, so that idle groups hold none. */
static void return_scratch(struct script *script)
{
	struct collectives *collectives = script->group->collectives;
	struct scratchpad *spare = &collectives->spare;

	if (script->scratch.size <= spare->size) {
		scratchpad_release(collectives, &script->scratch);
		return;
	}
	scratchpad_release(collectives, spare);
	*spare = script->scratch;
}

void script_free(struct script *script)
{
	return_scratch(script);
	channels_clear(script->group);
	for (struct parcel *parcel = SLIST_FIRST(&script->parcels), *next; parcel; parcel = next) {
		next = SLIST_NEXT(parcel, all);
		free(parcel);
	}
	free(script);
}

/*
 * The sender's side of one manifest: it plans the parcel of each round from what the receivers
 * need, and reads it from the files. Calls block, and come from one thread at a time.
 */
#pragma once

#include <stdatomic.h>

#include "store/answer.h"
#include "store/loans.h"
#include "store/page_cache.h"
#include "store/parcel.h"

struct shipment {
	struct parcel parcel;
	int agent;
	struct digest_cache *cache;
	const atomic_bool *cancelled;
	bool comparing; /* this round brings more digests, and no data */
	size_t piece_lists_size;
	struct hasher hasher;
	/* The first pass over the parcel, which computes the digests. */
	uint64_t position;
	struct loans loans;
	struct read_behind behind;
	bool settled; /* the file in hand, when its reading began */
	struct loans repair_loans;
};

/*
 * Takes the agent's next manifest, and plans the first round. `state` is the digest cache's
 * folder. Another thread may set `cancelled`, to end a long call.
 */
struct shipment *shipment_new(int agent, const char *state, bool dry_run,
			      const atomic_bool *cancelled, struct error *error);
void shipment_free(struct shipment *shipment);

/* Makes what later shipments know of new files independent of how soon this one began. */
void shipment_await_settled(const struct shipment *shipment);

/* Plans the next round, from the needs of all receivers together. */
bool shipment_plan(struct shipment *shipment, const struct answer *needs, struct error *error);
/* Turns a receiver's needs into the pieces that would be sent for it alone. */
void shipment_select(const struct shipment *shipment, const struct answer *needs,
		     struct range_set *pieces);
/* Each byte is first read in sequence, and may be read again. */
bool shipment_read(struct shipment *shipment, uint64_t offset, uint8_t *data, size_t length,
		   struct error *error);
/* Hashes files, and lists the pieces of those that the head has room for. */
bool shipment_hash(struct shipment *shipment, const struct range_set *entries, struct error *error);
/* Whether shipment_hash() would list this file's pieces. */
bool shipment_can_list(const struct shipment *shipment, uint32_t index);

#include "store/shipment.h"

#include "base/memory.h"

/* Up to this much goes without asking: it takes less time than the question would. */
#define UNASKED_SIZE_MAX ((uint64_t)64 * 1024)

static void begin_round(struct shipment *shipment)
{
	shipment->position = 0;
	digest_cache_flush(shipment->cache);
	parcel_encode(&shipment->parcel);
}

static void remove_holes(const struct manifest *manifest, struct range_set *pieces)
{
	struct range_set kept = {0};
	const struct range_set *holes = &manifest->holes;

	for (size_t i = 0; i < pieces->count; i++) {
		struct range rest = pieces->ranges[i];

		for (size_t hole = range_set_find(holes, rest.start);
		     hole < holes->count && holes->ranges[hole].start < rest.end; hole++) {
			range_set_add(&kept, rest.start,
				      MAX(rest.start, holes->ranges[hole].start));
			rest.start = MIN(rest.end, holes->ranges[hole].end);
		}
		range_set_add(&kept, rest.start, rest.end);
	}
	range_set_release(pieces);
	*pieces = kept;
}

static void plan_first_round(struct shipment *shipment)
{
	struct parcel *parcel = &shipment->parcel;
	const struct manifest *manifest = &parcel->manifest;

	parcel->contents = NEW_ARRAY(struct content, manifest->count);
	for (uint32_t i = 0; i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			parcel->contents[i].known =
				digest_cache_find(shipment->cache, &manifest->entries[i].stamp,
						  &parcel->contents[i].digest);
	if (!parcel->dry_run && (manifest->bytes <= UNASKED_SIZE_MAX || manifest->series.id != 0)) {
		range_set_add(&parcel->sent, 0, manifest->pieces);
		remove_holes(manifest, &parcel->sent);
	}
	begin_round(shipment);
}

struct shipment *shipment_new(int agent, const char *state, bool dry_run,
			      const atomic_bool *cancelled, struct error *error)
{
	struct shipment *shipment = NEW(struct shipment);
	struct manifest *manifest = &shipment->parcel.manifest;
	bool ok = agent_describe(agent, manifest, error);

	shipment->agent = agent;
	shipment->cancelled = cancelled;
	shipment->parcel.dry_run = dry_run;
	shipment->cache = digest_cache_open(manifest->series.id == 0 ? state : NULL);
	if (!ok) {
		shipment_free(shipment);
		return NULL;
	}
	plan_first_round(shipment);
	return shipment;
}

void shipment_free(struct shipment *shipment)
{
	if (shipment == NULL)
		return;
	loans_return(&shipment->loans);
	loans_return(&shipment->repair_loans);
	hasher_release(&shipment->hasher);
	digest_cache_close(shipment->cache);
	parcel_release(&shipment->parcel);
	free(shipment);
}

void shipment_await_settled(const struct shipment *shipment)
{
	const struct manifest *manifest = &shipment->parcel.manifest;
	const struct stamp *newest = &manifest->entries[0].stamp;

	for (uint32_t i = 1; i < manifest->count; i++)
		if (manifest->entries[i].stamp.ctime_ns > newest->ctime_ns)
			newest = &manifest->entries[i].stamp;
	stamp_await_settled(newest);
}

/* Without a list of its pieces, a file can only be verified whole. */
static bool goes_whole(const struct shipment *shipment, const struct answer *needs, uint32_t index)
{
	return shipment->parcel.contents[index].pieces == NULL &&
	       entry_bytes_in(&shipment->parcel.manifest.entries[index], &needs->lacking) > 0;
}

static bool is_unsure(const struct answer *needs, uint32_t index)
{
	return range_set_covers(&needs->unsure, index, (uint64_t)index + 1);
}

void shipment_select(const struct shipment *shipment, const struct answer *needs,
		     struct range_set *pieces)
{
	const struct manifest *manifest = &shipment->parcel.manifest;
	const struct range_set *lacking = &needs->lacking;

	pieces->count = 0;
	for (uint32_t i = 0; i < manifest->count; i++) {
		struct range all = entry_pieces(&manifest->entries[i]);

		if (is_unsure(needs, i) || goes_whole(shipment, needs, i)) {
			range_set_add(pieces, all.start, all.end);
			continue;
		}
		for (size_t next = range_set_find(lacking, all.start);
		     next < lacking->count && lacking->ranges[next].start < all.end; next++)
			range_set_add(pieces, MAX(all.start, lacking->ranges[next].start),
				      MIN(all.end, lacking->ranges[next].end));
	}
	remove_holes(manifest, pieces);
}

/* Whether hashing a file may save sending it. A dry run wants to know for each receiver. */
static bool is_worth_hashing(const struct shipment *shipment, const struct answer *needs,
			     uint32_t index)
{
	const struct parcel *parcel = &shipment->parcel;

	return parcel->manifest.entries[index].kind == ENTRY_FILE && is_unsure(needs, index) &&
	       (!parcel->contents[index].known || shipment_can_list(shipment, index)) &&
	       (parcel->dry_run || !goes_whole(shipment, needs, index));
}

bool shipment_plan(struct shipment *shipment, const struct answer *needs, struct error *error)
{
	struct parcel *parcel = &shipment->parcel;
	struct range_set doubts = {0};

	for (uint32_t i = 0; i < parcel->manifest.count; i++)
		if (is_worth_hashing(shipment, needs, i))
			range_set_add(&doubts, i, (uint64_t)i + 1);

	bool ok = shipment_hash(shipment, &doubts, error);

	parcel->sent.count = 0;
	shipment->comparing = doubts.count > 0;
	if (!shipment->comparing && !parcel->dry_run)
		shipment_select(shipment, needs, &parcel->sent);
	range_set_release(&doubts);
	begin_round(shipment);
	return ok;
}

#include "iwarp/stag.h"

#include <stdbool.h>

#include "base/hash.h"
#include "base/memory.h"

/* STags are random, so they need no hashing. */
#undef HASH_FUNCTION
#define HASH_FUNCTION(key, length, hash) ((hash) = *(const uint32_t *)(key))

struct stag_region {
	uint32_t stag;
	unsigned int rights;
	uint8_t *memory;
	size_t length;
	UT_hash_handle hh;
};

static struct stag_region *find(const struct stag_table *table, uint32_t stag)
{
	struct stag_region *region;

	HASH_FIND(hh, table->regions, &stag, sizeof(stag), region);
	return region;
}

static uint32_t draw(struct stag_table *table)
{
	if (table->drawn_count == 0) {
		random_fill(table->random, table->drawn, sizeof(table->drawn));
		table->drawn_count = ARRAY_SIZE(table->drawn);
	}
	return table->drawn[--table->drawn_count];
}

uint32_t stag_register(struct stag_table *table, void *memory, size_t length, unsigned int rights)
{
	struct stag_region *region = NEW(struct stag_region);

	while (region->stag == 0 || find(table, region->stag) != NULL)
		region->stag = draw(table);
	region->rights = rights;
	region->memory = memory;
	region->length = length;
	HASH_ADD(hh, table->regions, stag, sizeof(region->stag), region);
	return region->stag;
}

void stag_deregister(struct stag_table *table, uint32_t stag)
{
	struct stag_region *region = find(table, stag);

	if (region == NULL)
		return;
	HASH_DEL(table->regions, region);
	free(region);
}

enum iwarp_fault stag_invalidate(struct stag_table *table, uint32_t stag)
{
	const struct stag_region *region = find(table, stag);

	if (region == NULL || !(region->rights & STAG_INVALIDATE))
		return RDMAP_CANNOT_INVALIDATE;
	stag_deregister(table, stag);
	return IWARP_OK;
}

/* RDMAP checks the source of a Read, and DDP checks a sink, with no code for a missing right. */
enum iwarp_fault stag_resolve(const struct stag_table *table, uint32_t stag, uint64_t offset,
			      size_t length, enum stag_right right, uint8_t **memory)
{
	const struct stag_region *region = find(table, stag);
	bool source = right == STAG_READ;

	if (region == NULL)
		return source ? RDMAP_INVALID_STAG : DDP_INVALID_STAG;
	if (!(region->rights & right))
		return source ? RDMAP_NO_RIGHT : DDP_INVALID_STAG;
	if (offset + length < offset)
		return source ? RDMAP_OFFSET_WRAP : DDP_OFFSET_WRAP;
	if (offset + length > region->length)
		return source ? RDMAP_OUT_OF_BOUNDS : DDP_OUT_OF_BOUNDS;
	*memory = region->memory + offset;
	return IWARP_OK;
}

void stag_table_release(struct stag_table *table)
{
	while (table->regions != NULL)
		stag_deregister(table, table->regions->stag);
}

#include "discovery/edition.h"

#include <string.h>

#include "base/memory.h"

enum change {
	CHANGE_RECORD,
	CHANGE_REMOVAL,
};

static const struct record_set no_records;

void claim_write(struct writer *writer, struct claim claim)
{
	write_u32(writer, claim.term);
	write_u64(writer, claim.manager);
}

struct claim claim_read(struct reader *reader)
{
	uint32_t term = read_u32(reader);

	return (struct claim){term, read_u64(reader)};
}

void version_write(struct writer *writer, struct version version)
{
	claim_write(writer, version.claim);
	write_u64(writer, version.number);
}

struct version version_read(struct reader *reader)
{
	struct claim claim = claim_read(reader);

	return (struct version){claim, read_u64(reader)};
}

struct edition *edition_new(struct version version, bool complete, const struct record_set *records)
{
	size_t size = 0;

	for (size_t i = 0; i < records->count; i++)
		size += record_size(records->at[i]);

	struct edition *edition = memory_raw(sizeof(*edition) + size);
	uint8_t *next = edition->bytes;

	atomic_init(&edition->references, 1);
	edition->version = version;
	edition->complete = complete;
	edition->records = (struct record_set){
		.at = NEW_ARRAY(const struct node_record *, records->count),
		.count = records->count,
	};
	for (size_t i = 0; i < records->count; i++) {
		edition->records.at[i] = memcpy(next, records->at[i], record_size(records->at[i]));
		next += record_size(records->at[i]);
	}
	return edition;
}

struct edition *edition_retain(struct edition *edition)
{
	atomic_fetch_add(&edition->references, 1);
	return edition;
}

void edition_release(struct edition *edition)
{
	if (edition == NULL || atomic_fetch_sub(&edition->references, 1) > 1)
		return;
	free(edition->records.at);
	free(edition);
}

/* Whether the set has a record at `index`, of a node that comes before the other's. */
static bool comes_before(const struct record_set *set, size_t index,
			 const struct node_record *other)
{
	return index < set->count &&
	       (other == NULL || record_incarnation(set->at[index]) < record_incarnation(other));
}

size_t edition_write_difference(struct writer *writer, const struct edition *base,
				const struct edition *edition)
{
	const struct record_set *old = base != NULL ? &base->records : &no_records;
	size_t changes = 0;

	write_u8(writer, edition->complete);
	for (size_t i = 0, next = 0;; i++) {
		const struct node_record *record =
			i < edition->records.count ? edition->records.at[i] : NULL;

		for (; comes_before(old, next, record); next++, changes++) {
			write_u8(writer, CHANGE_REMOVAL);
			write_u64(writer, record_incarnation(old->at[next]));
		}
		if (record == NULL)
			return changes;
		if (next < old->count && old->at[next]->incarnation == record->incarnation &&
		    old->at[next++]->sequence == record->sequence)
			continue;
		write_u8(writer, CHANGE_RECORD);
		write_bytes(writer, record, record_size(record));
		changes++;
	}
}

static bool merge(struct reader *reader, const struct record_set *old, struct record_set *merged)
{
	size_t next = 0;

	for (uint64_t last = 0; reader->left > 0;) {
		const struct node_record *record =
			read_u8(reader) == CHANGE_RECORD ? record_read(reader) : NULL;
		uint64_t node = record != NULL ? record_incarnation(record) : read_u64(reader);

		if (reader->failed || node <= last || merged->count > NODES_MAX)
			return false;
		for (; next < old->count && record_incarnation(old->at[next]) <= node; next++)
			if (record_incarnation(old->at[next]) != node)
				record_set_put(merged, old->at[next]);
		if (record != NULL)
			record_set_put(merged, record);
		last = node;
	}
	for (; next < old->count; next++)
		record_set_put(merged, old->at[next]);
	return !reader->failed && merged->count <= NODES_MAX;
}

struct edition *edition_read_difference(struct reader *reader, const struct edition *base,
					struct version version)
{
	struct record_set merged = {0};
	struct edition *edition = NULL;
	bool complete = read_u8(reader) != 0;

	if (merge(reader, base != NULL ? &base->records : &no_records, &merged) &&
	    record_set_find(&merged, version.claim.manager) != NULL)
		edition = edition_new(version, complete, &merged);
	free(merged.at);
	return edition;
}

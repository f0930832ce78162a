/* Reads a shipment's files. Each read is followed by a look at the stamp, so a change is caught. */
#include "store/shipment.h"

#include <errno.h>

#include "base/memory.h"
#include "store/file.h"

static bool changed(const struct shipment *shipment, uint32_t index, struct error *error)
{
	return error_set(error, "\"%s\" changed while it was being sent",
			 manifest_source_path(&shipment->parcel.manifest, index).text);
}

static bool check_read(const struct shipment *shipment, uint32_t index, int fd, bool was_read,
		       struct error *error)
{
	const struct manifest *manifest = &shipment->parcel.manifest;
	int cause = errno;

	if (!stamp_holds(&manifest->entries[index].stamp, fd))
		return changed(shipment, index, error);
	errno = cause;
	return was_read ||
	       error_errno(error, "cannot read \"%s\"", manifest_source_path(manifest, index).text);
}

/* Takes the digest of the file that the hasher has seen. */
static bool learn_digest(struct shipment *shipment, uint32_t index, struct error *error)
{
	struct content *content = &shipment->parcel.contents[index];
	struct digest digest = hasher_end(&shipment->hasher);

	digest_cache_put_pieces(shipment->cache, &shipment->hasher);
	if (content->known && digest_equal(&digest, &content->digest))
		return true;
	if (shipment->settled && content->pieces == NULL)
		digest_cache_put(shipment->cache, &shipment->parcel.manifest.entries[index].stamp,
				 &digest);
	if (content->known) /* written through a mapping, which need not move the stamp */
		return changed(shipment, index, error);
	content->known = true;
	content->digest = digest;
	return true;
}

static size_t list_size(const struct shipment *shipment, uint32_t index)
{
	return piece_count(shipment->parcel.manifest.entries[index].size) * sizeof(struct digest);
}

bool shipment_can_list(const struct shipment *shipment, uint32_t index)
{
	size_t size = list_size(shipment, index);

	return shipment->parcel.contents[index].pieces == NULL && size > sizeof(struct digest) &&
	       shipment->piece_lists_size + size <= PIECE_LISTS_SIZE_MAX;
}

static bool hash_file(struct shipment *shipment, uint32_t index, int fd, struct error *error)
{
	const struct entry *entry = &shipment->parcel.manifest.entries[index];

	shipment->settled = stamp_is_settled(&entry->stamp);

	bool was_read =
		digest_cache_find_pieces(shipment->cache, &entry->stamp, &shipment->hasher) ||
		hasher_read_file(&shipment->hasher, fd, entry->size, shipment->cancelled);

	if (!check_read(shipment, index, fd, was_read, error) ||
	    !learn_digest(shipment, index, error))
		return false;
	if (shipment_can_list(shipment, index)) {
		shipment->piece_lists_size += list_size(shipment, index);
		shipment->parcel.contents[index].pieces =
			memory_copy(shipment->hasher.pieces, list_size(shipment, index));
	}
	return true;
}

bool shipment_hash(struct shipment *shipment, const struct range_set *entries, struct error *error)
{
	for (size_t i = 0; i < entries->count; i++)
		for (uint32_t index = (uint32_t)entries->ranges[i].start;
		     index < entries->ranges[i].end; index++) {
			int fd =
				loans_get(&shipment->loans, shipment->agent, index, entries, error);

			if (fd < 0 || !hash_file(shipment, index, fd, error))
				return false;
		}
	return true;
}

static void begin_file(struct shipment *shipment, uint32_t index, int fd)
{
	const struct entry *entry = &shipment->parcel.manifest.entries[index];

	shipment->settled = stamp_is_settled(&entry->stamp);
	shipment->behind = read_behind_begin(fd, entry->size);
	parcel_begin_hash(&shipment->parcel, index, &shipment->hasher);
}

static bool read_data(struct shipment *shipment, const struct slice *slice, uint8_t *data,
		      bool first_pass, struct error *error)
{
	const struct span *span = slice->span;
	uint64_t offset = span->file_offset + slice->skip;
	int fd = loans_get(first_pass ? &shipment->loans : &shipment->repair_loans, shipment->agent,
			   span->entry, &shipment->parcel.sent_entries, error);

	if (fd < 0)
		return false;
	if (first_pass && span->first && slice->skip == 0)
		begin_file(shipment, span->entry, fd);
	if (!check_read(shipment, span->entry, fd, read_at(fd, data, slice->length, offset), error))
		return false;
	if (!first_pass)
		return true;
	hasher_add(&shipment->hasher, offset, data, slice->length);
	read_behind_advance(&shipment->behind, fd, offset + slice->length);
	if (!span->last || slice->skip + slice->length < span->length)
		return true;
	read_behind_end(&shipment->behind, fd);
	return learn_digest(shipment, span->entry, error);
}

bool shipment_read(struct shipment *shipment, uint64_t offset, uint8_t *data, size_t length,
		   struct error *error)
{
	for (uint64_t end = offset + length; offset < end;) {
		bool first_pass = offset >= shipment->position;
		uint64_t limit = first_pass ? end : MIN(end, shipment->position);
		struct slice slice = parcel_slice(&shipment->parcel, offset, limit - offset);

		if (slice.kind != SLICE_DATA)
			parcel_copy(&shipment->parcel, &slice, data);
		else if (!read_data(shipment, &slice, data, first_pass, error))
			return false;
		data += slice.length;
		offset += slice.length;
		shipment->position = MAX(shipment->position, offset);
	}
	return true;
}

#include "store/parcel.h"

#include "base/memory.h"
#include "store/compact.h"

enum knowledge {
	KNOWS_NOTHING,
	KNOWS_DIGEST,
	KNOWS_PIECES,
};

/* Steps through the parts of a set that lie in a file, as ranges of its bytes. */
static bool next_bytes(const struct entry *entry, const struct range_set *set, size_t *next,
		       struct range *bytes)
{
	struct range pieces = entry_pieces(entry);

	if (entry->size == 0 || *next == set->count || set->ranges[*next].start >= pieces.end)
		return false;

	const struct range *range = &set->ranges[(*next)++];

	bytes->start = piece_offset(entry->size, MAX(range->start, pieces.start) - pieces.start);
	bytes->end = piece_offset(entry->size, MIN(range->end, pieces.end) - pieces.start);
	return true;
}

uint64_t entry_bytes_in(const struct entry *entry, const struct range_set *pieces)
{
	size_t next = range_set_find(pieces, entry->first_piece);
	uint64_t sum = 0;

	for (struct range bytes; next_bytes(entry, pieces, &next, &bytes);)
		sum += bytes.end - bytes.start;
	return sum;
}

uint64_t manifest_bytes_in(const struct manifest *manifest, const struct range_set *pieces)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < manifest->count; i++)
		sum += entry_bytes_in(&manifest->entries[i], pieces);
	return sum;
}

static void lay_out_file(struct parcel *parcel, uint32_t index)
{
	const struct entry *entry = &parcel->manifest.entries[index];
	size_t next = range_set_find(&parcel->sent, entry->first_piece);
	size_t first = parcel->span_count;

	for (struct range bytes; next_bytes(entry, &parcel->sent, &next, &bytes);) {
		RESERVE(parcel->spans, parcel->span_capacity, parcel->span_count + 1);
		parcel->spans[parcel->span_count++] = (struct span){
			.offset = parcel->length,
			.file_offset = bytes.start,
			.length = bytes.end - bytes.start,
			.entry = index,
		};
		parcel->length += bytes.end - bytes.start;
	}
	if (parcel->span_count == first)
		return;
	parcel->spans[first].first = true;
	parcel->spans[parcel->span_count - 1].last = true;
	parcel->length += sizeof(struct digest);
	range_set_add(&parcel->sent_entries, index, (uint64_t)index + 1);
}

static void lay_out(struct parcel *parcel)
{
	parcel->length = parcel->head.length;
	parcel->span_count = 0;
	parcel->recent_span = 0;
	parcel->sent_entries.count = 0;
	for (uint32_t i = 0; i < parcel->manifest.count; i++)
		lay_out_file(parcel, i);
}

static void encode_content(const struct entry *entry, const struct content *content,
			   struct writer *head)
{
	if (!content->known) {
		write_number(head, KNOWS_NOTHING);
		return;
	}
	write_number(head, content->pieces != NULL ? KNOWS_PIECES : KNOWS_DIGEST);
	write_bytes(head, &content->digest, sizeof(struct digest));
	if (content->pieces != NULL)
		write_bytes(head, content->pieces,
			    piece_count(entry->size) * sizeof(struct digest));
}

void parcel_encode(struct parcel *parcel)
{
	const struct manifest *manifest = &parcel->manifest;

	parcel->head.length = 0;
	manifest_encode(manifest, &parcel->head);
	for (uint32_t i = 0; i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			encode_content(&manifest->entries[i], &parcel->contents[i], &parcel->head);
	write_ranges(&parcel->head, &parcel->sent);
	write_number(&parcel->head, parcel->dry_run);
	lay_out(parcel);
}

static void decode_content(const struct entry *entry, struct content *content,
			   struct reader *reader)
{
	uint64_t count = piece_count(entry->size);
	uint64_t knowledge = read_number(reader, count > 1 ? KNOWS_PIECES : KNOWS_DIGEST);

	content->known = knowledge != KNOWS_NOTHING;
	if (content->known)
		read_bytes(reader, &content->digest, sizeof(struct digest));
	if (knowledge == KNOWS_PIECES) {
		const uint8_t *list = read_span(reader, count * sizeof(struct digest));

		if (list != NULL)
			content->pieces = memory_copy(list, count * sizeof(struct digest));
	}
}

/* Whether each file that is sent can be verified. */
static bool body_is_sound(const struct parcel *parcel)
{
	const struct manifest *manifest = &parcel->manifest;

	for (size_t i = 0; i < manifest->holes.count; i++) {
		size_t next = range_set_find(&parcel->sent, manifest->holes.ranges[i].start);

		if (next < parcel->sent.count &&
		    parcel->sent.ranges[next].start < manifest->holes.ranges[i].end)
			return false;
	}
	for (uint32_t i = 0; i < manifest->count; i++)
		if (parcel_sends(parcel, i) && parcel->contents[i].pieces == NULL &&
		    !parcel_has_file(parcel, i))
			return false;
	if (parcel->dry_run)
		return parcel->span_count == 0;
	return manifest->series.id == 0 || parcel_has_file(parcel, manifest->count - 1);
}

bool parcel_decode(struct parcel *parcel, struct error *error)
{
	struct manifest *manifest = &parcel->manifest;
	struct reader reader = reader_of(parcel->head.data, parcel->head.length);

	if (!manifest_decode(manifest, &reader, error))
		return false;
	parcel->contents = NEW_ARRAY(struct content, manifest->count);
	for (uint32_t i = 0; i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			decode_content(&manifest->entries[i], &parcel->contents[i], &reader);
	read_ranges(&reader, &parcel->sent, manifest->pieces);
	parcel->dry_run = read_number(&reader, 1) == 1;
	lay_out(parcel);
	if (!reader_done(&reader) || !body_is_sound(parcel))
		return error_set(error, "the list of pieces is malformed");
	return true;
}

void parcel_release(struct parcel *parcel)
{
	for (uint32_t i = 0; parcel->contents != NULL && i < parcel->manifest.count; i++)
		free(parcel->contents[i].pieces);
	free(parcel->contents);
	manifest_release(&parcel->manifest);
	range_set_release(&parcel->sent);
	range_set_release(&parcel->sent_entries);
	free(parcel->head.data);
	free(parcel->spans);
}

static uint64_t span_end(const struct span *span)
{
	return span->offset + span->length + (span->last ? sizeof(struct digest) : 0);
}

/* The first span that ends after `offset`. */
static const struct span *find_span(struct parcel *parcel, uint64_t offset)
{
	size_t low = 0;
	size_t high = parcel->span_count - 1;
	size_t next = MIN(parcel->recent_span + 1, high);

	if (parcel->spans[parcel->recent_span].offset <= offset &&
	    offset < span_end(&parcel->spans[next])) {
		low = parcel->recent_span;
		high = next;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (span_end(&parcel->spans[middle]) > offset)
			high = middle;
		else
			low = middle + 1;
	}
	parcel->recent_span = low;
	return &parcel->spans[low];
}

struct slice parcel_slice(struct parcel *parcel, uint64_t offset, size_t length)
{
	if (offset < parcel->head.length)
		return (struct slice){SLICE_HEAD, NULL, offset,
				      MIN(length, parcel->head.length - offset)};

	const struct span *span = find_span(parcel, offset);
	uint64_t data_end = span->offset + span->length;

	if (offset < data_end)
		return (struct slice){SLICE_DATA, span, offset - span->offset,
				      MIN(length, data_end - offset)};
	return (struct slice){SLICE_DIGEST, span, offset - data_end,
			      MIN(length, span_end(span) - offset)};
}

void parcel_copy(const struct parcel *parcel, const struct slice *slice, uint8_t *data)
{
	if (slice->kind == SLICE_HEAD)
		memcpy(data, parcel->head.data + slice->skip, slice->length);
	else
		memcpy(data, parcel->contents[slice->span->entry].digest.bytes + slice->skip,
		       slice->length);
}

bool parcel_sends(const struct parcel *parcel, uint32_t index)
{
	return range_set_covers(&parcel->sent_entries, index, (uint64_t)index + 1);
}

bool parcel_has_piece(const struct parcel *parcel, uint64_t piece)
{
	return range_set_covers(&parcel->sent, piece, piece + 1) ||
	       range_set_covers(&parcel->manifest.holes, piece, piece + 1);
}

bool parcel_has_file(const struct parcel *parcel, uint32_t index)
{
	const struct entry *entry = &parcel->manifest.entries[index];

	return entry_bytes_in(entry, &parcel->sent) +
		       entry_bytes_in(entry, &parcel->manifest.holes) ==
	       entry->size;
}

void parcel_begin_hash(const struct parcel *parcel, uint32_t index, struct hasher *hasher)
{
	const struct entry *entry = &parcel->manifest.entries[index];
	const struct digest *listed = parcel->contents[index].pieces;
	struct range pieces = entry_pieces(entry);

	hasher_begin(hasher, entry->size);
	if (listed != NULL) {
		memcpy(hasher->pieces, listed, (pieces.end - pieces.start) * sizeof(*listed));
		return;
	}
	for (uint64_t piece = pieces.start; piece < pieces.end; piece++)
		if (range_set_covers(&parcel->manifest.holes, piece, piece + 1))
			hasher_add_hole(hasher, piece - pieces.start);
}

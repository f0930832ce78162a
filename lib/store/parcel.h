/*
 * The bytes of one round. The head is the manifest, the digests that the sender knows, and the set
 * of pieces that follow. The body is those pieces, packed, with each file's digest after its last.
 * Whoever has the head can tell what any byte of the body is. doc/formats.md has the layout.
 */
#pragma once

#include "store/manifest.h"

#define FORMAT_VERSION 1
/* Lists of piece digests in one head. Files beyond them are compared whole. */
#define PIECE_LISTS_SIZE_MAX ((size_t)32 << 20)
#define HEAD_SIZE_MAX (2 * MANIFEST_SIZE_MAX)
/* From this size a file has its room reserved, and gets its name before smaller ones. */
#define LARGE_FILE_SIZE ((uint64_t)1 << 20)

/* What is known of a file's content. */
struct content {
	bool known;
	struct digest digest;
	struct digest *pieces; /* NULL unless they are listed */
};

/* A run of one file's bytes in the body. */
struct span {
	uint64_t offset; /* in the parcel */
	uint64_t file_offset;
	uint64_t length;
	uint32_t entry;
	bool first; /* of its file */
	bool last;  /* the file's digest follows */
};

/* Ready for use when zeroed. */
struct parcel {
	struct manifest manifest;
	struct content *contents; /* one for each entry */
	struct range_set sent;	  /* pieces, none of them a hole */
	bool dry_run;
	/* The rest follows from the above. */
	struct writer head;
	struct span *spans;
	size_t span_count;
	size_t span_capacity;
	size_t recent_span; /* the next slice is mostly in it or the next */
	struct range_set sent_entries;
	uint64_t length;
};

/* A part of a parcel that is all of one kind. */
struct slice {
	enum {
		SLICE_HEAD,
		SLICE_DATA,
		SLICE_DIGEST,
	} kind;
	const struct span *span; /* that the data belongs to, or the digest follows */
	uint64_t skip;		 /* into the head, the span or the digest */
	size_t length;
};

/* Makes the head and lays out the body. */
void parcel_encode(struct parcel *parcel);
/* The reverse, for a parcel that has only its head. */
bool parcel_decode(struct parcel *parcel, struct error *error);
void parcel_release(struct parcel *parcel);

/* The slice that begins at `offset`, cut to `length`. */
struct slice parcel_slice(struct parcel *parcel, uint64_t offset, size_t length);
/* Gives the bytes of a slice that is not data. */
void parcel_copy(const struct parcel *parcel, const struct slice *slice, uint8_t *data);

bool parcel_sends(const struct parcel *parcel, uint32_t index);
/* Whether a piece is sent or is a hole. */
bool parcel_has_piece(const struct parcel *parcel, uint64_t piece);
/* Whether all of a file's pieces are. */
bool parcel_has_file(const struct parcel *parcel, uint32_t index);
/* Begins to hash a file, with the digests of the pieces that are not sent. */
void parcel_begin_hash(const struct parcel *parcel, uint32_t index, struct hasher *hasher);
/* How many of a file's bytes lie in a set of pieces. */
uint64_t entry_bytes_in(const struct entry *entry, const struct range_set *pieces);
uint64_t manifest_bytes_in(const struct manifest *manifest, const struct range_set *pieces);

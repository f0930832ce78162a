/*
 * What a transfer delivers: a tree whose top, entry 0, is the inbox. A folder comes before its
 * contents, and those are in strcmp() order, so no name occurs twice. The pieces of all files are
 * numbered in one sequence. doc/formats.md has the encoding.
 */
#pragma once

#include "base/bytes.h"
#include "flow/range_set.h"
#include "store/digest_cache.h"
#include "store/path.h"

#define ENTRIES_MAX 1000000
#define DEPTH_MAX 256
#define FILE_SIZE_MAX (UINT64_C(1) << 46)
#define MANIFEST_SIZE_MAX ((size_t)128 << 20) /* encoded; names and links' targets fill it */
#define PERMISSIONS 0777		      /* set-id and sticky bits never cross */

enum entry_kind {
	ENTRY_WAY, /* the inbox, or a folder of --into: made if missing, else left as it is */
	ENTRY_FOLDER,
	ENTRY_FILE,
	ENTRY_LINK,
};

struct entry {
	char *name;
	char *target; /* of a link */
	uint32_t parent;
	uint8_t kind;
	uint16_t mode;
	struct timespec mtime;
	uint64_t size;
	uint64_t stored; /* less than `size` in a sparse file */
	uint64_t first_piece;
	struct stamp stamp; /* of the file on this machine; it does not travel */
};

/* A pipe goes as a series of manifests, whose only file is the next segment. */
struct series {
	uint64_t id; /* 0: not a series */
	uint64_t offset;
	bool more;
};

/* Ready for use when zeroed. */
struct manifest {
	struct entry *entries;
	uint32_t count;
	size_t capacity;
	uint64_t files;
	uint64_t bytes;
	uint64_t pieces;
	size_t size_bound;	/* of the encoding */
	struct range_set holes; /* pieces for which the source stores nothing */
	struct series series;
};

static inline bool entry_is_folder(const struct entry *entry)
{
	return entry->kind == ENTRY_WAY || entry->kind == ENTRY_FOLDER;
}

static inline bool entry_is_sparse(const struct entry *entry)
{
	return entry->stored < entry->size;
}

static inline struct range entry_pieces(const struct entry *entry)
{
	return (struct range){entry->first_piece, entry->first_piece + piece_count(entry->size)};
}

/* Appends a copy, if it keeps to the limits and its name is allowed. */
bool manifest_add(struct manifest *manifest, const struct entry *entry, struct error *error);
/* Begins a manifest with the inbox and the folders of `into`, which may be NULL. */
bool manifest_begin(struct manifest *manifest, const char *into, struct error *error);
void manifest_release(struct manifest *manifest);

/* Returned by value, so that `manifest_path(m, i).text` can stand in an argument list. */
struct entry_path {
	char text[PATH_MAX];
};

/* From the inbox. */
struct entry_path manifest_path(const struct manifest *manifest, uint32_t index);
/* From below --into, which is how the sender knows it. */
struct entry_path manifest_source_path(const struct manifest *manifest, uint32_t index);
/* The first of the items that the user named. It follows the last ENTRY_WAY. */
uint32_t manifest_first_item(const struct manifest *manifest);
/* The only item, or else the folder that holds them all. */
uint32_t manifest_subject(const struct manifest *manifest);

void manifest_encode(const struct manifest *manifest, struct writer *writer);
/* Nothing in a manifest that passes can lead out of the inbox. Release it in any case. */
bool manifest_decode(struct manifest *manifest, struct reader *reader, struct error *error);

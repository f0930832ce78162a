/* The manifest on the wire. All that is decoded here comes from another machine. */
#include "store/manifest.h"

#include "base/time.h"
#include "store/compact.h"

static void encode_entry(const struct entry *entry, uint32_t index, struct writer *writer)
{
	write_number(writer, entry->kind);
	write_number(writer, index - 1 - entry->parent);
	write_string(writer, entry->name);
	write_number(writer, entry->mode);
	write_number(writer, (uint64_t)entry->mtime.tv_sec);
	/* In a fixed width, or the length of a parcel, and so a lab's run, would vary with it. */
	write_u32(writer, (uint32_t)entry->mtime.tv_nsec);
	if (entry->kind == ENTRY_LINK)
		write_string(writer, entry->target);
	if (entry->kind == ENTRY_FILE) {
		write_number(writer, entry->size);
		write_number(writer, entry->size - entry->stored);
	}
}

void manifest_encode(const struct manifest *manifest, struct writer *writer)
{
	write_number(writer, manifest->count - 1);
	for (uint32_t i = 1; i < manifest->count; i++)
		encode_entry(&manifest->entries[i], i, writer);
	write_ranges(writer, &manifest->holes);
	write_number(writer, manifest->series.id);
	write_number(writer, manifest->series.offset);
	write_number(writer, manifest->series.more);
}

/* Whether the entry continues the walk that the manifest records. */
static bool comes_next(const struct manifest *manifest, const struct entry *entry)
{
	uint32_t previous = manifest->count - 1;
	const struct entry *parent = &manifest->entries[entry->parent];

	if (!entry_is_folder(parent) || (entry->kind == ENTRY_WAY && parent->kind != ENTRY_WAY))
		return false;
	if (previous == entry->parent)
		return true;
	while (manifest->entries[previous].parent > entry->parent)
		previous = manifest->entries[previous].parent;

	const struct entry *sibling = &manifest->entries[previous];

	return sibling->parent == entry->parent && sibling->kind != ENTRY_WAY &&
	       entry->kind != ENTRY_WAY && strcmp(sibling->name, entry->name) < 0;
}

/* A target that climbs only through real folders stays inside, as long as all other links do. */
static bool link_stays_inside(const struct manifest *manifest, const struct entry *link)
{
	int climb = link_climb(link->target);

	for (uint32_t i = link->parent; climb > 0 && manifest->entries[i].kind == ENTRY_FOLDER;
	     i = manifest->entries[i].parent)
		climb--;
	return climb == 0 && !path_has_staging(link->target);
}

static bool malformed(struct error *error)
{
	return error_set(error, "the list of files is malformed");
}

static bool decode_entry(struct manifest *manifest, struct reader *reader, struct error *error)
{
	char name[NAME_MAX + 1];
	char target[PATH_MAX];
	struct entry entry = {.name = name, .kind = (uint8_t)read_number(reader, ENTRY_LINK)};

	entry.parent = manifest->count - 1 - (uint32_t)read_number(reader, manifest->count - 1);
	read_string(reader, name, sizeof(name));
	entry.mode = (uint16_t)read_number(reader, PERMISSIONS);
	entry.mtime.tv_sec = (time_t)read_number(reader, UINT64_MAX);
	entry.mtime.tv_nsec = read_u32(reader);
	if (entry.kind == ENTRY_LINK) {
		read_string(reader, target, sizeof(target));
		entry.target = target;
	}
	if (entry.kind == ENTRY_FILE) {
		entry.size = read_number(reader, FILE_SIZE_MAX);
		entry.stored = entry.size - read_number(reader, entry.size);
	}
	if (reader->failed || (uint64_t)entry.mtime.tv_nsec >= SECOND_NS ||
	    !comes_next(manifest, &entry))
		return malformed(error);
	if (entry.kind == ENTRY_LINK && !link_stays_inside(manifest, &entry))
		return error_set(error, "the link \"%s\" leaves what is sent", name);
	return manifest_add(manifest, &entry, error);
}

static bool series_is_sound(const struct manifest *manifest)
{
	const struct series *series = &manifest->series;

	if (series->id == 0)
		return series->offset == 0 && !series->more;
	return manifest_first_item(manifest) == manifest->count - 1 && manifest->files == 1 &&
	       manifest->holes.count == 0 &&
	       !entry_is_sparse(&manifest->entries[manifest->count - 1]);
}

bool manifest_decode(struct manifest *manifest, struct reader *reader, struct error *error)
{
	uint64_t count = read_number(reader, ENTRIES_MAX);

	if (!manifest_begin(manifest, NULL, error))
		return false;
	for (uint64_t i = 0; i < count; i++)
		if (!decode_entry(manifest, reader, error))
			return false;
	read_ranges(reader, &manifest->holes, manifest->pieces);
	manifest->series.id = read_number(reader, UINT64_MAX);
	manifest->series.offset = read_number(reader, FILE_SIZE_MAX);
	manifest->series.more = read_number(reader, 1) == 1;
	if (reader->failed || manifest_first_item(manifest) == manifest->count ||
	    !series_is_sound(manifest))
		return malformed(error);
	return true;
}

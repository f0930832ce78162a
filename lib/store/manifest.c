#include "store/manifest.h"

#include "base/memory.h"
#include "base/units.h"

#define WAY_MODE 0755
#define ENTRY_OVERHEAD 48		   /* the most that an entry takes besides its text */
#define TOTAL_SIZE_MAX (UINT64_C(1) << 60) /* so that no sum overflows */

static bool check_place(const struct manifest *manifest, const struct entry *entry,
			struct error *error)
{
	size_t length = strlen(entry->name);
	unsigned int depth = 1;

	if (!name_is_allowed(entry->name))
		return error_set(error, "the name \"%.300s\" is not allowed", entry->name);
	for (uint32_t i = entry->parent; i != 0; i = manifest->entries[i].parent) {
		length += strlen(manifest->entries[i].name) + 1;
		depth++;
	}
	if (depth > DEPTH_MAX)
		return error_set(error, "\"%.100s...\" is more than %d folders deep",
				 manifest_path(manifest, entry->parent).text, DEPTH_MAX);
	if (length >= PATH_MAX)
		return error_set(error, "the path \"%.100s...\" is longer than %d bytes",
				 manifest_path(manifest, entry->parent).text, PATH_MAX - 1);
	return true;
}

static bool check_totals(const struct manifest *manifest, const struct entry *entry,
			 struct error *error)
{
	if (manifest->count > ENTRIES_MAX)
		return error_set(error, "more than %d files, folders and links: send them in parts",
				 ENTRIES_MAX);
	if (manifest->size_bound > MANIFEST_SIZE_MAX)
		return error_set(error, "the list of names takes more than %s: send them in parts",
				 format_size(MANIFEST_SIZE_MAX).text);
	if (entry->size > FILE_SIZE_MAX)
		return error_set(error, "\"%s\" is larger than %s", entry->name,
				 format_size(FILE_SIZE_MAX).text);
	if (manifest->bytes > TOTAL_SIZE_MAX)
		return error_set(error, "the files are too large together: send them in parts");
	return true;
}

bool manifest_add(struct manifest *manifest, const struct entry *entry, struct error *error)
{
	manifest->size_bound += ENTRY_OVERHEAD + strlen(entry->name) +
				(entry->target != NULL ? strlen(entry->target) : 0);
	if ((manifest->count > 0 && !check_place(manifest, entry, error)) ||
	    !check_totals(manifest, entry, error))
		return false;
	RESERVE(manifest->entries, manifest->capacity, (size_t)manifest->count + 1);

	struct entry *added = &manifest->entries[manifest->count++];

	*added = *entry;
	added->name = string_copy(entry->name);
	added->target = entry->target != NULL ? string_copy(entry->target) : NULL;
	added->first_piece = manifest->pieces;
	manifest->pieces += piece_count(entry->size);
	manifest->bytes += entry->size;
	manifest->files += entry->kind == ENTRY_FILE;
	return true;
}

bool manifest_begin(struct manifest *manifest, const char *into, struct error *error)
{
	char path[PATH_MAX];
	char top[] = "";
	char *rest = path;
	struct entry way = {.name = top, .kind = ENTRY_WAY, .mode = WAY_MODE};

	if (!path_clean(into != NULL ? into : "", path, error))
		return false;
	for (; way.name != NULL; way.name = strtok_r(rest, "/", &rest)) {
		if (!manifest_add(manifest, &way, error))
			return false;
		way.parent = manifest->count - 1;
	}
	return true;
}

void manifest_release(struct manifest *manifest)
{
	for (uint32_t i = 0; i < manifest->count; i++) {
		free(manifest->entries[i].name);
		free(manifest->entries[i].target);
	}
	free(manifest->entries);
	range_set_release(&manifest->holes);
	*manifest = (struct manifest){0};
}

static char *write_path(const struct manifest *manifest, uint32_t top, uint32_t index, char *text)
{
	const struct entry *entry = &manifest->entries[index];

	if (index <= top)
		return stpcpy(text, "");
	if (entry->parent != top)
		text = stpcpy(write_path(manifest, top, entry->parent, text), "/");
	return stpcpy(text, entry->name);
}

struct entry_path manifest_path(const struct manifest *manifest, uint32_t index)
{
	struct entry_path path;

	write_path(manifest, 0, index, path.text);
	return path;
}

struct entry_path manifest_source_path(const struct manifest *manifest, uint32_t index)
{
	struct entry_path path;

	write_path(manifest, manifest_first_item(manifest) - 1, index, path.text);
	return path;
}

uint32_t manifest_first_item(const struct manifest *manifest)
{
	uint32_t index = 0;

	while (index < manifest->count && manifest->entries[index].kind == ENTRY_WAY)
		index++;
	return index;
}

uint32_t manifest_subject(const struct manifest *manifest)
{
	uint32_t first = manifest_first_item(manifest);

	for (uint32_t i = first + 1; i < manifest->count; i++)
		if (manifest->entries[i].parent == first - 1)
			return first - 1;
	return first;
}

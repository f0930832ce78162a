/* Walks a selection into a tree. */
#include "store/tree.h"

#include <errno.h>

#include "base/memory.h"
#include "store/extent.h"
#include "store/file.h"

#define AS_INPUT ": to send what it yields, give it as standard input"

struct walk {
	struct tree *tree;
	struct extent extent;
	struct log *log;
	struct error *error;
	uid_t user;
};

/* Something that has been found, and is to become an entry. */
struct find {
	struct place place;
	const char *shown; /* the path as the user would write it */
	uint32_t parent;
	bool is_origin;
	struct stat status;
};

/* One of the selection's paths. */
struct item {
	const char *typed;
	char *real;
	char *name;
};

static bool add_found(struct walk *walk, const struct find *find);

static bool cannot_read(struct walk *walk, const char *shown)
{
	if (errno == EXDEV)
		return error_set(walk->error, "\"%s\" leads out of the inbox, or into its staging",
				 shown);
	return error_errno(walk->error, "cannot read \"%s\"", shown);
}

static struct entry entry_for(const struct find *find, enum entry_kind kind)
{
	return (struct entry){
		.name = (char *)path_last_name(find->place.sent),
		.parent = find->parent,
		.kind = kind,
		.mode = find->status.st_mode & PERMISSIONS,
		.mtime = find->status.st_mtim,
	};
}

static bool add_entry(struct walk *walk, const struct find *find, const struct entry *entry)
{
	return tree_add(walk->tree, entry, find->is_origin ? find->place.real : NULL, walk->error);
}

/* Records the pieces that lie wholly in holes. Returns whether the file has any hole. */
static bool find_holes(struct manifest *manifest, const struct entry *file, int fd)
{
	uint64_t piece = piece_size(file->size);
	off_t size = (off_t)file->size;
	bool any = false;

	for (off_t hole = lseek(fd, 0, SEEK_HOLE); hole >= 0 && hole < size;) {
		off_t data = lseek(fd, hole, SEEK_DATA);

		if (data < 0 && errno != ENXIO)
			break;

		bool to_the_end = data < 0 || data >= size;

		any = true;
		range_set_add(&manifest->holes, manifest->pieces + howmany((uint64_t)hole, piece),
			      manifest->pieces + (to_the_end ? piece_count(file->size)
							     : (uint64_t)data / piece));
		hole = to_the_end ? size : lseek(fd, data, SEEK_HOLE);
	}
	return any;
}

/* What would fail the transfer later, or arrive wrong, is refused before anything is sent. */
static bool inspect_file(struct walk *walk, const struct find *find, struct entry *file)
{
	uint64_t stored = (uint64_t)find->status.st_blocks * S_BLKSIZE;
	int fd = tree_open_real(walk->tree, find->place.real, O_RDONLY | O_NONBLOCK);
	uint8_t byte;

	if (fd < 0)
		return cannot_read(walk, find->shown);

	bool understated = file->size == 0 && read_at(fd, &byte, 1, 0); /* as in /proc */

	if (stored < file->size && find_holes(&walk->tree->manifest, file, fd))
		file->stored = stored;
	close_fd(&fd);
	return !understated ||
	       error_set(walk->error, "\"%s\" holds more than its size says" AS_INPUT, find->shown);
}

/* Most files need not be opened before they are sent. */
static bool is_plain(const struct walk *walk, const struct stat *status)
{
	mode_t readable = status->st_uid == walk->user ? S_IRUSR : S_IROTH;

	return (status->st_mode & readable) != 0 && status->st_size > 0 &&
	       status->st_blocks * S_BLKSIZE >= status->st_size;
}

static bool add_file(struct walk *walk, const struct find *find)
{
	struct entry file = entry_for(find, ENTRY_FILE);

	file.size = (uint64_t)find->status.st_size;
	file.stored = file.size;
	file.stamp = stamp_of(&find->status);
	return (is_plain(walk, &find->status) || inspect_file(walk, find, &file)) &&
	       add_entry(walk, find, &file);
}

static bool refuse_special(struct walk *walk, const char *shown)
{
	return error_set(walk->error, "\"%s\" is neither a file nor a folder" AS_INPUT, shown);
}

/* Adds what a path leads to, under the name in `find`. */
static bool add_origin(struct walk *walk, struct find find, const char *real)
{
	int fd = tree_open_real(walk->tree, real, O_PATH);
	bool found = fd >= 0 && fstat(fd, &find.status) == 0;

	close_fd(&fd);
	if (!found)
		return cannot_read(walk, find.shown);
	if (!S_ISREG(find.status.st_mode) && !S_ISDIR(find.status.st_mode))
		return refuse_special(walk, find.shown);
	find.place.real = real;
	find.is_origin = true;
	if (S_ISDIR(find.status.st_mode))
		extent_add(&walk->extent, find.place);
	return add_found(walk, &find);
}

static bool follow_link(struct walk *walk, const struct find *find, const char *target)
{
	if (!walk->extent.selection->follow)
		return error_set(walk->error,
				 "the link \"%s\" leads to \"%s\", outside what is sent: add "
				 "--follow to send what it leads to, or --exclude it",
				 find->shown, target);

	char *real = tree_resolve(walk->tree, find->place.real);
	bool ok = real != NULL ? add_origin(walk, *find, real) : cannot_read(walk, find->shown);

	free(real);
	return ok;
}

static bool add_link(struct walk *walk, const struct find *find, struct place folder, int folder_fd)
{
	struct entry link = entry_for(find, ENTRY_LINK);
	char target[PATH_MAX];
	ssize_t length = readlinkat(folder_fd, link.name, target, sizeof(target) - 1);

	if (length < 0)
		return cannot_read(walk, find->shown);
	target[length] = '\0';
	link.target = extent_link_target(&walk->extent, folder, target);
	if (link.target != NULL && faccessat(folder_fd, link.name, F_OK, 0) != 0 && errno == ENOENT)
		log_event(walk->log, LOG_LEVEL_WARNING,
			  "the link \"%s\" is broken here, and will be at the receivers",
			  find->shown);

	bool ok = link.target != NULL ? add_entry(walk, find, &link)
				      : follow_link(walk, find, target);

	free(link.target);
	return ok;
}

static bool add_child(struct walk *walk, const struct find *folder, uint32_t index, int fd,
		      const char *name)
{
	char *real = path_join(folder->place.real, name);
	char *sent = path_join(folder->place.sent, name);
	char *shown = path_join(folder->shown, name);
	struct find find = {.place = {real, sent}, .shown = shown, .parent = index};
	bool found = fstatat(fd, name, &find.status, AT_SYMLINK_NOFOLLOW) == 0;
	bool ok = extent_excludes(&walk->extent, sent, found && S_ISDIR(find.status.st_mode));

	if (!ok && !found)
		cannot_read(walk, shown);
	else if (!ok)
		ok = S_ISLNK(find.status.st_mode) ? add_link(walk, &find, folder->place, fd)
						  : add_found(walk, &find);
	free(real);
	free(sent);
	free(shown);
	return ok;
}

static bool add_folder(struct walk *walk, const struct find *find)
{
	struct entry folder = entry_for(find, ENTRY_FOLDER);
	uint32_t index = walk->tree->manifest.count;
	struct listing listing = {0};

	if (!add_entry(walk, find, &folder))
		return false;

	int fd = tree_open_real(walk->tree, find->place.real, O_PATH | O_DIRECTORY);
	bool ok = fd >= 0 && listing_read(&listing, fd, ENTRIES_MAX);

	if (!ok && errno == E2BIG)
		error_set(walk->error, "\"%s\" holds more than %d names: send them in parts",
			  find->shown, ENTRIES_MAX);
	else if (!ok)
		cannot_read(walk, find->shown);
	for (size_t i = 0; ok && i < listing.count; i++)
		ok = add_child(walk, find, index, fd, listing.names[i]);
	listing_release(&listing);
	close_fd(&fd);
	return ok;
}

static bool add_found(struct walk *walk, const struct find *find)
{
	if (S_ISDIR(find->status.st_mode))
		return add_folder(walk, find);
	if (S_ISREG(find->status.st_mode))
		return add_file(walk, find);
	log_event(walk->log, LOG_LEVEL_WARNING, "left out \"%s\": it is a device, FIFO or socket",
		  find->shown);
	return true;
}

/* An item keeps the name that was typed, even that of a link. "." has only its real one. */
static char *name_item(const struct item *item)
{
	char *typed = string_copy(item->typed);
	size_t length = strlen(typed);

	while (length > 0 && typed[length - 1] == '/')
		typed[--length] = '\0';

	const char *last = path_last_name(typed);
	char *name = string_copy(name_is_allowed(last) ? last : path_last_name(item->real));

	free(typed);
	return name;
}

static bool resolve_item(struct walk *walk, const char *typed, struct item *item)
{
	const struct selection *selection = walk->extent.selection;
	char *path = path_join(selection->inbox != NULL ? selection->inbox : "", typed);

	item->typed = typed;
	item->real = tree_resolve(walk->tree, path);
	free(path);
	/* A shell's <(COMMAND) is there, but has no real path. */
	if (item->real == NULL && errno == ENOENT && selection->inbox == NULL &&
	    access(typed, F_OK) == 0)
		return refuse_special(walk, typed);
	if (item->real == NULL)
		return cannot_read(walk, typed);
	item->name = selection->as != NULL ? string_copy(selection->as) : name_item(item);
	return name_is_allowed(item->name) ||
	       error_set(walk->error, "\"%s\" cannot arrive as \"%.300s\": give a name with --as",
			 typed, item->name);
}

static int compare_items(const void *a, const void *b)
{
	return strcmp(((const struct item *)a)->name, ((const struct item *)b)->name);
}

static bool add_items(struct walk *walk, struct item *items, size_t count)
{
	uint32_t way = walk->tree->manifest.count - 1;

	qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++)
		extent_add(&walk->extent, (struct place){items[i].real, items[i].name});
	for (const struct item *item = items; item < items + count; item++) {
		struct find find = {.place.sent = item->name, .shown = item->typed, .parent = way};
		struct stat status;

		if (item > items && compare_items(item - 1, item) == 0) {
			if (strcmp(item[-1].real, item->real) == 0)
				continue;
			return error_set(walk->error, "\"%s\" and \"%s\" would get the same name",
					 item[-1].typed, item->typed);
		}
		if (!extent_excludes(&walk->extent, item->name,
				     stat(item->real, &status) == 0 && S_ISDIR(status.st_mode)) &&
		    !add_origin(walk, find, item->real))
			return false;
	}
	return walk->tree->manifest.count > way + 1 ||
	       error_set(walk->error, "--exclude leaves nothing to send");
}

bool tree_walk(struct tree *tree, const struct selection *selection, struct log *log,
	       struct error *error)
{
	struct walk walk = {tree, {.tree = tree, .selection = selection}, log, error, geteuid()};
	struct item *items = NEW_ARRAY(struct item, selection->path_count);
	bool ok = manifest_begin(&tree->manifest, selection->into, error);

	for (size_t i = 0; ok && i < selection->path_count; i++)
		ok = resolve_item(&walk, selection->paths[i], &items[i]);
	ok = ok && add_items(&walk, items, selection->path_count);
	for (size_t i = 0; i < selection->path_count; i++) {
		free(items[i].real);
		free(items[i].name);
	}
	free(items);
	extent_release(&walk.extent);
	return ok;
}

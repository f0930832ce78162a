#include "store/intake.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/units.h"
#include "store/file.h"

#define BLOCK_SIZE 4096 /* what a small file takes on most file systems */

static const char *kind_of(mode_t mode)
{
	if (S_ISDIR(mode))
		return "a folder";
	return S_ISLNK(mode) ? "a symbolic link" : "a file";
}

bool survey_entry(struct intake *intake, uint32_t index, struct stat *status, struct error *error)
{
	const struct entry *entry = intake_entry(intake, index);
	struct slot *slot = &intake->slots[index];

	*status = (struct stat){0};
	slot->exists = false;
	if (!intake->slots[entry->parent].exists)
		return true;
	if (!cursor_stat(&intake->final, index, status))
		return errno == ENOENT || intake_fail(intake, "look at", index, error);
	slot->exists = true;
	if (entry_is_folder(entry) == S_ISDIR(status->st_mode))
		return true;
	return error_set(error, "\"%s\" is %s here, and %s cannot replace it: move it away first",
			 manifest_path(&intake->parcel.manifest, index).text,
			 kind_of(status->st_mode), entry_is_folder(entry) ? "a folder" : "a file");
}

static bool survey_folder(struct intake *intake, uint32_t index, dev_t device, struct error *error)
{
	struct slot *slot = &intake->slots[index];
	struct stat status;

	slot->allowed = intake->slots[intake_entry(intake, index)->parent].allowed;
	if (!survey_entry(intake, index, &status, error))
		return false;
	if (!slot->exists)
		return true;
	if (status.st_dev != device)
		return error_set(error, "\"%s\" is on another file system than the inbox",
				 manifest_path(&intake->parcel.manifest, index).text);

	int fd = cursor_folder(&intake->final, index);

	if (fd < 0)
		return intake_fail(intake, "open", index, error);
	slot->allowed = (uint16_t)default_acl_allows(fd);
	return true;
}

bool survey_folders(struct intake *intake, struct error *error)
{
	struct stat inbox;

	if (fstat(intake->final.top, &inbox) != 0)
		return intake_fail(intake, "look at", 0, error);
	intake->group = intake->inbox->pulled_name == NULL ? inbox.st_gid : ANY_GROUP;
	intake->slots[0].exists = true;
	intake->slots[0].allowed = (uint16_t)default_acl_allows(intake->final.top);
	for (uint32_t i = 1; i < intake->parcel.manifest.count; i++)
		if (entry_is_folder(intake_entry(intake, i)) &&
		    !survey_folder(intake, i, inbox.st_dev, error))
			return false;
	return true;
}

bool survey_can_place(struct intake *intake, uint32_t index, struct error *error)
{
	uint32_t folder = intake_entry(intake, index)->parent;
	struct stat status;

	while (!intake->slots[folder].exists)
		folder = intake_entry(intake, folder)->parent;
	if (intake->slots[folder].writable)
		return true;

	int fd = cursor_folder(&intake->final, folder);
	/* A folder that was sent read-only is opened up for the moment. */
	bool ours = intake_entry(intake, folder)->kind == ENTRY_FOLDER && fd >= 0 &&
		    fstat(fd, &status) == 0 && status.st_uid == geteuid();

	intake->slots[folder].writable =
		ours || (fd >= 0 && faccessat(fd, ".", W_OK | X_OK, AT_EACCESS) == 0);
	return intake->slots[folder].writable || intake_fail(intake, "write in", folder, error);
}

/* Whether the file at an entry's place under the cursor has the entry's content. */
static bool has_content(struct intake *intake, struct cursor *cursor, uint32_t index,
			const struct stat *status)
{
	const struct content *content = &intake->parcel.contents[index];
	struct stamp stamp = stamp_of(status);
	struct digest digest;

	if (!content->known || !S_ISREG(status->st_mode) ||
	    stamp.size != intake_entry(intake, index)->size)
		return false;
	if (digest_cache_find(intake->cache, &stamp, &digest))
		return digest_equal(&digest, &content->digest);

	/* A digest must not outlast, in a power failure, the data that it vouches for. */
	if (cursor != &intake->final && !intake->leftovers_synced && !intake->inbox->skip_sync &&
	    syncfs(cursor->top) != 0)
		return false;
	intake->leftovers_synced |= cursor != &intake->final;

	bool settled = stamp_is_settled(&stamp);
	int fd = cursor_open_to_read(cursor, index);
	bool ok = fd >= 0 && hasher_read_file(&intake->hasher, fd, stamp.size, intake->cancelled) &&
		  stamp_holds(&stamp, fd);

	close_fd(&fd);
	if (!ok)
		return false;
	digest = hasher_end(&intake->hasher);
	if (settled) {
		digest_cache_put(intake->cache, &stamp, &digest);
		digest_cache_put_pieces(intake->cache, &intake->hasher);
	}
	return digest_equal(&digest, &content->digest);
}

/* A file that its owner may not read can't be opened to set its mode and time. */
static bool can_keep(const struct intake *intake, uint32_t index, const struct stat *old)
{
	struct rights rights = intake_rights(intake, index);

	rights.group = ANY_GROUP;
	return (old->st_mode & S_IRUSR) != 0 || rights_hold(&rights, old);
}

bool survey_old_file(struct intake *intake, uint32_t index, struct stat *old, struct error *error)
{
	if (!survey_entry(intake, index, old, error))
		return false;
	intake->slots[index].kept =
		can_keep(intake, index, old) && has_content(intake, &intake->final, index, old);
	if (intake->slots[index].kept)
		intake_entry(intake, index)->stamp = stamp_of(old);
	return true;
}

bool survey_has_piece(struct intake *intake, uint32_t index, int fd, uint64_t piece)
{
	return fd >= 0 && !*intake->cancelled && hasher_read_piece(&intake->hasher, fd, piece) &&
	       digest_equal(&intake->hasher.pieces[piece],
			    &intake->parcel.contents[index].pieces[piece]);
}

/* The cache only spares a reading here: each piece is hashed when it is copied. */
static bool find_listed_pieces(struct intake *intake, uint32_t index, const struct stat *old,
			       struct range_set *found)
{
	uint64_t size = intake_entry(intake, index)->size;
	struct stamp stamp = stamp_of(old);

	if (piece_size(stamp.size) != piece_size(size) ||
	    !digest_cache_find_pieces(intake->cache, &stamp, &intake->hasher))
		return false;
	for (uint64_t nth = 0; nth < piece_count(MIN(size, stamp.size)); nth++)
		if (digest_equal(&intake->hasher.pieces[nth],
				 &intake->parcel.contents[index].pieces[nth]))
			range_set_add(found, nth, nth + 1);
	return true;
}

static void survey_pieces(struct intake *intake, uint32_t index, const struct stat *old_status,
			  struct stage *leftover)
{
	const struct entry *entry = intake_entry(intake, index);
	struct range pieces = entry_pieces(entry);
	int left = leftover != NULL ? cursor_open_to_read(&leftover->cursor, index) : -1;
	struct range_set in_old = {0};
	int old = find_listed_pieces(intake, index, old_status, &in_old)
			  ? -1
			  : cursor_open_to_read(&intake->final, index);
	struct read_behind left_behind = read_behind_begin(left, entry->size);
	struct read_behind old_behind = read_behind_begin(old, entry->size);

	hasher_begin(&intake->hasher, entry->size);
	for (uint64_t piece = pieces.start; piece < pieces.end; piece++) {
		uint64_t nth = piece - pieces.start;

		if (!parcel_has_piece(&intake->parcel, piece) &&
		    !range_set_covers(&in_old, nth, nth + 1) &&
		    !survey_has_piece(intake, index, left, nth) &&
		    !survey_has_piece(intake, index, old, nth))
			range_set_add(&intake->answer.lacking, piece, piece + 1);
		read_behind_advance(&left_behind, left, piece_offset(entry->size, nth));
		read_behind_advance(&old_behind, old, piece_offset(entry->size, nth));
	}
	read_behind_end(&left_behind, left);
	read_behind_end(&old_behind, old);
	close_fd(&left);
	close_fd(&old);
	range_set_release(&in_old);
}

/* Whether more digests could show that a copy is right, or that parts of it are. */
static bool may_help(const struct intake *intake, uint32_t index, const struct stat *copy)
{
	uint64_t size = intake_entry(intake, index)->size;

	if (!S_ISREG(copy->st_mode))
		return false;
	if (piece_count(size) > 1)
		return (uint64_t)copy->st_size >= piece_size(size);
	return !intake->parcel.contents[index].known && (uint64_t)copy->st_size == size;
}

/* Adds to `room` unless the file may turn out to be here. */
static bool survey_file(struct intake *intake, uint32_t index, uint64_t *room, struct error *error)
{
	struct content *content = &intake->parcel.contents[index];
	bool has_no_data = parcel_has_file(&intake->parcel, index);
	struct stat old;
	struct stat left;

	if (has_no_data) {
		parcel_begin_hash(&intake->parcel, index, &intake->hasher);
		content->digest = hasher_end(&intake->hasher);
		content->known = true;
	}
	if (intake->parcel.manifest.series.id != 0) { /* a segment resembles no file */
		if (!has_no_data)
			intake_lack(intake, index);
		return true;
	}
	if (!survey_old_file(intake, index, &old, error))
		return false;
	if (intake->slots[index].kept || has_no_data)
		return true;

	struct stage *leftover = staging_find(&intake->staging, index, &left);

	if (leftover != NULL && has_content(intake, &leftover->cursor, index, &left)) {
		intake->slots[index].salvage = true;
		intake_entry(intake, index)->stamp = stamp_of(&left);
		return true;
	}
	if (content->pieces != NULL) {
		survey_pieces(intake, index, &old, leftover);
	} else if (may_help(intake, index, &old) ||
		   (leftover != NULL && may_help(intake, index, &left))) {
		range_set_add(&intake->answer.unsure, index, (uint64_t)index + 1);
		return true;
	} else {
		intake_lack(intake, index);
	}
	*room += survey_room_for(intake, index);
	return survey_can_place(intake, index, error);
}

bool survey_files(struct intake *intake, struct error *error)
{
	uint64_t room = 0;

	for (uint32_t i = 0; i < intake->parcel.manifest.count; i++) {
		if (*intake->cancelled)
			return error_set(error, "cancelled");
		if (intake_entry(intake, i)->kind == ENTRY_FILE &&
		    !parcel_sends(&intake->parcel, i) && !survey_file(intake, i, &room, error))
			return false;
	}
	return survey_check_room(intake, room, error);
}

uint64_t survey_room_for(struct intake *intake, uint32_t index)
{
	uint64_t room = roundup(intake_entry(intake, index)->stored, BLOCK_SIZE);
	struct stat left;

	if (staging_find(&intake->staging, index, &left) == NULL)
		return room;
	return room - MIN(room, (uint64_t)left.st_blocks * S_BLKSIZE);
}

static uint64_t free_room(const struct intake *intake)
{
	struct statvfs status;

	if (fstatvfs(intake->final.top, &status) != 0 || status.f_blocks == 0)
		return UINT64_MAX; /* it doesn't tell, so writing will */
	return (uint64_t)status.f_bavail * status.f_frsize;
}

bool survey_check_room(struct intake *intake, uint64_t bytes, struct error *error)
{
	if (bytes == 0 || bytes <= free_room(intake))
		return true;
	if (!intake->parcel.dry_run)
		staging_evict(&intake->staging);

	uint64_t room = free_room(intake);

	return bytes <= room ||
	       error_set(error, "no space left on the disk: %s are needed, and %s are free",
			 format_size(bytes).text, format_size(room).text);
}

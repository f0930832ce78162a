#include "store/intake.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "store/file.h"

static struct cursor *own(struct intake *intake)
{
	return &intake->staging.own.cursor;
}

static void mark_begun(struct intake *intake, uint32_t index)
{
	intake->slots[index].begun = true;
	intake->begun_count++;
}

static bool begin_stage(struct intake *intake, struct error *error)
{
	if (!staging_begin(&intake->staging) ||
	    !default_acl_copy(intake->final.top, own(intake)->top))
		return intake_fail(intake, "use " STAGING_FOLDER " in", 0, error);
	/* Only root, and members of a group, can give files to it. */
	if (fchown(own(intake)->top, (uid_t)-1, intake->group) != 0)
		intake->group = ANY_GROUP;
	return true;
}

/* A stand-in for a folder that exists has its default ACL. A new folder inherits one. */
static bool make_folder(struct intake *intake, uint32_t index)
{
	struct rights rights = intake_rights(intake, index);
	struct stat status;

	rights.mode |= S_IRWXU;
	rights.mtime.tv_nsec = UTIME_OMIT;
	if (mkdirat(cursor_parent(own(intake), index), intake_entry(intake, index)->name,
		    rights.mode) != 0 &&
	    errno != EEXIST)
		return false;
	cursor_forget(own(intake));

	int fd = cursor_folder(own(intake), index);

	if (intake->slots[index].exists)
		return default_acl_copy(cursor_folder(&intake->final, index), fd);
	return fstat(fd, &status) == 0 && rights_apply(&rights, fd, &status);
}

static bool make_link(struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, entry->mtime};
	int parent = cursor_parent(own(intake), index);

	return symlinkat(entry->target, parent, entry->name) == 0 &&
	       fchownat(parent, entry->name, (uid_t)-1, intake->group, AT_SYMLINK_NOFOLLOW) == 0 &&
	       utimensat(parent, entry->name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

bool stage_entry(struct intake *intake, uint32_t index, struct error *error)
{
	const struct entry *entry = intake_entry(intake, index);

	if (intake->slots[index].begun)
		return true;
	if (index == 0 ? !begin_stage(intake, error) : !stage_entry(intake, entry->parent, error))
		return false;
	if (index > 0 && !(entry->kind == ENTRY_LINK ? make_link : make_folder)(intake, index))
		return intake_fail(intake, "create", index, error);
	mark_begun(intake, index);
	return true;
}

/* Moves a leftover's copy into the stage, or removes it if all of the file is about to come. */
static void take_leftover(struct intake *intake, uint32_t index)
{
	const char *name = intake_entry(intake, index)->name;
	struct stat status;
	struct stage *leftover = staging_find(&intake->staging, index, &status);

	if (leftover == NULL)
		return;
	if (parcel_has_file(&intake->parcel, index))
		unlinkat(cursor_parent(&leftover->cursor, index), name, 0);
	else
		intake->slots[index].reused = cursor_move(&leftover->cursor, own(intake), index) &&
					      fchmodat(cursor_parent(own(intake), index), name,
						       S_IRUSR | S_IWUSR, 0) == 0;
}

/* A segment continues the file where the last one ended, also when it is sent again. */
static bool continue_series(struct intake *intake, struct error *error)
{
	off_t offset = (off_t)intake->parcel.manifest.series.offset;

	if (lseek(intake->writing.fd, 0, SEEK_END) < offset)
		return error_set(error, "what came through the pipe before has been removed");
	return ftruncate(intake->writing.fd, offset) == 0 ||
	       intake_fail(intake, "write", intake->writing.entry, error);
}

bool stage_open(struct intake *intake, uint32_t index, struct error *error)
{
	const struct entry *entry = intake_entry(intake, index);
	bool is_new = !intake->slots[index].begun;

	if (is_new) {
		if (!stage_entry(intake, entry->parent, error))
			return false;
		take_leftover(intake, index);
		mark_begun(intake, index);
	}
	intake->writing.entry = index;
	intake->writing.fd = openat(cursor_parent(own(intake), index), entry->name,
				    O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
				    intake_rights(intake, index).mode | S_IRUSR | S_IWUSR);
	if (intake->writing.fd < 0)
		return intake_fail(intake, "create", index, error);
	/* Zeros that are skipped must read back at once, for repairs. */
	if (entry_is_sparse(entry) && ftruncate(intake->writing.fd, (off_t)entry->size) != 0)
		return intake_fail(intake, "write", index, error);
	return !is_new || intake->parcel.manifest.series.id == 0 || continue_series(intake, error);
}

bool stage_write(struct intake *intake, uint64_t offset, const uint8_t *data, size_t length,
		 struct error *error)
{
	uint32_t index = intake->writing.entry;
	const struct entry *entry = intake_entry(intake, index);
	int fd = intake->writing.fd;

	offset += intake->parcel.manifest.series.offset;

	bool ok = entry_is_sparse(entry) && !intake->slots[index].reused
			  ? write_sparse_at(fd, data, length, offset)
			  : write_at(fd, data, length, offset);

	return (ok && write_behind_advance(&intake->behind, fd, offset + length)) ||
	       intake_fail(intake, "write", index, error);
}

static bool finish_file(struct intake *intake, uint32_t index, int fd)
{
	struct entry *entry = intake_entry(intake, index);
	struct rights rights = intake_rights(intake, index);
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, entry->mtime};
	struct stat status;

	/* The time always differs and the rest seldom does, so this order takes one fstat(). */
	rights.mtime.tv_nsec = UTIME_OMIT;
	rights.mode |= S_IRUSR; /* for repairs and the sync, until it has its name */
	if (futimens(fd, times) != 0 || fstat(fd, &status) != 0 ||
	    !rights_apply(&rights, fd, &status))
		return false;
	entry->stamp = stamp_of(&status);
	return true;
}

bool stage_close(struct intake *intake, bool verified, struct error *error)
{
	const struct series *series = &intake->parcel.manifest.series;
	uint32_t index = intake->writing.entry;
	int fd = intake->writing.fd;

	close_fd(&intake->reading.fd);
	intake->reading = intake->writing;
	intake->writing.fd = -1;
	intake->slots[index].verified = verified;
	if (!write_behind_end_file(&intake->behind, fd,
				   series->offset + intake_entry(intake, index)->size))
		return intake_fail(intake, "write", index, error);
	return !verified || series->more || finish_file(intake, index, fd) ||
	       intake_fail(intake, "set the mode and time of", index, error);
}

/* Hashes as it copies, so the old file is read once, and what is verified is what is written. */
static bool copy_piece(struct intake *intake, int old, uint64_t piece, bool *right,
		       struct error *error)
{
	uint32_t index = intake->writing.entry;
	uint64_t size = intake_entry(intake, index)->size;
	uint64_t end = piece_offset(size, piece + 1);
	uint8_t *chunk = hasher_chunk(&intake->hasher);

	*right = false;
	for (uint64_t offset = piece_offset(size, piece); offset < end; offset += CHUNK_SIZE) {
		size_t length = MIN(CHUNK_SIZE, end - offset);

		if (!read_at(old, chunk, length, offset))
			return true;
		hasher_add(&intake->hasher, offset, chunk, length);
		if (!stage_write(intake, offset, chunk, length, error))
			return false;
	}
	*right = digest_equal(&intake->hasher.pieces[piece],
			      &intake->parcel.contents[index].pieces[piece]);
	return true;
}

static bool fill_piece(struct intake *intake, int old, uint64_t nth, struct error *error)
{
	uint32_t index = intake->writing.entry;
	const struct entry *entry = intake_entry(intake, index);
	uint64_t piece = entry->first_piece + nth;
	bool reused = intake->slots[index].reused;
	bool right;

	if (range_set_covers(&intake->parcel.sent, piece, piece + 1) ||
	    (reused && survey_has_piece(intake, index, intake->writing.fd, nth)))
		return true;
	if (parcel_has_piece(&intake->parcel, piece))
		return !reused ||
		       fallocate(intake->writing.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				 (off_t)piece_offset(entry->size, nth),
				 (off_t)piece_length(entry->size, nth)) == 0 ||
		       intake_fail(intake, "write", index, error);
	if (!copy_piece(intake, old, nth, &right, error))
		return false;
	if (!right)
		range_set_add(&intake->answer.lacking, piece, piece + 1);
	return true;
}

static bool fill_pieces(struct intake *intake, uint32_t index, struct error *error)
{
	uint64_t size = intake_entry(intake, index)->size;
	uint64_t count = piece_count(size);

	if (ftruncate(intake->writing.fd, (off_t)size) != 0)
		return intake_fail(intake, "write", index, error);

	int old = cursor_open_to_read(&intake->final, index);
	struct read_behind behind = read_behind_begin(old, size);
	bool ok = true;

	hasher_begin(&intake->hasher, size);
	for (uint64_t nth = 0; nth < count && ok; nth++) {
		ok = *intake->cancelled ? error_set(error, "cancelled")
					: fill_piece(intake, old, nth, error);
		read_behind_advance(&behind, old, piece_offset(size, nth));
	}
	read_behind_end(&behind, old);
	close_fd(&old);
	return ok;
}

/* Another transfer may have been quicker to take it, and another leftover may have its name. */
static bool is_what_was_salvaged(struct intake *intake, uint32_t index)
{
	struct stat status;

	if (!intake->slots[index].reused || fstat(intake->writing.fd, &status) != 0)
		return false;

	const struct stamp *verified = &intake_entry(intake, index)->stamp;
	struct stamp taken = stamp_of(&status);

	taken.ctime_ns = verified->ctime_ns; /* taking it has moved that */
	return stamp_equal(&taken, verified);
}

bool stage_complete(struct intake *intake, uint32_t index, struct error *error)
{
	const struct slot *slot = &intake->slots[index];

	if (!stage_open(intake, index, error))
		return false;
	if (slot->salvage && !is_what_was_salvaged(intake, index))
		intake_lack(intake, index);
	else if (!slot->salvage && !parcel_has_file(&intake->parcel, index) &&
		 !fill_pieces(intake, index, error))
		return false;
	return stage_close(
		intake, entry_bytes_in(intake_entry(intake, index), &intake->answer.lacking) == 0,
		error);
}

static bool is_reserved(const struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);

	return entry->size >= LARGE_FILE_SIZE && !entry_is_sparse(entry) &&
	       parcel_sends(&intake->parcel, index);
}

/* The size still tells how far the file has come, should the transfer be interrupted. */
static bool reserve_file(struct intake *intake, uint32_t index, struct error *error)
{
	if (!stage_open(intake, index, error))
		return false;

	bool ok = fallocate(intake->writing.fd, FALLOC_FL_KEEP_SIZE,
			    (off_t)intake->parcel.manifest.series.offset,
			    (off_t)intake_entry(intake, index)->size) == 0 ||
		  errno == EOPNOTSUPP;

	close_fd(&intake->writing.fd);
	return ok || intake_fail(intake, "reserve room for", index, error);
}

bool stage_reserve(struct intake *intake, struct error *error)
{
	uint32_t count = intake->parcel.manifest.count;
	uint64_t room = 0;
	struct statfs status;

	for (uint32_t i = 0; i < count; i++)
		if (parcel_sends(&intake->parcel, i))
			room += survey_room_for(intake, i);
	if (!survey_check_room(intake, room, error))
		return false;
	/* In memory, reserving is a pass over every page, before which no data can be taken. */
	if (room < LARGE_FILE_SIZE ||
	    (fstatfs(intake->final.top, &status) == 0 && status.f_type == TMPFS_MAGIC))
		return true;
	for (uint32_t i = 0; i < count; i++)
		if (is_reserved(intake, i) && !reserve_file(intake, i, error))
			return false;
	return true;
}

void stage_unreserve(struct intake *intake)
{
	for (uint32_t i = 0; i < intake->parcel.manifest.count; i++) {
		if (!intake->slots[i].begun || intake->slots[i].verified || !is_reserved(intake, i))
			continue;

		int fd = open_beneath(cursor_parent(own(intake), i), intake_entry(intake, i)->name,
				      O_WRONLY);

		/* Cutting a file at its end frees the blocks beyond. */
		if (fd >= 0 && ftruncate(fd, lseek(fd, 0, SEEK_END)) != 0)
			intake->discard = true;
		close_fd(&fd);
	}
}

#include "store/intake.h"

#include <errno.h>

#include "store/file.h"

/* Up to this many entries are synced one by one, which leaves other programs' data alone. */
#define SINGLE_SYNCS_MAX 16

/* Whatever points to other files comes after them: an index, a link, a file that names a version.
 */
enum turn {
	TURN_NEVER,
	TURN_LARGE, /* and new folders without links, which arrive whole */
	TURN_SMALL,
	TURN_LINK,
	TURN_SMALL_REPLACEMENT,
	TURN_COUNT,
};

/* The last segment stands for the whole file, which is read again only if the old may equal it. */
static bool join_series(struct intake *intake, struct error *error)
{
	uint32_t index = intake->parcel.manifest.count - 1;
	struct entry *entry = intake_entry(intake, index);
	struct content *content = &intake->parcel.contents[index];
	struct digest of_segment = content->digest; /* repairs still need it */
	struct stat old;

	entry->size += intake->parcel.manifest.series.offset;
	content->known = cursor_stat(&intake->final, index, &old) &&
			 (uint64_t)old.st_size == entry->size &&
			 hasher_read_file(&intake->hasher, intake->reading.fd, entry->size,
					  intake->cancelled);
	if (content->known)
		content->digest = hasher_end(&intake->hasher);

	bool ok = survey_old_file(intake, index, &old, error);

	*content = (struct content){.digest = of_segment};
	return ok;
}

/* A file that was sent for the sake of other receivers may be here already. */
static bool find_duplicates(struct intake *intake, struct error *error)
{
	struct stat old;

	if (intake->parcel.manifest.series.id != 0)
		return join_series(intake, error);
	for (uint32_t i = 0; i < intake->parcel.manifest.count; i++)
		if (intake->slots[i].verified && !survey_old_file(intake, i, &old, error))
			return false;
	return true;
}

static bool has_target(struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);
	char target[PATH_MAX];
	ssize_t length = readlinkat(cursor_parent(&intake->final, index), entry->name, target,
				    sizeof(target));

	return length == (ssize_t)strlen(entry->target) &&
	       memcmp(target, entry->target, (size_t)length) == 0;
}

static bool is_in_place(struct intake *intake, uint32_t index, const struct stat *status)
{
	const struct entry *entry = intake_entry(intake, index);
	struct stamp stamp = stamp_of(status);

	if (!intake->slots[index].exists)
		return false;
	if (entry->kind == ENTRY_FILE)
		return intake->slots[index].kept && stamp_equal(&stamp, &entry->stamp);
	return entry->kind != ENTRY_LINK || has_target(intake, index);
}

static enum turn turn_of(const struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);

	if (entry->kind == ENTRY_LINK)
		return TURN_LINK;
	if (entry_is_folder(entry) || entry->size >= LARGE_FILE_SIZE)
		return TURN_LARGE;
	return intake->slots[index].exists ? TURN_SMALL_REPLACEMENT : TURN_SMALL;
}

/* What lies in a new folder moves with it. */
static void give_turn(struct intake *intake, uint32_t index)
{
	enum turn turn = turn_of(intake, index);
	uint32_t moved = index;

	while (!intake->slots[intake_entry(intake, moved)->parent].exists)
		moved = intake_entry(intake, moved)->parent;
	if (moved == index || turn == TURN_LINK)
		intake->slots[moved].turn = turn;
}

static bool examine_entry(struct intake *intake, uint32_t index, uid_t user, struct error *error)
{
	const struct entry *entry = intake_entry(intake, index);
	struct slot *slot = &intake->slots[index];
	struct stat status;

	if (!survey_entry(intake, index, &status, error))
		return false;
	slot->kept = is_in_place(intake, index, &status);
	if (!slot->kept) {
		intake->answer.changed = true;
		if (entry->kind == ENTRY_FILE && !slot->verified && !intake->parcel.dry_run)
			intake_lack(intake, index);
		give_turn(intake, index);
		return survey_can_place(intake, index, error);
	}

	struct rights rights = intake_rights(intake, index);

	slot->adjustable = entry->kind != ENTRY_WAY && entry->kind != ENTRY_LINK &&
			   (user == 0 || status.st_uid == user);
	if (slot->adjustable && (status.st_mode & PERMISSIONS) != rights.mode)
		intake->answer.changed = true;
	if (entry->kind == ENTRY_FILE && rights_hold(&rights, &status))
		slot->adjustable = false;
	return true;
}

bool commit_examine(struct intake *intake, struct error *error)
{
	uid_t user = geteuid();

	cursor_forget(&intake->final);
	for (uint32_t i = 1; i < intake->parcel.manifest.count; i++)
		if (!examine_entry(intake, i, user, error))
			return false;
	return true;
}

static bool sync_entry(struct cursor *cursor, uint32_t index)
{
	int fd = open_to_read(cursor->top, manifest_path(cursor->manifest, index).text);
	bool ok = fd >= 0 && fsync(fd) == 0;

	close_fd(&fd);
	return ok;
}

/* Syncs the files in the stage, or else the final folders that have gained names. */
static bool sync_begun(struct intake *intake, bool folders, struct error *error)
{
	struct cursor *cursor = folders ? &intake->final : &intake->staging.own.cursor;

	if (intake->inbox->skip_sync)
		return true;
	if (intake->begun_count > SINGLE_SYNCS_MAX)
		return syncfs(cursor->top) == 0 || intake_fail(intake, "sync", 0, error);
	for (uint32_t i = 0; i < intake->parcel.manifest.count; i++) {
		const struct entry *entry = intake_entry(intake, i);

		if (intake->slots[i].begun &&
		    (folders ? entry_is_folder(entry) : entry->kind == ENTRY_FILE) &&
		    !sync_entry(cursor, i))
			return intake_fail(intake, "sync", i, error);
	}
	return true;
}

static bool stage_folders_and_links(struct intake *intake, struct error *error)
{
	for (uint32_t i = 1; i < intake->parcel.manifest.count; i++)
		if (!intake->slots[i].kept && !stage_entry(intake, i, error))
			return false;
	return true;
}

/* The folder gets its mode back with the others. */
static bool move_into_read_only(struct intake *intake, uint32_t index)
{
	int folder = cursor_parent(&intake->final, index);
	struct stat status;

	return errno == EACCES && intake->slots[intake_entry(intake, index)->parent].adjustable &&
	       fstat(folder, &status) == 0 && fchmod(folder, status.st_mode | S_IRWXU) == 0 &&
	       cursor_move(&intake->staging.own.cursor, &intake->final, index);
}

static bool place(struct intake *intake, uint32_t index, struct error *error)
{
	struct entry *entry = intake_entry(intake, index);
	struct stat status;

	if (intake->slots[index].exists && intake->slots[index].turn == TURN_LARGE &&
	    intake->replaced_count < REPLACED_MAX)
		intake->replaced[intake->replaced_count++] =
			open_beneath(cursor_parent(&intake->final, index), entry->name, O_PATH);
	if (!cursor_move(&intake->staging.own.cursor, &intake->final, index) &&
	    !move_into_read_only(intake, index))
		return intake_fail(intake, "give its name to", index, error);
	/* A new name moves ctime. Anything else that has moved spoils the stamp, as it should. */
	if (entry->kind == ENTRY_FILE && cursor_stat(&intake->final, index, &status))
		entry->stamp.ctime_ns = stamp_of(&status).ctime_ns;
	return true;
}

/* A failure is not undone: a crash here could not be either, and the turns keep each step safe. */
static bool place_all(struct intake *intake, struct error *error)
{
	size_t placed = 0;

	for (unsigned int turn = TURN_LARGE; turn < TURN_COUNT; turn++) {
		for (uint32_t i = 1; i < intake->parcel.manifest.count; i++) {
			if (intake->slots[i].turn != turn)
				continue;
			if (!place(intake, i, error))
				return placed > 0 &&
				       error_prefix(error,
						    "only partly updated, until it is sent again");
			placed++;
		}
	}
	cursor_forget(&intake->final);
	cursor_forget(&intake->staging.own.cursor);
	return true;
}

static bool adjust(struct intake *intake, uint32_t index, struct error *error)
{
	struct entry *entry = intake_entry(intake, index);
	struct rights rights = intake_rights(intake, index);
	int fd = cursor_open_to_read(&intake->final, index);
	struct stat status;
	bool ok = fd >= 0 && fstat(fd, &status) == 0;

	if (ok) {
		struct stamp before = stamp_of(&status);

		ok = rights_apply(&rights, fd, &status);
		if (stamp_equal(&before, &entry->stamp))
			entry->stamp = stamp_of(&status);
	}
	close_fd(&fd);
	return ok || intake_fail(intake, "set the mode and time of", index, error);
}

static bool is_to_adjust(const struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);

	if (intake->slots[index].kept)
		return intake->slots[index].adjustable;
	return entry_is_folder(entry) ||
	       (entry->kind == ENTRY_FILE && (intake_rights(intake, index).mode & S_IRUSR) == 0);
}

/* Contents first, since a folder's mode may lock them in. */
static bool adjust_all(struct intake *intake, struct error *error)
{
	for (uint32_t i = intake->parcel.manifest.count - 1; i > 0; i--) {
		const struct entry *entry = intake_entry(intake, i);
		const struct slot *slot = &intake->slots[i];
		const struct content *content = &intake->parcel.contents[i];

		if (is_to_adjust(intake, i) && !adjust(intake, i, error))
			return false;
		if (content->known && (!slot->kept || slot->adjustable))
			digest_cache_put(intake->cache, &entry->stamp, &content->digest);
	}
	return true;
}

static bool commit_locked(struct intake *intake, struct error *error)
{
	if (!commit_examine(intake, error))
		return false;
	if (!answer_needs_nothing(&intake->answer))
		return true;
	intake->committed = stage_folders_and_links(intake, error) && place_all(intake, error);
	return intake->committed && adjust_all(intake, error);
}

bool commit_all(struct intake *intake, struct error *error)
{
	if (!find_duplicates(intake, error) || !sync_begun(intake, false, error))
		return false;
	if (!staging_lock(&intake->staging))
		return intake_fail(intake, "use " STAGING_FOLDER " in", 0, error);

	bool ok = commit_locked(intake, error);

	staging_unlock(&intake->staging);
	write_behind_release(&intake->behind);
	return ok && (!intake->committed || sync_begun(intake, true, error));
}

#include "store/intake.h"

#include <errno.h>

#include "base/memory.h"
#include "store/file.h"

static struct intake *intake_of(struct receiver *receiver)
{
	return CONTAINER_OF(receiver, struct intake, receiver);
}

bool intake_fail(struct intake *intake, const char *verb, uint32_t index, struct error *error)
{
	if (errno == ENOSPC || errno == EDQUOT)
		intake->discard = true;
	if (index == 0)
		return error_errno(error, "cannot %s %s", verb,
				   intake->inbox->pulled_name != NULL ? intake->inbox->path
								      : "the inbox");
	return error_errno(error, "cannot %s \"%s\"", verb,
			   manifest_path(&intake->parcel.manifest, index).text);
}

void intake_lack(struct intake *intake, uint32_t index)
{
	struct range pieces = entry_pieces(intake_entry(intake, index));

	if (pieces.start == pieces.end)
		range_set_add(&intake->answer.unsure, index, (uint64_t)index + 1);
	range_set_add(&intake->answer.lacking, pieces.start, pieces.end);
}

struct rights intake_rights(const struct intake *intake, uint32_t index)
{
	const struct entry *entry = intake_entry(intake, index);
	struct rights rights = {entry->mode, intake->group, entry->mtime};

	if (intake->inbox->mode >= 0)
		rights.mode = mode_overridden(entry->mode, (mode_t)intake->inbox->mode,
					      entry_is_folder(entry));
	rights.mode &= intake->slots[entry->parent].allowed;
	/* Otherwise only root could sync the folder, or ever update it. */
	if (entry_is_folder(entry))
		rights.mode |= S_IRUSR | S_IXUSR;
	if (entry->kind == ENTRY_WAY)
		rights.mtime.tv_nsec = UTIME_OMIT;
	if (intake->slots[index].kept)
		rights.group = ANY_GROUP;
	return rights;
}

static bool is_what_was_pulled(const struct manifest *manifest, const char *name)
{
	return manifest_first_item(manifest) == 1 && manifest_subject(manifest) == 1 &&
	       manifest->series.id == 0 && strcmp(manifest->entries[1].name, name) == 0;
}

static int open_inbox(const struct inbox *inbox)
{
	return open(inbox->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool take_head(struct intake *intake, struct error *error)
{
	const struct manifest *manifest = &intake->parcel.manifest;
	const char *pulled_name = intake->inbox->pulled_name;

	if (!parcel_decode(&intake->parcel, error))
		return false;
	if (intake->parcel.length != intake->size.whole)
		return error_set(error, "the list of pieces does not match their length");
	if (pulled_name != NULL && !is_what_was_pulled(manifest, pulled_name))
		return error_set(error, "the node sent something other than \"%s\"", pulled_name);
	intake->final = cursor_at(manifest, open_inbox(intake->inbox));
	if (intake->final.top < 0)
		return intake_fail(intake, "open", 0, error);
	intake->slots = NEW_ARRAY(struct slot, manifest->count);
	intake->cache = digest_cache_open(intake->inbox->state);
	staging_open(&intake->staging, intake->final.top, manifest);
	return survey_folders(intake, error) && stage_reserve(intake, error);
}

static bool take_data(struct intake *intake, const struct slice *slice, const uint8_t *data,
		      struct error *error)
{
	const struct span *span = slice->span;

	if (span->first && slice->skip == 0) {
		if (!stage_open(intake, span->entry, error))
			return false;
		parcel_begin_hash(&intake->parcel, span->entry, &intake->hasher);
	}
	hasher_add(&intake->hasher, span->file_offset + slice->skip, data, slice->length);
	return stage_write(intake, span->file_offset + slice->skip, data, slice->length, error);
}

static bool take_digest(struct intake *intake, const struct slice *slice, const uint8_t *data,
			struct error *error)
{
	uint32_t index = slice->span->entry;
	struct content *content = &intake->parcel.contents[index];

	memcpy(content->digest.bytes + slice->skip, data, slice->length);
	if (slice->skip + slice->length < sizeof(struct digest))
		return true;

	struct digest digest = hasher_end(&intake->hasher);
	bool right = digest_equal(&digest, &content->digest);

	content->known = right;
	if (!right)
		intake_lack(intake, index);
	else if (intake->parcel.manifest.series.id == 0)
		digest_cache_put_pieces(intake->cache, &intake->hasher);
	return stage_close(intake, right && parcel_has_file(&intake->parcel, index), error);
}

static bool receive_write(struct receiver *receiver, const uint8_t *data, size_t length,
			  struct error *error)
{
	struct intake *intake = intake_of(receiver);

	if (intake->size.head > HEAD_SIZE_MAX || length > intake->size.whole - intake->position)
		return error_set(error, "the sender sent more than is allowed");
	while (length > 0) {
		struct slice slice = {.length = MIN(length, intake->size.head - intake->position)};
		bool ok;

		if (intake->slots == NULL) {
			write_bytes(&intake->parcel.head, data, slice.length);
			ok = intake->parcel.head.length < intake->size.head ||
			     take_head(intake, error);
		} else {
			slice = parcel_slice(&intake->parcel, intake->position, length);
			ok = slice.kind == SLICE_DATA ? take_data(intake, &slice, data, error)
						      : take_digest(intake, &slice, data, error);
		}
		if (!ok)
			return false;
		intake->position += slice.length;
		data += slice.length;
		length -= slice.length;
	}
	return true;
}

/* Should another cast have replaced the file since, whoever gets these bytes asks for it again. */
static int file_to_read(struct intake *intake, uint32_t index)
{
	struct open_file *reading = &intake->reading;

	if (intake->writing.fd >= 0 && intake->writing.entry == index)
		return intake->writing.fd;
	if (reading->fd < 0 || reading->entry != index) {
		close_fd(&reading->fd);
		reading->entry = index;
		reading->fd = cursor_open_to_read(&intake->staging.own.cursor, index);
		if (reading->fd < 0 && intake->committed)
			reading->fd = cursor_open_to_read(&intake->final, index);
	}
	return reading->fd;
}

static bool read_data(struct intake *intake, const struct slice *slice, uint8_t *data,
		      struct error *error)
{
	const struct span *span = slice->span;
	uint64_t offset = intake->parcel.manifest.series.offset + span->file_offset + slice->skip;
	int fd = file_to_read(intake, span->entry);

	return (fd >= 0 && read_at(fd, data, slice->length, offset)) ||
	       intake_fail(intake, "read back", span->entry, error);
}

static bool receive_read(struct receiver *receiver, uint64_t offset, uint8_t *data, size_t length,
			 struct error *error)
{
	struct intake *intake = intake_of(receiver);

	for (size_t done = 0; done < length;) {
		struct slice slice = parcel_slice(&intake->parcel, offset + done, length - done);

		if (slice.kind != SLICE_DATA)
			parcel_copy(&intake->parcel, &slice, data + done);
		else if (!read_data(intake, &slice, data + done, error))
			return false;
		done += slice.length;
	}
	return true;
}

static bool complete_files(struct intake *intake, struct error *error)
{
	for (uint32_t i = 0; i < intake->parcel.manifest.count; i++) {
		struct stat old;

		if (intake_entry(intake, i)->kind != ENTRY_FILE || intake->slots[i].verified)
			continue;
		/* Its pieces may have come only for the sake of other receivers. */
		if (parcel_sends(&intake->parcel, i) && !survey_old_file(intake, i, &old, error))
			return false;
		if (!intake->slots[i].kept && !stage_complete(intake, i, error))
			return false;
	}
	return true;
}

static bool conclude(struct intake *intake, struct error *error)
{
	const struct answer *answer = &intake->answer;

	if (!survey_files(intake, error))
		return false;
	if (intake->parcel.dry_run)
		return commit_examine(intake, error);
	if (answer_needs_nothing(answer) && !complete_files(intake, error))
		return false;
	if (answer_needs_nothing(answer) && !intake->parcel.manifest.series.more)
		return commit_all(intake, error);
	return true;
}

static bool receive_finish(struct receiver *receiver, struct writer *answer, struct error *error)
{
	struct intake *intake = intake_of(receiver);

	if (intake->slots == NULL || intake->position != intake->size.whole)
		return error_set(error, "the sender stopped too soon");
	if (!conclude(intake, error))
		return false;
	digest_cache_flush(intake->cache);
	if (!intake->committed) {
		stage_unreserve(intake);
		staging_abandon(&intake->staging);
	}
	intake->answered = true;
	answer_write_folder(answer, intake->inbox->path, intake->inbox->node);
	answer_encode(&intake->answer, answer);
	return true;
}

static void leave_inbox(struct intake *intake)
{
	struct staging *staging = &intake->staging;
	bool broken_series = intake->parcel.manifest.series.id != 0 && !intake->answered;

	close_fd(&intake->writing.fd);
	close_fd(&intake->reading.fd);
	write_behind_release(&intake->behind);
	if (intake->committed || intake->discard || broken_series) {
		staging_remove_own(staging);
	} else if (!intake->answered) {
		stage_unreserve(intake);
		staging_abandon(staging);
	}
	if (intake->committed)
		staging_clear_leftovers(staging);
	if (intake->committed && staging->leftover_count > 0)
		staging_expire(intake->final.top);
	if (intake->inbox->pulled_name != NULL)
		staging_vanish(staging);
	for (size_t i = 0; i < intake->replaced_count; i++)
		close_fd(&intake->replaced[i]);
	staging_close(staging);
	cursor_close(&intake->final);
	digest_cache_close(intake->cache);
}

static void receive_free(struct receiver *receiver)
{
	struct intake *intake = intake_of(receiver);

	if (intake->slots != NULL)
		leave_inbox(intake);
	free(intake->slots);
	answer_release(&intake->answer);
	hasher_release(&intake->hasher);
	parcel_release(&intake->parcel);
	free(intake);
}

struct receiver *inbox_receive(const struct inbox *inbox, struct parcel_size size,
			       const atomic_bool *cancelled)
{
	struct intake *intake = NEW(struct intake);

	intake->receiver =
		(struct receiver){receive_write, receive_read, receive_finish, receive_free};
	intake->inbox = inbox;
	intake->cancelled = cancelled;
	intake->size = size;
	intake->writing.fd = -1;
	intake->reading.fd = -1;
	return &intake->receiver;
}

void inbox_expire(const struct inbox *inbox)
{
	int fd = open_inbox(inbox);

	staging_expire(fd);
	close_fd(&fd);
}

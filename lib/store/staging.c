#include "store/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>

#include "base/random.h"
#include "store/file.h"

/* The number is the layout's version. Nothing is taken from stages of other versions. */
#define STAGE_PREFIX "stage1-"
#define SERIES_PREFIX "pipe1-"
/* Between segments, a pipe that has broken off looks like one whose producer is slow. */
#define PIPE_PAUSE_MAX_S (10L * 60)

static bool is_of_files(const char *name)
{
	return strncmp(name, STAGE_PREFIX, strlen(STAGE_PREFIX)) == 0;
}

/* What another user put there could be changed after it is verified. */
static int open_staging(int inbox)
{
	int fd = open_folder(inbox, STAGING_FOLDER);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_uid != geteuid())) {
		close_fd(&fd);
		errno = EPERM;
	}
	return fd;
}

/* A descriptor for a stage that nobody uses, or -1. Hold the lock, or one being made may match. */
static int open_idle(int staging, const char *name, time_t *last_use)
{
	int fd = open_folder(staging, name);
	struct stat status;

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0 || fstat(fd, &status) != 0) {
		close_fd(&fd);
		return -1;
	}
	flock(fd, LOCK_UN);
	*last_use = status.st_mtime;
	return fd;
}

static void consider_leftover(struct staging *staging, const char *name)
{
	struct stage found = {0};

	if (!is_of_files(name) ||
	    snprintf(found.name, sizeof(found.name), "%s", name) >= STAGE_NAME_SIZE)
		return;
	found.cursor = cursor_at(staging->own.cursor.manifest,
				 open_idle(staging->fd, name, &found.last_use));
	if (found.cursor.top < 0)
		return;
	for (size_t i = 0; i < staging->leftover_count; i++)
		if (found.last_use > staging->leftovers[i].last_use) {
			struct stage older = staging->leftovers[i];

			staging->leftovers[i] = found;
			found = older;
		}
	if (staging->leftover_count < LEFTOVERS_MAX)
		staging->leftovers[staging->leftover_count++] = found;
	else
		cursor_close(&found.cursor);
}

void staging_open(struct staging *staging, int inbox, const struct manifest *manifest)
{
	struct listing listing;

	*staging = (struct staging){
		.inbox = inbox,
		.fd = open_staging(inbox),
		.own.cursor = cursor_at(manifest, -1),
	};
	if (staging->fd < 0 || flock(staging->fd, LOCK_EX) != 0)
		return;
	(void)listing_read(&listing, staging->fd, SIZE_MAX);
	for (size_t i = 0; i < listing.count; i++)
		consider_leftover(staging, listing.names[i]);
	listing_release(&listing);
	staging_unlock(staging);
}

void staging_close(struct staging *staging)
{
	for (size_t i = 0; i < staging->leftover_count; i++)
		cursor_close(&staging->leftovers[i].cursor);
	cursor_close(&staging->own.cursor);
	close_fd(&staging->fd);
}

bool staging_lock(struct staging *staging)
{
	for (struct stat status;; close_fd(&staging->fd)) {
		if (staging->fd < 0 &&
		    (mkdirat(staging->inbox, STAGING_FOLDER, S_IRWXU) == 0 || errno == EEXIST))
			staging->fd = open_staging(staging->inbox);
		if (staging->fd < 0 || flock(staging->fd, LOCK_EX) != 0 ||
		    fstat(staging->fd, &status) != 0)
			return false;
		staging->locked = status.st_nlink > 0; /* or it was removed after it was opened */
		if (staging->locked)
			return true;
	}
}

void staging_unlock(struct staging *staging)
{
	int cause = errno;

	flock(staging->fd, LOCK_UN);
	staging->locked = false;
	errno = cause;
}

bool staging_begin(struct staging *staging)
{
	struct stage *own = &staging->own;
	uint64_t series = own->cursor.manifest->series.id;
	struct random random = random_secure();
	bool was_locked = staging->locked;

	(void)snprintf(own->name, sizeof(own->name), "%s%016" PRIx64,
		       series != 0 ? SERIES_PREFIX : STAGE_PREFIX,
		       series != 0 ? series : random_u64(&random));
	if (!was_locked && !staging_lock(staging))
		return false;
	if (mkdirat(staging->fd, own->name, S_IRWXU) == 0 || errno == EEXIST)
		own->cursor.top = open_folder(staging->fd, own->name);

	bool ok = own->cursor.top >= 0 && flock(own->cursor.top, LOCK_SH) == 0;

	if (!was_locked)
		staging_unlock(staging);
	return ok;
}

void staging_abandon(struct staging *staging)
{
	int fd = staging->own.cursor.top;

	if (fd < 0)
		return;
	futimens(fd, NULL);
	flock(fd, LOCK_UN);
}

void staging_remove_own(struct staging *staging)
{
	if (staging->own.cursor.top >= 0)
		remove_tree(staging->fd, staging->own.name);
}

struct stage *staging_find(struct staging *staging, uint32_t index, struct stat *status)
{
	for (size_t i = 0; i < staging->leftover_count; i++) {
		struct stage *leftover = &staging->leftovers[i];

		if (cursor_stat(&leftover->cursor, index, status) && S_ISREG(status->st_mode)) {
			leftover->useful = true;
			return leftover;
		}
	}
	return NULL;
}

static void clear_leftover(struct staging *staging, struct stage *leftover)
{
	const struct manifest *manifest = leftover->cursor.manifest;
	uint32_t way = manifest_first_item(manifest) - 1;
	int folder = cursor_folder(&leftover->cursor, way);

	for (uint32_t i = way + 1; i < manifest->count && folder >= 0; i++)
		if (manifest->entries[i].parent == way)
			remove_tree(folder, manifest->entries[i].name);
	for (; way > 0; way--)
		unlinkat(cursor_parent(&leftover->cursor, way), manifest->entries[way].name,
			 AT_REMOVEDIR);
	unlinkat(staging->fd, leftover->name, AT_REMOVEDIR);
}

void staging_clear_leftovers(struct staging *staging)
{
	for (size_t i = 0; i < staging->leftover_count; i++)
		clear_leftover(staging, &staging->leftovers[i]);
}

static bool has_idled(int staging, const char *name, time_t seconds)
{
	time_t last_use = 0;

	flock(staging, LOCK_EX);

	int fd = open_idle(staging, name, &last_use);
	bool idled = fd >= 0 && time(NULL) - last_use >= seconds;

	flock(staging, LOCK_UN);
	close_fd(&fd);
	return idled;
}

static bool is_useful(const struct staging *staging, const char *name)
{
	for (size_t i = 0; i < staging->leftover_count; i++)
		if (strcmp(staging->leftovers[i].name, name) == 0)
			return staging->leftovers[i].useful;
	return false;
}

void staging_evict(struct staging *staging)
{
	struct listing listing;

	(void)listing_read(&listing, staging->fd, SIZE_MAX);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.names[i];

		if (!is_useful(staging, name) &&
		    has_idled(staging->fd, name, is_of_files(name) ? 0 : PIPE_PAUSE_MAX_S))
			remove_tree(staging->fd, name);
	}
	listing_release(&listing);
}

void staging_expire(int inbox)
{
	int staging = open_staging(inbox);
	struct listing listing;

	(void)listing_read(&listing, staging, SIZE_MAX);
	for (size_t i = 0; i < listing.count; i++)
		if (has_idled(staging, listing.names[i], STAGE_LIFETIME_S))
			remove_tree(staging, listing.names[i]);
	listing_release(&listing);
	close_fd(&staging);
}

void staging_vanish(struct staging *staging)
{
	if (staging->fd < 0 || flock(staging->fd, LOCK_EX) != 0)
		return;
	unlinkat(staging->inbox, STAGING_FOLDER, AT_REMOVEDIR);
	staging_unlock(staging);
}

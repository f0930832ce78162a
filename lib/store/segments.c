#include "store/segments.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <time.h>

#include "base/memory.h"
#include "base/random.h"
#include "store/file.h"

#define PIPED_MODE 0644
#define PIPE_SIZE (1024 * 1024) /* what any user may ask for, by default */

struct segments *segments_new(int input, const char *into, const char *name, struct error *error)
{
	struct segments *segments = NEW(struct segments);
	struct entry file = {.name = (char *)name, .kind = ENTRY_FILE, .mode = PIPED_MODE};

	segments->input = input;
	segments->current = -1;
	segments->next = -1;
	segments->chunk = memory_raw(CHUNK_SIZE);
	(void)fcntl(input, F_SETPIPE_SZ, PIPE_SIZE);
	if (manifest_begin(&segments->manifest, into, error)) {
		file.parent = segments->manifest.count - 1;
		if (manifest_add(&segments->manifest, &file, error))
			return segments;
	}
	segments_free(segments);
	return NULL;
}

void segments_free(struct segments *segments)
{
	if (segments == NULL)
		return;
	close_fd(&segments->current);
	close_fd(&segments->next);
	manifest_release(&segments->manifest);
	free(segments->chunk);
	free(segments);
}

static bool is_complete(const struct segments *segments)
{
	return segments->ended || segments->failure != 0 || segments->filled == SEGMENT_SIZE;
}

static bool read_chunk(struct segments *segments)
{
	if (segments->next < 0 && (segments->next = memfd_create("segment", MFD_CLOEXEC)) < 0)
		return false;

	ssize_t got = read(segments->input, segments->chunk,
			   MIN(CHUNK_SIZE, SEGMENT_SIZE - segments->filled));

	if (got < 0)
		return errno == EAGAIN || errno == EINTR;
	if (!write_at(segments->next, segments->chunk, (size_t)got, segments->filled))
		return false;
	segments->filled += (uint64_t)got;
	segments->ended = got == 0;
	return true;
}

void segments_fill(struct segments *segments, int interrupt)
{
	struct pollfd watched[] = {{interrupt, POLLIN, 0}, {segments->input, POLLIN, 0}};

	while (!is_complete(segments)) {
		int ready = (int)TEMP_FAILURE_RETRY(poll(watched, ARRAY_SIZE(watched), -1));

		if (watched[0].revents != 0)
			return;
		if (ready < 0 || !read_chunk(segments))
			segments->failure = errno;
	}
}

static void describe(struct segments *segments, const struct stat *status)
{
	struct manifest *manifest = &segments->manifest;
	struct entry *file = &manifest->entries[manifest->count - 1];
	struct random random = random_secure();

	manifest->series.offset += file->size;
	manifest->series.more = !segments->ended;
	/* With its top bit set, it is never 0 and always takes the same room. */
	if (manifest->series.more && manifest->series.id == 0)
		manifest->series.id = random_u64(&random) | UINT64_C(1) << 63;
	file->size = segments->filled;
	file->stored = segments->filled;
	file->mtime = status->st_mtim;
	file->stamp = stamp_of(status);
}

bool segments_advance(struct segments *segments, int interrupt, struct error *error)
{
	struct stat status;

	segments_fill(segments, interrupt);
	if (!is_complete(segments))
		return error_set(error, "cancelled");
	errno = segments->failure;
	if (errno != 0 || fstat(segments->next, &status) != 0)
		return error_errno(error, "cannot read standard input");
	describe(segments, &status);
	close_fd(&segments->current);
	segments->current = segments->next;
	segments->next = -1;
	segments->filled = 0;
	return true;
}

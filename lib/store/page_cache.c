#include "store/page_cache.h"

#include <errno.h>
#include <sys/uio.h>

#include "store/file.h"

#define SMALL_FILE_SIZE ((uint64_t)256 * 1024)
#define WINDOW_SIZE ((uint64_t)8 << 20) /* enough for a disk's full rate */
#define READ_LAG (WRITE_BEHIND_WINDOWS * WINDOW_SIZE)

static void drop(int fd, uint64_t start, uint64_t length)
{
	(void)posix_fadvise(fd, (off_t)start, (off_t)length, POSIX_FADV_DONTNEED);
}

struct read_behind read_behind_begin(int fd, uint64_t file_size)
{
	uint8_t byte;
	struct iovec probe = {&byte, 1};

	/* The middle speaks for the file: a look at its type leaves the start cached. */
	return (struct read_behind){
		.releasing = file_size >= SMALL_FILE_SIZE &&
			     preadv2(fd, &probe, 1, (off_t)(file_size / 2), RWF_NOWAIT) < 0 &&
			     errno == EAGAIN,
	};
}

void read_behind_advance(struct read_behind *behind, int fd, uint64_t offset)
{
	if (!behind->releasing || offset < behind->released + READ_LAG + WINDOW_SIZE)
		return;

	uint64_t end = (offset - READ_LAG) / WINDOW_SIZE * WINDOW_SIZE;

	drop(fd, behind->released, end - behind->released);
	behind->released = end;
}

void read_behind_end(const struct read_behind *behind, int fd)
{
	if (behind->releasing)
		drop(fd, 0, 0);
}

static struct window *oldest(struct write_behind *behind)
{
	return &behind->windows[behind->ended % WRITE_BEHIND_WINDOWS];
}

static void end_oldest(struct write_behind *behind)
{
	struct window *window = oldest(behind);

	drop(window->fd, window->start, window->end - window->start);
	close_fd(&window->fd);
	behind->ended++;
}

static bool sync_window(const struct window *window, unsigned int flags)
{
	return sync_file_range(window->fd, (off_t)window->start,
			       (off_t)(window->end - window->start), flags) == 0;
}

static bool start_window(struct write_behind *behind, int fd, uint64_t end)
{
	if (behind->started - behind->ended == WRITE_BEHIND_WINDOWS) {
		if (!sync_window(oldest(behind), SYNC_FILE_RANGE_WRITE_AND_WAIT))
			return false;
		end_oldest(behind);
	}

	struct window window = {fcntl(fd, F_DUPFD_CLOEXEC, 0), behind->start, end};

	if (window.fd < 0)
		return false;
	behind->windows[behind->started++ % WRITE_BEHIND_WINDOWS] = window;
	behind->start = end;
	return sync_window(&window, SYNC_FILE_RANGE_WRITE);
}

bool write_behind_advance(struct write_behind *behind, int fd, uint64_t offset)
{
	return offset < behind->start + WINDOW_SIZE ||
	       start_window(behind, fd, offset / WINDOW_SIZE * WINDOW_SIZE);
}

bool write_behind_end_file(struct write_behind *behind, int fd, uint64_t file_size)
{
	bool ok = file_size < SMALL_FILE_SIZE || file_size <= behind->start ||
		  start_window(behind, fd, file_size);

	behind->start = 0;
	return ok;
}

void write_behind_release(struct write_behind *behind)
{
	while (behind->ended < behind->started)
		end_oldest(behind);
}

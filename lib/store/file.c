#include "store/file.h"

#include <dirent.h>
#include <errno.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/memory.h"

#define HOLE_SIZE 4096 /* the block of most file systems */

int open_beneath(int folder, const char *path, int flags)
{
	struct open_how how = {
		.flags = (unsigned int)(flags | O_CLOEXEC),
		.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS,
	};

	return (int)syscall(SYS_openat2, folder, *path != '\0' ? path : ".", &how, sizeof(how));
}

int open_folder(int folder, const char *path)
{
	return open_beneath(folder, path, O_RDONLY | O_DIRECTORY);
}

int open_to_read(int folder, const char *path)
{
	return open_beneath(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

void close_fd(int *fd)
{
	int cause = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = cause;
}

bool read_at(int fd, void *data, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = pread(fd, (char *)data + done, length - done, (off_t)(offset + done));

		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool write_at(int fd, const void *data, size_t length, uint64_t offset)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = pwrite(fd, (const char *)data + done, length - done,
				     (off_t)(offset + done));

		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}

bool write_sparse_at(int fd, const uint8_t *data, size_t length, uint64_t offset)
{
	static const uint8_t zeros[HOLE_SIZE];
	size_t start = 0;

	for (size_t at = 0; at < length;) {
		size_t block = MIN(length - at, HOLE_SIZE - (offset + at) % HOLE_SIZE);

		if (memcmp(data + at, zeros, block) == 0) {
			if (!write_at(fd, data + start, at - start, offset + start))
				return false;
			start = at + block;
		}
		at += block;
	}
	return write_at(fd, data + start, length - start, offset + start);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool read_names(struct listing *listing, DIR *stream, size_t limit)
{
	for (;;) {
		errno = 0;
		const struct dirent *found = readdir(stream);

		if (found == NULL)
			return errno == 0;
		if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
			continue;
		if (listing->count == limit) {
			errno = E2BIG;
			return false;
		}
		RESERVE(listing->names, listing->capacity, listing->count + 1);
		listing->names[listing->count++] = string_copy(found->d_name);
	}
}

bool listing_read(struct listing *listing, int folder, size_t limit)
{
	int fd = open_folder(folder, "");
	DIR *stream = fd >= 0 ? fdopendir(fd) : NULL;

	*listing = (struct listing){0};
	if (stream == NULL) {
		close_fd(&fd);
		return false;
	}

	bool ok = read_names(listing, stream, limit);
	int cause = errno;

	closedir(stream);
	if (ok && listing->count > 1)
		qsort(listing->names, listing->count, sizeof(char *), compare_names);
	errno = cause;
	return ok;
}

void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->names[i]);
	free(listing->names);
}

void remove_tree(int folder, const char *name)
{
	if (unlinkat(folder, name, 0) == 0 || errno != EISDIR ||
	    unlinkat(folder, name, AT_REMOVEDIR) == 0)
		return;

	int fd = open_folder(folder, name);
	struct listing listing;

	(void)listing_read(&listing, fd, SIZE_MAX);
	for (size_t i = 0; i < listing.count; i++)
		remove_tree(fd, listing.names[i]);
	listing_release(&listing);
	close_fd(&fd);
	unlinkat(folder, name, AT_REMOVEDIR);
}

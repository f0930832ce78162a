/*
 * Keeps a transfer from filling the page cache, which the jobs on the machine are using. Both
 * directions trail by some megabytes, so that repairs are served from memory. Small files are left
 * to the kernel: the calls would cost more than the pages are worth.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WRITE_BEHIND_WINDOWS 8

/* Releases what has been read of a file, unless the file was cached before. */
struct read_behind {
	bool releasing;
	uint64_t released;
};

struct read_behind read_behind_begin(int fd, uint64_t file_size);
void read_behind_advance(struct read_behind *behind, int fd, uint64_t offset);
void read_behind_end(const struct read_behind *behind, int fd);

/* Writes back and releases what has been written, across files. Ready for use when zeroed. */
struct write_behind {
	struct window {
		int fd;
		uint64_t start;
		uint64_t end;
	} windows[WRITE_BEHIND_WINDOWS];
	size_t started; /* windows, ever */
	size_t ended;
	uint64_t start; /* in the current file: what no window covers yet */
};

/* The current file is written up to `offset`. A failure is that of the disk, in errno. */
bool write_behind_advance(struct write_behind *behind, int fd, uint64_t offset);
bool write_behind_end_file(struct write_behind *behind, int fd, uint64_t file_size);
/* Releases the pages that are clean by now, without waiting for the others. */
void write_behind_release(struct write_behind *behind);

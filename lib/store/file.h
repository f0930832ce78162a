/* File system calls that the store needs in a stricter form. Failures leave the cause in errno. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

/* The names in a folder, without "." and "..", in strcmp() order. */
struct listing {
	char **names;
	size_t count;
	size_t capacity;
};

/* Opens a path that stays under `folder` and passes no symbolic link. "" is the folder itself. */
int open_beneath(int folder, const char *path, int flags);
int open_folder(int folder, const char *path);
/* Does not wait if a FIFO has taken the file's place. */
int open_to_read(int folder, const char *path);
/* Closes `*fd` unless it is -1, and makes it -1. Keeps errno. */
void close_fd(int *fd);

/* All or nothing. A file that ends too soon gives ENODATA. */
bool read_at(int fd, void *data, size_t length, uint64_t offset);
bool write_at(int fd, const void *data, size_t length, uint64_t offset);
/* Leaves holes for blocks of zeros, so the range must not hold other data yet. */
bool write_sparse_at(int fd, const uint8_t *data, size_t length, uint64_t offset);

/* Stops with E2BIG after `limit` names. Release the listing in any case. */
bool listing_read(struct listing *listing, int folder, size_t limit);
void listing_release(struct listing *listing);

/* Removes what it can of a file or a tree. It follows no link. */
void remove_tree(int folder, const char *name);

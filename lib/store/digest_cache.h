/*
 * Remembers the digests of files, so that a rerun reads nothing. It is a hash table in one sparse
 * file, of which a handle holds one page. Every record proves itself, so handles on any threads
 * need no lock: a race, a crash or a full disk loses records, and costs only a read.
 */
#pragma once

#include <sys/stat.h>

#include "store/digest.h"

/* Tells one version of a file from another. No program can set ctime. */
struct stamp {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t mtime_ns;
	uint64_t ctime_ns;
};

struct stamp stamp_of(const struct stat *status);
bool stamp_equal(const struct stamp *a, const struct stamp *b);
/* Whether `fd` is still the file that was stamped. */
bool stamp_holds(const struct stamp *stamp, int fd);
/*
 * Whether a change from now on is sure to show, because the file system's clock has ticked since
 * the last. Ask before reading a file whose digest is to be kept.
 */
bool stamp_is_settled(const struct stamp *stamp);
/* Waits a few milliseconds at most, until that is so on a file system with fine times. */
void stamp_await_settled(const struct stamp *stamp);

struct digest_cache;

/* With a NULL folder, or one that can't be written, nothing is remembered. */
struct digest_cache *digest_cache_open(const char *folder);
bool digest_cache_find(struct digest_cache *cache, const struct stamp *stamp,
		       struct digest *digest);
void digest_cache_put(struct digest_cache *cache, const struct stamp *stamp,
		      const struct digest *digest);
/* Keeps the digests of the pieces of a large file that the hasher has seen. */
void digest_cache_put_pieces(struct digest_cache *cache, const struct hasher *hasher);
/* Begins the hasher as if it had read this file, if the digests of its pieces are kept. */
bool digest_cache_find_pieces(struct digest_cache *cache, const struct stamp *stamp,
			      struct hasher *hasher);
/* Lets other handles see what was put. */
void digest_cache_flush(struct digest_cache *cache);
void digest_cache_close(struct digest_cache *cache);

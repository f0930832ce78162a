/*
 * Content digests. A file is cut into pieces, each with its XXH3-128. The file's digest is that of
 * its only piece, or else the XXH3-128 of its pieces' digests, so one pass yields both.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Small enough to stay in the processor's cache between reading, hashing and writing. */
#define CHUNK_SIZE ((size_t)256 * 1024)
#define PIECES_MAX 32768 /* of one file */

struct digest {
	uint8_t bytes[16];
};

static inline bool digest_equal(const struct digest *a, const struct digest *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

struct digest digest_of(const void *data, size_t length);

uint64_t piece_size(uint64_t file_size);
uint64_t piece_count(uint64_t file_size);
/* Where a piece begins. One past the last begins at the end of the file. */
uint64_t piece_offset(uint64_t file_size, uint64_t piece);
uint64_t piece_length(uint64_t file_size, uint64_t piece);

/* Hashes one file after another. Ready for use when zeroed. */
struct hasher {
	struct XXH3_state_s *state;
	uint64_t file_size;
	struct digest *pieces; /* the caller may fill in those that it knows */
	size_t capacity;
	uint8_t *chunk;
	uint64_t zeros_length; /* of the last hole, whose digest the next one is likely to share */
	struct digest zeros;
};

void hasher_begin(struct hasher *hasher, uint64_t file_size);
/* Each piece comes whole and in order, in any number of calls. */
void hasher_add(struct hasher *hasher, uint64_t offset, const uint8_t *data, size_t length);
void hasher_add_hole(struct hasher *hasher, uint64_t piece);
/* These two leave the cause of a failure in errno. */
bool hasher_read_piece(struct hasher *hasher, int fd, uint64_t piece);
bool hasher_read_file(struct hasher *hasher, int fd, uint64_t file_size,
		      const atomic_bool *cancelled);
struct digest hasher_end(const struct hasher *hasher);
/* CHUNK_SIZE bytes that the caller may use between calls. */
uint8_t *hasher_chunk(struct hasher *hasher);
void hasher_release(struct hasher *hasher);

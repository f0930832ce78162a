#include "store/digest.h"

#include <errno.h>
#include <xxhash.h>
#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* turns the calls into ones that pick the widest vectors */
#endif

#include "base/memory.h"
#include "store/file.h"
#include "store/page_cache.h"

/* A changed byte costs one piece on the wire, and the list of a file's pieces is at most 512 KB. */
#define PIECE_SIZE_MIN ((uint64_t)64 * 1024)

static struct digest canonical(XXH128_hash_t hash)
{
	XXH128_canonical_t bytes;
	struct digest digest;

	XXH128_canonicalFromHash(&bytes, hash);
	memcpy(digest.bytes, bytes.digest, sizeof(digest.bytes));
	return digest;
}

struct digest digest_of(const void *data, size_t length)
{
	return canonical(XXH3_128bits(data, length));
}

uint64_t piece_size(uint64_t file_size)
{
	uint64_t size = PIECE_SIZE_MIN;

	while (size < howmany(file_size, PIECES_MAX))
		size *= 2;
	return size;
}

uint64_t piece_count(uint64_t file_size)
{
	uint64_t size = piece_size(file_size);

	return (file_size + size - 1) >>
	       __builtin_ctzll(size); /* it is asked often, and to divide is slow */
}

uint64_t piece_offset(uint64_t file_size, uint64_t piece)
{
	return MIN(piece * piece_size(file_size), file_size);
}

uint64_t piece_length(uint64_t file_size, uint64_t piece)
{
	return piece_offset(file_size, piece + 1) - piece_offset(file_size, piece);
}

void hasher_begin(struct hasher *hasher, uint64_t file_size)
{
	if (hasher->state == NULL && (hasher->state = XXH3_createState()) == NULL)
		memory_exhausted();
	hasher->file_size = file_size;
	RESERVE(hasher->pieces, hasher->capacity, piece_count(file_size));
}

/* Adds bytes that lie in one piece. */
static void add_to_piece(struct hasher *hasher, uint64_t piece, const uint8_t *data, size_t length,
			 bool first, bool last)
{
	if (first && last) {
		hasher->pieces[piece] = digest_of(data, length);
		return;
	}
	if (first)
		XXH3_128bits_reset(hasher->state);
	XXH3_128bits_update(hasher->state, data, length);
	if (last)
		hasher->pieces[piece] = canonical(XXH3_128bits_digest(hasher->state));
}

void hasher_add(struct hasher *hasher, uint64_t offset, const uint8_t *data, size_t length)
{
	uint64_t size = piece_size(hasher->file_size);

	while (length > 0) {
		uint64_t left = MIN(size - offset % size, hasher->file_size - offset);
		size_t part = MIN(length, left);

		add_to_piece(hasher, offset / size, data, part, offset % size == 0, part == left);
		offset += part;
		data += part;
		length -= part;
	}
}

uint8_t *hasher_chunk(struct hasher *hasher)
{
	if (hasher->chunk == NULL)
		hasher->chunk = memory_raw(CHUNK_SIZE);
	return hasher->chunk;
}

void hasher_add_hole(struct hasher *hasher, uint64_t piece)
{
	uint64_t offset = piece_offset(hasher->file_size, piece);
	uint64_t length = piece_length(hasher->file_size, piece);

	if (hasher->zeros_length != length) {
		uint8_t *chunk = memset(hasher_chunk(hasher), 0, CHUNK_SIZE);

		for (uint64_t done = 0; done < length; done += CHUNK_SIZE)
			hasher_add(hasher, offset + done, chunk, MIN(CHUNK_SIZE, length - done));
		hasher->zeros_length = length;
		hasher->zeros = hasher->pieces[piece];
	}
	hasher->pieces[piece] = hasher->zeros;
}

static bool read_range(struct hasher *hasher, int fd, uint64_t start, uint64_t end)
{
	for (uint64_t offset = start; offset < end; offset += CHUNK_SIZE) {
		size_t length = MIN(CHUNK_SIZE, end - offset);

		if (!read_at(fd, hasher_chunk(hasher), length, offset))
			return false;
		hasher_add(hasher, offset, hasher->chunk, length);
	}
	return true;
}

/* Whether the file has the range, and stores nothing for it. */
static bool is_hole(int fd, uint64_t start, uint64_t end)
{
	off_t data = lseek(fd, (off_t)start, SEEK_DATA);

	if (data < 0 && errno == ENXIO)
		data = lseek(fd, 0, SEEK_END);
	return data >= (off_t)end;
}

bool hasher_read_piece(struct hasher *hasher, int fd, uint64_t piece)
{
	uint64_t start = piece_offset(hasher->file_size, piece);
	uint64_t end = piece_offset(hasher->file_size, piece + 1);

	if (end - start < PIECE_SIZE_MIN || !is_hole(fd, start, end))
		return read_range(hasher, fd, start, end);
	hasher_add_hole(hasher, piece);
	return true;
}

bool hasher_read_file(struct hasher *hasher, int fd, uint64_t file_size,
		      const atomic_bool *cancelled)
{
	struct read_behind behind = read_behind_begin(fd, file_size);
	uint64_t count = piece_count(file_size);

	hasher_begin(hasher, file_size);
	for (uint64_t piece = 0; piece < count; piece++) {
		errno = ECANCELED;
		if (*cancelled || !hasher_read_piece(hasher, fd, piece))
			return false;
		read_behind_advance(&behind, fd, piece_offset(file_size, piece + 1));
	}
	read_behind_end(&behind, fd);
	return true;
}

struct digest hasher_end(const struct hasher *hasher)
{
	uint64_t count = piece_count(hasher->file_size);

	if (count == 1)
		return hasher->pieces[0];
	return digest_of(hasher->pieces, count * sizeof(struct digest));
}

void hasher_release(struct hasher *hasher)
{
	XXH3_freeState(hasher->state);
	free(hasher->pieces);
	free(hasher->chunk);
}

#include "store/digest_cache.h"

#include <assert.h>
#include <time.h>

#include "base/folder.h"
#include "base/memory.h"
#include "base/time.h"
#include "store/file.h"
#include "store/path.h"

#define FILE_NAME "digests.1" /* the number is the format's version */
#define PAGE_COUNT 65536
#define PAGE_RECORDS 128
/* Files that were made together have neighbouring inodes, and share a page. */
#define INODE_RUN 32
/* The tick of a file system that keeps whole seconds, at worst. */
#define COARSE_TICK_NS (2 * SECOND_NS)
#define SETTLING_TICKS_MAX 8
/* After the table come slots for lists of pieces. Smaller files are read again at little cost. */
#define LIST_SLOTS 1024
#define LISTED_PIECES_MIN 256

struct record {
	uint64_t file;	/* a hash of device and inode; 0 in a free record */
	uint64_t proof; /* a hash of the stamp and the digest */
	struct digest digest;
};

struct digest_cache {
	int fd;
	bool dirty;
	uint64_t page; /* the one in `records`, or PAGE_COUNT */
	struct record records[PAGE_RECORDS];
};

static_assert(sizeof(struct record) * PAGE_RECORDS == 4096, "a page is a block of the file");

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

struct stamp stamp_of(const struct stat *status)
{
	return (struct stamp){
		.device = status->st_dev,
		.inode = status->st_ino,
		.size = (uint64_t)status->st_size,
		.mtime_ns = nanoseconds(status->st_mtim),
		.ctime_ns = nanoseconds(status->st_ctim),
	};
}

bool stamp_equal(const struct stamp *a, const struct stamp *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

bool stamp_holds(const struct stamp *stamp, int fd)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return false;

	struct stamp now = stamp_of(&status);

	return stamp_equal(stamp, &now);
}

bool stamp_is_settled(const struct stamp *stamp)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return nanoseconds(now) >
	       stamp->ctime_ns + (stamp->ctime_ns % SECOND_NS == 0 ? COARSE_TICK_NS : 0);
}

void stamp_await_settled(const struct stamp *stamp)
{
	struct timespec tick;

	if (stamp_is_settled(stamp) || stamp->ctime_ns % SECOND_NS == 0)
		return;
	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	for (int i = 0; i < SETTLING_TICKS_MAX && !stamp_is_settled(stamp); i++)
		nanosleep(&tick, NULL);
}

static uint64_t hash(const void *data, size_t length)
{
	struct digest digest = digest_of(data, length);
	uint64_t value;

	memcpy(&value, digest.bytes, sizeof(value));
	return value;
}

static uint64_t hash_pair(uint64_t a, uint64_t b)
{
	const uint64_t pair[] = {a, b};

	return hash(pair, sizeof(pair));
}

static struct record record_of(const struct stamp *stamp, const struct digest *digest)
{
	const struct {
		struct stamp stamp;
		struct digest digest;
	} claim = {*stamp, *digest};

	return (struct record){
		.file = hash_pair(stamp->device, stamp->inode),
		.proof = hash(&claim, sizeof(claim)),
		.digest = *digest,
	};
}

struct digest_cache *digest_cache_open(const char *folder)
{
	struct digest_cache *cache = NEW(struct digest_cache);

	cache->fd = -1;
	cache->page = PAGE_COUNT;
	if (folder != NULL) {
		char *path = path_join(folder, FILE_NAME);

		cache->fd = open(path, O_RDWR | O_CLOEXEC);
		if (cache->fd < 0 && make_folders(folder, S_IRWXU))
			cache->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
		free(path);
	}
	return cache;
}

void digest_cache_flush(struct digest_cache *cache)
{
	if (cache->dirty)
		(void)write_at(cache->fd, cache->records, sizeof(cache->records),
			       cache->page * sizeof(cache->records));
	cache->dirty = false;
	cache->page = PAGE_COUNT;
}

/* The record that the file has, or would take. */
static struct record *find_record(struct digest_cache *cache, const struct stamp *stamp)
{
	uint64_t page = hash_pair(stamp->device, stamp->inode / INODE_RUN) % PAGE_COUNT;
	uint64_t file = hash_pair(stamp->device, stamp->inode);

	if (page != cache->page) {
		digest_cache_flush(cache);
		cache->page = page;
		if (!read_at(cache->fd, cache->records, sizeof(cache->records),
			     page * sizeof(cache->records)))
			memset(cache->records, 0, sizeof(cache->records));
	}
	for (size_t i = 0; i < PAGE_RECORDS; i++)
		if (cache->records[i].file == file || cache->records[i].file == 0)
			return &cache->records[i];
	return &cache->records[file % PAGE_RECORDS];
}

bool digest_cache_find(struct digest_cache *cache, const struct stamp *stamp, struct digest *digest)
{
	const struct record *record = find_record(cache, stamp);

	if (record->proof != record_of(stamp, &record->digest).proof)
		return false;
	*digest = record->digest;
	return true;
}

void digest_cache_put(struct digest_cache *cache, const struct stamp *stamp,
		      const struct digest *digest)
{
	*find_record(cache, stamp) = record_of(stamp, digest);
	cache->dirty = true;
}

static uint64_t list_offset(const struct digest *digest)
{
	return sizeof(struct record) * PAGE_RECORDS * PAGE_COUNT +
	       hash(digest, sizeof(*digest)) % LIST_SLOTS * PIECES_MAX * sizeof(*digest);
}

void digest_cache_put_pieces(struct digest_cache *cache, const struct hasher *hasher)
{
	uint64_t count = piece_count(hasher->file_size);

	if (count < LISTED_PIECES_MIN)
		return;

	struct digest digest = hasher_end(hasher);

	(void)write_at(cache->fd, hasher->pieces, count * sizeof(digest), list_offset(&digest));
}

/* A file's digest is that of its list, so a list proves itself. */
bool digest_cache_find_pieces(struct digest_cache *cache, const struct stamp *stamp,
			      struct hasher *hasher)
{
	uint64_t count = piece_count(stamp->size);
	struct digest digest;

	if (count < LISTED_PIECES_MIN || !digest_cache_find(cache, stamp, &digest))
		return false;
	hasher_begin(hasher, stamp->size);
	if (!read_at(cache->fd, hasher->pieces, count * sizeof(digest), list_offset(&digest)))
		return false;

	struct digest of_list = hasher_end(hasher);

	return digest_equal(&of_list, &digest);
}

void digest_cache_close(struct digest_cache *cache)
{
	digest_cache_flush(cache);
	close_fd(&cache->fd);
	free(cache);
}

/*
 * Parcels into one inbox, one after another. The input has only each head, after a byte that says
 * how the body goes, since no search would find a body with the right digests. Whatever they say,
 * nothing beside the inbox changes and no link in it leads out.
 */
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"
#include "lab/scratch.h"
#include "store/answer.h"
#include "store/parcel.h"
#include "store/receiver.h"
#include "support/tcp_user.h"
#include "transfer/description.h"

#define BYTES_MAX (3 << 20) /* of the files of a parcel that is taken in, and not only decoded */
#define PARCELS_MAX 4
#define CUT 60000
#define PLANTED_LINK "out" /* as the inbox's owner might have made it */

enum delivery {
	WRONG_DIGESTS = 1 << 0,
	BREAKS_OFF = 1 << 1,
	PULLED = 1 << 2,
	FIXED_MODE = 1 << 3,
	NO_PARCEL = 1 << 4, /* but an answer to the last one, or a description */
};

/* Every file has the pattern's bytes, and zeros in its holes. */
static void compute_digests(const struct parcel *parcel, uint32_t index, struct hasher *hasher)
{
	const struct entry *entry = &parcel->manifest.entries[index];

	hasher_begin(hasher, entry->size);
	for (uint64_t piece = 0; piece < piece_count(entry->size); piece++) {
		uint64_t end = piece_offset(entry->size, piece + 1);

		if (range_set_covers(&parcel->manifest.holes, entry->first_piece + piece,
				     entry->first_piece + piece + 1)) {
			hasher_add_hole(hasher, piece);
			continue;
		}
		for (uint64_t at = piece_offset(entry->size, piece); at < end; at += CUT)
			hasher_add(hasher, at, tcp_user_pattern(at), MIN(CUT, end - at));
	}
}

static bool write_slice(struct receiver *receiver, struct parcel *parcel, const struct slice *slice,
			uint8_t delivery, struct error *error)
{
	struct hasher hasher = {0};
	struct digest digest = {0};

	if (slice->kind == SLICE_HEAD)
		return receiver->write(receiver, parcel->head.data + slice->skip, slice->length,
				       error);
	if (slice->kind == SLICE_DATA)
		return receiver->write(receiver,
				       tcp_user_pattern(slice->span->file_offset + slice->skip),
				       slice->length, error);
	if (!(delivery & WRONG_DIGESTS)) {
		compute_digests(parcel, slice->span->entry, &hasher);
		digest = hasher_end(&hasher);
		hasher_release(&hasher);
	}
	return receiver->write(receiver, digest.bytes, sizeof(digest), error);
}

/* Returns whether it is well formed. */
static bool read_answer(const struct manifest *manifest, struct reader reader)
{
	struct answer answer = {0};

	free(answer_read_folder(&reader).path);
	answer_decode(&answer, manifest, &reader);
	if (answer.lacking.count > 0)
		assert_true(answer.lacking.ranges[answer.lacking.count - 1].end <=
			    manifest->pieces);
	if (answer.unsure.count > 0)
		assert_true(answer.unsure.ranges[answer.unsure.count - 1].end <= manifest->count);
	answer_release(&answer);
	return reader_done(&reader);
}

/* As for a child's repair. It may fail, but never gives other bytes than it took. */
static void read_back(struct receiver *receiver, const struct span *span)
{
	static uint8_t data[CUT];
	size_t length = MIN(span->length, CUT);
	struct error error;

	if (receiver->read(receiver, span->offset, data, length, &error))
		assert_int_equal(memcmp(data, tcp_user_pattern(span->file_offset), length), 0);
}

static void deliver(struct parcel *parcel, struct inbox inbox, uint8_t delivery)
{
	static const atomic_bool cancelled;
	uint64_t end = parcel->length - (delivery & BREAKS_OFF ? 1 + sizeof(struct digest) : 0);
	struct writer answer = {0};
	struct error error = {""};
	bool ok = true;

	inbox.mode = delivery & FIXED_MODE ? S_IRUSR : -1;
	inbox.pulled_name = delivery & PULLED ? "a" : NULL;

	struct receiver *receiver = inbox_receive(
		&inbox, (struct parcel_size){parcel->head.length, parcel->length}, &cancelled);

	for (uint64_t offset = 0; ok && offset < MIN(end, parcel->length);) {
		struct slice slice = parcel_slice(parcel, offset, CUT);

		ok = write_slice(receiver, parcel, &slice, delivery, &error);
		offset += slice.length;
	}
	if (ok && !(delivery & BREAKS_OFF)) {
		ok = receiver->finish(receiver, &answer, &error);
		assert_true(!ok ||
			    read_answer(&parcel->manifest, reader_of(answer.data, answer.length)));
	}
	if (ok && !(delivery & (BREAKS_OFF | PULLED | WRONG_DIGESTS)) && parcel->span_count > 0)
		read_back(receiver, &parcel->spans[0]);
	assert_true(ok || error.text[0] != '\0');
	receiver->free(receiver);
	free(answer.data);
}

static void check_link(const FTSENT *link, const char *inbox)
{
	char *target = realpath(link->fts_path, NULL);
	bool stays = target == NULL || path_below(inbox, target) != NULL ||
		     strstr(target, "/beside") != NULL; /* by way of the planted one */

	free(target);
	assert_true(stays);
}

static void check_folders(char *top, const char *inbox)
{
	FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
		if (entry->fts_level > 0 && path_below(inbox, entry->fts_path) == NULL) {
			assert_string_equal(entry->fts_name, "beside");
			assert_int_equal(entry->fts_level, 1);
			assert_int_equal(entry->fts_statp->st_mode, S_IFDIR | S_IRWXU);
		}
		if (entry->fts_info == FTS_SL)
			check_link(entry, inbox);
		if (entry->fts_info == FTS_F)
			assert_int_equal(entry->fts_statp->st_mode & (S_ISUID | S_ISGID), 0);
	}
	fts_close(walk);
}

static char *make_folders(const char *top)
{
	char *inbox = path_join(top, "inbox");
	char *beside = path_join(top, "beside");
	char *link = path_join(inbox, PLANTED_LINK);

	assert_int_equal(mkdir(inbox, S_IRWXU), 0);
	assert_int_equal(mkdir(beside, S_IRWXU), 0);
	assert_int_equal(symlink(beside, link), 0);
	free(link);
	free(beside);
	return inbox;
}

static void run(struct reader input)
{
	struct scratch scratch = {0};
	struct parcel parcel = {0};
	struct description description;
	struct error error;
	char *inbox = NULL;

	for (unsigned int i = 0; i < PARCELS_MAX && input.left > 0; i++) {
		uint8_t delivery = read_u8(&input);
		struct reader head = input_piece(&input);

		if (delivery & NO_PARCEL) {
			read_answer(&parcel.manifest, head);
			description_decode(&description, head, &error);
			continue;
		}
		parcel_release(&parcel);
		parcel = (struct parcel){
			.head = {memory_copy(head.data, head.left), .length = head.left}};
		if (!parcel_decode(&parcel, &error) || parcel.manifest.bytes > BYTES_MAX)
			continue;
		if (inbox == NULL) {
			assert_true(scratch_open(&scratch, &error));
			inbox = make_folders(scratch.path);
		}
		deliver(&parcel, (struct inbox){.path = inbox, .skip_sync = true}, delivery);
		check_folders(scratch.path, inbox);
	}
	parcel_release(&parcel);
	if (inbox != NULL)
		scratch_close(&scratch);
	free(inbox);
}

struct sample {
	const char *into;
	struct entry entries[5]; /* their parents count from the last folder of `into` */
	struct series series;
	bool lists_digests;
	bool withholds; /* its first piece */
};

static void list_digests(struct parcel *parcel, uint32_t index)
{
	uint64_t count = piece_count(parcel->manifest.entries[index].size);
	struct hasher hasher = {0};

	compute_digests(parcel, index, &hasher);
	parcel->contents[index] = (struct content){
		true, hasher_end(&hasher),
		count > 1 ? memory_copy(hasher.pieces, count * sizeof(struct digest)) : NULL};
	hasher_release(&hasher);
}

static void write_sample(struct writer *seed, const struct sample *sample, uint8_t delivery)
{
	struct parcel parcel = {0};
	struct manifest *manifest = &parcel.manifest;
	struct error error;

	assert_true(manifest_begin(manifest, sample->into, &error));

	uint32_t top = manifest->count - 1;

	for (const struct entry *given = sample->entries; given->name != NULL; given++) {
		struct entry entry = *given;

		entry.parent += top;
		entry.mode = S_IRWXU;
		entry.stored = entry.size;
		assert_true(manifest_add(manifest, &entry, &error));
	}
	manifest->series = sample->series;
	parcel.contents = NEW_ARRAY(struct content, manifest->count);
	for (uint32_t i = 0; sample->lists_digests && i < manifest->count; i++)
		if (manifest->entries[i].kind == ENTRY_FILE)
			list_digests(&parcel, i);
	range_set_add(&parcel.sent, sample->withholds, manifest->pieces);
	parcel_encode(&parcel);
	write_u8(seed, delivery);
	write_piece(seed, parcel.head.data, parcel.head.length);
	parcel_release(&parcel);
}

#define FILE_OF(in, called, bytes)                                                            \
	{                                                                                     \
		.name = (char *)(called), .parent = (in), .kind = ENTRY_FILE, .size = (bytes) \
	}
#define FOLDER_OF(in, called)                                                  \
	{                                                                      \
		.name = (char *)(called), .parent = (in), .kind = ENTRY_FOLDER \
	}
#define LINK_OF(in, called, to)                                                   \
	{                                                                         \
		.name = (char *)(called), .target = (char *)(to), .parent = (in), \
		.kind = ENTRY_LINK                                                \
	}

static void sow(struct seeds *seeds)
{
	static const struct sample samples[] = {
		{.entries = {FOLDER_OF(0, "a"), FOLDER_OF(1, "b"), LINK_OF(2, "c", "../d"),
			     FILE_OF(1, "d", 9)}},
		{"a/b", {FILE_OF(0, "c", 0), FILE_OF(0, "d", 9)}, .lists_digests = true},
		{.entries = {FILE_OF(0, "a", CHUNK_SIZE * 4 + 1)}, .lists_digests = true},
		{.entries = {FILE_OF(0, "a", CHUNK_SIZE * 4 + 1)},
		 .lists_digests = true,
		 .withholds = true},
		{.entries = {FILE_OF(0, "a", 5)}, .series = {.id = 1, .more = true}},
		{.entries = {FILE_OF(0, "a", 5)}, .series = {.id = 1, .offset = 5}},
		{.entries = {FOLDER_OF(0, PLANTED_LINK), FILE_OF(1, "a", 1)}},
		{PLANTED_LINK, .entries = {FILE_OF(0, "a", 1)}},
	};
	struct writer other = {0};
	struct writer seed = {0};

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		write_sample(&seed, &samples[i], 0);
		write_sample(&seed, &samples[(i + 1) % ARRAY_SIZE(samples)], 0);
		seeds_add_written(seeds, &seed);
		write_sample(&seed, &samples[i], BREAKS_OFF);
		write_sample(&seed, &samples[i], 0);
		seeds_add_written(seeds, &seed);
	}
	description_encode(&(struct description){.head_length = 1, .label = "a"}, &other);
	write_u8(&seed, NO_PARCEL);
	write_piece(&seed, other.data, other.length);
	other.length = 0;
	answer_write_folder(&other, "/inbox/n1", "n1");
	answer_encode(&(struct answer){.changed = true}, &other);
	write_sample(&seed, &samples[0], 0);
	write_u8(&seed, NO_PARCEL);
	write_piece(&seed, other.data, other.length);
	seeds_add_written(seeds, &seed);
	free(other.data);
}

const struct part manifest_part = {run, sow, .has_edits = false};

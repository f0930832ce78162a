/* Heads and answers come from other machines: whatever they hold, they are safe or refused. */
#include "base/memory.h"
#include "base/random.h"
#include "store/answer.h"
#include "store/parcel.h"
#include "support/fixture.h"
#include "support/test.h"

enum {
	INBOX,
	WAY,
	FOLDER,
	FILE_A,
	FILE_B,
	LINK
};

static void make_parcel(struct parcel *parcel)
{
	const struct entry entries[] = {
		{.name = (char *)"d", .parent = WAY, .kind = ENTRY_FOLDER},
		{.name = (char *)"a", .parent = FOLDER, .kind = ENTRY_FILE, .size = 9, .stored = 9},
		{.name = (char *)"b", .parent = FOLDER, .kind = ENTRY_FILE, .size = 200000},
		{.name = (char *)"l",
		 .parent = FOLDER,
		 .kind = ENTRY_LINK,
		 .target = (char *)"../d"},
	};
	struct error error;

	*parcel = (struct parcel){0};
	assert_true(manifest_begin(&parcel->manifest, "w", &error));
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		assert_true(manifest_add(&parcel->manifest, &entries[i], &error));
	parcel->contents = NEW_ARRAY(struct content, parcel->manifest.count);
	range_set_add(&parcel->sent, 0, 4);
	range_set_add(&parcel->manifest.holes, 4, 5);
}

static bool decode(struct parcel *copy, const struct parcel *parcel)
{
	struct error error;

	*copy = (struct parcel){0};
	write_bytes(&copy->head, parcel->head.data, parcel->head.length);
	return parcel_decode(copy, &error);
}

/* Releases the parcel. */
static bool is_accepted(struct parcel *parcel)
{
	struct parcel copy;

	parcel_encode(parcel);

	bool ok = decode(&copy, parcel);

	parcel_release(&copy);
	parcel_release(parcel);
	return ok;
}

static void replace(char **text, const char *by)
{
	free(*text);
	*text = string_copy(by);
}

static void version_1_of_the_head_stays_as_it_is(void **state UNUSED)
{
	static const char head[] = "\5"
				   "\0\0\0\1w\xed\3\0\0\0\0\0"
				   "\1\0\0\1d\0\0\0\0\0\0"
				   "\2\0\0\1a\0\0\0\0\0\0\x09\0"
				   "\2\1\0\1b\0\0\0\0\0\0\xc0\x9a\x0c\xc0\x9a\x0c"
				   "\3\2\0\1l\0\0\0\0\0\0\0\4../d"
				   "\1\4\1\0\0\0"
				   "\0\0\1\0\4\0";
	struct parcel parcel;

	make_parcel(&parcel);
	parcel_encode(&parcel);
	assert_int_equal(parcel.head.length, sizeof(head) - 1);
	assert_memory_equal(parcel.head.data, head, sizeof(head) - 1);
	assert_int_equal(parcel.length, parcel.head.length + 9 + 16 + UINT64_C(3) * 65536 + 16);
	assert_true(is_accepted(&parcel));
}

/* As `xxhsum -H2 </dev/null` prints it. */
static void digests_are_canonical_xxh3_128(void **state UNUSED)
{
	assert_memory_equal(digest_of("", 0).bytes,
			    "\x99\xaa\x06\xd3\x01\x47\x98\xd8\x60\x01\xc3\x24\x46\x8d\x49\x7f", 16);
}

static void names_that_could_lead_astray_are_refused(void **state UNUSED)
{
	static const char *const names[] = {"", ".", "..", "/", "x/y", "../x", ".weft", ".Weft"};
	struct parcel parcel;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		for (uint32_t entry = WAY; entry <= FILE_A; entry++) {
			make_parcel(&parcel);
			replace(&parcel.manifest.entries[entry].name, names[i]);
			assert_false(is_accepted(&parcel));
		}
}

static void links_that_could_leave_are_refused(void **state UNUSED)
{
	static const char *const targets[] = {"", "/etc", "../..", "l/..", "../.weft/x"};
	struct parcel parcel;

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		make_parcel(&parcel);
		replace(&parcel.manifest.entries[LINK].target, targets[i]);
		assert_false(is_accepted(&parcel));
	}
}

static void an_unsound_tree_or_body_is_refused(void **state UNUSED)
{
	struct parcel parcel;

	make_parcel(&parcel);
	replace(&parcel.manifest.entries[LINK].name, "b");
	assert_false(is_accepted(&parcel));

	make_parcel(&parcel);
	parcel.manifest.entries[LINK].parent = FILE_B;
	assert_false(is_accepted(&parcel));

	make_parcel(&parcel);
	parcel.manifest.entries[FILE_A].mode = S_ISUID;
	assert_false(is_accepted(&parcel));

	make_parcel(&parcel);
	range_set_remove(&parcel.sent, 2, 3); /* and no list to verify it by */
	assert_false(is_accepted(&parcel));

	make_parcel(&parcel);
	parcel.manifest.series.id = 1;
	assert_false(is_accepted(&parcel));
}

static void check_layout(struct parcel *parcel)
{
	for (uint32_t i = 1; i < parcel->manifest.count; i++) {
		char clean[PATH_MAX];
		struct error error;

		assert_true(path_clean(manifest_path(&parcel->manifest, i).text, clean, &error));
	}
	for (uint64_t offset = 0; offset < parcel->length;) {
		struct slice slice = parcel_slice(parcel, offset, SIZE_MAX);

		assert_true(slice.length > 0);
		if (slice.kind == SLICE_DATA)
			assert_true(slice.span->file_offset + slice.length <=
				    parcel->manifest.entries[slice.span->entry].size);
		offset += slice.length;
	}
}

static void a_mutated_head_is_refused_or_sound(void **state UNUSED)
{
	struct random random = random_seeded(1);
	unsigned int accepted = 0;
	struct parcel parcel;
	struct parcel copy;

	make_parcel(&parcel);
	for (unsigned int i = 0; i < 1000 * fixture_seeds(20); i++) {
		parcel_encode(&parcel);
		for (unsigned int bytes = 1 + i % 3; bytes > 0; bytes--)
			parcel.head.data[random_below(&random, parcel.head.length)] =
				(uint8_t)random_below(&random, i % 2 == 0 ? 6 : 256);
		if (decode(&copy, &parcel)) {
			check_layout(&copy);
			accepted++;
		}
		parcel_release(&copy);
	}
	assert_true(accepted > 0);
	parcel_release(&parcel);
}

static void needs_too_many_to_tell_are_rounded_up(void **state UNUSED)
{
	const struct manifest manifest = {.pieces = UINT64_C(5) * ENTRIES_MAX};
	struct answer answer = {0};
	struct answer heard = {0};
	struct writer writer = {0};

	for (uint64_t piece = 0; piece < manifest.pieces; piece += 10 + piece % 7)
		range_set_add(&answer.lacking, piece, piece + 1);
	answer_encode(&answer, &writer);
	assert_in_range(writer.length, 1, NEEDS_SIZE_MAX);

	struct reader reader = reader_of(writer.data, writer.length);

	answer_decode(&heard, &manifest, &reader);
	assert_true(reader_done(&reader));
	for (uint64_t piece = 0; piece < manifest.pieces; piece += 10 + piece % 7)
		assert_true(range_set_covers(&heard.lacking, piece, piece + 1));
	answer_release(&answer);
	answer_release(&heard);
	free(writer.data);
}

static void count_and_size_have_limits(void **state UNUSED)
{
	struct manifest manifest = {0};
	struct entry file = {.name = (char *)"f", .kind = ENTRY_FILE, .size = FILE_SIZE_MAX + 1};
	struct error error;

	assert_true(manifest_begin(&manifest, NULL, &error));
	assert_false(manifest_add(&manifest, &file, &error));
	assert_non_null(strstr(error.text, "is larger than"));
	file.size = 0;
	while (manifest_add(&manifest, &file, &error))
		continue;
	assert_int_equal(manifest.files, ENTRIES_MAX);
	assert_non_null(strstr(error.text, "more than 1000000 files"));
	manifest_release(&manifest);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(version_1_of_the_head_stays_as_it_is),
		cmocka_unit_test(digests_are_canonical_xxh3_128),
		cmocka_unit_test(names_that_could_lead_astray_are_refused),
		cmocka_unit_test(links_that_could_leave_are_refused),
		cmocka_unit_test(an_unsound_tree_or_body_is_refused),
		cmocka_unit_test(a_mutated_head_is_refused_or_sound),
		cmocka_unit_test(needs_too_many_to_tell_are_rounded_up),
		cmocka_unit_test(count_and_size_have_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

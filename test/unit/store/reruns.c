/* What moves when a receiver has some of it, and what is left when a delivery goes wrong. */
#include <inttypes.h>
#include <sys/file.h>

#include "store/file.h"
#include "store/staging.h"
#include "support/courier.h"
#include "support/fixture.h"
#include "support/test.h"

#define PIECE UINT64_C(65536)
#define MEGABYTE UINT64_C(1000000)

static void an_unchanged_tree_is_neither_sent_nor_read(void **state)
{
	struct courier *courier = *state;

	shell("mkdir -p d/s; fill d/big 3000000; fill d/s/big 3000000; touch d/e; ln -s big d/l");
	let_files_settle();
	SEND(PATHS("d"));
	assert_true(courier->changed);
	shell("fill d/s/big 3000000; chmod 600 d/big");
	let_files_settle();
	SEND(PATHS("d"));

	uint64_t before = process_io("rchar");

	SEND(PATHS("d"));
	assert_in_range(process_io("rchar") - before, 0, MEGABYTE / 10);
	assert_int_equal(courier->rounds, 1);
	assert_int_equal(courier->sent, 0);
	assert_false(courier->changed);
}

static void a_change_that_keeps_size_and_time_is_seen_at_either_end(void **state)
{
	struct courier *courier = *state;

	shell("fill f 1000000; cp -p f then");
	let_files_settle();
	SEND(PATHS("f"));
	for (int end = 0; end < 2; end++) {
		let_files_settle();
		shell("f=%s; spoil $f 500000 9; touch -r then $f", end == 0 ? "f" : "inbox/f");
		SEND(PATHS("f"));
		assert_int_equal(courier->sent, PIECE);
		shell("same f inbox/f");
	}
}

static void equal_content_keeps_its_file_and_gets_its_time_and_mode(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/big 1000000; fill d/small 9; cp -r d inbox; ls -i inbox/d >inodes");
	SEND(PATHS("d"));
	assert_int_equal(courier->sent, 0);
	assert_false(courier->changed);
	SEND(PATHS("d/small"), .into = "d");
	assert_false(courier->changed);
	shell("chmod 600 d/big");
	SEND(PATHS("d"));
	assert_true(courier->changed);
	shell("same d inbox/d; ls -i inbox/d | cmp inodes");
}

static void only_changed_pieces_move(void **state)
{
	struct courier *courier = *state;

	shell("fill f %" PRIu64, 100 * PIECE);
	SEND(PATHS("f"));
	shell("spoil f 0 9; spoil f %" PRIu64 " 18; ln inbox/f old; cp old was", 50 * PIECE - 9);
	SEND(PATHS("f"));
	assert_int_equal(courier->sent, 3 * PIECE);
	shell("same f inbox/f; cmp old was; fill tail 1000; cat tail >>f");
	SEND(PATHS("f"));
	assert_int_equal(courier->sent, 1000);
	shell("same f inbox/f; truncate -s 1000000 f");
	SEND(PATHS("f"));
	assert_int_equal(courier->sent, 0);
	shell("same f inbox/f");
}

/* Each file has 32,768 pieces, of which one is unchanged, one is new, and the rest are holes. */
static void past_two_million_pieces_a_changed_file_moves_whole(void **state)
{
	struct courier *courier = *state;

	skip_unless_slow();
	shell("mkdir d inbox/d; fill piece %" PRIu64 "\n"
	      "for f in {,inbox/}d/{1..65}; do cp piece $f; truncate -s 2G $f; done\n"
	      "for f in d/*; do spoil $f 1000000 9; done",
	      PIECE);
	courier->dry_run = true;
	SEND(PATHS("d"));
	assert_int_equal(courier->sent, 64 * PIECE + 2 * PIECE);
}

static void a_large_file_is_compared_without_reading_what_is_known(void **state)
{
	struct courier *courier = *state;
	const uint64_t size = 256 * PIECE;

	shell("fill f %" PRIu64, size);
	let_files_settle();
	SEND(PATHS("f"));
	shell("spoil f 70000 9; echo >>f");
	let_files_settle();
	courier->dry_run = true;
	/* The sender reads its new version once, and the receiver never reads its old one. */
	for (uint64_t reads = 2; reads-- > 0;) {
		uint64_t before = process_io("rchar");

		SEND(PATHS("f"));
		assert_int_equal(courier->sent, PIECE + 1);
		assert_in_range(process_io("rchar") - before, reads * size,
				reads * size + MEGABYTE);
	}
	courier->dry_run = false;
	shell("truncate -s 256M receiver-state/*; truncate -s 1G receiver-state/*");
	SEND(PATHS("f"));
	assert_int_equal(courier->sent, PIECE + 1);
	shell("same f inbox/f");
}

static void a_dry_run_counts_and_touches_nothing(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/f 1000000; cp -a d inbox; spoil d/f 0 9; fill d/new 77; cp -a inbox "
	      "before");
	courier->dry_run = true;
	SEND(PATHS("d"));
	assert_int_equal(courier->sent, PIECE + 77);
	assert_true(courier->changed);
	shell("same before inbox");
}

static void break_off_after(void **state, uint64_t bytes)
{
	struct courier *courier = *state;

	courier->mishap_at = bytes;
	courier->breaks_off = true;
	REFUSE("broke off", PATHS("d"));
}

static void an_interrupted_delivery_resumes_though_the_list_has_changed(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/b 50000; fill d/c 2000000; fill d/d 4000000; fill d/e 9; fill "
	      "d/gone 9");
	break_off_after(state, 4 * MEGABYTE);
	shell("[ -z \"$(ls inbox)\" ]; fill d/a 1000; rm d/gone");
	break_off_after(state, MEGABYTE);
	SEND(PATHS("d"));
	assert_in_range(courier->sent, MEGABYTE, MEGABYTE + 3 * PIECE);
	shell("same d inbox/d; [ -z \"$(ls inbox/.weft)\" ]");
}

static void what_was_staged_is_verified_before_it_is_used(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/a 50000; fill d/b 1000000; fill d/c 1000000; fill d/d 1000000");
	break_off_after(state, 3 * MEGABYTE);
	shell("cd inbox/.weft/*/d; spoil a 9 9; spoil b 9 9; cd - >/dev/null\n"
	      "fallocate -p -o 0 -l 200000 d/c");
	SEND(PATHS("d"));
	assert_in_range(courier->sent, 0, 50000 + 4 * PIECE);
	shell("same d inbox/d");
}

static void an_interruption_leaves_every_old_file(void **state)
{
	shell("mkdir d; fill d/a 100000; fill d/b 100000; cp -a d inbox; cp -a d old\n"
	      "fill d/a 100000; fill d/b 100000");
	break_off_after(state, 199999);
	shell("same old inbox/d");
}

static void damage_on_the_way_is_sent_again(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/a 100000; fill d/b 200000");
	courier->mishap_at = 150000;
	courier->damages = true;
	SEND(PATHS("d"));
	assert_int_equal(courier->sent, 500000);
	shell("same d inbox/d");
}

static void a_source_that_changes_is_named(void **state)
{
	static const char *const changes[] = {"spoil d/b 9 9", "truncate -s 9 d/b", "echo >>d/b",
					      "cp d/b c; mv c d/b"};
	struct courier *courier = *state;

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		shell("rm -rf inbox/.weft; mkdir -p d; fill d/a 1000000; fill d/b 1000000");
		let_files_settle();
		courier->mishap_at = i % 2 == 0 ? 1000 : 1200000;
		courier->script = changes[i];
		REFUSE("\"d/b\" changed while it was being sent", PATHS("d"), .into = "w");
		shell("[ -z \"$(ls inbox)\" ]");
	}
}

static void a_copy_that_changes_between_rounds_is_sent_after_all(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/kept 100000; fill d/patched 1000000; cp -a d inbox; spoil d/patched "
	      "0 9");
	courier->mishap_at = 1000;
	courier->script = "spoil inbox/d/kept 0 9; spoil inbox/d/patched 900000 9";
	SEND(PATHS("d"));
	shell("same d inbox/d");
}

static void abandoned_staging_expires(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d; fill d/f 1000000");
	break_off_after(state, 900000);
	shell("touch -d '-%ld seconds' inbox/.weft/*", STAGE_LIFETIME_S - 60);
	inbox_expire(&courier->inbox);
	shell("[ -f inbox/.weft/*/d/f ]; touch -d '-%ld seconds' inbox/.weft/*",
	      STAGE_LIFETIME_S + 1);
	inbox_expire(&courier->inbox);
	shell("[ -z \"$(ls inbox/.weft)\" ]");
}

static void a_full_disk_is_cleared_of_all_that_is_abandoned(void **state UNUSED)
{
	const struct manifest manifest = {0};
	struct staging staging;

	shell("mkdir -p inbox/.weft/{stage1-{1..20},pipe1-{paused,broken}}/d\n"
	      "touch -d '-1 hour' inbox/.weft/pipe1-broken");

	int inbox = open_folder(AT_FDCWD, "inbox");
	int in_use = open_folder(inbox, ".weft/stage1-7");

	assert_int_equal(flock(in_use, LOCK_SH), 0);
	staging_open(&staging, inbox, &manifest);
	staging_evict(&staging);
	staging_close(&staging);
	close_fd(&in_use);
	close_fd(&inbox);
	shell("[ \"$(ls inbox/.weft | xargs)\" = 'pipe1-paused stage1-7' ]");
}

static void a_damaged_digest_cache_costs_only_reading(void **state)
{
	struct courier *courier = *state;

	shell("fill f 1000000");
	let_files_settle();
	SEND(PATHS("f"));
	shell("for cache in *-state/*; do spoil $cache $(($(stat -c %%s $cache) - 4096 + 16)) 16; "
	      "done");
	SEND(PATHS("f"));
	assert_int_equal(courier->sent, 0);
}

static void change_at_random(struct random *random)
{
	const char *end = random_below(random, 4) == 0 ? "inbox/d" : "d";
	uint64_t file = random_below(random, 4);
	uint64_t at = random_below(random, 10 * PIECE);
	uint64_t size = 1 + random_below(random, 4 * PIECE);
	static const char *const changes[] = {
		"fill $f $at",	      "spoil $f $at $size",
		"truncate -s $at $f", "touch $f; fallocate -p -o $at -l $size $f",
		"rm -f $f",
	};

	shell("f=%s/%" PRIu64 " at=%" PRIu64 " size=%" PRIu64 "; %s", end, file, at, size,
	      changes[random_below(random, ARRAY_SIZE(changes))]);
}

static void any_run_of_changes_and_interruptions_ends_in_a_right_copy(void **state)
{
	struct courier *courier = *state;

	shell("mkdir d inbox/d");
	for (unsigned int seed = 1; seed <= fixture_seeds(12); seed++) {
		courier->random = random_seeded(seed);
		for (int step = 0; step < 3; step++) {
			change_at_random(&courier->random);
			courier->mishap_at = 1 + random_below(&courier->random, 3 * PIECE);
			courier->breaks_off = true;
			if (!courier_deliver(courier, (struct selection){PATHS("d")}))
				assert_string_equal(courier->error.text, "broke off");
		}
		courier->mishap_at = 0;
		SEND(PATHS("d"));
		shell("for f in $(ls d); do cmp d/$f inbox/d/$f; done # WEFT_SEEDS=%u", seed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COURIER_TEST(an_unchanged_tree_is_neither_sent_nor_read),
		COURIER_TEST(a_change_that_keeps_size_and_time_is_seen_at_either_end),
		COURIER_TEST(equal_content_keeps_its_file_and_gets_its_time_and_mode),
		COURIER_TEST(only_changed_pieces_move),
		COURIER_TEST(past_two_million_pieces_a_changed_file_moves_whole),
		COURIER_TEST(a_large_file_is_compared_without_reading_what_is_known),
		COURIER_TEST(a_dry_run_counts_and_touches_nothing),
		COURIER_TEST(an_interrupted_delivery_resumes_though_the_list_has_changed),
		COURIER_TEST(what_was_staged_is_verified_before_it_is_used),
		COURIER_TEST(an_interruption_leaves_every_old_file),
		COURIER_TEST(damage_on_the_way_is_sent_again),
		COURIER_TEST(a_source_that_changes_is_named),
		COURIER_TEST(a_copy_that_changes_between_rounds_is_sent_after_all),
		COURIER_TEST(abandoned_staging_expires),
		COURIER_TEST(a_full_disk_is_cleared_of_all_that_is_abandoned),
		COURIER_TEST(a_damaged_digest_cache_costs_only_reading),
		COURIER_TEST(any_run_of_changes_and_interruptions_ends_in_a_right_copy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

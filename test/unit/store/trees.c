/* What is sent of a tree, and how it arrives. */
#include <unistd.h>

#include "base/memory.h"
#include "store/file.h"
#include "store/segments.h"
#include "support/courier.h"
#include "support/test.h"

#define NOTHING_ARRIVED "[ -z \"$(ls inbox)\" ]"

static const char hugging_face_cache[] =
	"mkdir -p model/{blobs,refs,snapshots/r1/sub}; cd model\n"
	"fill blobs/a 2000000; fill blobs/b 100; echo r1 >refs/main\n"
	"ln -s ../../blobs/a snapshots/r1/weights; ln -s ../../../blobs/b snapshots/r1/sub/config";

static void files_on_each_side_of_every_boundary_arrive(void **state)
{
	shell("mkdir d; for edge in 1 4096 65536 131072 262144 1048576 8388608; do\n"
	      "for size in $((edge - 1)) $edge $((edge + 1)); do fill d/$size $size; done; done");
	SEND(PATHS("d"));
	shell("same d inbox/d; [ -z \"$(ls inbox/.weft)\" ]");
}

static void modes_times_empty_folders_and_odd_names_arrive(void **state)
{
	shell("mkdir -p d/{empty,private,sealed/in}; fill d/sealed/in/f 9; fill d/run 9\n"
	      "for name in $'a\\nb' $'\\xff\\e[2J' ' ' -n '*' $(printf %%0255d 1); do\n"
	      "fill \"d/$name\" 5; done\n"
	      "chmod 777 d/run; chmod 700 d/private; chmod 444 d/sealed/in/f\n"
	      "touch -d 1960-01-01 d/run; touch -d '2300-01-01 1:2:3.456789' d/empty\n"
	      "chmod 555 d/sealed/in d/sealed");
	SEND(PATHS("d/"));
	shell("same d inbox/d; chmod u+w d/sealed; fill d/sealed/new 9; chmod u-w d/sealed");
	SEND(PATHS("d"));
	shell("same d inbox/d; chmod -R u+w d inbox/d");
}

static void set_id_bits_special_files_and_staging_stay_behind(void **state)
{
	shell("mkdir -p d/.weft; fill d/f 9; chmod 6755 d/f; chmod 3775 d; mkfifo d/fifo");
	SEND(PATHS("d"));
	shell("[ \"$(ls -A inbox/d)\" = f ]; [ \"$(stat -c %%a inbox/d inbox/d/f | xargs)\" = '775 "
	      "755' ]");
	REFUSE("neither a file nor a folder", PATHS("d/fifo"));
}

static void several_paths_arrive_under_their_last_names(void **state)
{
	shell("mkdir -p a/x b; fill a/f 9; fill b/f 9; fill b/g 9; ln -s b/g link");
	SEND(PATHS("link", "a/x/..", "b/f", "./b/f"), .into = "./one//two/");
	shell("cd inbox/one/two; [ \"$(ls | xargs)\" = 'a f link' ]; cmp link ../../../b/g; [ ! -L "
	      "link ]");
	SEND(PATHS("b/g"), .as = "h");
	shell("cmp b/g inbox/h");
	REFUSE("the same name", PATHS("a/f", "b/f"));
	REFUSE("cannot read \"c\": No such file", PATHS("a", "c"));
}

static void exclude_matches_names_paths_and_folders(void **state)
{
	shell("mkdir -p d/{cache,s/cache,s/t}; touch "
	      "d/{a.tmp,top,s/top,s/t/cache,s/t/b.tmp,s/t/c}");
	SEND(PATHS("d"), EXCLUDES("*.tmp", "cache/", "/d/top", "t/c"));
	shell("cd inbox; [ \"$(find d | LC_ALL=C sort | xargs)\" = 'd d/s d/s/t d/s/t/cache "
	      "d/s/top' ]");
	REFUSE("nothing to send", PATHS("d"), EXCLUDES("d"));
}

static void a_sparse_file_over_4_gib_stays_sparse(void **state)
{
	const struct courier *courier = *state;

	shell("truncate -s 5G f; spoil f 100 10; spoil f $(((1 << 32) - 5)) 10; truncate -s 1G "
	      "void");
	SEND(PATHS("f", "void"));
	assert_in_range(courier->sent, 1, 1 << 20);
	shell("for at in 0 $(((1 << 32) - 500000)) $((5 * (1 << 30) - 1000)); do\n"
	      "cmp -i $at -n 1000000 f inbox/f; done; [ $(du -sk inbox | cut -f1) -lt 100 ]\n"
	      "[ \"$(stat -c %%s f void)\" = \"$(stat -c %%s inbox/f inbox/void)\" ]");
	shell("spoil f $((4 * (1 << 30) + 9000000)) 10");
	SEND(PATHS("f", "void"));
	assert_int_equal(courier->sent, piece_size(UINT64_C(5) << 30));
	shell("cmp -i $(((1 << 32) - 500000)) -n 10000000 f inbox/f; [ $(du -sk inbox | cut -f1) "
	      "-lt 100 ]");
}

static void a_whole_model_cache_keeps_its_links(void **state)
{
	shell("%s", hugging_face_cache);
	SEND(PATHS("model"));
	shell("same model inbox/model");
	SEND(PATHS("model/snapshots", "model/blobs"), .into = "parts");
	shell("same model/snapshots inbox/parts/snapshots; cmp model/blobs/a "
	      "inbox/parts/snapshots/r1/weights");
}

static void a_snapshot_alone_is_refused_unless_followed(void **state)
{
	shell("%s", hugging_face_cache);
	REFUSE("\"model/snapshots/r1/sub/config\" leads to", PATHS("model/snapshots/r1"));
	REFUSE("--follow", PATHS("model"), EXCLUDES("blobs"));
	shell(NOTHING_ARRIVED);
	SEND(PATHS("model/snapshots/r1"), .follow = true);
	shell("diff -r model/snapshots/r1 inbox/r1; [ -z \"$(find inbox -type l)\" ]");
}

static void links_that_stay_inside_by_a_detour_are_rewritten(void **state)
{
	shell("mkdir -p d/s; fill d/f 9; ln -s $PWD/d/f d/s/absolute; ln -s ../d/f d/around\n"
	      "ln -s s/../f d/wavy; ln -s .. d/s/up; ln -s gone d/dangling; ln -s s/up/f "
	      "d/through");
	SEND(PATHS("d"), .as = "e");
	shell("cd inbox/e; [ \"$(readlink s/absolute around wavy s/up dangling through | xargs)\" "
	      "= \\\n"
	      "'../f f f .. gone s/up/f' ]");
}

static void following_ends_at_cycles_and_names_broken_links(void **state)
{
	shell("mkdir -p d out; fill out/f 9; ln -s ../out d/out; ln -s ../d out/back; ln -s . "
	      "out/self");
	SEND(PATHS("d"), .follow = true);
	shell("cmp out/f inbox/d/out/back/out/self/f; ln -s ../nowhere d/broken");
	REFUSE("\"d/broken\": No such file", PATHS("d"), .follow = true);
}

static void no_name_leaves_the_inbox_or_enters_its_staging(void **state)
{
	shell("mkdir -p outside d/s; fill f 9; fill d/s/f 9; fill outside/kept 9; cp outside/kept "
	      "kept\n"
	      "mkdir inbox/d; ln -s ../outside inbox/way; ln -s ../../outside inbox/d/s\n"
	      "ln -s ../outside/kept inbox/f");
	REFUSE("could leave the inbox", PATHS("f"), .into = "a/../../outside");
	REFUSE("absolute", PATHS("f"), .into = "/tmp");
	REFUSE("reserved", PATHS("f"), .into = "./.WEFT/x");
	REFUSE("plain name", PATHS("f"), .as = "../f");
	REFUSE("plain name", PATHS("f"), .as = ".weft");
	REFUSE("\"way\" is a symbolic link", PATHS("f"), .into = "way");
	REFUSE("\"d/s\" is a symbolic link", PATHS("d"));
	SEND(PATHS("f"));
	shell("cmp f inbox/f; [ \"$(ls outside)\" = kept ]; cmp kept outside/kept");
}

static void a_pull_reads_nothing_outside_the_inbox(void **state)
{
	shell("mkdir -p far/{d,.weft}; fill secret 9; fill far/.weft/half 9; fill far/f 9\n"
	      "ln -s ../secret far/out; ln -s .weft/half far/staged; ln -s ../f far/d/in");
	REFUSE("leads out of the inbox", PATHS("out"), .inbox = "far");
	REFUSE("leads out of the inbox", PATHS("staged"), .inbox = "far");
	SEND(PATHS("d"), .inbox = "far", .follow = true);
	shell("cmp far/f inbox/d/in; ln -s ../../secret far/d/out");
	REFUSE("\"d/out\" leads out of the inbox", PATHS("d"), .inbox = "far", .follow = true);
}

static void a_puller_takes_only_what_it_asked_for(void **state)
{
	struct courier *courier = *state;

	courier->inbox.pulled_name = "f";
	shell("fill f 9; fill g 9");
	REFUSE("other than \"f\"", PATHS("g"));
	REFUSE("other than \"f\"", PATHS("f", "g"));
	REFUSE("other than \"f\"", PATHS("g"), .into = "f");
	SEND(PATHS("f"));
	shell("[ \"$(ls -A inbox)\" = f ]");
}

static void nothing_is_deleted_to_make_way(void **state)
{
	shell("mkdir -p d/{a,z} inbox/d/a/f; fill d/a/f 9; fill inbox/d/extra 9; fill d/new 9");
	REFUSE("\"d/a/f\" is a folder here", PATHS("d"));
	shell("rmdir inbox/d/a/f; fill inbox/d/z 9");
	REFUSE("\"d/z\" is a file here", PATHS("d"));
	shell("[ ! -e inbox/d/new ]; rm inbox/d/z");
	SEND(PATHS("d"));
	shell("[ -f inbox/d/extra ]; cmp d/a/f inbox/d/a/f");
}

static void a_source_that_cannot_be_sent_right_is_refused_at_once(void **state)
{
	struct courier *courier = *state;
	int ends[2];

	shell("mkdir d; fill d/a 100000; fill d/z 9; chmod 200 d/z");
	REFUSE("\"d/z\": Permission denied", PATHS("d"));
	assert_int_equal(courier->rounds, 0);
	REFUSE("holds more than its size says", PATHS("/proc/version"));
	assert_int_equal(pipe(ends), 0);

	char *path = string_format("/dev/fd/%d", ends[0]);

	REFUSE("give it as standard input", PATHS(path));
	free(path);
	close(ends[0]);
	close(ends[1]);
}

/* A system's image has some, such as /etc/shadow. */
static void files_that_their_owner_may_not_read_arrive_and_change(void **state)
{
	struct courier *courier = *state;

	courier->inbox.mode = 0;
	courier->inbox.skip_sync = false;
	courier->mishap_at =
		UINT32_MAX; /* so no repairs: once it has its name, another node gives them */
	shell("mkdir d; fill d/a 300000; fill d/b 9");
	SEND(PATHS("d"));
	SEND(PATHS("d"));
	assert_false(courier->changed);
	shell("touch d/a; fill d/b 9");
	SEND(PATHS("d"));
	shell("[ $(find inbox/d -perm 0 | wc -l) = 2 ]; chmod 644 inbox/d/*; diff -r d inbox/d");
}

static void folders_that_their_owner_may_not_list_arrive_and_change(void **state)
{
	struct courier *courier = *state;

	if (geteuid() != 0)
		skip(); /* a source like this must belong to someone else */
	shell("mkdir -p d/inner; fill d/inner/f 9; chown 1 d d/inner; chmod 055 d d/inner");
	courier->inbox.skip_sync = false;
	SEND(PATHS("d"));
	shell("fill d/inner/f 9");
	SEND(PATHS("d"));
	shell("[ $(stat -c %%a inbox/d) = 555 ]; diff -r d inbox/d; chown 0 d d/inner");
}

static void the_inbox_mode_overrides_modes(void **state)
{
	struct courier *courier = *state;

	courier->inbox.mode = 0640;
	shell("mkdir -m 700 d; fill d/data 9; fill d/run 9; chmod 600 d/data; chmod 777 d/run");
	SEND(PATHS("d"), .into = "w");
	shell("cd inbox/w; [ \"$(stat -c %%a . d d/data d/run | xargs)\" = '750 750 640 750' ]");
}

static void depth_and_length_have_limits(void **state)
{
	shell("mkdir -p d$(printf '/x%%.0s' {2..%d})", DEPTH_MAX);
	SEND(PATHS("d"));
	shell("same d inbox/d");
	REFUSE("folders deep", PATHS("d"), .into = "one-more");
	shell("mkdir -p e$(printf \"/$(printf %%0250d 1)%%.0s\" {1..15})");

	char *into = string_format("%0250d/%0250d", 1, 2);

	REFUSE("longer than 4095 bytes", PATHS("e"), .into = into);
	free(into);
}

static void send_as_input(void **state, const char *path)
{
	int saved = dup(STDIN_FILENO);
	int input = open(path, O_RDONLY | O_CLOEXEC);

	assert_int_equal(dup2(input, STDIN_FILENO), STDIN_FILENO);
	SEND(PATHS("-"), .as = "piped", .into = "w");
	dup2(saved, STDIN_FILENO);
	close_fd(&saved);
	close_fd(&input);
	shell("cmp %s inbox/w/piped; [ -z \"$(ls inbox/.weft)\" ]", path);
}

static void input_of_any_length_arrives(void **state)
{
	struct courier *courier = *state;

	shell("touch empty; fill long %ju; head -c -1 long >even", (uintmax_t)SEGMENT_SIZE + 1);
	send_as_input(state, "empty");
	send_as_input(state, "even");
	courier->mishap_at = SEGMENT_SIZE / 2;
	courier->damages = true;
	send_as_input(state, "long");
	assert_true(courier->changed);
	send_as_input(state, "long");
	assert_false(courier->changed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COURIER_TEST(files_on_each_side_of_every_boundary_arrive),
		COURIER_TEST(modes_times_empty_folders_and_odd_names_arrive),
		COURIER_TEST(set_id_bits_special_files_and_staging_stay_behind),
		COURIER_TEST(several_paths_arrive_under_their_last_names),
		COURIER_TEST(exclude_matches_names_paths_and_folders),
		COURIER_TEST(a_sparse_file_over_4_gib_stays_sparse),
		COURIER_TEST(a_whole_model_cache_keeps_its_links),
		COURIER_TEST(a_snapshot_alone_is_refused_unless_followed),
		COURIER_TEST(links_that_stay_inside_by_a_detour_are_rewritten),
		COURIER_TEST(following_ends_at_cycles_and_names_broken_links),
		COURIER_TEST(no_name_leaves_the_inbox_or_enters_its_staging),
		COURIER_TEST(a_pull_reads_nothing_outside_the_inbox),
		COURIER_TEST(a_puller_takes_only_what_it_asked_for),
		COURIER_TEST(nothing_is_deleted_to_make_way),
		COURIER_TEST(a_source_that_cannot_be_sent_right_is_refused_at_once),
		COURIER_TEST(files_that_their_owner_may_not_read_arrive_and_change),
		COURIER_TEST(folders_that_their_owner_may_not_list_arrive_and_change),
		COURIER_TEST(the_inbox_mode_overrides_modes),
		COURIER_TEST(depth_and_length_have_limits),
		COURIER_TEST(input_of_any_length_arrives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

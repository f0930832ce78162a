/* Casts, copies and pulls of files, typed into a lab: what the rounds do with many receivers. */
#include <jansson.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/courier.h"
#include "support/fixture.h"
#include "support/test.h"
#include "support/typed_lab.h"

#define PIECE 65536

struct scene {
	struct typed_lab *typed;
	json_t *result;
};

static int setup(void **state)
{
	*state = NEW(struct scene);
	return 0;
}

static void end_lab(struct scene *scene)
{
	if (scene->typed != NULL)
		typed_lab_free(scene->typed);
	json_decref(scene->result);
	*scene = (struct scene){0};
}

static int teardown(void **state)
{
	end_lab(*state);
	free(*state);
	return 0;
}

/* Scripts find each node's inbox under its name. */
static struct scene *begin_with(void **state, struct lab_config config)
{
	static const char *const names[] = {"n1", "n2", "n3", "n4"};
	struct scene *scene = *state;

	end_lab(scene);
	scene->typed = typed_lab_new(config);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_int_equal(
			symlink(typed_lab_member(scene->typed, names[i])->pipeline->inbox.path,
				names[i]),
			0);
	return scene;
}

static struct scene *begin(void **state)
{
	return begin_with(state, typed_lab_config("switch:4"));
}

/* The last of the commands has --json. */
static void run(struct scene *scene, enum exit_status status, const char *commands)
{
	typed_lab_expect(scene->typed, status, commands);
	json_decref(scene->result);
	scene->result = json_loads(strchr(scene->typed->out, '{'), 0, NULL);
	assert_non_null(scene->result);
}

static json_t *of_all(const struct scene *scene, const char *key)
{
	json_t *value = json_object_get(scene->result, key);

	assert_non_null(value);
	return value;
}

static json_t *of_node(const struct scene *scene, size_t nth, const char *key)
{
	json_t *value = json_object_get(json_array_get(of_all(scene, "nodes"), nth), key);

	assert_non_null(value);
	return value;
}

static void assert_says(const json_t *text, const char *words)
{
	assert_true(json_is_string(text));
	if (strstr(json_string_value(text), words) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", json_string_value(text), words);
}

static void a_tree_is_repaired_from_files_that_receivers_have_closed(void **state)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(2); seed++) {
		struct lab_config config = typed_lab_config("switch:4");

		config.seed = seed;
		config.link.loss = 0.05;
		config.lcores = 1 + seed % 2;

		struct scene *scene = begin_with(state, config);

		shell("mkdir -p d/{s,void}; fill d/big 3000000; fill all 1500000; split -b 5000 "
		      "all d/s/\n"
		      "truncate -s 9M d/sparse; spoil d/sparse 5000000 9; ln -s s/aa d/link");
		run(scene, EXIT_WORKED, "cast d --fanout 1 --json");
		assert_int_equal(json_integer_value(of_all(scene, "files")), 302);
		shell("for n in n2 n3 n4; do same d $n/d; done");
	}
}

static void each_receiver_is_told_apart_and_the_union_is_sent_once(void **state)
{
	struct scene *scene = begin(state);

	shell("mkdir d; fill d/a 1000000; fill d/b 1000; for n in n2 n3 n4; do cp -a d $n; done\n"
	      "spoil n3/d/a 0 9; spoil n4/d/a 100000 9; rm n4/d/b; cp -a n4/d was");
	for (int dry = 1; dry >= 0; dry--) {
		shell("same was n4/d");
		run(scene, EXIT_WORKED, dry ? "cast d --dry-run --json" : "cast d --json");
		assert_int_equal(json_integer_value(of_all(scene, "moved_bytes")),
				 2 * PIECE + 1000);
		assert_true(json_is_false(of_node(scene, 0, "changed")));
		assert_true(json_is_true(of_node(scene, 1, "changed")));
		assert_int_equal(json_integer_value(of_node(scene, 0, "lacked_bytes")), 0);
		assert_int_equal(json_integer_value(of_node(scene, 1, "lacked_bytes")), PIECE);
		assert_int_equal(json_integer_value(of_node(scene, 2, "lacked_bytes")),
				 PIECE + 1000);
		assert_says(of_node(scene, 2, "path"), "/n4/d");
	}
	shell("for n in n2 n3 n4; do same d $n/d; done");
	run(scene, EXIT_WORKED, "cast d --json");
	assert_true(json_is_false(of_all(scene, "changed")));
	assert_int_equal(json_integer_value(of_all(scene, "moved_bytes")), 0);
}

static void pieces_sent_for_another_receiver_copy_nothing(void **state)
{
	struct scene *scene = begin(state);

	shell("mkdir d; fill d/a 4000000; fill d/b 200000; for n in n2 n3; do cp -a d $n; done\n"
	      "spoil n2/d/b 0 9; spoil n3/d/a 0 9");

	uint64_t before = process_io("wchar");

	run(scene, EXIT_WORKED, "cast d --to n2,n3 --json");
	assert_in_range(process_io("wchar") - before, 4000000, 5000000);
	shell("same d n2/d; same d n3/d");
}

static void a_files_time_has_no_bearing_on_a_run(void **state)
{
	static const char *const times[] = {"000000001", "999999999"};
	double seconds[ARRAY_SIZE(times)];

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		struct scene *scene = begin(state);

		shell("fill f 100000; touch -d @1700000000.%s f", times[i]);
		run(scene, EXIT_WORKED, "cast f --json");
		seconds[i] = json_real_value(of_all(scene, "seconds"));
		/* However new the file was, its digest has been kept. */
		run(scene, EXIT_WORKED, "cast f --json");
		seconds[i] += json_real_value(of_all(scene, "seconds"));
	}
	assert_true(seconds[0] > 0 && seconds[0] == seconds[1]);
}

static void a_link_that_is_broken_already_is_warned_of(void **state)
{
	struct scene *scene = begin(state);

	shell("mkdir d; fill d/blob 9; ln -s blob d/whole; ln -s gone d/broken");
	typed_lab_expect(scene->typed, EXIT_WORKED, "cast d");
	assert_non_null(strstr(scene->typed->err, "\"d/broken\" is broken"));
	assert_null(strstr(scene->typed->err, "whole"));
}

static void one_receivers_refusal_does_not_stop_the_others(void **state)
{
	struct scene *scene = begin(state);

	shell("fill small 9; fill big 1000000; mkdir n2/small n2/big");
	run(scene, EXIT_FAILED, "cast small --json");
	assert_says(of_node(scene, 0, "error"), "\"small\" is a folder here");
	run(scene, EXIT_FAILED, "cast big --json");
	assert_says(of_node(scene, 0, "status"), "failed");
	shell("for n in n3 n4; do cmp small $n/small; cmp big $n/big; done");
}

static void a_receiver_that_restarts_joins_again_and_keeps_what_it_had(void **state)
{
	struct scene *scene = begin(state);

	shell("fill f 10000000");
	run(scene, EXIT_WORKED,
	    "kill n3 --after 5s; revive n3 --after 5500ms; cast f --rate 10mbit --json");
	assert_in_range(json_integer_value(of_all(scene, "moved_bytes")), 10000001, 16000000);
	shell("for n in n2 n3 n4; do cmp f $n/f; done");
}

static void a_killed_sender_leaves_old_files_and_a_rerun_resumes(void **state)
{
	struct scene *scene = begin(state);

	shell("fill f 10000000; fill old 9; cp old n2/f");
	typed_lab_expect(scene->typed, EXIT_FAILED, "kill n1 --after 600ms; cast f --rate 100mbit");
	typed_lab_expect(scene->typed, EXIT_WORKED, "run 20s; revive n1; run 3s");
	shell("cmp old n2/f; [ ! -e n3/f ]");
	run(scene, EXIT_WORKED, "cast f --json");
	assert_in_range(json_integer_value(of_all(scene, "moved_bytes")), 1, 5000000);
	shell("for n in n2 n3 n4; do cmp f $n/f; done");
}

static void a_pull_lands_in_the_users_folder(void **state)
{
	struct lab_config config = typed_lab_config("switch:4");

	config.lcores = 3;

	struct scene *scene = begin_with(state, config);

	shell("mkdir -p n2/w/d/s; cd n2/w/d; fill big 3000000; fill s/f 9; ln -s s/f link");
	run(scene, EXIT_WORKED, "copy n2:w/d/ here/now --dry-run --json");
	assert_int_equal(json_array_size(of_all(scene, "moves")), 2);
	shell("[ ! -e here ]");
	run(scene, EXIT_WORKED, "copy n2:w/d/ here/now --json");
	assert_says(of_node(scene, 0, "path"), "/here/now/d");
	shell("same n2/w/d here/now/d; [ \"$(ls -A here/now)\" = d ]; spoil n2/w/d/big 0 9");
	run(scene, EXIT_WORKED, "copy n2:w/d here/now --json");
	assert_int_equal(json_integer_value(of_all(scene, "moved_bytes")), PIECE);
	run(scene, EXIT_WORKED, "copy n2:w/d part --exclude big --json");
	shell("same n2/w/d here/now/d; [ \"$(ls part/d | xargs)\" = 'link s' ]; [ -z \"$(ls n1/)\" "
	      "]");
}

static void give_up(void *agent)
{
	agent_free(agent);
}

static void a_pull_outlasts_another_that_made_its_folder_and_gave_up(void **state)
{
	struct scene *scene = begin(state);
	struct error error;
	struct timer timer;

	shell("fill n2/f 100000");
	timer_init(&timer, &scene->typed->lab->timers, give_up, agent_receive("g", "here", &error));
	timer_set_after(&timer, MICROSECOND_NS);
	run(scene, EXIT_WORKED, "copy n2:f here --json");
	shell("cmp n2/f here/f");
}

static void a_pull_that_cannot_be_served_says_why(void **state)
{
	struct scene *scene = begin(state);

	shell("fill secret 9; ln -s $PWD/secret n2/out; fill n2/f 10000000");
	run(scene, EXIT_FAILED, "copy n2:none here --json");
	assert_says(of_node(scene, 0, "error"), "No such file");
	run(scene, EXIT_FAILED, "copy n2:out here --json");
	assert_says(of_node(scene, 0, "error"), "leads out of the inbox");
	typed_lab_expect(scene->typed, EXIT_FAILED, "copy n2:../n3 here");
	shell("[ ! -e here ]");
	run(scene, EXIT_FAILED, "kill n2 --after 600ms; copy n2:f here --rate 100mbit --json");
	assert_says(of_node(scene, 0, "status"), "unreachable");
	shell("[ ! -e here/f ]");
}

static void the_result_says_what_set_the_pace(void **state)
{
	struct scene *scene = begin(state);

	shell("fill f 80000000");
	run(scene, EXIT_WORKED, "cast f --to n2 --json");
	assert_says(of_all(scene, "pace"), "link");
	run(scene, EXIT_WORKED, "slow n3 --disk 5ms; cast f --to n3 --json");
	assert_says(of_all(scene, "pace"), "receiver_disk");
	run(scene, EXIT_WORKED, "slow n1 --disk 5ms; cast f --to n4 --json");
	assert_says(of_all(scene, "pace"), "source_disk");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_tree_is_repaired_from_files_that_receivers_have_closed),
		TEST(each_receiver_is_told_apart_and_the_union_is_sent_once),
		TEST(pieces_sent_for_another_receiver_copy_nothing),
		TEST(a_files_time_has_no_bearing_on_a_run),
		TEST(a_link_that_is_broken_already_is_warned_of),
		TEST(one_receivers_refusal_does_not_stop_the_others),
		TEST(a_receiver_that_restarts_joins_again_and_keeps_what_it_had),
		TEST(a_killed_sender_leaves_old_files_and_a_rerun_resumes),
		TEST(a_pull_lands_in_the_users_folder),
		TEST(a_pull_outlasts_another_that_made_its_folder_and_gave_up),
		TEST(a_pull_that_cannot_be_served_says_why),
		TEST(the_result_says_what_set_the_pace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Runs each target on its seeds and on the inputs in FOLDER/TARGET, which once found faults. */
#include <glob.h>
#include <stdio.h>

#include "base/memory.h"
#include "fuzz/harness/target.h"

#define INPUT_MAX (1 << 20)

struct replay {
	struct seeds seeds;
	const struct target *target;
};

static const char *folder;

static void run_seed(struct seeds *seeds, const void *data, size_t length)
{
	target_run(CONTAINER_OF(seeds, struct replay, seeds)->target, data, length);
}

static void run_file(const struct target *target, const char *path)
{
	static uint8_t data[INPUT_MAX];
	FILE *file = fopen(path, "re");

	assert_non_null(file);

	size_t length = fread(data, 1, sizeof(data), file);
	uint8_t *exact = memory_copy(data, length); /* so that ASan sees a read past its end */

	assert_int_equal(fclose(file), 0);
	print_message("%s\n", path);
	target_run(target, exact, length);
	free(exact);
}

static void replay_target(void **state)
{
	struct replay replay = {.seeds.add = run_seed, .target = *state};
	char *pattern = string_format("%s/%s/*", folder, replay.target->name);
	glob_t found = {0};

	target_sow(replay.target, &replay.seeds);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		run_file(replay.target, found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}

int main(int count, char **words)
{
	int failed = 0;

	if (count != 2) {
		fputs("usage: fuzz_replay FOLDER\n", stderr);
		return EXIT_FAILURE;
	}
	folder = words[1];
	for (const struct target *target = targets; target->name != NULL; target++) {
		const struct CMUnitTest tests[] = {{.name = target->name,
						    .test_func = replay_target,
						    .initial_state = (void *)target}};

		failed += cmocka_run_group_tests(tests, NULL, NULL);
	}
	return failed;
}

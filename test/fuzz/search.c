/*
 * What libFuzzer calls. It leaves options with two dashes to us: --target=NAME, --sow=FOLDER and
 * --time=SECONDS. Limits are in CPU time, since its own, by the clock, go off on a busy machine.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "base/memory.h"
#include "base/random.h"
#include "fuzz/harness/meddler.h"

#define INPUT_SECONDS_MAX 10

struct seed_files {
	struct seeds seeds;
	const char *folder;
	unsigned int count;
};

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t length, size_t room);

static const struct target *chosen;
static clock_t deadline; /* 0: none */

static const char *option(char **words, const char *prefix)
{
	for (; *words != NULL; words++)
		if (strncmp(*words, prefix, strlen(prefix)) == 0)
			return *words + strlen(prefix);
	return NULL;
}

static void write_seed(struct seeds *seeds, const void *data, size_t length)
{
	struct seed_files *files = CONTAINER_OF(seeds, struct seed_files, seeds);
	char *path = string_format("%s/seed-%u", files->folder, files->count++);
	FILE *file = fopen(path, "we");

	assert_non_null(file);
	assert_int_equal(fwrite(data, 1, length, file), length);
	assert_int_equal(fclose(file), 0);
	free(path);
}

static void give_up(int signal UNUSED)
{
	abort();
}

/* libfabric loads libpsm, which takes these as it starts, and libFuzzer would then leave them. */
static void reclaim_signals(void)
{
	static const int signals[] = {SIGABRT, SIGBUS, SIGILL, SIGINT, SIGSEGV, SIGTERM};

	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

int LLVMFuzzerInitialize(const int *count UNUSED, char ***words)
{
	const char *seconds = option(*words, "--time=");
	const char *name = option(*words, "--target=");
	struct seed_files files = {.seeds.add = write_seed, .folder = option(*words, "--sow=")};

	/* libFuzzer keeps the input when the process aborts. */
	setenv("CMOCKA_TEST_ABORT", "1", true);
	for (const struct target *target = targets; target->name != NULL; target++)
		if (name != NULL && strcmp(name, target->name) == 0)
			chosen = target;
	if (chosen == NULL) {
		fputs("give --target=NAME, with a name from test/fuzz/targets.c\n", stderr);
		exit(EXIT_FAILURE);
	}
	if (seconds != NULL)
		deadline = strtol(seconds, NULL, 10) * CLOCKS_PER_SEC;
	reclaim_signals();
	sigaction(SIGPROF, &(struct sigaction){.sa_handler = give_up}, NULL);
	if (files.folder != NULL)
		target_sow(chosen, &files.seeds);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
	setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = INPUT_SECONDS_MAX}, NULL);
	target_run(chosen, data, length);
	setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
	if (deadline != 0 && clock() > deadline) {
		deadline = 0;
		raise(SIGUSR1); /* asks libFuzzer to end */
	}
	return 0;
}

/* Keeps edits whole. A new one often joins another, since a fault may take two in one message. */
static size_t mutate_edits(uint8_t *data, size_t length, size_t room, unsigned int seed)
{
	struct random random = random_seeded(seed);
	struct edit *edits = (struct edit *)(data + 1);
	size_t count = (length - 1) / sizeof(*edits);
	struct edit *some = &edits[random_below(&random, MAX(count, 1))];
	uint64_t choice = length > room ? 1 : random_below(&random, 16); /* 1 shortens it */

	if (choice == 0) {
		random_fill(&random, data, 1);
	} else if (choice < 5 && count > 0) {
		*some = edits[--count];
	} else if (choice < 9 && count > 0) {
		random_fill(&random, (uint8_t *)some + random_below(&random, sizeof(*some)), 1);
	} else if (count < MIN(EDITS_MAX, (room - 1) / sizeof(*edits))) {
		random_fill(&random, &edits[count], sizeof(*edits));
		if (choice < 11)
			edits[count].message = some->message;
		count++;
	}
	return 1 + count * sizeof(*edits);
}

/* An input stays with its part. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t length, size_t room, unsigned int seed)
{
	const struct part *part = MIN(length, room) > 1 ? target_part(chosen, data[0]) : NULL;

	if (part == NULL)
		return LLVMFuzzerMutate(data, length, room);
	return 1 + (part->has_edits ? mutate_edits(data + 1, length - 1, room - 1, seed)
				    : LLVMFuzzerMutate(data + 1, length - 1, room - 1));
}

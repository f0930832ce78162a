/*
 * Carries parcels from an agent to one inbox, round by round, without a network. It cuts them up
 * at random, and checks that both ends give the same bytes when they are read again. Its scratch
 * folder is the working directory, and holds "inbox" and both ends' state.
 */
#pragma once

#include "base/random.h"
#include "lab/scratch.h"
#include "store/agent.h"
#include "store/receiver.h"

#define PATHS(...)                                   \
	.paths = (const char *const[]){__VA_ARGS__}, \
	.path_count = ARRAY_SIZE(((const char *const[]){__VA_ARGS__}))
#define EXCLUDES(...)                                   \
	.excludes = (const char *const[]){__VA_ARGS__}, \
	.exclude_count = ARRAY_SIZE(((const char *const[]){__VA_ARGS__}))

/* In a COURIER_TEST, with the fields of a selection. */
#define SEND(...) courier_expect(*state, (struct selection){__VA_ARGS__})
#define REFUSE(words, ...) courier_expect_error(*state, (struct selection){__VA_ARGS__}, words)
#define COURIER_TEST(name) cmocka_unit_test_setup_teardown(name, courier_setup, courier_teardown)

struct courier {
	struct scratch scratch;
	struct inbox inbox;
	struct random random;
	/* Mishaps for the next delivery. They come once this much of a body has passed. */
	uint64_t mishap_at;
	bool breaks_off;
	bool damages;
	const char *script;
	bool dry_run;
	/* How the last one went. */
	struct error error;
	bool changed;
	unsigned int rounds;
	uint64_t sent; /* bytes of files; in a dry run, those that would be */
};

/* For cmocka. The state is the courier. */
int courier_setup(void **state);
int courier_teardown(void **state);

bool courier_deliver(struct courier *courier, struct selection selection);
/* These fail the test unless it works, or is refused in these words. */
void courier_expect(struct courier *courier, struct selection selection);
void courier_expect_error(struct courier *courier, struct selection selection, const char *words);

/*
 * Fails the test unless the script succeeds. It may call `fill FILE SIZE`, `spoil FILE OFFSET SIZE`
 * and `same A B`, which compares two trees with their kinds, modes and times.
 */
void shell(const char *format, ...) PRINTF_LIKE(1);
/* Waits for the file system's clock to tick, so that digests of what exists now can be kept. */
void let_files_settle(void);
/* The bytes that this process has read ("rchar") or written ("wchar"). Skips the test if unknown.
 */
uint64_t process_io(const char *key);

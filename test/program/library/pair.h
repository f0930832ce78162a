/* Programs on the two daemons. Whatever waits here fails the test after PATIENCE_MS. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/types.h>
#include <weft.h>

#include "base/macros.h"
#include "support/test.h"

#define PATIENCE_MS 20000
#define MIB ((size_t)1 << 20)

extern const char *sockets[2];
extern pid_t far_daemon;

/* `far` has accepted a stream from `near`. */
struct pair {
	struct weft *near, *far;
	struct weft_listener *listener;
	struct weft_stream *out, *in;
};

struct weft *attach(unsigned int node);
struct weft_completion expect(struct weft *weft, enum weft_event event, int status);
void assert_says(const char *text, const char *part);
uint8_t *filled(struct weft *weft, size_t length, unsigned int seed);
struct weft_stream *dial(struct weft *weft, const struct pair *pair, const char *text);
struct weft_stream *accept_next(struct weft *weft);
int pair_set_up(void **state);
int pair_tear_down(void **state);
void pass_message(struct pair *pair, size_t length, size_t room);

#define PAIRED(test) cmocka_unit_test_setup_teardown(test, pair_set_up, pair_tear_down)

/* Each runs its file's tests, and returns how many failed. */
int test_streams(void);
int test_groups(void);
int test_ends(void);
int test_limits(void);

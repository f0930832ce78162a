/* Programs and daemons that end, or stand still. */
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/rings.h"
#include "pair.h"

/* A child connects, gets a receive of ours under way, and does its mischief. */
static const char *cause_after(struct pair *pair, void (*mischief)(struct weft *weft))
{
	pid_t child = fork();

	if (child == 0) {
		struct weft *weft = attach(0);
		struct weft_stream *stream = dial(weft, pair, "");

		expect(weft, WEFT_CONNECTED, 0);
		weft_receive(stream, NULL, 0, NULL);
		expect(weft, WEFT_RECEIVED, 0);
		mischief(weft);
		_exit(0);
	}

	struct weft_stream *stream = accept_next(pair->far);

	assert_int_equal(weft_receive(stream, weft_alloc(pair->far, MIB), MIB, NULL), 0);
	assert_int_equal(weft_send(stream, NULL, 0, 0, NULL), 0);
	expect(pair->far, WEFT_SENT, 0);
	expect(pair->far, WEFT_RECEIVED, -ECONNRESET);

	const char *cause = expect(pair->far, WEFT_ENDED, -ECONNRESET).cause;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	pass_message(pair, MIB, MIB);
	return cause;
}

static void crash(struct weft *weft UNUSED)
{
	raise(SIGKILL);
}

/* The orphan holds the descriptor, until the node closes the other end. */
static void crash_and_leave_a_child(struct weft *weft)
{
	if (fork() == 0)
		poll(&(struct pollfd){weft_descriptor(weft), POLLRDHUP, 0}, 1, 2 * PATIENCE_MS);
	raise(SIGKILL);
}

/* The first buffer lies right behind the rings. */
static void scribble(struct weft *weft)
{
	uint8_t *area = (uint8_t *)weft_alloc(weft, 1) - RING_BUFFERS_OFFSET;

	for (size_t i = 0; i < sizeof(struct ring_area); i++)
		area[i] = (uint8_t)(i * 2654435761U >> 13);
	if (write(weft_descriptor(weft), "", 1) == 1)
		pause();
}

static void streams_name_a_program_that_crashes_or_scribbles(void **state)
{
	assert_says(cause_after(*state, crash), "has ended");
	assert_says(cause_after(*state, crash_and_leave_a_child), "has ended");
	assert_says(cause_after(*state, scribble), "damaging its rings");
}

static void death_of_a_daemon_is_named_at_both_ends(void **state)
{
	struct pair *pair = *state;
	struct weft_completion done;
	int count;

	assert_int_equal(weft_receive(pair->in, NULL, 0, NULL), 0);
	assert_int_equal(kill(far_daemon, SIGKILL), 0);
	while ((count = weft_poll(pair->far, &done, 1)) == 0)
		usleep(1000);
	assert_int_equal(count, 1);
	assert_int_equal(done.status, -ENOTCONN);
	assert_says(expect(pair->far, WEFT_ENDED, -ENOTCONN).cause, "the weftd of n2 has stopped");
	assert_int_equal(weft_wait(pair->far, &done, 1, -1), -ENOTCONN);
	assert_int_equal(weft_arm(pair->far), -ENOTCONN);
	assert_null(weft_listen(pair->far, 0, NULL));

	struct weft_stream *late = dial(pair->far, pair, "");

	expect(pair->far, WEFT_CONNECTED, -ENOTCONN);
	assert_int_equal(weft_send(late, NULL, 0, 0, NULL), -ENOTCONN);
	assert_says(weft_error(), "has stopped");
	assert_null(weft_attach(sockets[1], 0));
	assert_int_equal(errno, ECONNREFUSED);
	assert_says(expect(pair->near, WEFT_ENDED, -ECONNRESET).cause, "n2 ");
}

static void ignore(int signal_number UNUSED)
{
}

static void suspension_of_a_daemon_is_named_although_signals_come(void **state)
{
	struct pair *pair = *state;

	signal(SIGALRM, ignore);
	ualarm(100000, 100000);
	assert_int_equal(kill(far_daemon, SIGSTOP), 0);
	while (weft_listen(pair->far, 0, NULL) != NULL)
		usleep(1000);
	ualarm(0, 0);
	assert_int_equal(kill(far_daemon, SIGCONT), 0);
	assert_says(weft_error(), "is it suspended?");
}

int test_ends(void)
{
	const struct CMUnitTest ends[] = {
		PAIRED(streams_name_a_program_that_crashes_or_scribbles),
		PAIRED(death_of_a_daemon_is_named_at_both_ends),
		PAIRED(suspension_of_a_daemon_is_named_although_signals_come),
	};

	return cmocka_run_group_tests(ends, NULL, NULL);
}

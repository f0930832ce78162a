/* The alarm of a sleeping thread. A fault here shows as a sleep that never ends. */
#include <unistd.h>

#include "base/reactor.h"
#include "support/test.h"

#define HANG_SECONDS 20

struct sleeper {
	struct reactor reactor;
	struct timer timer;
	uint64_t fired_ns;
};

static void on_timer(void *context)
{
	((struct sleeper *)context)->fired_ns = clock_now_ns();
}

static int open_sleeper(void **state)
{
	static struct sleeper sleeper;
	struct error error;

	*state = &sleeper;
	alarm(HANG_SECONDS);
	timer_init(&sleeper.timer, &sleeper.reactor.timers, on_timer, &sleeper);
	return !reactor_open(&sleeper.reactor, &error);
}

static int close_sleeper(void **state)
{
	reactor_close(&((struct sleeper *)*state)->reactor);
	return 0;
}

static void on_readable(void *context UNUSED, uint32_t events UNUSED)
{
}

/* Begins a sleep with that deadline, which a descriptor ends at once. */
static void nod(struct sleeper *sleeper, uint64_t delay_ns)
{
	struct watch watch;
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	watch_init(&watch, &sleeper->reactor, ends[1], on_readable, NULL);
	watch_set(&watch, EPOLLOUT);
	timer_set_after(&sleeper->timer, delay_ns);
	reactor_poll(&sleeper->reactor, true);
	watch_set(&watch, 0);
	close(ends[0]);
	close(ends[1]);
}

/* Returns how often it woke. */
static unsigned int sleep_for(struct sleeper *sleeper, uint64_t delay_ns)
{
	uint64_t deadline_ns = sleeper->reactor.timers.now_ns + delay_ns;
	unsigned int wakes = 0;

	timer_set(&sleeper->timer, deadline_ns);
	for (; timer_is_set(&sleeper->timer); wakes++) {
		reactor_poll(&sleeper->reactor, true);
		reactor_run(&sleeper->reactor);
	}
	assert_true(sleeper->fired_ns >= deadline_ns);
	return wakes;
}

static void each_deadline_takes_one_sleep(void **state)
{
	for (uint64_t delay_ns = 0; delay_ns < MILLISECOND_NS; delay_ns = 2 * delay_ns + 100)
		assert_int_equal(sleep_for(*state, delay_ns), 1);
}

static void a_deadline_that_is_put_off_takes_one_more_at_most(void **state)
{
	nod(*state, 2 * MILLISECOND_NS);
	assert_in_range(sleep_for(*state, 10 * MILLISECOND_NS), 1, 2);
}

static void a_deadline_that_is_brought_forward_is_kept(void **state)
{
	nod(*state, 1000 * SECOND_NS);
	assert_int_equal(sleep_for(*state, MILLISECOND_NS), 1);
}

#define SLEEPER_TEST(name) cmocka_unit_test_setup_teardown(name, open_sleeper, close_sleeper)

int main(void)
{
	const struct CMUnitTest tests[] = {
		SLEEPER_TEST(each_deadline_takes_one_sleep),
		SLEEPER_TEST(a_deadline_that_is_put_off_takes_one_more_at_most),
		SLEEPER_TEST(a_deadline_that_is_brought_forward_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

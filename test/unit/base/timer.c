#include "base/timer.h"

#include "base/macros.h"
#include "base/random.h"
#include "test/support/test.h"

struct probe {
	struct timer timer;
	uint64_t fired_ns;
	unsigned int rank;
	unsigned int *fired_count;
};

static void note_firing(void *context)
{
	struct probe *probe = context;

	probe->fired_ns = probe->timer.timers->now_ns;
	probe->rank = ++*probe->fired_count;
}

static void timers_fire_at_their_last_deadline_unless_cancelled(void **state UNUSED)
{
	struct random random = random_seeded(1);
	struct timers timers = {0};
	struct probe probes[200] = {0};
	uint64_t expected_ns[ARRAY_SIZE(probes)] = {0};
	unsigned int fired = 0;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i].fired_count = &fired;
		timer_init(&probes[i].timer, &timers, note_firing, &probes[i]);
	}
	for (int change = 0; change < 2000; change++) {
		size_t i = random_below(&random, ARRAY_SIZE(probes));

		expected_ns[i] = random_below(&random, 4) == 0 ? 0 : 1 + random_below(&random, 500);
		if (expected_ns[i] == 0)
			timer_cancel(&probes[i].timer);
		else
			timer_set(&probes[i].timer, expected_ns[i]);
	}
	while (timers_step(&timers, TIME_NEVER))
		;
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		assert_int_equal(probes[i].fired_ns, expected_ns[i]);
	timers_release(&timers);
}

static void equal_deadlines_fire_in_the_order_set(void **state UNUSED)
{
	struct timers timers = {0};
	struct probe probes[20] = {0};
	unsigned int fired = 0;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		probes[i].fired_count = &fired;
		timer_init(&probes[i].timer, &timers, note_firing, &probes[i]);
		timer_set(&probes[i].timer, 7);
	}
	assert_false(timers_step(&timers, 6));
	assert_true(timers_step(&timers, 7));
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		assert_int_equal(probes[i].rank, i + 1);
	timers_release(&timers);
}

static void a_rate_that_no_count_can_hold_is_the_largest(void **state UNUSED)
{
	assert_int_equal(per_second(3, MILLISECOND_NS), 3000);
	assert_int_equal(per_second(UINT64_MAX / 2, MILLISECOND_NS), UINT64_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(timers_fire_at_their_last_deadline_unless_cancelled),
		cmocka_unit_test(equal_deadlines_fire_in_the_order_set),
		cmocka_unit_test(a_rate_that_no_count_can_hold_is_the_largest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

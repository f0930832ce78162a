/* When an lcore goes on polling, on a machine of two cores whose load the test writes. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/time.h"
#include "node/linger.h"
#include "support/test.h"

#define SOON_NS (50 * MICROSECOND_NS)

static void set_load(const struct lingerer *linger, const char *text)
{
	assert_int_equal(pwrite(linger->load_fd, text, strlen(text) + 1, 0), strlen(text) + 1);
}

static struct lingerer lingerer_new(void)
{
	struct lingerer linger = {.load_fd = memfd_create("loadavg", 0), .cores = 2};

	set_load(&linger, "31.05 12.00 9.50 2/345 6789\n");
	return linger;
}

/* Work comes that often. Returns whether the lcore lingers after the last. */
static bool after_work(struct lingerer *linger, unsigned int times, uint64_t gap_ns)
{
	bool lingers = false;

	for (unsigned int i = 0; i < times; i++) {
		uint64_t now_ns = linger->worked_ns + gap_ns;

		linger_on_work(linger, now_ns, now_ns);
		lingers = linger_goes_on(linger, now_ns);
	}
	return lingers;
}

static void it_lingers_only_while_work_keeps_coming_back_soon(void **state UNUSED)
{
	struct lingerer linger = lingerer_new();

	assert_false(after_work(&linger, 100, MILLISECOND_NS));
	assert_false(after_work(&linger, 3, SOON_NS));
	assert_true(after_work(&linger, 10, SOON_NS));
	assert_true(linger_goes_on(&linger, linger.worked_ns + SOON_NS));
	assert_false(linger_goes_on(&linger, linger.worked_ns + MILLISECOND_NS));
	assert_false(after_work(&linger, 1, MILLISECOND_NS));
	linger_close(&linger);
}

static void it_gives_up_the_core_when_another_thread_waits(void **state UNUSED)
{
	struct lingerer linger = lingerer_new();

	assert_true(after_work(&linger, 10, SOON_NS));
	set_load(&linger, "0.00 0.00 0.00 3/345 6789\n");
	assert_false(after_work(&linger, 1, SOON_NS));
	set_load(&linger, "0.00 0.00 0.00 12/345 6789\n");
	assert_false(after_work(&linger, 1, SOON_NS));
	set_load(&linger, "0.00 0.00 0.00 1/345 6789\n");
	assert_true(after_work(&linger, 1, SOON_NS));
	linger_close(&linger);
	linger.load_fd = -1;
	assert_false(after_work(&linger, 1, SOON_NS));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_lingers_only_while_work_keeps_coming_back_soon),
		cmocka_unit_test(it_gives_up_the_core_when_another_thread_waits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

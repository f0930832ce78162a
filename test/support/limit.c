#include "support/limit.h"

#include <sys/resource.h>
#include <sys/time.h>

#include "base/macros.h"
#include "support/apart.h"
#include "support/test.h"

#define SCALE 8
/* What a cost may exceed its share by. Squared growth would exceed it by SCALE. */
#define LEEWAY 3
#define NOISE_SECONDS 0.3

static void try_count(void *context)
{
	const struct limit *limit = context;

#ifndef __SANITIZE_ADDRESS__ /* whose shadow would count */
	assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){limit->memory, limit->memory}), 0);
#endif
	assert_int_equal(limit->ask(limit->count), MIN(limit->count, limit->most));
}

static double children_seconds(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	return (double)usage.ru_utime.tv_sec + (double)usage.ru_utime.tv_usec / 1e6;
}

static double seconds_for(struct limit limit, size_t count)
{
	double before = children_seconds();

	limit.count = count;
	assert_int_equal(apart_run(try_count, &limit), 0);
	return children_seconds() - before;
}

void check_limit(struct limit limit)
{
	if (limit.slow)
		skip_unless_slow();

	double part = seconds_for(limit, limit.most / SCALE);
	double whole = seconds_for(limit, limit.most + 1);

	print_message("%.2f s, and %.2f s for one in %d\n", whole, part, SCALE);
	assert_true(whole <= LEEWAY * SCALE * part + NOISE_SECONDS);
}

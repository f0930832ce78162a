/* Mixed jobs under mixed faults. support/soak/soak.h says what is checked. */
#include "support/soak/soak.h"

#include <inttypes.h>
#include <stdlib.h>

#include "support/apart.h"
#include "support/test.h"

#define SEEDS_IN_CI 200
/* CI refuses every so-manieth buffer. With WEFT_SLOW, each is refused in turn. */
#define BUFFER_STRIDE_IN_CI 61

struct trial {
	unsigned int number;
	bool refused;
	struct soak_totals totals;
};

static void run_seed(void *context)
{
	struct trial *trial = context;

	soak_run_seed(trial->number, &trial->totals);
}

static void jobs_end_right_or_with_a_cause_under_any_faults(void **state UNUSED)
{
	struct trial *trial = apart_share(sizeof(*trial));
	const struct soak_totals *totals = &trial->totals;
	struct seeds seeds = apart_seeds(SEEDS_IN_CI);
	unsigned int failures = 0;

	for (unsigned int i = 0; i < seeds.count; i++) {
		trial->number = seeds.first + i;

		int status = apart_run(run_seed, trial);

		if (status != 0)
			apart_blame(trial->number, status);
		failures += status != 0;
	}
	print_message("%u seeds: %" PRIu64 " jobs, of which %" PRIu64
		      " failed with a cause and then "
		      "worked; %" PRIu64 " faults, %" PRIu64 " of them during a job; %" PRIu64
		      " buffers refused\n",
		      seeds.count, totals->jobs, totals->failed_jobs, totals->faults,
		      totals->faults_in_jobs, totals->refused_buffers);
	assert_int_equal(failures, 0);
	if (seeds.count >= SEEDS_IN_CI)
		assert_true(totals->failed_jobs > 0 && totals->faults_in_jobs > totals->faults / 2);
}

static void refuse_buffer(void *context)
{
	struct trial *trial = context;

	trial->refused = soak_refuse_buffer(trial->number);
}

static void jobs_work_whichever_buffer_is_refused(void **state UNUSED)
{
	unsigned int stride = getenv("WEFT_SLOW") != NULL ? 1 : BUFFER_STRIDE_IN_CI;
	struct trial *trial = apart_share(sizeof(*trial));
	unsigned int failures = 0;

	if (getenv("WEFT_FIRST_SEED") != NULL)
		skip();
	trial->refused = true;
	for (trial->number = 1; trial->refused; trial->number += stride) {
		if (apart_run(refuse_buffer, trial) == 0)
			continue;
		print_error("\nwith buffer %u refused\n", trial->number);
		assert_in_range(++failures, 0, 10);
	}
	print_message("the jobs take fewer than %u buffers\n", trial->number - stride);
	assert_int_equal(failures, 0);
	assert_true(trial->number > 2 * BUFFER_STRIDE_IN_CI);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_end_right_or_with_a_cause_under_any_faults),
		cmocka_unit_test(jobs_work_whichever_buffer_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

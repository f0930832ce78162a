#include "flow/range_set.h"

#include "base/macros.h"
#include "base/random.h"
#include "test/support/test.h"

#define SPAN 120

static void assert_matches(const struct range_set *set, const bool *members, uint64_t base)
{
	for (size_t i = 0; i < set->count; i++) {
		assert_true(set->ranges[i].start < set->ranges[i].end);
		assert_true(i == 0 || set->ranges[i - 1].end < set->ranges[i].start);
		assert_true(range_set_covers(set, set->ranges[i].start, set->ranges[i].end));
		assert_false(range_set_covers(set, set->ranges[i].start, set->ranges[i].end + 1));
	}
	for (uint64_t i = 0; i < SPAN; i++)
		assert_int_equal(range_set_covers(set, base + i, base + i + 1), members[i]);
}

static void change_at_random(uint64_t base)
{
	struct random random = random_seeded(base);
	struct range_set set = {0};
	bool members[SPAN] = {0};

	for (int change = 0; change < 5000; change++) {
		uint64_t start = random_below(&random, SPAN);
		uint64_t length = random_below(&random, change % 50 == 0 ? SPAN : 6);
		uint64_t end = MIN(start + length, SPAN);
		bool add = random_below(&random, 2);

		(add ? range_set_add : range_set_remove)(&set, base + start, base + end);
		for (uint64_t i = start; i < end; i++)
			members[i] = add;
		assert_matches(&set, members, base);
	}
	range_set_release(&set);
}

static void any_changes_agree_with_a_bitmap(void **state UNUSED)
{
	change_at_random(0);
	change_at_random(UINT64_MAX - SPAN - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_changes_agree_with_a_bitmap),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

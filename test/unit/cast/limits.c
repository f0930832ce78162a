/* The limits and timeouts of a cast. */
#include "base/memory.h"
#include "cast/member.h"
#include "cast/packet.h"
#include "support/audience.h"
#include "support/limit.h"
#include "support/test.h"

#define HOUR_NS (3600 * SECOND_NS)
#define BEGINNING_BYTES (128 * MIB) /* more than a sender reads ahead */

static const struct cast_request usual = {.fanout = CAST_FANOUT_DEFAULT};

/* Rails past the limit are not refused, but left unused. */
static size_t cast_over_rails(size_t count)
{
	struct audience *audience =
		audience_new((struct fixture_config){.hosts = 3, .rails = count}, 2 * MIB);
	const struct show *show = audience_start(audience, usual);
	size_t lanes = show->cast->terms.lane_count;

	audience_wait(audience, show);
	audience_check(audience, show, 0);
	assert_int_equal(show->progress.route, CAST_BY_MULTICAST);
	assert_int_equal(audience_counter(audience, 0, "cast.repairs_sent"), 0);
	audience_free(audience);
	return lanes;
}

static void a_cast_has_16_lanes(void **state UNUSED)
{
	check_limit((struct limit){16, cast_over_rails, .memory = 128 * MIB});
}

/* All are away but one. */
static size_t cast_to_many(size_t count)
{
	struct audience *audience = audience_new((struct fixture_config){0}, 1);
	size_t taken = MIN(count, NODES_MAX);
	const struct show *show = audience_cast(
		audience, (struct cast_request){.member_count = taken - 1, .fanout = usual.fanout});

	assert_int_equal(show->outcomes[taken], CAST_UNREACHABLE);
	if (count > taken) {
		show = audience_start(audience, (struct cast_request){.member_count = count - 1});
		audience_wait(audience, show);
		assert_string_equal(show->answers[1], "a cast has at most 8192 receivers");
	}
	audience_free(audience);
	return taken;
}

static void a_cast_has_8192_receivers(void **state UNUSED)
{
	check_limit((struct limit){8192, cast_to_many, .memory = 128 * MIB});
}

/* Only its beginning is sent, which is enough to show that nothing is set aside for the rest. */
static size_t begin_a_long_cast(size_t length)
{
	struct audience *audience = audience_new((struct fixture_config){.hosts = 3}, 1);

	free(audience->content);
	audience->content = memory_zeroed(BEGINNING_BYTES, 1);
	audience->length = length;

	const struct show *show = audience_start(audience, usual);

	if (length > BLOCKS_MAX * show->cast->terms.block_size) {
		audience_wait(audience, show);
		assert_non_null(strstr(show->answers[1], "too much for one cast"));
		assert_int_equal(audience_counter(audience, 0, "cast.blocks_sent"), 0);
		audience->length--;
		show = audience_start(audience, usual);
	}
	assert_true(FIXTURE_RUN_UNTIL(audience->fixture, audience->attendees[2].written >= MIB,
				      SECOND_NS));
	cast_cancel(show->cast, "enough");
	length = audience->length;
	audience_free(audience);
	return length;
}

static void a_cast_has_5_terabytes_on_a_rail_and_on_cables(void **state UNUSED)
{
	assert_true(BLOCKS_MAX * lane_block_size(RTE_ETHER_MTU - LABEL_SIZE) >= 5000000000000);
	check_limit((struct limit){BLOCKS_MAX * lane_block_size(RTE_ETHER_MTU), begin_a_long_cast,
				   .memory = 256 * MIB});
}

static void the_last_blocks_of_the_longest_cast_can_be_named(void **state UNUSED)
{
	const struct terms terms = {.length = BLOCKS_MAX * BLOCK_MIN_SIZE,
				    .block_size = BLOCK_MIN_SIZE};
	struct range last = {BLOCKS_MAX - 1, BLOCKS_MAX};
	struct feedback feedback = {.complete = last.start, .written = last.start};
	struct mark mark = {.settled = BLOCKS_MAX};
	struct writer report = {0}, marked = {0};
	struct range_set asks = {0};
	uint64_t asked;

	report_encode(&report, &terms, &feedback, BLOCKS_MAX, &(struct range_set){&last, 1, 1});
	mark_encode(&marked, &mark);

	struct reader readers[] = {reader_of(report.data + 1, report.length - 1),
				   reader_of(marked.data + 1, marked.length - 1)};

	assert_true(report_decode(&readers[0], &terms, &feedback, &asked, &asks));
	assert_int_equal(feedback.complete, last.start);
	assert_int_equal(feedback.written, last.start);
	assert_int_equal(asked, BLOCKS_MAX);
	assert_int_equal(asks.count, 1);
	assert_memory_equal(asks.ranges, &last, sizeof(last));
	assert_true(mark_decode(&readers[1], &mark));
	assert_int_equal(mark.settled, BLOCKS_MAX);
	range_set_release(&asks);
	free(report.data);
	free(marked.data);
}

static void a_write_may_take_120_seconds(void **state UNUSED)
{
	struct audience *audience = audience_new((struct fixture_config){.hosts = 3}, 1);

	audience->attendees[1].disk.cost_ns = 119 * SECOND_NS;
	audience->attendees[2].disk.cost_ns = 121 * SECOND_NS;
	audience->attendees[1].sync_ns = audience->attendees[1].disk.cost_ns;

	const struct show *show = audience_start(audience, usual);

	audience_wait(audience, show);
	audience_check(audience, show, 2);
	assert_string_equal(show->answers[2], "the disk has not answered for 120 s");
	audience_free(audience);
}

/* The members' clocks of their syncs are put forward, to a minute before the end. */
static void the_final_sync_may_take_12_hours(void **state UNUSED)
{
	struct audience *audience = audience_new((struct fixture_config){.hosts = 3}, 1);

	audience->attendees[1].sync_ns = 59 * SECOND_NS;
	audience->attendees[2].sync_ns = 61 * SECOND_NS;

	const struct show *show = audience_start(audience, usual);

	fixture_run(audience->fixture, 100 * MILLISECOND_NS);
	for (size_t i = 1; i < audience->count; i++)
		member_of(TAILQ_FIRST(&audience->attendees[i].casts->all))->finishing_since_ns -=
			12 * HOUR_NS - 60 * SECOND_NS;
	audience_wait(audience, show);
	audience_check(audience, show, 2);
	assert_string_equal(show->answers[2], "the disk has not finished in 12 hours");
	audience_free(audience);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cast_has_16_lanes),
		cmocka_unit_test(a_cast_has_8192_receivers),
		cmocka_unit_test(a_cast_has_5_terabytes_on_a_rail_and_on_cables),
		cmocka_unit_test(the_last_blocks_of_the_longest_cast_can_be_named),
		cmocka_unit_test(a_write_may_take_120_seconds),
		cmocka_unit_test(the_final_sync_may_take_12_hours),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

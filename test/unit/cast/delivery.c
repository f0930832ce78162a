/* Casts that must reach everyone, and what they cost. All times are simulated. */
#include "test/support/audience.h"
#include "test/support/test.h"

#define MB UINT64_C(1000000)
#define GBIT UINT64_C(1000000000)
#define BLOCK UINT64_C(1440)

static const struct cast_request usual = {.fanout = CAST_FANOUT_DEFAULT};

static struct audience *on_gigabit(unsigned int members, unsigned int rails, uint64_t length)
{
	struct wire_link link = {.rate_bps = GBIT, .queue_bytes = 2 * MB, .delay_ns = 20000};

	return audience_new(
		(struct fixture_config){
			.hosts = 1 + members, .rails = rails, .link = link, .hosted = true},
		length);
}

static void lose(struct audience *audience, double loss)
{
	for (size_t i = 0; i < audience->count; i++)
		wire_link(audience_port(audience, i, 0))->loss = loss;
}

static void block_multicast(struct audience *audience, size_t host, bool blocked)
{
	wire_link(audience_port(audience, host, 0))->blocks_multicast = blocked;
}

static void lengths_on_each_side_of_every_boundary_arrive(UNUSED void **state)
{
	const uint64_t boundaries[] = {1, BLOCK, 44 * BLOCK, 65536, 256 * BLOCK, 512 * BLOCK};

	for (size_t i = 0; i < ARRAY_SIZE(boundaries); i++) {
		for (uint64_t length = boundaries[i] - 1; length <= boundaries[i] + 1; length++) {
			struct audience *audience = on_gigabit(3, 1, length);

			audience_cast(audience, usual);
			audience_cast(audience,
				      (struct cast_request){.fanout = 4, .unicast = true});
			audience_free(audience);
		}
	}
}

static void loss_is_repaired_by_members_at_the_rate_of_the_link(UNUSED void **state)
{
	struct audience *audience = on_gigabit(8, 1, 48 * MB);

	/* The first cast opens the associations. */
	audience_cast(audience, usual);
	uint64_t sent_before = wire_counts(audience_port(audience, 0, 0))->sent_bytes;
	lose(audience, 0.05);
	const struct show *show = audience_cast(audience, usual);
	assert_int_equal(show->progress.route, CAST_BY_MULTICAST);
	assert_in_range(show_rate_bps(show), GBIT * 80 / 100, GBIT);
	assert_in_range(wire_counts(audience_port(audience, 0, 0))->sent_bytes - sent_before,
			48 * MB, 48 * MB * 115 / 100);
	assert_true(audience_counter(audience, 1, "cast.repairs_sent") > 0);
	audience_free(audience);
}

static uint64_t feedback_at_sender(unsigned int members, unsigned int fanout)
{
	struct audience *audience = on_gigabit(members, 1, 2 * MB);

	lose(audience, 0.01);
	audience_cast(audience, (struct cast_request){.fanout = fanout});
	uint64_t bytes = audience_counter(audience, 0, "cast.feedback_bytes");
	audience_free(audience);
	return bytes;
}

static void the_tree_keeps_feedback_from_growing_with_the_group(UNUSED void **state)
{
	uint64_t few = feedback_at_sender(8, 4);

	assert_in_range(feedback_at_sender(48, 4), 1, 2 * few);
	assert_true(feedback_at_sender(48, 0) > 20 * few);
}

static void the_rate_limit_holds_on_every_route(UNUSED void **state)
{
	struct audience *audience = on_gigabit(3, 1, 4 * MB);

	for (int unicast = 0; unicast <= 1; unicast++) {
		const struct show *show =
			audience_cast(audience, (struct cast_request){.fanout = 4,
								      .unicast = unicast,
								      .max_rate_bps = GBIT / 10});

		assert_in_range(show_rate_bps(show), GBIT / 10 * 90 / 100, GBIT / 10 * 102 / 100);
	}
	audience_free(audience);
}

static void blocks_are_striped_over_rails_by_their_rates(UNUSED void **state)
{
	struct audience *audience = on_gigabit(3, 2, 32 * MB);

	fixture_shape(audience->fixture, 1,
		      &(struct wire_link){.rate_bps = GBIT / 2, .queue_bytes = MB});
	assert_in_range(show_rate_bps(audience_cast(audience, usual)), GBIT * 125 / 100, 2 * GBIT);
	audience_free(audience);
}

static void either_rail_may_go_silent(UNUSED void **state)
{
	for (unsigned int rail = 0; rail < 2; rail++) {
		struct audience *audience = on_gigabit(3, 2, 24 * MB);
		const struct show *show = audience_start(audience, usual);

		audience_run_to(audience, 2, 0.2);
		wire_set_state(audience_port(audience, 2, rail), WIRE_SILENT);
		audience_wait(audience, show);
		audience_check(audience, show, 0);
		assert_int_equal(show->progress.route, CAST_BY_MULTICAST);
		assert_in_range(show_rate_bps(show), GBIT * 7 / 10, 2 * GBIT);
		audience_free(audience);
	}
}

static void it_is_relayed_where_multicast_does_not_pass(UNUSED void **state)
{
	for (int midway = 0; midway <= 1; midway++) {
		struct audience *audience = on_gigabit(4, 1, 32 * MB);
		const struct show *show = audience_start(audience, usual);

		audience_run_to(audience, 3, 0.3 * midway);
		block_multicast(audience, 3, true);
		audience_wait(audience, show);
		audience_check(audience, show, 0);
		assert_int_equal(show->progress.route, CAST_BY_FALLBACK);
		assert_in_range(show_rate_bps(show), GBIT * 65 / 100, GBIT);
		audience_free(audience);
	}
}

static void a_long_delay_is_not_taken_for_blocked_multicast(UNUSED void **state)
{
	struct audience *audience = on_gigabit(3, 1, MB);

	fixture_shape(audience->fixture, 0,
		      &(struct wire_link){.rate_bps = GBIT / 100, .delay_ns = 50 * MILLISECOND_NS});
	for (int warm = 0; warm <= 1; warm++)
		assert_int_equal(audience_cast(audience, usual)->progress.route, CAST_BY_MULTICAST);
	audience_free(audience);
}

static void it_returns_to_multicast_after_a_slow_join(UNUSED void **state)
{
	struct audience *audience = on_gigabit(3, 1, 48 * MB);

	block_multicast(audience, 2, true);
	const struct show *show = audience_start(audience, usual);
	audience_run_to(audience, 2, 0.05);
	block_multicast(audience, 2, false);
	audience_wait(audience, show);
	audience_check(audience, show, 0);
	assert_int_equal(audience_counter(audience, 0, "cast.fallbacks"), 1);
	assert_int_equal(show->progress.route, CAST_BY_MULTICAST);
	audience_free(audience);
}

static void check_that_only_one_is_slow(struct audience *audience, size_t slow)
{
	const struct show *show = audience_cast(audience, usual);
	uint64_t alone_ns = audience->length * 8 * SECOND_NS / (GBIT * 9 / 10);

	for (size_t i = 1; i < audience->count; i++) {
		if (i != slow)
			assert_in_range(audience->attendees[i].finished_ns - show->started_ns, 0,
					alone_ns + 250 * MILLISECOND_NS);
	}
	assert_true(show->elapsed_ns > 5 * alone_ns);
	audience_free(audience);
}

static void a_member_on_a_slow_link_falls_behind_alone(UNUSED void **state)
{
	for (size_t slow = 1; slow <= 3; slow += 2) {
		struct audience *audience = on_gigabit(4, 1, 64 * MB);

		wire_link(audience_port(audience, slow, 0))->rate_bps = GBIT / 10;
		check_that_only_one_is_slow(audience, slow);
	}
}

static void a_member_with_a_slow_disk_falls_behind_alone(UNUSED void **state)
{
	struct audience *audience = on_gigabit(4, 1, 64 * MB);

	audience->attendees[1].disk.cost_ns = 30 * MILLISECOND_NS;
	check_that_only_one_is_slow(audience, 1);
}

static void disks_that_are_all_slow_hold_the_sender_back(UNUSED void **state)
{
	struct audience *audience = on_gigabit(3, 1, 32 * MB);

	for (size_t i = 1; i < audience->count; i++)
		audience->attendees[i].disk.cost_ns = 10 * MILLISECOND_NS;
	const struct show *show = audience_cast(audience, usual);
	assert_true(show->progress.sink_wait_ns > show->elapsed_ns / 2);
	assert_int_equal(audience_counter(audience, 0, "cast.repairs_sent"), 0);
	audience_free(audience);
}

static void two_casts_share_a_link(UNUSED void **state)
{
	struct audience *audience = on_gigabit(2, 1, 32 * MB);
	const struct show *first = audience_start(audience, usual);
	const struct show *second = audience_cast(audience, usual);

	audience_wait(audience, first);
	audience_check(audience, first, 0);
	assert_in_range(show_rate_bps(first), GBIT * 42 / 100, GBIT * 65 / 100);
	assert_in_range(show_rate_bps(second), GBIT * 42 / 100, GBIT * 65 / 100);
	audience_free(audience);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lengths_on_each_side_of_every_boundary_arrive),
		cmocka_unit_test(loss_is_repaired_by_members_at_the_rate_of_the_link),
		cmocka_unit_test(the_tree_keeps_feedback_from_growing_with_the_group),
		cmocka_unit_test(the_rate_limit_holds_on_every_route),
		cmocka_unit_test(blocks_are_striped_over_rails_by_their_rates),
		cmocka_unit_test(either_rail_may_go_silent),
		cmocka_unit_test(it_is_relayed_where_multicast_does_not_pass),
		cmocka_unit_test(a_long_delay_is_not_taken_for_blocked_multicast),
		cmocka_unit_test(it_returns_to_multicast_after_a_slow_join),
		cmocka_unit_test(a_member_on_a_slow_link_falls_behind_alone),
		cmocka_unit_test(a_member_with_a_slow_disk_falls_behind_alone),
		cmocka_unit_test(disks_that_are_all_slow_hold_the_sender_back),
		cmocka_unit_test(two_casts_share_a_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "test/support/bottleneck.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#define US MICROSECOND_NS
#define MS MILLISECOND_NS
#define RUN(...) bottleneck_run(&(struct bottleneck){__VA_ARGS__})
#define assert_between(value, low, high) assert_in_range((value)*1000, (low)*1000, (high)*1000)

static void a_lan_is_full_from_the_start_despite_random_loss(void **state UNUSED)
{
	static const double rates_bps[] = {200e6, 1e9, 10e9, 100e9};

	for (uint64_t seed = 0; seed < fixture_seeds(4); seed++) {
		for (size_t i = 0; i < ARRAY_SIZE(rates_bps); i++) {
			struct bottleneck_result result =
				RUN(.seed = seed, .rate_bps = rates_bps[i], .duration_ns = 200 * MS,
				    .rtt_ns = seed % 4 < 2 ? 5 * US : 100 * US,
				    .loss = seed % 2 ? 0.05 : 0);

			assert_between(result.busy, 0.99, 1.01);
			assert_in_range(result.queue_ns, 0,
					rates_bps[i] < 1e9 ? 3 * MS / 2 : MS / 2);
			assert_in_range(result.wake_ups_per_second, 0, 200);
		}
	}
}

static void a_long_path_fills_within_twenty_round_trips(void **state UNUSED)
{
	static const double rates_bps[] = {2e6, 1e9, 10e9};

	for (size_t i = 0; i < ARRAY_SIZE(rates_bps); i++) {
		struct bottleneck_result result =
			RUN(.rate_bps = rates_bps[i], .rtt_ns = 50 * MS, .loss = 0.05,
			    .warm_up_ns = SECOND_NS, .duration_ns = 6 * SECOND_NS);

		assert_between(result.busy, 0.97, 1.01);
		assert_in_range(result.queue_ns, 0, 50 * MS);
	}
}

static void overflow_of_a_shallow_buffer_is_kept_small(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < fixture_seeds(8); seed++) {
		struct bottleneck_result result =
			RUN(.seed = seed, .rate_bps = 1e9, .rtt_ns = 100 * US,
			    .buffer_bytes = 20000, .loss = seed % 2 ? 0.05 : 0,
			    .duration_ns = SECOND_NS);

		assert_between(result.busy, 0.97, 1.01);
		assert_between(result.overflow, 0, 0.03);
	}
}

static void loss_that_creeps_up_is_not_taken_for_random(void **state UNUSED)
{
	struct bottleneck_result result = RUN(.rate_bps = 10e9, .rtt_ns = 2 * MS, .loss = 0.05,
					      .buffer_bytes = 100000, .duration_ns = 2 * SECOND_NS);

	assert_between(result.overflow, 0, 0.1);
}

static void latecomers_get_like_shares_of_a_short_queue(void **state UNUSED)
{
	for (unsigned int flows = 2; flows <= 4; flows++) {
		struct bottleneck_result result =
			RUN(.rate_bps = 1e9, .rtt_ns = 100 * US, .flows = flows,
			    .stagger_ns = 103 * MS, .warm_up_ns = SECOND_NS,
			    .duration_ns = 2 * SECOND_NS);

		for (unsigned int i = 0; i < flows; i++)
			assert_between(result.shares[i] * flows, 0.6, 1.5);
		assert_in_range(result.queue_ns, 0, 2 * MS);
	}
}

static void a_rival_that_never_yields_leaves_it_a_quarter(void **state UNUSED)
{
	for (size_t bytes = 100000; bytes < 4000000; bytes *= 2) {
		struct bottleneck_result result =
			RUN(.rate_bps = 1e9, .rtt_ns = 50 * US, .flows = 2, .rival_bytes = bytes,
			    .stagger_ns = 100 * MS, .warm_up_ns = SECOND_NS,
			    .duration_ns = 3 * SECOND_NS);

		assert_between(result.shares[1], 0.25, 0.75);
	}
}

static void the_queue_is_short_again_when_the_rival_has_gone(void **state UNUSED)
{
	struct bottleneck_result result =
		RUN(.rate_bps = 1e9, .rtt_ns = 50 * US, .flows = 3, .rival_bytes = 1000000,
		    .rival_ends_ns = SECOND_NS, .warm_up_ns = 2 * SECOND_NS,
		    .duration_ns = 3 * SECOND_NS);

	assert_in_range(result.queue_ns, 0, MS);
}

static void sparse_and_late_acknowledgements_fill_the_link(void **state UNUSED)
{
	for (uint64_t seed = 0; seed < fixture_seeds(4); seed++) {
		struct bottleneck_result result =
			RUN(.seed = seed, .rate_bps = seed % 2 ? 1e9 : 200e6, .rtt_ns = 100 * US,
			    .poll_bytes = 64000, .ack_jitter_ns = 3 * MS, .late_timer_ns = 2 * MS,
			    .loss = 0.05, .duration_ns = SECOND_NS);

		assert_between(result.busy, 0.97, 1.01);
		assert_in_range(result.wake_ups_per_second, 0, 200);
	}
}

static void a_rate_limit_is_met_though_timers_fire_late(void **state UNUSED)
{
	struct bottleneck_result result =
		RUN(.rate_bps = 10e9, .rtt_ns = 100 * US, .max_rate_bps = 1000000000,
		    .late_timer_ns = 2 * MS, .poll_bytes = 64000, .duration_ns = SECOND_NS);

	assert_between(result.busy * 10, 0.99, 1.01);
}

/* One window of trains at once, through a shaper that lets the first `allowance` bytes pass. */
static uint64_t send_burst(struct congestion *congestion, uint64_t start_ns, size_t allowance)
{
	enum {
		TRAIN = 16000,
		TRAINS_MAX = 128,
		NS_PER_BYTE = 40
	}; /* 200 Mbit/s */
	size_t count = MIN(congestion_window(congestion) / TRAIN, TRAINS_MAX);
	struct congestion_stamp stamps[TRAINS_MAX];
	struct congestion_ack ack = {.delivered = TRAIN};

	for (size_t i = 0; i < count; i++)
		stamps[i] = congestion_on_send(congestion, start_ns, TRAIN, i * TRAIN);
	for (size_t i = 0; i < count; i++) {
		size_t through = (i + 1) * TRAIN;

		ack.stamp = &stamps[i];
		ack.in_flight = count * TRAIN - through;
		ack.rtt_ns = 500 * US + (through - MIN(through, allowance)) * NS_PER_BYTE;
		congestion_on_ack(congestion, start_ns + ack.rtt_ns, &ack);
		congestion_on_app_limited(congestion, ack.in_flight);
	}
	return start_ns + ack.rtt_ns;
}

static void bursts_through_a_shaper_inflate_neither_rate_nor_window(void **state UNUSED)
{
	const struct congestion_config config = {
		.packet_size = 1440, .min_window = 5760, .times_trains = true};
	struct congestion *congestion = congestion_new(&config, 0);
	uint64_t now_ns = 0;

	while (congestion_window(congestion) < 2000000)
		now_ns = send_burst(congestion, now_ns, SIZE_MAX);
	assert_true(congestion_rate_bps(congestion) > 1e9);
	send_burst(congestion, now_ns + MS, 128000); /* it ends before a dip is due */
	assert_between(congestion_rate_bps(congestion) / 200e6, 0.9, 1.2);
	assert_in_range(congestion_rtt_ns(congestion), 0, MS);
	assert_in_range(congestion_window(congestion), 200000, 300000);
	congestion_free(congestion);
}

static void a_queue_within_the_target_of_a_long_path_costs_a_burst_nothing(void **state UNUSED)
{
	const struct congestion_config config = {
		.packet_size = 1440, .min_window = 5760, .times_trains = true};
	struct congestion *congestion = congestion_new(&config, 0);
	struct congestion_stamp stamp = congestion_on_send(congestion, 0, 1000000, 0);
	struct congestion_ack ack = {.stamp = &stamp, .delivered = 1000000, .rtt_ns = 90 * MS};

	congestion_on_ack(congestion, ack.rtt_ns, &ack);
	uint64_t window = congestion_window(congestion);
	assert_true(window > 1000000);

	stamp = congestion_on_send(congestion, 90 * MS, 200000, 0);
	congestion_on_app_limited(congestion, 200000);
	ack = (struct congestion_ack){.stamp = &stamp, .delivered = 200000, .rtt_ns = 102 * MS};
	congestion_on_ack(congestion, 90 * MS + ack.rtt_ns, &ack);
	assert_int_equal(congestion_window(congestion), window);
	congestion_free(congestion);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_lan_is_full_from_the_start_despite_random_loss),
		cmocka_unit_test(a_long_path_fills_within_twenty_round_trips),
		cmocka_unit_test(overflow_of_a_shallow_buffer_is_kept_small),
		cmocka_unit_test(loss_that_creeps_up_is_not_taken_for_random),
		cmocka_unit_test(latecomers_get_like_shares_of_a_short_queue),
		cmocka_unit_test(a_rival_that_never_yields_leaves_it_a_quarter),
		cmocka_unit_test(the_queue_is_short_again_when_the_rival_has_gone),
		cmocka_unit_test(sparse_and_late_acknowledgements_fill_the_link),
		cmocka_unit_test(a_rate_limit_is_met_though_timers_fire_late),
		cmocka_unit_test(bursts_through_a_shaper_inflate_neither_rate_nor_window),
		cmocka_unit_test(a_queue_within_the_target_of_a_long_path_costs_a_burst_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

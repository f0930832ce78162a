/* How credit holds back the source of a channel. */
#include "forward/internal.h"
#include "port/train.h"
#include "support/test.h"
#include "support/yard.h"

static void a_slow_hop_holds_back_the_source(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){.large_bytes = 1 << 20}, 0);

	wire_link(yard->fixture->hosts[2].ports[0])->rate_bps = 100000000;
	struct flow *flow = flow_new(yard, 0, chain);

	flow_start(flow, 100);
	fixture_run(yard->fixture, 100 * MILLISECOND_NS);
	assert_in_range(flow->trains_left, 50, 90);
	fixture_run(yard->fixture, 2 * SECOND_NS);
	assert_int_equal(yard->stations[3].received[1], 100 * TRAIN);
	yard_assert_no_drops(yard);
	yard_free(yard);
}

/* Without a channel for each, these would wait for each other's buffers in a circle. */
static void routes_round_a_ring_finish_with_no_buffers_to_share(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){.large_bytes = 2 << 20}, 0);

	for (int root = 0; root < HOSTS; root++) {
		int parents[HOSTS];

		for (int i = 0; i < HOSTS; i++)
			parents[i] = i == root ? NONE : (i + HOSTS - 1) % HOSTS;
		flow_start(flow_new(yard, root, parents), 30);
	}
	fixture_run(yard->fixture, SECOND_NS);
	for (int host = 0; host < HOSTS; host++)
		for (int root = 0; root < HOSTS; root++)
			assert_int_equal(yard->stations[host].received[root + 1],
					 root == host ? 0 : 30 * TRAIN);
	yard_assert_no_drops(yard);
	yard_free(yard);
}

static void credit_survives_loss_duplicates_and_reordering(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(12); seed++) {
		struct yard *yard =
			yard_new((struct fixture_config){.seed = seed}, seed % 2 != 0 ? 0 : AMPLE);
		struct flow *flow = flow_new(yard, 0, chain);

		for (int host = 0; host < HOSTS; host++) {
			struct wire_link *link = wire_link(yard->fixture->hosts[host].ports[0]);

			link->loss = 0.2;
			link->duplicate = link->reorder = 0.05;
		}
		flow_start(flow, 100);
		fixture_run(yard->fixture, 5 * SECOND_NS);
		assert_int_equal(flow->trains_left, 0);
		for (int host = 0; host < 3; host++) {
			assert_int_equal(channel_statistics(flow->channels[host]).queued_bytes, 0);
			assert_int_equal(flow->channels[host]->window, 0);
		}
		assert_true(yard->stations[3].received[1] > 40 * TRAIN);
		yard_assert_no_drops(yard);
		yard_free(yard);
	}
}

/* Lets no credit through as it was, but a copy with a higher total. */
static bool raise_total(void *context, const uint8_t *frame, size_t length)
{
	uint8_t copy[HEADERS + sizeof(struct credit_datagram)];

	if (length != sizeof(copy))
		return true;
	memcpy(copy, frame, length);
	copy[HEADERS + offsetof(struct credit_datagram, total) + 3] ^= 1;
	train_fill_checksums(copy);
	wire_inject(context, copy, length);
	return false;
}

static void altered_credit_is_refused(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){0}, AMPLE);
	struct port *port = yard->fixture->hosts[0].ports[0];

	wire_tap(port, WIRE_RECEIVED, raise_total, port);
	flow_start(flow_new(yard, 0, chain), 10);
	fixture_run(yard->fixture, 100 * MILLISECOND_NS);
	assert_int_equal(yard->stations[3].received[1], TRAIN);
	assert_true(yard_counter(yard, 0, "forward.drop_bad_credit") > 0);
	wire_tap(port, WIRE_RECEIVED, NULL, NULL);
	fixture_run(yard->fixture, 100 * MILLISECOND_NS);
	assert_int_equal(yard->stations[3].received[1], 10 * TRAIN);
	yard_free(yard);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_hop_holds_back_the_source),
		cmocka_unit_test(routes_round_a_ring_finish_with_no_buffers_to_share),
		cmocka_unit_test(credit_survives_loss_duplicates_and_reordering),
		cmocka_unit_test(altered_credit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

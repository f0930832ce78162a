/* Casts in which something breaks. All times are simulated. */
#include <string.h>

#include "base/memory.h"
#include "cast/packet.h"
#include "port/train.h"
#include "test/support/audience.h"
#include "test/support/test.h"

#define MB UINT64_C(1000000)
#define LANE_OFFSET \
	(sizeof(struct rte_ether_hdr) + sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr))

/* With 7 members and this fanout, host 1 is the head, 2 and 5 are parents, and the rest leaves. */
static const struct cast_request binary = {.fanout = 2};

static struct audience *of_seven(uint64_t length)
{
	return audience_new((struct fixture_config){.hosts = 8, .hosted = true}, length);
}

static void the_others_finish_when_a_member_dies(UNUSED void **state)
{
	for (int unicast = 0; unicast <= 1; unicast++) {
		for (size_t victim = 1; victim <= 3; victim++) {
			struct audience *audience = of_seven(8 * MB);
			const struct show *show = audience_start(
				audience, (struct cast_request){.fanout = 2, .unicast = unicast});

			audience_run_to(audience, victim, 0.2);
			audience_kill(audience, victim);
			audience_wait(audience, show);
			audience_check(audience, show, victim);
			assert_int_equal(show->outcomes[victim], CAST_UNREACHABLE);
			assert_in_range(show->elapsed_ns, 0, 6 * SECOND_NS);
			audience_free(audience);
		}
	}
}

static void a_member_that_is_away_is_named(UNUSED void **state)
{
	for (int long_ago = 0; long_ago <= 1; long_ago++) {
		struct audience *audience = of_seven(MB);

		audience_kill(audience, 2);
		fixture_run(audience->fixture, SECOND_NS * 30 * long_ago);
		const struct show *show = audience_start(audience, binary);
		audience_wait(audience, show);
		audience_check(audience, show, 2);
		assert_int_equal(show->outcomes[2], CAST_UNREACHABLE);
		assert_in_range(show->elapsed_ns, 0, long_ago ? SECOND_NS / 10 : 8 * SECOND_NS);
		audience_free(audience);
	}
}

static void a_parent_that_refuses_or_whose_disk_fails_says_why(UNUSED void **state)
{
	for (int refuses = 0; refuses <= 1; refuses++) {
		struct audience *audience = of_seven(4 * MB);

		audience->attendees[1].refuses = refuses;
		audience->attendees[1].fails_at = MB;
		const struct show *show = audience_start(audience, binary);
		audience_wait(audience, show);
		audience_check(audience, show, 1);
		assert_int_equal(show->outcomes[1], CAST_FAILED);
		assert_string_equal(show->answers[1], refuses ? "no thanks" : "bad disk");
		assert_in_range(show->elapsed_ns, 0, SECOND_NS / 10);
		audience_free(audience);
	}
}

static void a_member_whose_disk_hangs_is_dropped(UNUSED void **state)
{
	struct audience *audience = of_seven(MB);

	audience->attendees[2].disk.cost_ns = 1000 * SECOND_NS;
	const struct show *show = audience_start(audience, binary);
	audience_wait(audience, show);
	audience_check(audience, show, 2);
	assert_string_equal(show->answers[2], "the disk has not answered for 120 s");
	timed_executor_drain(&audience->attendees[2].disk);
	audience_free(audience);
}

static void check_that_all_failed(struct audience *audience, const struct show *show,
				  const char *cause)
{
	audience_wait(audience, show);
	fixture_run(audience->fixture, 6 * SECOND_NS);
	for (size_t i = 1; i < audience->count; i++) {
		assert_int_equal(show->outcomes[i], CAST_FAILED);
		assert_string_equal(show->answers[i], cause);
		assert_int_equal(audience->attendees[i].finished_ns, 0);
		assert_int_equal(audience->attendees[i].open_stores, 0);
	}
	audience_free(audience);
}

static void nobody_finishes_when_the_sender_stops(UNUSED void **state)
{
	struct audience *audience = of_seven(16 * MB);

	audience->attendees[0].fails_at = 3 * MB;
	check_that_all_failed(audience, audience_start(audience, binary), "bad disk");

	audience = of_seven(16 * MB);
	const struct show *show = audience_start(audience, binary);
	audience_run_to(audience, 7, 0.05);
	cast_cancel(show->cast, "interrupted");
	check_that_all_failed(audience, show, "interrupted");

	audience = of_seven(16 * MB);
	show = audience_start(audience, binary);
	audience_run_to(audience, 7, 0.05);
	audience_kill(audience, 0);
	check_that_all_failed(audience, show, "killed");
}

static const struct lane_header *data_packet(const uint8_t *frame, size_t length)
{
	const struct lane_header *header = (const void *)(frame + LANE_OFFSET);

	if (length <= LANE_OFFSET + LANE_OVERHEAD || header->datagram.kind != DATAGRAM_CAST)
		return NULL;
	return header;
}

static bool drop_the_tail(UNUSED void *context, const uint8_t *frame, size_t length)
{
	const struct lane_header *header = data_packet(frame, length);

	return header == NULL || rte_be_to_cpu_32(header->block) < MB / 1440 - 3;
}

static void losing_the_last_packets_only_delays_it(UNUSED void **state)
{
	struct audience *audience = of_seven(MB);

	wire_tap(audience_port(audience, 0, 0), WIRE_SENT, drop_the_tail, NULL);
	assert_in_range(audience_cast(audience, binary)->elapsed_ns, 0, 30 * MILLISECOND_NS);
	assert_int_equal(audience_counter(audience, 7, "cast.repairs_received"), 4);
	audience_free(audience);
}

struct meddler {
	struct port *port;
	uint8_t frame[1514];
	size_t length;
	size_t altered;
};

/* Sends ahead of each packet the one before it, and a copy in which one more byte is altered. */
static bool meddle(void *context, const uint8_t *frame, size_t length)
{
	struct meddler *meddler = context;
	size_t from = LANE_OFFSET + offsetof(struct lane_header, since_poll);

	if (data_packet(frame, length) == NULL)
		return true;
	if (meddler->length > 0)
		wire_inject(meddler->port, meddler->frame, meddler->length);
	memcpy(meddler->frame, frame, length);
	meddler->frame[from + meddler->altered++ % (length - from)] ^= 1;
	train_fill_checksums(meddler->frame);
	wire_inject(meddler->port, meddler->frame, length);
	memcpy(meddler->frame, frame, length);
	meddler->length = length;
	return true;
}

static void altered_and_repeated_packets_change_nothing(UNUSED void **state)
{
	struct audience *audience = of_seven(3 * MB);
	struct meddler meddler = {.port = audience_port(audience, 3, 0)};

	wire_tap(meddler.port, WIRE_RECEIVED, meddle, &meddler);
	audience_cast(audience, binary);
	wire_tap(meddler.port, WIRE_RECEIVED, NULL, NULL);
	assert_int_equal(audience_counter(audience, 3, "cast.drop_bad_seal") +
				 audience_counter(audience, 3, "cast.drop_unknown_cast"),
			 meddler.altered);
	assert_int_equal(audience_counter(audience, 3, "cast.drop_replayed"), meddler.altered - 1);
	audience_free(audience);
}

static double chance(struct random *random, unsigned int most_percent)
{
	return (double)random_below(random, 2) * (double)random_below(random, most_percent + 1) /
	       100;
}

static void run_a_bad_day(uint64_t seed)
{
	struct random random = random_seeded(seed);
	struct fixture_config config = {.seed = seed};

	config.hosts = 3 + random_below(&random, 10);
	config.rails = 1 + random_below(&random, 2);
	config.hosted = random_below(&random, 2);
	config.mtu = random_below(&random, 4) == 0 ? 9000 : 1500;
	struct audience *audience = audience_new(config, 1 + random_below(&random, 3 * MB));
	for (size_t i = 0; i < audience->count; i++) {
		for (unsigned int rail = 0; rail < config.rails; rail++) {
			struct wire_link *link = wire_link(audience_port(audience, i, rail));

			link->rate_bps = 100 * MB << random_below(&random, 8);
			link->delay_ns = random_below(&random, MILLISECOND_NS);
			link->loss = chance(&random, 10);
			link->reorder = chance(&random, 10);
			link->duplicate = chance(&random, 3);
			link->corrupt = chance(&random, 1);
		}
		audience->attendees[i].disk.cost_ns = 1 + random_below(&random, 2 * MILLISECOND_NS);
	}

	struct cast_request options = {.fanout = random_below(&random, 5)};
	options.unicast = random_below(&random, 5) == 0;
	const struct show *show = audience_start(audience, options);
	size_t victim = 1 + random_below(&random, audience->count - 1);
	fixture_run(audience->fixture, random_below(&random, 60 * MILLISECOND_NS));
	switch (random_below(&random, 4)) {
	case 0:
		audience_kill(audience, victim);
		break;
	case 1:
		audience->attendees[victim].fails_at = 0;
		break;
	case 2:
		wire_link(audience_port(audience, victim, 0))->blocks_multicast = true;
		/* fall through */
	default:
		victim = 0;
	}
	audience_wait(audience, show);
	audience_check(audience, show, victim);
	audience_free(audience);
}

static void every_healthy_member_gets_every_byte_on_a_bad_day(UNUSED void **state)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(30); seed++)
		run_a_bad_day(seed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_others_finish_when_a_member_dies),
		cmocka_unit_test(a_member_that_is_away_is_named),
		cmocka_unit_test(a_parent_that_refuses_or_whose_disk_fails_says_why),
		cmocka_unit_test(a_member_whose_disk_hangs_is_dropped),
		cmocka_unit_test(nobody_finishes_when_the_sender_stops),
		cmocka_unit_test(losing_the_last_packets_only_delays_it),
		cmocka_unit_test(altered_and_repeated_packets_change_nothing),
		cmocka_unit_test(every_healthy_member_gets_every_byte_on_a_bad_day),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

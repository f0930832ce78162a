/* Several paths: their sum, failover, and seeded schedules of faults. All times are simulated. */
#include "support/talk.h"
#include "support/test.h"

#define MBIT UINT64_C(1000000)
#define DELAY_NS (20 * MICROSECOND_NS)

static const struct talker endless = {.to_send = UINT64_MAX, .size = 32768};

static void shape(struct talk *talk, unsigned int rail, uint64_t mbit, uint64_t delay_ns)
{
	const struct wire_link link = {mbit * MBIT, .queue_bytes = 1 << 20, .delay_ns = delay_ns};

	fixture_shape(talk->fixture, rail, &link);
}

static struct talk *talk_on_rails(unsigned int rails, const uint64_t *mbit)
{
	struct talk *talk = talk_new((struct fixture_config){.rails = rails, .hosted = true});

	for (unsigned int rail = 0; rail < rails; rail++)
		shape(talk, rail, mbit[rail], DELAY_NS);
	talk->model.size = endless.size;
	return talk;
}

static uint64_t mbit_during(struct talk *talk, const struct talker *far, uint64_t duration_ns)
{
	uint64_t before = far->received_bytes;

	fixture_run(talk->fixture, duration_ns);
	return (far->received_bytes - before) * 8 * (SECOND_NS / MBIT) / duration_ns;
}

/* Frees the talk. */
static uint64_t steady_mbit(struct talk *talk)
{
	talk_open(talk, 0, "n2", 0, endless);
	fixture_run(talk->fixture, 50 * MILLISECOND_NS);

	uint64_t mbit = mbit_during(talk, talk_accepted(talk, 1), 150 * MILLISECOND_NS);

	assert_int_equal(talk_counter(talk, 0, "stream.resent_bytes"), 0);
	talk_free(talk);
	return mbit;
}

static void assert_sum(unsigned int rails, const uint64_t *mbit)
{
	uint64_t links = 0, apart = 0;

	for (unsigned int rail = 0; rail < rails; rail++) {
		links += mbit[rail];
		apart += steady_mbit(talk_on_rails(1, &mbit[rail]));
	}

	uint64_t together = steady_mbit(talk_on_rails(rails, mbit));

	print_message("%lu of %lu Mbit/s, simulated\n", together, links);
	/* Headers, with the preambles and gaps that a wire counts, take 7%. */
	assert_in_range(together, MAX(links * 88, apart * 97) / 100, links);
}

static void one_stream_gets_the_sum_of_the_rails(void **state UNUSED)
{
	assert_sum(2, (uint64_t[]){1000, 1000});
	assert_sum(4, (uint64_t[]){500, 500, 500, 500});
	assert_sum(2, (uint64_t[]){1000, 200});
}

static void a_rail_that_has_carried_only_a_handshake_is_used(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(2, (uint64_t[]){1000, 300});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = endless.size});
	struct talker *far = talk_accepted(talk, 1);

	fixture_run(talk->fixture, 2 * SECOND_NS);
	far->to_send = UINT64_MAX;
	talker_send(far);
	fixture_run(talk->fixture, 20 * MILLISECOND_NS);
	assert_in_range(mbit_during(talk, near, 50 * MILLISECOND_NS), 1150, 1300);
	talk_free(talk);
}

static void a_long_path_is_filled_without_flooding_the_port(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(1, (uint64_t[]){10000});

	shape(talk, 0, 10000, 1250 * MICROSECOND_NS);
	talk_open(talk, 0, "n2", 0, endless);
	fixture_run(talk->fixture, 100 * MILLISECOND_NS);
	assert_in_range(mbit_during(talk, talk_accepted(talk, 1), 30 * MILLISECOND_NS), 8000,
			10000);
	assert_int_equal(talk_counter(talk, 0, "net.drop_backlog"), 0);
	talk_free(talk);
}

static void an_answer_of_several_packets_carries_the_acknowledgement(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(1, (uint64_t[]){100000});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = 4000});

	talk->model = (struct talker){.size = 4000, .echoes = true};
	while (near->to_send < 100) {
		near->to_send++;
		talker_send(near);
		TALK_AWAIT(talk, near->received == near->to_send, 10 * MILLISECOND_NS);
	}
	assert_in_range(talk_counter(talk, 1, "tcp.acks"), 0, 10);
	talk_free(talk);
}

static void a_poor_rail_costs_nothing(void **state UNUSED)
{
	uint64_t alone = steady_mbit(talk_on_rails(1, (uint64_t[]){1000}));
	struct talk *talk = talk_on_rails(2, (uint64_t[]){10, 1000});

	shape(talk, 0, 10, 50 * DELAY_NS);
	assert_in_range(steady_mbit(talk), alone * 97 / 100, 1010);
}

static void a_rail_that_turns_slow_does_not_stall_the_stream(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(2, (uint64_t[]){1000, 1000});

	talk_open(talk, 0, "n2", 0, endless);
	fixture_run(talk->fixture, 50 * MILLISECOND_NS);
	shape(talk, 1, 5, DELAY_NS);
	assert_in_range(mbit_during(talk, talk_accepted(talk, 1), 200 * MILLISECOND_NS), 850, 1000);
	talk_free(talk);
}

static void a_stream_can_be_held_to_fewer_paths(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(2, (uint64_t[]){200, 200});

	stream_limit_paths(talk_open(talk, 0, "n2", 0, endless)->stream, 1);
	assert_in_range(mbit_during(talk, talk_accepted(talk, 1), 100 * MILLISECOND_NS), 150, 200);
	talk_free(talk);
}

static void a_silent_rail_costs_milliseconds_and_is_used_again(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(2, (uint64_t[]){50, 50});

	talk->model.size = 1000;
	talk_open(talk, 0, "n2", 0, (struct talker){.to_send = UINT64_MAX, .size = 1000});

	struct talker *far = talk_accepted(talk, 1);

	/* The second cut is long enough to end the path. */
	for (unsigned int rail = 0; rail < 2; rail++) {
		fixture_run(talk->fixture, 100 * MILLISECOND_NS);
		far->longest_pause_ns = 0;
		wire_set_state(talk_port(talk, 1, rail), WIRE_SILENT);
		assert_in_range(mbit_during(talk, far, rail * 3 * SECOND_NS + SECOND_NS / 2), 35,
				50);
		wire_set_state(talk_port(talk, 1, rail), WIRE_WHOLE);
		fixture_run(talk->fixture, 1500 * MILLISECOND_NS);
		assert_in_range(mbit_during(talk, far, 100 * MILLISECOND_NS), 80, 100);
		assert_in_range(far->longest_pause_ns, 0, 30 * MILLISECOND_NS);
	}
	assert_int_equal(talk_counter(talk, 0, "stream.paths_lost"), 1);
	talk_free(talk);
}

static void a_trickle_finds_a_dead_rail_and_opens_despite_one(void **state UNUSED)
{
	for (unsigned int run = 0; run < 4; run++) {
		struct talk *talk = talk_on_rails(2, (uint64_t[]){1000, 1000});
		struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = 1});

		talk->model = (struct talker){.size = 1, .echoes = true};
		if (run >= 2)
			fixture_run(talk->fixture, 100 * MILLISECOND_NS);
		wire_set_state(talk_port(talk, 1, run % 2), WIRE_SILENT);
		for (int i = 0; i < 50; i++) {
			near->to_send++;
			talker_send(near);
			TALK_AWAIT(talk, near->received == near->to_send, 30 * MILLISECOND_NS);
			fixture_run(talk->fixture, 100 * MILLISECOND_NS);
		}
		talk_free(talk);
	}
}

static void a_late_duplicate_never_touches_memory(void **state UNUSED)
{
	static uint8_t source[100000], region[sizeof(source)], zeros[sizeof(source)];
	struct talk *talk = talk_on_rails(2, (uint64_t[]){1000, 1000});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = endless.size});
	struct talker *far = talk_accepted(talk, 1);

	fixture_run(talk->fixture, 10 * MILLISECOND_NS);
	memset(source, 1, sizeof(source));
	shape(talk, 0, 1000, 200 * MILLISECOND_NS);
	stream_write(near->stream, source, sizeof(source),
		     stream_register(far->stream, region, sizeof(region), STAG_WRITE), 0);
	near->to_send = 1;
	talker_send(near);
	TALK_AWAIT(talk, far->received == 1, 50 * MILLISECOND_NS);
	assert_memory_equal(region, source, sizeof(source));
	memset(region, 0, sizeof(region));
	fixture_run(talk->fixture, 2 * SECOND_NS);
	assert_int_not_equal(talk_counter(talk, 1, "stream.drop_duplicate"), 0);
	assert_memory_equal(region, zeros, sizeof(zeros));
	talk_free(talk);
}

static void when_all_paths_die_everything_fails_in_time(void **state UNUSED)
{
	struct talk *talk = talk_on_rails(2, (uint64_t[]){100, 100});
	struct talker *near = talk_open(talk, 0, "n2", 0, endless);
	struct talker *far = talk_accepted(talk, 1);

	fixture_run(talk->fixture, 10 * MILLISECOND_NS);
	for (unsigned int rail = 0; rail < 2; rail++)
		wire_set_state(talk_port(talk, 0, rail), WIRE_SILENT);
	TALK_AWAIT(talk, near->cause != NULL && far->cause != NULL, 3300 * MILLISECOND_NS);
	talk_free(talk);
}

/* Behind a switch, n1 sees nothing of n2's link. */
static void a_peer_learns_soon_what_a_bounce_has_ended(void **state UNUSED)
{
	for (unsigned int opener = 0; opener < 2; opener++) {
		struct talk *talk = talk_new((struct fixture_config){.hosts = 3});
		struct talker *opened =
			talk_open(talk, opener, opener == 0 ? "n2" : "n1", 0, (struct talker){0});
		struct talker *accepted = talk_accepted(talk, 1);
		const struct talker *at_n1 = opener == 0 ? opened : accepted;

		fixture_run(talk->fixture, 50 * MILLISECOND_NS);
		wire_set_state(talk_port(talk, 1, 0), WIRE_NO_CARRIER);
		fixture_run(talk->fixture, 50 * MILLISECOND_NS);
		assert_null(at_n1->cause);
		wire_set_state(talk_port(talk, 1, 0), WIRE_WHOLE);
		TALK_AWAIT(talk, at_n1->cause != NULL, 300 * MILLISECOND_NS);
		assert_non_null(strstr(at_n1->cause, "has given this node up"));
		talk_free(talk);
	}
}

/* Retries are far apart by then, so the old association may die although the rail is mended. */
static void a_stream_opened_after_a_long_cut_does_not_inherit_it(void **state UNUSED)
{
	for (uint64_t cut_ms = 2600; cut_ms <= 3300; cut_ms += 50) {
		struct talk *talk = talk_new((struct fixture_config){.hosts = 3});
		const struct talker one = {.to_send = 1, .size = 1};

		talk->model = (struct talker){.size = 1, .echoes = true};
		wire_set_state(talk_port(talk, 1, 0), WIRE_SILENT);
		talk_open(talk, 0, "n2", 0, one);
		fixture_run(talk->fixture, cut_ms * MILLISECOND_NS);
		wire_set_state(talk_port(talk, 1, 0), WIRE_WHOLE);

		struct talker *late = talk_open(talk, 0, "n2", 0, one);

		fixture_run(talk->fixture, SECOND_NS);
		assert_null(late->cause);
		assert_int_equal(late->received, 1);
		talk_free(talk);
	}
}

static void disturb(struct talk *talk, bool *restarted)
{
	struct random *random = &talk->fixture->random;
	struct port *port = talk_port(talk, random_below(random, 2),
				      random_below(random, talk->fixture->config.rails));
	uint64_t event = random_below(random, 40);

	if (event == 0) {
		talk_stop(talk, 1);
		talk_start(talk, 1);
		*restarted = true;
	} else if (event < 24) {
		wire_set_state(port, event < 8	  ? WIRE_SILENT
				     : event < 10 ? WIRE_NO_CARRIER
						  : WIRE_WHOLE);
	} else {
		*wire_link(port) = (struct wire_link){
			.rate_bps = (10 * MBIT) << random_below(random, 8),
			.queue_bytes = 100000,
			.delay_ns = MICROSECOND_NS << random_below(random, 13),
			.loss = (double)random_below(random, 6) / 100,
			.reorder = (double)random_below(random, 3) / 20,
			.duplicate = (double)random_below(random, 2) / 50,
		};
	}
}

static bool is_settled(const struct talker *talker)
{
	return talker->cause != NULL || talker->received == talker->to_send;
}

static bool all_settled(const struct talk *talk, bool restarted)
{
	for (size_t i = 0; i < talk->opened_count; i++)
		if (!is_settled(talk->opened[i]))
			return false;
	for (size_t i = 0; i < talk->accepted_count && !restarted; i++)
		if (!is_settled(talk->accepted[i]))
			return false;
	return true;
}

/* The talkers check that each message comes once, whole and in order. Returns whether all came. */
static bool run_schedule(uint64_t seed)
{
	/* A third host makes each segment a rail. On a cable, hellos would give up first. */
	struct talk *talk = talk_new((struct fixture_config){
		.seed = seed, .hosts = 3, .rails = 1 + seed % 3, .hosted = seed / 3 % 2});
	struct random *random = &talk->fixture->random;
	bool restarted = false;

	talk->model =
		(struct talker){.to_send = 20, .size_limit = 60000, .ignores_room = seed % 5 == 0};
	for (int step = 0; step < 24; step++) {
		if (step % 4 == 0)
			talk_open(talk, 0, "n2", 0, talk->model);
		disturb(talk, &restarted);
		fixture_run(talk->fixture,
			    random_below(random, SECOND_NS >> random_below(random, 16)));
	}
	for (unsigned int i = 0; i < 2 * talk->fixture->config.rails; i++)
		wire_set_state(talk_port(talk, i % 2, i / 2), WIRE_WHOLE);
	if (!FIXTURE_RUN_UNTIL(talk->fixture, all_settled(talk, restarted), 9 * SECOND_NS))
		fail_msg("a stream hangs: repeat with WEFT_SEEDS=%lu", seed + 1);

	bool whole = talk_counter(talk, 0, "stream.associations_failed") == 0;

	for (unsigned int host = 0; host < 2; host++) {
		assert_int_equal(talk_counter(talk, host, "stream.drop_malformed"), 0);
		assert_int_equal(talk_counter(talk, host, "stream.drop_forged"), 0);
	}
	talk_free(talk);
	return whole;
}

static void under_any_faults_messages_arrive_once_or_an_error_does(void **state UNUSED)
{
	unsigned int seeds = fixture_seeds(150);
	unsigned int whole = 0;

	for (unsigned int seed = 0; seed < seeds; seed++)
		whole += run_schedule(seed);
	print_message("%u of %u schedules lost no association\n", whole, seeds);
	assert_true(whole >= seeds / 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_stream_gets_the_sum_of_the_rails),
		cmocka_unit_test(a_rail_that_has_carried_only_a_handshake_is_used),
		cmocka_unit_test(a_long_path_is_filled_without_flooding_the_port),
		cmocka_unit_test(an_answer_of_several_packets_carries_the_acknowledgement),
		cmocka_unit_test(a_poor_rail_costs_nothing),
		cmocka_unit_test(a_rail_that_turns_slow_does_not_stall_the_stream),
		cmocka_unit_test(a_stream_can_be_held_to_fewer_paths),
		cmocka_unit_test(a_silent_rail_costs_milliseconds_and_is_used_again),
		cmocka_unit_test(a_trickle_finds_a_dead_rail_and_opens_despite_one),
		cmocka_unit_test(a_late_duplicate_never_touches_memory),
		cmocka_unit_test(when_all_paths_die_everything_fails_in_time),
		cmocka_unit_test(a_peer_learns_soon_what_a_bounce_has_ended),
		cmocka_unit_test(a_stream_opened_after_a_long_cut_does_not_inherit_it),
		cmocka_unit_test(under_any_faults_messages_arrive_once_or_an_error_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Two of our own ends on a simulated wire. */
#include "test/support/fixture.h"
#include "test/support/tcp_user.h"
#include "test/support/test.h"

#define PORT 7200
#define MB UINT64_C(1000000)
#define GIGABIT UINT64_C(1000000000)

struct pair {
	struct fixture *fixture;
	struct tcp *tcps[2];
	struct tcp_user client;
	struct tcp_user server;
	struct tcp_address address;
};

static void pair_open(struct pair *pair, const struct fixture_config *config)
{
	struct fixture *fixture = fixture_new(config);

	*pair = (struct pair){
		.fixture = fixture,
		.tcps = {tcp_new(fixture->hosts[0].net), tcp_new(fixture->hosts[1].net)},
		.client.net = fixture->hosts[0].net,
		.server.net = fixture->hosts[1].net,
		.address = {fixture_endpoint(&fixture->hosts[1], 0), PORT, config->hosted, 0},
	};
	tcp_listen(pair->tcps[1], PORT, tcp_user_accept, &pair->server);
}

static void pair_connect(struct pair *pair, uint64_t up, uint64_t down)
{
	pair->client.to_write = up;
	pair->server.to_write = down;
	tcp_user_connect(&pair->client, pair->tcps[0], &pair->address);
}

static void pair_idle(struct pair *pair)
{
	pair->client.keeps_open = pair->server.keeps_open = true;
	pair_connect(pair, 0, 0);
	assert_true(FIXTURE_RUN_UNTIL(pair->fixture, pair->server.connected, SECOND_NS));
}

static void pair_free(struct pair *pair)
{
	tcp_user_abort(&pair->client);
	tcp_user_abort(&pair->server);
	tcp_free(pair->tcps[0]);
	tcp_free(pair->tcps[1]);
	fixture_free(pair->fixture);
}

static bool got_all(const struct tcp_user *user, const struct tcp_user *from)
{
	return user->closed && user->cause == NULL && user->finished && !user->garbled &&
	       user->received == from->to_write;
}

static bool pair_completes(struct pair *pair, uint64_t limit_ns)
{
	FIXTURE_RUN_UNTIL(pair->fixture, pair->client.closed && pair->server.closed, limit_ns);
	return got_all(&pair->client, &pair->server) && got_all(&pair->server, &pair->client);
}

static uint64_t counter(const struct pair *pair, unsigned int host, const char *name)
{
	return fixture_counter(&pair->fixture->hosts[host], name);
}

static struct port *port_of(const struct pair *pair, unsigned int host)
{
	return pair->fixture->hosts[host].ports[0];
}

/* Sequence numbers and timestamps start from this, so both wrap within 50 bytes or ms. */
static void fill_near_wrap(struct random *random, void *bytes, size_t length)
{
	uint64_t word = UINT64_MAX - random->state++ % 50;

	memcpy(bytes, &word, MIN(length, sizeof(word)));
}

static double sometimes(struct random *random, unsigned int percent_max)
{
	return random_below(random, 2) ? 0 : (double)random_below(random, percent_max + 1) / 100;
}

static void pause_at_random(struct pair *pair, struct random *random)
{
	for (int i = 0; i < 20; i++) {
		fixture_run(pair->fixture, random_below(random, 3 * MILLISECOND_NS));
		if (pair->server.connection != NULL)
			tcp_pause(pair->server.connection, i % 2 == 0);
	}
}

static void run_seed(uint64_t seed)
{
	struct random random = random_seeded(seed);
	struct fixture_config config = {
		.seed = seed, .hosted = seed % 2, .no_offloads = seed % 3 == 0};
	struct pair pair;

	config.mtu = seed % 7 == 0 ? 9000 : 1500;
	config.link.rate_bps = 100 * MB << random_below(&random, 8);
	config.link.queue_bytes = 70000 << random_below(&random, 5);
	config.link.delay_ns = 2 * MICROSECOND_NS << random_below(&random, 11);
	config.link.loss = sometimes(&random, 15);
	config.link.reorder = sometimes(&random, 20);
	config.link.duplicate = sometimes(&random, 5);
	config.link.corrupt = sometimes(&random, 2);
	pair_open(&pair, &config);
	if (seed % 5 < 2)
		for (int i = 0; i < 2; i++)
			pair.fixture->hosts[i].loop->random.fill = fill_near_wrap;
	if (random_below(&random, 2))
		pair.client.sizes = pair.server.sizes = &random;
	pair_connect(&pair, random_below(&random, MB), random_below(&random, 3) * MB / 7);
	if (random_below(&random, 2))
		pause_at_random(&pair, &random);
	if (!pair_completes(&pair, 20 * SECOND_NS))
		fail_msg("seed %" PRIu64 " fails: WEFT_SEEDS=%" PRIu64 " unit_tcp_pair", seed,
			 seed);
	pair_free(&pair);
}

static void bytes_survive_any_mix_of_faults(void **state UNUSED)
{
	for (uint64_t seed = 1; seed <= fixture_seeds(210); seed++)
		run_seed(seed);
}

static void fill_link(bool in_udp, double loss)
{
	struct fixture_config config = {
		.hosted = in_udp, .link = {.rate_bps = GIGABIT, .delay_ns = 20000, .loss = loss}};
	const uint64_t size = 25 * MB;
	struct pair pair;

	pair_open(&pair, &config);

	uint64_t began_ns = pair.fixture->timers.now_ns;

	pair_connect(&pair, size, 0);
	assert_true(pair_completes(&pair, SECOND_NS));

	double ideal_ns = (double)size * 8 * 1538 / (in_udp ? 1436 : 1448) / (1 - loss);
	uint64_t took_ns = pair.fixture->timers.now_ns - began_ns;

	assert_in_range(took_ns, 0.99 * ideal_ns, 1.04 * ideal_ns);
	assert_in_range(counter(&pair, 0, "tcp.retransmits"), 0,
			wire_counts(port_of(&pair, 1))->lost * 11 / 10 + 2);
	assert_int_equal(counter(&pair, 0, "tcp.timeouts"), 0);
	pair_free(&pair);
}

static void random_loss_costs_only_the_lost_packets(void **state UNUSED)
{
	for (int in_udp = 0; in_udp < 2; in_udp++) {
		fill_link(in_udp, 0);
		fill_link(in_udp, 0.01);
		fill_link(in_udp, 0.05);
	}
}

static bool drop_one(void *context, const uint8_t *frame UNUSED, size_t length)
{
	bool *armed = context;
	bool drops = *armed && length > 100;

	*armed &= !drops;
	return !drops;
}

static void a_lost_last_segment_is_repaired_within_a_millisecond(void **state UNUSED)
{
	for (int fin_follows = 0; fin_follows < 2; fin_follows++) {
		struct pair pair;
		bool armed = true;

		pair_open(&pair, &(struct fixture_config){.hosted = true});
		pair_idle(&pair);
		wire_tap(port_of(&pair, 1), WIRE_RECEIVED, drop_one, &armed);
		pair.client.to_write = 200;
		pair.client.keeps_open = !fin_follows;
		tcp_user_write(&pair.client);
		assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received == 200,
					      MILLISECOND_NS));
		assert_int_equal(counter(&pair, 0, "tcp.probes"), 1);
		pair_free(&pair);
	}
}

static void replies_carry_the_acknowledgements(void **state UNUSED)
{
	struct pair pair;
	struct tcp_user *users[] = {&pair.client, &pair.server};

	pair_open(&pair, &(struct fixture_config){0});
	pair_idle(&pair);
	for (int turn = 0; turn < 100; turn++) {
		users[turn % 2]->to_write += 64;
		tcp_user_write(users[turn % 2]);
		fixture_run(pair.fixture, 50 * MICROSECOND_NS);
	}
	assert_int_equal(pair.client.received, 50 * 64);
	assert_int_equal(counter(&pair, 0, "tcp.acks") + counter(&pair, 1, "tcp.acks"), 1);
	pair_free(&pair);
}

static void a_reader_may_stall_for_minutes(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){.link = {.rate_bps = GIGABIT, .loss = 0.05}});
	pair_connect(&pair, 3 * MB, 0);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received > 0, SECOND_NS));
	tcp_pause(pair.server.connection, true);
	fixture_run(pair.fixture, 180 * SECOND_NS);
	assert_in_range(pair.client.written, 1, MB);
	assert_int_equal(counter(&pair, 0, "tcp.mtu_cuts"), 0);
	tcp_pause(pair.server.connection, false);
	assert_true(pair_completes(&pair, SECOND_NS));
	pair_free(&pair);
}

static void keepalive_keeps_a_quiet_peer_and_finds_a_vanished_one(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){0});
	pair_idle(&pair);
	fixture_run(pair.fixture, 300 * SECOND_NS);
	assert_false(pair.client.closed || pair.server.closed);
	wire_set_state(port_of(&pair, 1), WIRE_SILENT);
	pair.client.to_write = MB;
	tcp_user_write(&pair.client);
	fixture_run(pair.fixture, 31 * SECOND_NS);
	assert_string_equal(pair.client.cause, "the peer has been silent for 30 s");
	assert_string_equal(pair.server.cause, "the peer has been silent for 30 s");
	pair_free(&pair);
}

static void a_mended_cable_is_used_within_a_second(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){.hosted = true});
	pair_connect(&pair, 5 * MB, 5 * MB);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received > MB, SECOND_NS));
	wire_set_state(port_of(&pair, 1), WIRE_SILENT);
	fixture_run(pair.fixture, 20 * SECOND_NS);
	wire_set_state(port_of(&pair, 1), WIRE_WHOLE);
	assert_true(pair_completes(&pair, SECOND_NS));
	assert_int_equal(counter(&pair, 0, "tcp.mtu_cuts"), 0);
	pair_free(&pair);
}

static void expect_connect_to_fail(struct pair *pair, const char *cause, uint64_t limit_ns)
{
	pair->client = (struct tcp_user){.net = pair->client.net};
	pair_connect(pair, 1, 0);
	assert_false(pair->client.closed);
	assert_true(FIXTURE_RUN_UNTIL(pair->fixture, pair->client.closed, limit_ns));
	assert_non_null(strstr(pair->client.cause, cause));
}

static void a_failed_connect_names_its_cause(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){.hosted = true});
	pair.address.tcp_port++;
	expect_connect_to_fail(&pair, "refused", MILLISECOND_NS);
	wire_set_state(port_of(&pair, 1), WIRE_SILENT);
	expect_connect_to_fail(&pair, "no answer", 6 * SECOND_NS);
	pair.address.in_udp = false;
	expect_connect_to_fail(&pair, "only UDP", MILLISECOND_NS);
	pair_free(&pair);
}

static void an_abort_resets_the_peer(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){.link = {.rate_bps = GIGABIT, .loss = 0.1}});
	pair_connect(&pair, 5 * MB, 5 * MB);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received > MB, SECOND_NS));
	tcp_user_abort(&pair.client);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.closed, SECOND_NS));
	assert_string_equal(pair.server.cause, "the peer reset the connection");
	pair_free(&pair);
}

static void a_close_delivers_what_is_queued_and_then_gives_up(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){0});
	pair_idle(&pair);
	pair.client.to_write = 20000;
	tcp_user_write(&pair.client);
	tcp_close(pair.client.connection);
	pair.client.connection = NULL;
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.finished, SECOND_NS));
	assert_int_equal(pair.server.received, 20000);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.closed, 11 * SECOND_NS));
	assert_false(pair.client.closed);
	pair_free(&pair);
}

static void a_path_that_drops_large_packets_gets_small_ones(void **state UNUSED)
{
	struct pair pair;

	pair_open(&pair, &(struct fixture_config){.hosted = true, .mtu = 9000});
	wire_link(port_of(&pair, 1))->mtu = 1500;
	pair_connect(&pair, MB, 0);
	assert_true(pair_completes(&pair, 5 * SECOND_NS));
	assert_int_equal(counter(&pair, 0, "tcp.mtu_cuts"), 1);
	pair_free(&pair);
}

/* Each timeout sends the small segments again, and their SACKs look like progress. */
static void write_large_then_small(struct pair *pair, uint16_t path_mtu)
{
	pair_open(pair, &(struct fixture_config){.hosted = true, .mtu = 9000});
	pair_idle(pair);
	wire_link(port_of(pair, 1))->mtu = path_mtu;
	pair->client.to_write = 4000;
	for (int i = 0; i < 20; i++, pair->client.to_write += 10) {
		tcp_user_write(&pair->client);
		fixture_run(pair->fixture, 10 * MICROSECOND_NS);
	}
}

static void small_packets_that_pass_do_not_hide_that_large_ones_vanish(void **state UNUSED)
{
	struct pair pair;

	write_large_then_small(&pair, 1500);
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received == pair.client.written,
				      5 * SECOND_NS));
	assert_int_equal(counter(&pair, 0, "tcp.mtu_cuts"), 1);
	pair_free(&pair);
}

static void timeouts_back_off_although_small_packets_pass(void **state UNUSED)
{
	struct pair pair;

	write_large_then_small(&pair, 100);
	fixture_run(pair.fixture, 2 * SECOND_NS);
	assert_in_range(counter(&pair, 0, "tcp.timeouts"), 1, 8); /* 250 ms apart */
	pair_free(&pair);
}

static void starve_sender(bool in_udp, uint16_t mtu)
{
	struct fixture_config config = {
		.hosted = in_udp, .mtu = mtu, .small_bytes = MB, .large_bytes = MB};
	struct rte_mbuf *hoard = NULL;
	struct pair pair;

	pair_open(&pair, &config);
	pair_idle(&pair);
	pair.client.to_write = 40000;
	tcp_user_write(&pair.client);
	for (size_t room = POOL_LARGE_ROOM; room > 1; room /= 32) {
		for (struct rte_mbuf *mbuf; (mbuf = pool_take(pair.fixture->hosts[0].pools, room));
		     hoard = mbuf)
			mbuf->next = hoard;
	}
	fixture_run(pair.fixture, MILLISECOND_NS / 4);
	assert_in_range(pair.server.received, 1, POOL_SMALL_ROOM);
	for (struct rte_mbuf *next; hoard != NULL; hoard = next) {
		next = hoard->next;
		hoard->next = NULL;
		rte_pktmbuf_free(hoard);
	}
	assert_true(FIXTURE_RUN_UNTIL(pair.fixture, pair.server.received == 40000, SECOND_NS));
	assert_false(pair.server.garbled);
	assert_true(counter(&pair, 0, "tcp.no_buffer") > 0);
	pair_free(&pair);
}

static void dry_pools_only_delay(void **state UNUSED)
{
	for (int in_udp = 0; in_udp < 2; in_udp++) {
		starve_sender(in_udp, 1500);
		starve_sender(in_udp, 9000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_survive_any_mix_of_faults),
		cmocka_unit_test(random_loss_costs_only_the_lost_packets),
		cmocka_unit_test(a_lost_last_segment_is_repaired_within_a_millisecond),
		cmocka_unit_test(replies_carry_the_acknowledgements),
		cmocka_unit_test(a_reader_may_stall_for_minutes),
		cmocka_unit_test(keepalive_keeps_a_quiet_peer_and_finds_a_vanished_one),
		cmocka_unit_test(a_mended_cable_is_used_within_a_second),
		cmocka_unit_test(a_failed_connect_names_its_cause),
		cmocka_unit_test(an_abort_resets_the_peer),
		cmocka_unit_test(a_close_delivers_what_is_queued_and_then_gives_up),
		cmocka_unit_test(a_path_that_drops_large_packets_gets_small_ones),
		cmocka_unit_test(small_packets_that_pass_do_not_hide_that_large_ones_vanish),
		cmocka_unit_test(timeouts_back_off_although_small_packets_pass),
		cmocka_unit_test(dry_pools_only_delay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

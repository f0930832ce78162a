/* Single segments in, and what comes back. */
#include "tcp/connection.h"
#include "test/support/tcp_script.h"
#include "test/support/test.h"

#define ACK RTE_TCP_ACK_FLAG
#define FIN RTE_TCP_FIN_FLAG
#define RST RTE_TCP_RST_FLAG
#define SYN RTE_TCP_SYN_FLAG
#define CHALLENGE_GAP_NS (200 * MILLISECOND_NS)

static void send_data(struct script *script, uint32_t start, uint32_t end)
{
	SEND(script, .sequence = start, .ack = 1, .flags = ACK, .length = end - start);
}

static void expect_only(const struct script *script, uint8_t flags, uint32_t sequence, uint32_t ack)
{
	assert_int_equal(script->heard_count, 1);
	assert_int_equal(script->heard[0].flags & ~RTE_TCP_PSH_FLAG, flags);
	assert_int_equal(script->heard[0].sequence, sequence);
	if (flags & ACK)
		assert_int_equal(script->heard[0].ack, ack);
}

#define EXPECT_SACKS(script, ...)                                                      \
	do {                                                                           \
		const struct sack_block sacks_[] = {__VA_ARGS__};                      \
		assert_int_equal((script)->heard[0].sack_count, ARRAY_SIZE(sacks_));   \
		assert_memory_equal((script)->heard[0].sacks, sacks_, sizeof(sacks_)); \
	} while (0)

static void gaps_are_reported_newest_first_and_duplicates_once(void **state)
{
	struct script *script = *state;

	send_data(script, 101, 201);
	send_data(script, 301, 401);
	EXPECT_SACKS(script, {301, 401}, {101, 201});
	send_data(script, 101, 151);
	EXPECT_SACKS(script, {101, 151}, {101, 201}, {301, 401});
	send_data(script, 151, 351);
	EXPECT_SACKS(script, {101, 401});
	assert_int_equal(script->user.received, 0);
	send_data(script, 1, 121);
	expect_only(script, ACK, 1, 401);
	assert_int_equal(script->heard[0].sack_count, 0);
	send_data(script, 391, 411);
	EXPECT_SACKS(script, {391, 401});
	assert_int_equal(script->user.received, 410);
}

static void only_the_holes_are_sent_again(void **state)
{
	struct script *script = *state;
	struct sack_block sacks[] = {{5001, 8001}, {2001, 4001}};

	script_write(script, 8);
	assert_int_equal(script->heard_count, 8);
	SEND(script, .sequence = 1, .ack = 1001, .flags = ACK, .sacks = sacks, .sack_count = 2);
	assert_int_equal(script->heard_count, 2);
	assert_int_equal(script->heard[0].sequence, 1001);
	assert_int_equal(script->heard[1].sequence, 4001);
}

static void a_sack_that_is_taken_back_is_survived(void **state)
{
	struct script *script = *state;
	struct sack_block sack = {1001, 3001};

	script_write(script, 3);
	SEND(script, .sequence = 1, .ack = 1, .flags = ACK, .sacks = &sack, .sack_count = 1);
	SEND(script, .sequence = 1, .ack = 1001, .flags = ACK);
	script->heard_count = 0;
	assert_true(FIXTURE_RUN_UNTIL(script->fixture, script->heard_count == 3, SECOND_NS));
	assert_int_equal(script->heard[1].sequence, 1001);
	assert_int_equal(script->heard[2].sequence, 2001);
}

static void a_peer_that_delays_its_acks_soon_gets_no_probes(void **state)
{
	struct script *script = *state;

	for (uint32_t start = 1; start < 20 * SCRIPT_MSS; start += SCRIPT_MSS) {
		struct sack_block duplicate = {start, start + SCRIPT_MSS};

		script_write(script, 1);
		script->heard_count = 0;

		bool probed = FIXTURE_RUN_UNTIL(script->fixture, script->heard_count > 0,
						40 * MILLISECOND_NS);

		SEND(script, .sequence = 1, .ack = start + SCRIPT_MSS, .flags = ACK,
		     .sacks = &duplicate, .sack_count = probed);
	}
	assert_in_range(script_counter(script, "tcp.probes"), 1, 8);
	assert_int_equal(script_counter(script, "tcp.timeouts"), 0);
}

/* The handshake is slow, and whatever is answered later will be answered at once. */
static void lose_segments_after(struct script *script, uint64_t handshake_ns, size_t segments)
{
	script_send_syn(script);
	script_wait(script, handshake_ns);
	SEND(script, .sequence = 1, .ack = 1, .flags = ACK);
	script_write(script, segments);
}

static uint64_t retries(const struct script *script)
{
	return script_counter(script, "tcp.probes") + script_counter(script, "tcp.timeouts");
}

/* Waits for TCP's next try, and then reports the last `segments` that it has sent. */
static void answer_retry(struct script *script, uint32_t segments)
{
	uint64_t before = retries(script);

	while (retries(script) == before)
		script_wait(script, 100 * MICROSECOND_NS);
	script_wait(script, 500 * MICROSECOND_NS);

	uint32_t end = 1 + tcp_info(script->user.connection).sent;
	struct sack_block arrived = {end - segments * SCRIPT_MSS, end};

	SEND(script, .sequence = 1, .ack = 1, .flags = ACK, .sacks = &arrived, .sack_count = 1);
}

static void a_probe_on_a_shortened_path_shows_the_gap_before_it(void **state)
{
	struct script *script = *state;

	lose_segments_after(script, 3 * MILLISECOND_NS, 8);
	answer_retry(script, 1);
	assert_true(script->heard_count > 0);
	assert_int_equal(script->heard[0].sequence, 1);
}

static void probes_on_a_shortened_path_do_not_put_off_the_timeout(void **state)
{
	struct script *script = *state;
	const uint32_t segments = 24;

	/* So slow that it gives no RTT, and the probes are 20 ms apart. */
	lose_segments_after(script, 9 * MILLISECOND_NS, segments);
	for (uint32_t i = 1; i < segments && script_counter(script, "tcp.timeouts") == 0; i++)
		answer_retry(script, i);
	assert_int_equal(script_counter(script, "tcp.timeouts"), 1);
}

static void a_probe_that_found_no_buffer_holds_nothing_back(void **state)
{
	struct script *script = *state;
	struct rte_mbuf *hoard = NULL;

	script_write(script, 1);
	for (struct rte_mbuf *mbuf; (mbuf = pool_take_urgent(net_pools(script->user.net)));) {
		mbuf->next = hoard;
		hoard = mbuf;
	}
	script_wait(script, 40 * MILLISECOND_NS);
	assert_true(script_counter(script, "tcp.no_buffer") > 0);
	for (struct rte_mbuf *next; hoard != NULL; hoard = next) {
		next = hoard->next;
		rte_pktmbuf_free_seg(hoard);
	}
	SEND(script, .sequence = 1, .ack = 1 + SCRIPT_MSS, .flags = ACK);
	script_write(script, 4);
	assert_int_equal(tcp_info(script->user.connection).sent, 5 * SCRIPT_MSS);
}

static void guessed_segments_are_challenged_and_change_nothing(void **state)
{
	struct script *script = *state;
	const struct segment guesses[] = {
		{.sequence = 2, .flags = RST},
		{.sequence = 1, .flags = SYN},
		{.sequence = 1, .ack = 2, .flags = ACK, .length = 10},
		{.sequence = 1, .ack = 1U << 31, .flags = ACK, .length = 10},
		{.sequence = 1 << 30, .ack = 1, .flags = ACK | FIN, .length = 10},
		{.sequence = 1,
		 .ack = 1,
		 .flags = ACK,
		 .length = 10,
		 .options.timestamps = true,
		 .timestamp = UINT32_MAX},
	};

	for (size_t i = 0; i < ARRAY_SIZE(guesses); i++) {
		script_send(script, guesses[i]);
		expect_only(script, ACK, 1, 1);
		script_send(script, guesses[i]);
		assert_int_equal(script->heard_count, 0);
		script_wait(script, CHALLENGE_GAP_NS);
	}
	SEND(script, .sequence = 1 << 30, .flags = RST);
	assert_int_equal(script->heard_count, 0);
	assert_false(script->user.received > 0 || script->user.closed);
	SEND(script, .sequence = 1, .flags = RST);
	assert_true(script->user.closed);
}

static void a_fin_waits_for_the_gap_before_it_and_ends_the_data(void **state)
{
	struct script *script = *state;

	SEND(script, .sequence = 101, .ack = 1, .flags = ACK | FIN, .length = 100);
	send_data(script, 201, 301);
	assert_false(script->user.finished);
	send_data(script, 1, 101);
	expect_only(script, ACK, 1, 202);
	assert_true(script->user.finished);
	assert_int_equal(script->user.received, 200);
}

static void time_wait_answers_a_repeated_fin_and_yields_to_a_new_syn(void **state)
{
	struct script *script = *state;

	tcp_shutdown(script->user.connection);
	SEND(script, .sequence = 1, .ack = 1, .flags = ACK | FIN);
	SEND(script, .sequence = 2, .ack = 2, .flags = ACK);
	assert_true(script->user.closed && script->user.cause == NULL);
	SEND(script, .sequence = 2, .flags = RST);
	for (int i = 0; i < 3; i++) {
		script_wait(script, 1500 * MILLISECOND_NS);
		SEND(script, .sequence = 1, .ack = 2, .flags = ACK | FIN);
		expect_only(script, ACK, 2, 2);
	}
	script_send_syn(script);
	expect_only(script, ACK, 2, 2);

	uint32_t old_initial = script->our_initial;

	script->peer_initial += 5000;
	script_send_syn(script);
	expect_only(script, SYN | ACK, 0, 1);
	assert_in_range(script->our_initial - old_initial, 2, 1 << 20);
}

static void a_guessed_reset_does_not_end_a_handshake(void **state)
{
	struct script *script = *state;

	script_send_syn(script);
	SEND(script, .sequence = 2, .flags = RST);
	expect_only(script, ACK, 1, 1);
	SEND(script, .sequence = 1, .ack = 1, .flags = ACK);
	assert_true(script->user.connected);
}

static void data_without_the_ack_bit_is_dropped_in_silence(void **state)
{
	struct script *script = *state;

	SEND(script, .sequence = 1, .length = 10);
	assert_int_equal(script->heard_count + script->user.received, 0);
}

static void no_syn_is_sent_to_more_than_one_host(void **state)
{
	static const uint32_t addresses[] = {INADDR_ANY, INADDR_ALLHOSTS_GROUP, INADDR_BROADCAST};
	struct script *script = *state;

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		struct tcp_address to = {.endpoint.address = htonl(addresses[i]), .tcp_port = 1};
		struct tcp_user user = {.net = script->user.net};

		tcp_user_connect(&user, script->tcp, &to);
		script_wait(script, MILLISECOND_NS);
		assert_true(user.closed);
		assert_string_equal(user.cause, "the address is not that of one host");
	}
}

static void a_router_that_reports_a_smaller_mtu_is_believed_only_about_our_data(void **state)
{
	struct script *script = *state;

	script_write(script, 1);
	recovery_on_too_big(script->user.connection, script->our_initial + 1001, 576);
	assert_int_equal(tcp_mss(script->user.connection), SCRIPT_MSS);
	recovery_on_too_big(script->user.connection, script->our_initial + 1, 576);
	script_wait(script, 100 * MICROSECOND_NS);
	assert_int_equal(script->heard_count, 2);
	assert_int_equal(script->heard[0].length, 524);
	recovery_on_too_big(script->user.connection, script->our_initial + 1, 0);
	assert_int_equal(tcp_mss(script->user.connection), MSS_MIN);
}

static void a_flood_of_syns_is_bounded_and_locks_nobody_out(void **state)
{
	struct script *script = *state;

	for (; script->peer_port <= 3000; script->peer_port++)
		script_send_syn(script);
	assert_int_equal(HASH_COUNT(script->tcp->connections), 1024);
	script_send_syn(script);
	expect_only(script, SYN | ACK, 0, 1);
	script->our_initial ^= 1;
	SEND(script, .sequence = 1, .ack = 1, .flags = ACK);
	assert_false(script->user.connected);
	script->our_initial ^= 1;
	send_data(script, 1, 101);
	send_data(script, 201, 301);
	assert_int_equal(script->user.received, 100);
	EXPECT_SACKS(script, {201, 301});
	script_wait(script, 6 * SECOND_NS);
	assert_int_equal(HASH_COUNT(script->tcp->connections), 1);
}

static void both_ends_may_open_at_once(void **state)
{
	struct script *script = *state;
	struct tcp_address to = {fixture_endpoint(&script->fixture->hosts[1], 0), 1, false, 0};

	tcp_user_connect(&script->user, script->tcp, &to);
	script_wait(script, MILLISECOND_NS);
	expect_only(script, SYN, 0, 0);

	uint16_t port = script->heard[0].source_port;

	SEND(script, .destination_port = port, .flags = SYN);
	expect_only(script, SYN | ACK, 0, 1);
	SEND(script, .destination_port = port, .ack = 1, .flags = SYN | ACK);
	assert_true(script->user.connected);
}

static void strays_are_reset_but_resets_are_not(void **state)
{
	struct script *script = *state;

	SEND(script, .destination_port = 9, .flags = SYN);
	expect_only(script, RST | ACK, 0, 1);
	SEND(script, .ack = 77, .flags = ACK);
	expect_only(script, RST, 77, 0);
	SEND(script, .flags = RST);
	assert_int_equal(script->heard_count, 0);
	SEND(script, .flags = FIN);
	assert_int_equal(script->heard_count, 0);
	SEND(script, .destination_port = 9, .flags = FIN);
	expect_only(script, RST | ACK, 0, 1);
}

static void a_segment_may_be_split_over_two_mbufs_anywhere(void **state)
{
	struct script *script = *state;
	struct tcp_connection *connection = script->user.connection;
	const size_t length = 40;
	uint8_t bytes[TCP_HEADER_MAX + 40];

	for (size_t cut = 0; cut <= sizeof(struct rte_tcp_hdr) + TCP_TIMESTAMP_SIZE + length;
	     cut++) {
		struct sack_block sacks[DATAGRAM_SACKS_MAX];
		struct segment segment = {
			.sequence = script->peer_initial + 1 + cut * length,
			.ack = script->our_initial + 1,
			.flags = ACK,
			.options.timestamps = true,
			.sacks = sacks,
		};
		size_t size = segment_encode(&segment, false, bytes) + length;
		struct rte_mbuf tail = {.buf_addr = bytes + cut, .data_len = size - cut};
		struct rte_mbuf head = {
			.buf_addr = bytes, .data_len = cut, .pkt_len = size, .next = &tail};

		memcpy(bytes + size - length, tcp_user_pattern(cut * length), length);
		assert_true(segment_decode_ip(&segment,
					      &(struct ip_segment){.mbuf = &head, .length = size}));
		input_segment(connection, &segment);
		assert_int_equal(script->user.received, (cut + 1) * length);
	}
}

/* Near enough to the truth to pass the checks often, with SACK blocks that make no sense. */
static void random_segments_never_garble_the_stream(void **state)
{
	struct script *script = *state;
	struct random *random = &script->fixture->random;

	script->user.to_write = UINT32_MAX;
	tcp_user_write(&script->user);
	for (unsigned int i = 0; i < 100 * fixture_seeds(100); i++) {
		uint32_t acknowledged = tcp_info(script->user.connection).acknowledged;
		struct sack_block sacks[OPTION_SACKS_MAX];

		for (size_t j = 0; j < ARRAY_SIZE(sacks); j++)
			sacks[j] =
				(struct sack_block){acknowledged + random_below(random, 9000) - 500,
						    acknowledged + random_below(random, 9000)};
		tcp_pause(script->user.connection, random_below(random, 4) == 0);
		SEND(script,
		     .sequence =
			     MAX(script->user.received + random_below(random, 3000), 1001) - 1000,
		     .ack = acknowledged + random_below(random, 2000) - 500, .flags = ACK,
		     .window = random_below(random, 9000), .length = random_below(random, 1400),
		     .sacks = sacks, .sack_count = random_below(random, ARRAY_SIZE(sacks) + 1));
	}
	assert_true(script->user.received > 100000);
}

static void broken_headers_are_refused(void **state UNUSED)
{
	struct sack_block sacks[DATAGRAM_SACKS_MAX] = {0};
	struct segment segment = {.options.timestamps = true, .sacks = sacks, .sack_count = 2};
	uint8_t bytes[128];
	size_t size = segment_encode(&segment, true, bytes);
	struct datagram datagram = {.data = bytes};

	for (; datagram.length < size; datagram.length++)
		assert_false(segment_decode_datagram(&segment, &datagram));
	assert_true(segment_decode_datagram(&segment, &datagram));
	for (unsigned int option_size = 0; option_size < 256;
	     option_size += option_size == 1 ? 10 : 1) {
		bytes[size - 9] = option_size;
		assert_false(segment_decode_datagram(&segment, &datagram));
	}
}

#define LISTENING(test) cmocka_unit_test_setup_teardown(test, script_listen, script_free)
#define CONNECTED(test) cmocka_unit_test_setup_teardown(test, script_connect, script_free)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CONNECTED(gaps_are_reported_newest_first_and_duplicates_once),
		CONNECTED(only_the_holes_are_sent_again),
		CONNECTED(a_sack_that_is_taken_back_is_survived),
		CONNECTED(a_peer_that_delays_its_acks_soon_gets_no_probes),
		LISTENING(a_probe_on_a_shortened_path_shows_the_gap_before_it),
		LISTENING(probes_on_a_shortened_path_do_not_put_off_the_timeout),
		CONNECTED(a_probe_that_found_no_buffer_holds_nothing_back),
		CONNECTED(guessed_segments_are_challenged_and_change_nothing),
		CONNECTED(a_fin_waits_for_the_gap_before_it_and_ends_the_data),
		CONNECTED(time_wait_answers_a_repeated_fin_and_yields_to_a_new_syn),
		CONNECTED(a_router_that_reports_a_smaller_mtu_is_believed_only_about_our_data),
		LISTENING(a_flood_of_syns_is_bounded_and_locks_nobody_out),
		LISTENING(a_guessed_reset_does_not_end_a_handshake),
		CONNECTED(data_without_the_ack_bit_is_dropped_in_silence),
		LISTENING(no_syn_is_sent_to_more_than_one_host),
		LISTENING(both_ends_may_open_at_once),
		LISTENING(strays_are_reset_but_resets_are_not),
		CONNECTED(a_segment_may_be_split_over_two_mbufs_anywhere),
		CONNECTED(random_segments_never_garble_the_stream),
		cmocka_unit_test(broken_headers_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

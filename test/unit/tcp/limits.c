/* What a peer can make TCP hold, and how small it can make its segments. */
#include "base/memory.h"
#include "support/limit.h"
#include "support/tcp_script.h"
#include "support/test.h"

#define ACK RTE_TCP_ACK_FLAG
#define FIRST_WINDOW (256 << 10)
#define WINDOW_UNIT 512 /* of the scaled field */

/* Returns whether TCP kept the byte, which must lie behind a gap. */
static bool offer_byte(struct script *script, uint16_t port, uint32_t sequence)
{
	uint64_t before = script_counter(script, "tcp.out_of_order");

	SEND(script, .destination_port = port, .sequence = sequence, .ack = 1, .flags = ACK,
	     .length = 1);
	return script_counter(script, "tcp.out_of_order") > before;
}

static void send_until(struct script *script, uint32_t bytes)
{
	while (script->user.received < bytes) {
		uint32_t received = script->user.received;

		SEND(script, .sequence = received + 1, .ack = 1, .flags = ACK,
		     .length = MIN(bytes - received, SCRIPT_MSS));
		assert_true(script->user.received > received);
	}
}

static void the_window_grows_from_256_kib_to_16_mib(void **state)
{
	struct script *script = *state;
	const uint32_t sent = 9 * MIB;

	assert_true(offer_byte(script, SCRIPT_PORT, FIRST_WINDOW));
	assert_false(offer_byte(script, SCRIPT_PORT, FIRST_WINDOW + WINDOW_UNIT));
	send_until(script, sent);
	assert_true(offer_byte(script, SCRIPT_PORT, sent + 16 * MIB));
	assert_false(offer_byte(script, SCRIPT_PORT, sent + 16 * MIB + 1));
}

static size_t leave_gaps(size_t count, bool rising)
{
	struct script *script;
	size_t kept = 0;

	assert_int_equal(script_connect((void **)&script), 0);
	for (size_t i = 0; i < count; i++)
		kept += offer_byte(script, SCRIPT_PORT, 3 * (rising ? i + 1 : count - i));
	assert_int_equal(script_counter(script, "tcp.drop_no_room"), count - kept);
	/* A byte that makes no new gap is kept all the same. */
	assert_true(offer_byte(script, SCRIPT_PORT, 3 * (count / 2) + 1));
	send_until(script, 3 * count);
	script_free((void **)&script);
	return kept;
}

static size_t leave_rising_gaps(size_t count)
{
	return leave_gaps(count, true);
}

static size_t leave_falling_gaps(size_t count)
{
	return leave_gaps(count, false);
}

static void a_connection_has_4096_gaps_in_whichever_order(void **state UNUSED)
{
	check_limit((struct limit){4096, leave_rising_gaps, .memory = 64 * MIB});
	check_limit((struct limit){4096, leave_falling_gaps, .memory = 64 * MIB});
}

static void accept_next(void *context, struct tcp_connection *connection)
{
	struct tcp_user **next = context;

	tcp_user_accept((*next)++, connection);
}

/* Each connection gets the last byte of its window, and so must hold room for all of it. */
static size_t fill_windows(size_t count)
{
	const uint16_t port = SCRIPT_PORT + 1;
	struct tcp_user *users = NEW_ARRAY(struct tcp_user, count);
	struct tcp_user *next = users;
	struct script *script;
	size_t kept = 0;

	script_listen((void **)&script);
	tcp_listen(script->tcp, port, accept_next, (void *)&next);
	for (size_t i = 0; i < count; i++) {
		users[i] = script->user;
		script->peer_port = i + 1;
		SEND(script, .destination_port = port, .flags = RTE_TCP_SYN_FLAG,
		     .options = {SCRIPT_MSS, 0, true, true});
		SEND(script, .destination_port = port, .sequence = 1, .ack = 1, .flags = ACK);
		kept += offer_byte(script, port, FIRST_WINDOW);
	}
	assert_int_equal(script_counter(script, "tcp.drop_no_room"), count - kept);
	tcp_user_abort(&users[0]);
	script_wait(script, MILLISECOND_NS);
	assert_true(offer_byte(script, port, FIRST_WINDOW - 1));
	for (size_t i = 1; i < count; i++)
		tcp_user_abort(&users[i]);
	script_free((void **)&script);
	free(users);
	return kept;
}

static void an_lcore_holds_64_mib_that_waits_for_delivery(void **state UNUSED)
{
	check_limit((struct limit){64 * MIB / FIRST_WINDOW, fill_windows, .memory = 128 * MIB});
}

static void a_smaller_mss_is_raised_to_256(void **state UNUSED)
{
	static const uint16_t offers[] = {1, 255, 256, 260};

	for (size_t i = 0; i < ARRAY_SIZE(offers); i++) {
		struct script *script;

		script_listen((void **)&script);
		SEND(script, .flags = RTE_TCP_SYN_FLAG, .options = {offers[i], 0, true, true});
		SEND(script, .sequence = 1, .ack = 1, .flags = ACK);
		script_write(script, 1);
		assert_int_equal(script->heard[0].length, MAX(offers[i], 256) - TCP_TIMESTAMP_SIZE);
		script_free((void **)&script);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(the_window_grows_from_256_kib_to_16_mib,
						script_connect, script_free),
		cmocka_unit_test(a_connection_has_4096_gaps_in_whichever_order),
		cmocka_unit_test(an_lcore_holds_64_mib_that_waits_for_delivery),
		cmocka_unit_test(a_smaller_mss_is_raised_to_256),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

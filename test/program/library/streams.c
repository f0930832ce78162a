/* Streams between two programs. */
#include <poll.h>

#include "pair.h"

static void streams_carry_messages_of_every_size(void **state)
{
	for (size_t length = 0; length < 8 * MIB; length = 3 * length + 1) {
		pass_message(*state, length, length);
		pass_message(*state, length, length / 2);
	}
}

static void streams_begin_with_private_data_or_a_refusal(void **state)
{
	struct pair *pair = *state;
	size_t length;

	assert_string_equal(weft_private_data(pair->in, &length), "may I?");
	assert_string_equal(weft_private_data(pair->out, &length), "yes");
	assert_string_equal(weft_peer(pair->in), weft_node_name(pair->near));

	struct weft_stream *stream = dial(pair->near, pair, "and I?");

	assert_int_equal(weft_send(stream, NULL, 0, 0, NULL), -EINPROGRESS);
	assert_int_equal(weft_reject(expect(pair->far, WEFT_REQUESTED, 0).stream, "no", 3), 0);
	assert_says(expect(pair->near, WEFT_CONNECTED, -ECONNREFUSED).cause, "rejected");
	assert_string_equal(weft_private_data(stream, &length), "no");

	stream = weft_connect(pair->near, weft_node_name(pair->far), 1, NULL, 0, NULL);
	assert_int_equal(weft_receive(stream, NULL, 0, NULL), 0);
	expect(pair->near, WEFT_RECEIVED, -ECONNREFUSED);
	assert_says(expect(pair->near, WEFT_CONNECTED, -ECONNREFUSED).cause, "on port 1 of");
	weft_connect(pair->near, "nowhere", 1, NULL, 0, NULL);
	assert_says(expect(pair->near, WEFT_CONNECTED, -EHOSTUNREACH).cause, "nowhere");
	assert_null(weft_connect(pair->near, "no\nname", 1, NULL, 0, NULL));
}

static void streams_reach_a_chosen_port_on_any_lcore(void **state)
{
	struct pair *pair = *state;

	for (uint16_t port = 100; port < 104; port++) {
		pair->listener = weft_listen(pair->far, port, NULL);
		assert_null(weft_listen(pair->far, port, NULL));
		assert_int_equal(errno, EADDRINUSE);
		pair->out = dial(pair->near, pair, "");
		pair->in = accept_next(pair->far);
		expect(pair->near, WEFT_CONNECTED, 0);
		pass_message(pair, 100, 100);
		dial(pair->near, pair, "");
		weft_listener_close(pair->listener);
		expect(pair->near, WEFT_CONNECTED, -ECONNREFUSED);
	}
}

static void streams_write_and_read_only_with_the_right(void **state)
{
	struct pair *pair = *state;
	uint8_t *target = filled(pair->far, 2 * MIB, 1);
	uint8_t *source = filled(pair->near, MIB, 2);
	uint8_t *copy = weft_alloc(pair->near, 2 * MIB);
	uint32_t both, readable;

	assert_int_equal(
		weft_register(pair->in, target, 2 * MIB, WEFT_MAY_READ | WEFT_MAY_WRITE, &both), 0);
	assert_int_equal(weft_register(pair->in, target, MIB, WEFT_MAY_READ, &readable), 0);
	assert_int_equal(weft_write(pair->out, source, MIB, both, 7, 0, NULL), 0);
	assert_int_equal(weft_read(pair->out, copy, 2 * MIB, both, 0, NULL), 0);
	expect(pair->near, WEFT_WRITTEN, 0);
	expect(pair->near, WEFT_READ, 0);
	assert_int_equal(memcmp(target + 7, source, MIB), 0);
	assert_int_equal(weft_deregister(pair->in, both), 0);
	assert_int_equal(weft_deregister(pair->in, both), -ENOKEY);

	assert_int_equal(weft_write(pair->out, source, 8, readable, 0, 0, NULL), 0);
	expect(pair->near, WEFT_WRITTEN, 0);
	expect(pair->near, WEFT_ENDED, -ECONNRESET);
	expect(pair->far, WEFT_ENDED, -ECONNRESET);
	assert_int_equal(memcmp(target, copy, 2 * MIB), 0);
	assert_int_equal(weft_send(pair->out, source, 1, 0, NULL), -ECONNRESET);
}

static void streams_deliver_all_before_an_orderly_end(void **state)
{
	struct pair *pair = *state;
	uint8_t *sent = filled(pair->near, MIB, 3);
	uint8_t *received = weft_alloc(pair->far, MIB);

	assert_int_equal(weft_send(pair->out, &sent, 1, 0, NULL), -EFAULT);
	assert_int_equal(weft_send(pair->out, sent, MIB, 0, NULL), 0);
	expect(pair->near, WEFT_SENT, 0);
	weft_close(pair->out);
	assert_int_equal(weft_send(pair->in, received, 1, 0, NULL), 0);
	expect(pair->far, WEFT_SENT, 0);
	assert_int_equal(weft_receive(pair->in, received, MIB, NULL), 0);
	assert_int_equal(weft_receive(pair->in, received, 1, NULL), 0);
	expect(pair->far, WEFT_RECEIVED, 0);
	assert_int_equal(memcmp(received, sent, MIB), 0);
	expect(pair->far, WEFT_RECEIVED, -EPIPE);
	expect(pair->far, WEFT_ENDED, -EPIPE);
}

static void streams_wake_a_descriptor(void **state)
{
	struct pair *pair = *state;
	struct pollfd watched = {.fd = weft_descriptor(pair->far), .events = POLLIN};
	struct weft_completion done;

	assert_int_equal(weft_receive(pair->in, NULL, 0, NULL), 0);
	assert_int_equal(weft_wait(pair->far, &done, 1, 5), 0);
	assert_int_equal(weft_arm(pair->far), 0);
	assert_int_equal(weft_poll(pair->far, &done, 1), 0);
	assert_int_equal(weft_send(pair->out, NULL, 0, 0, NULL), 0);
	assert_int_equal(poll(&watched, 1, PATIENCE_MS), 1);
	assert_int_equal(weft_arm(pair->far), -EAGAIN);
	assert_int_equal(weft_poll(pair->far, &done, 1), 1);
	assert_int_equal(done.event, WEFT_RECEIVED);
}

/* Neither end takes a completion until the limit stops it, and another stream goes on meanwhile. */
static void streams_that_nobody_reads_hold_up_no_other(void **state)
{
	struct pair *pair = *state;
	uint32_t *numbers = weft_alloc(pair->near, WEFT_OPERATIONS_MAX * sizeof(*numbers));
	uint32_t *received = weft_alloc(pair->far, WEFT_OPERATIONS_MAX * sizeof(*received));
	uint32_t count = 0;
	int status;

	do {
		numbers[count] = count;
		status = weft_send(pair->out, &numbers[count], sizeof(*numbers), WEFT_QUIET, NULL);
	} while (status == 0 && ++count < WEFT_OPERATIONS_MAX);
	assert_int_equal(status, -EAGAIN);

	struct pair stalled = *pair;

	pair_set_up(state);
	pass_message(pair, MIB, MIB);
	pair_tear_down(state);
	*pair = stalled;
	count -= 1; /* the listener has a request of its own */
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(weft_receive(pair->in, &received[i], sizeof(*received), NULL), 0);
	for (uint32_t i = 0; i < count; i++)
		expect(pair->far, WEFT_RECEIVED, 0);
	assert_int_equal(memcmp(received, numbers, count * sizeof(*numbers)), 0);
}

static void streams_stop_at_the_limit_of_handles(void **state)
{
	struct pair *pair = *state;
	struct weft_listener *last = NULL;

	for (struct weft_listener *more; (more = weft_listen(pair->far, 0, NULL)) != NULL;)
		last = more;
	assert_int_equal(errno, EMFILE);
	pair->listener = last;
	pair->out = dial(pair->near, pair, "");
	weft_close(pair->in);
	expect(pair->near, WEFT_ENDED, -EPIPE);
	pair->in = accept_next(pair->far);
	expect(pair->near, WEFT_CONNECTED, 0);
	pass_message(pair, 1, 1);
}

static void nodes_are_listed(void **state)
{
	struct pair *pair = *state;
	char names[2][WEFT_NAME_SIZE] = {"", "untouched"};

	assert_int_equal(weft_nodes(pair->far, names, 1), 2);
	assert_string_equal(names[0], weft_node_name(pair->near));
	assert_string_equal(names[1], "untouched");
}

int test_streams(void)
{
	const struct CMUnitTest streams[] = {
		PAIRED(streams_carry_messages_of_every_size),
		PAIRED(streams_begin_with_private_data_or_a_refusal),
		PAIRED(streams_reach_a_chosen_port_on_any_lcore),
		PAIRED(streams_write_and_read_only_with_the_right),
		PAIRED(streams_deliver_all_before_an_orderly_end),
		PAIRED(streams_wake_a_descriptor),
		PAIRED(streams_that_nobody_reads_hold_up_no_other),
		PAIRED(streams_stop_at_the_limit_of_handles),
		PAIRED(nodes_are_listed),
	};

	return cmocka_run_group_tests(streams, NULL, NULL);
}

/* The limits of libweft, at their values and just past them, on the first daemon. */
#include "pair.h"

#define LONG_PATIENCE_MS 60000
#define PROGRAMS_MAX 1024
#define WAITING_MAX 4096
#define PORT 7
#define SMALL_MEMORY ((size_t)1 << 20)

static struct weft *attach_with(size_t memory)
{
	struct weft *weft = weft_attach(sockets[0], memory);

	if (weft == NULL)
		fail_msg("%s", weft_error());
	return weft;
}

static struct weft_completion await(struct weft *weft, enum weft_event event)
{
	struct weft_completion done;

	do
		assert_int_equal(weft_wait(weft, &done, 1, LONG_PATIENCE_MS), 1);
	while (done.event != event && done.status == 0);
	return done;
}

static struct weft_stream *dial_self(struct weft *weft, const void *private_data, size_t length)
{
	return weft_connect(weft, weft_node_name(weft), PORT, private_data, length, NULL);
}

/* Both ends of a stream in one program. */
static void join_ends(struct weft *weft, struct weft_stream *ends[2])
{
	assert_non_null(weft_listen(weft, PORT, NULL));
	ends[0] = dial_self(weft, NULL, 0);
	ends[1] = await(weft, WEFT_REQUESTED).stream;
	assert_int_equal(weft_accept(ends[1], NULL, 0, NULL), 0);
	assert_int_equal(await(weft, WEFT_CONNECTED).status, 0);
}

static void limit_of_programs(void **state UNUSED)
{
	static struct weft *attached[PROGRAMS_MAX];

	for (size_t i = 0; i < PROGRAMS_MAX; i++)
		attached[i] = attach_with(SMALL_MEMORY);
	assert_null(weft_attach(sockets[0], SMALL_MEMORY));
	assert_says(weft_error(), "programs");
	for (size_t i = 0; i < PROGRAMS_MAX; i++)
		weft_detach(attached[i]);
}

static void limit_of_memory(void **state UNUSED)
{
	struct weft *weft = attach_with(WEFT_MEMORY_MAX);

	assert_non_null(weft_alloc(weft, WEFT_MEMORY_MAX));
	assert_null(weft_alloc(weft, 1));
	weft_detach(weft);
	assert_null(weft_attach(sockets[0], WEFT_MEMORY_MAX + 1));
	assert_says(weft_error(), "64");
}

static void limit_of_handles(void **state UNUSED)
{
	struct weft *weft = attach(0);

	assert_non_null(weft_listen(weft, PORT + 1, NULL));
	for (size_t i = 2; i < 4096; i++)
		assert_non_null(dial_self(weft, NULL, 0));
	assert_null(dial_self(weft, NULL, 0));
	assert_int_equal(errno, EMFILE);
	assert_says(weft_error(), "4096");
	weft_detach(weft);
}

/* The listener and the two ends have one each. */
static void limit_of_operations(void **state UNUSED)
{
	struct weft *weft = attach(0);
	struct weft_stream *ends[2];

	join_ends(weft, ends);
	for (size_t i = 3; i < 262144; i++)
		assert_int_equal(weft_receive(ends[1], NULL, 0, NULL), 0);
	assert_int_equal(weft_receive(ends[1], NULL, 0, NULL), -EAGAIN);
	assert_says(weft_error(), "262144");
	weft_detach(weft);
}

static void limit_of_registrations(void **state UNUSED)
{
	struct weft *weft = attach(0);
	void *buffer = weft_alloc(weft, 1);
	struct weft_stream *ends[2];
	uint32_t key;

	join_ends(weft, ends);
	for (size_t i = 0; i < WEFT_REGISTRATIONS_MAX; i++)
		assert_int_equal(weft_register(ends[1], buffer, 1, WEFT_MAY_READ, &key), 0);
	assert_int_equal(weft_read(ends[0], weft_alloc(weft, 1), 1, key, 0, NULL), 0);
	assert_int_equal(await(weft, WEFT_READ).status, 0);
	assert_int_equal(weft_register(ends[1], buffer, 1, WEFT_MAY_READ, &key), -ENOSPC);
	assert_says(weft_error(), "registrations");
	weft_detach(weft);
}

static void limit_of_private_data(void **state UNUSED)
{
	static const uint8_t data[WEFT_PRIVATE_MAX + 1] = {[WEFT_PRIVATE_MAX - 1] = 1};
	struct weft *weft = attach(0);
	size_t length;

	assert_non_null(weft_listen(weft, PORT, NULL));
	assert_non_null(dial_self(weft, data, WEFT_PRIVATE_MAX));
	assert_memory_equal(weft_private_data(await(weft, WEFT_REQUESTED).stream, &length), data,
			    WEFT_PRIVATE_MAX);
	assert_int_equal(length, WEFT_PRIVATE_MAX);
	assert_null(dial_self(weft, data, WEFT_PRIVATE_MAX + 1));
	assert_says(weft_error(), "256");
	weft_detach(weft);
}

/* The listener's program takes none, but for the one that libweft has asked for beforehand. */
static void limit_of_waiting_requests(void **state UNUSED)
{
	struct weft *server = attach(0);
	struct weft *clients[] = {attach(0), attach(0)};
	struct weft_completion done;

	assert_non_null(weft_listen(server, PORT, NULL));
	for (size_t i = 0; i < WAITING_MAX; i++)
		assert_non_null(dial_self(clients[0], NULL, 0));
	assert_int_equal(weft_wait(clients[0], &done, 1, 1000), 0);
	assert_non_null(dial_self(clients[1], NULL, 0));
	assert_non_null(dial_self(clients[1], NULL, 0));
	done = await(clients[1], WEFT_CONNECTED);
	assert_int_equal(done.status, -ECONNREFUSED);
	assert_says(done.cause, "too many");
	weft_detach(clients[0]);
	weft_detach(clients[1]);
	weft_detach(server);
}

static void limit_of_message(void **state UNUSED)
{
	struct weft *weft = attach_with(3 * WEFT_MESSAGE_MAX);
	uint8_t *sent = weft_alloc(weft, WEFT_MESSAGE_MAX + 1);
	uint8_t *received = weft_alloc(weft, WEFT_MESSAGE_MAX);
	struct weft_stream *ends[2];

	join_ends(weft, ends);
	sent[WEFT_MESSAGE_MAX - 1] = 1;
	assert_int_equal(weft_receive(ends[1], received, WEFT_MESSAGE_MAX, NULL), 0);
	assert_int_equal(weft_send(ends[0], sent, WEFT_MESSAGE_MAX, WEFT_QUIET, NULL), 0);
	assert_int_equal(await(weft, WEFT_RECEIVED).length, WEFT_MESSAGE_MAX);
	assert_int_equal(received[WEFT_MESSAGE_MAX - 1], 1);
	assert_int_equal(weft_send(ends[0], sent, WEFT_MESSAGE_MAX + 1, 0, NULL), -EMSGSIZE);
	assert_says(weft_error(), "GiB");
	weft_detach(weft);
}

static void limit_of_members(void **state UNUSED)
{
	struct weft *weft = attach(0);
	const char *nodes[WEFT_MEMBERS_MAX + 1];
	uint32_t *ranks = weft_alloc(weft, WEFT_MEMBERS_MAX * sizeof(*ranks));

	for (size_t i = 0; i <= WEFT_MEMBERS_MAX; i++)
		nodes[i] = weft_node_name(weft);
	for (uint32_t rank = 0; rank < WEFT_MEMBERS_MAX; rank++) {
		struct weft_group *group =
			weft_join(weft, "all", nodes, WEFT_MEMBERS_MAX, rank, NULL);

		ranks[rank] = rank;
		assert_int_equal(weft_allreduce(group, &ranks[rank], &ranks[rank], 1, WEFT_UINT32,
						WEFT_MAX, NULL),
				 0);
	}
	for (size_t i = 0; i < WEFT_MEMBERS_MAX; i++)
		assert_int_equal(await(weft, WEFT_COLLECTED).status, 0);
	for (size_t i = 0; i < WEFT_MEMBERS_MAX; i++)
		assert_int_equal(ranks[i], WEFT_MEMBERS_MAX - 1);
	assert_null(weft_join(weft, "more", nodes, WEFT_MEMBERS_MAX + 1, 0, NULL));
	assert_says(weft_error(), "256");
	weft_detach(weft);
}

int test_limits(void)
{
	const struct CMUnitTest limits[] = {
		cmocka_unit_test(limit_of_programs),
		cmocka_unit_test(limit_of_memory),
		cmocka_unit_test(limit_of_handles),
		cmocka_unit_test(limit_of_operations),
		cmocka_unit_test(limit_of_registrations),
		cmocka_unit_test(limit_of_private_data),
		cmocka_unit_test(limit_of_waiting_requests),
		cmocka_unit_test(limit_of_message),
		cmocka_unit_test(limit_of_members),
	};

	return cmocka_run_group_tests(limits, NULL, NULL);
}

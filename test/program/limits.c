/*
 * The limits of libweft, at their values and just past them, on a daemon that
 * test/system/test_limits.py starts: program_limits PATTERN SOCKET
 */
#include <errno.h>
#include <string.h>
#include <weft.h>

#include "base/macros.h"
#include "support/test.h"

#define PATIENCE_MS 60000
#define PROGRAMS_MAX 1024
#define WAITING_MAX 4096
#define PORT 7
#define SMALL_MEMORY ((size_t)1 << 20)

static const char *socket_path;

static struct weft *attach(size_t memory)
{
	struct weft *weft = weft_attach(socket_path, memory);

	if (weft == NULL)
		fail_msg("%s", weft_error());
	return weft;
}

static struct weft_completion await(struct weft *weft, enum weft_event event)
{
	struct weft_completion done;

	do
		assert_int_equal(weft_wait(weft, &done, 1, PATIENCE_MS), 1);
	while (done.event != event && done.status == 0);
	return done;
}

static void assert_refused(const char *cause, const char *part)
{
	if (strstr(cause, part) == NULL)
		fail_msg("\"%s\" does not say \"%s\"", cause, part);
}

static struct weft_stream *dial(struct weft *weft, const void *private_data, size_t length)
{
	return weft_connect(weft, weft_node_name(weft), PORT, private_data, length, NULL);
}

/* Both ends of a stream in one program. */
static void join_ends(struct weft *weft, struct weft_stream *ends[2])
{
	assert_non_null(weft_listen(weft, PORT, NULL));
	ends[0] = dial(weft, NULL, 0);
	ends[1] = await(weft, WEFT_REQUESTED).stream;
	assert_int_equal(weft_accept(ends[1], NULL, 0, NULL), 0);
	assert_int_equal(await(weft, WEFT_CONNECTED).status, 0);
}

static void programs(void **state UNUSED)
{
	static struct weft *attached[PROGRAMS_MAX];

	for (size_t i = 0; i < PROGRAMS_MAX; i++)
		attached[i] = attach(SMALL_MEMORY);
	assert_null(weft_attach(socket_path, SMALL_MEMORY));
	assert_refused(weft_error(), "programs");
	for (size_t i = 0; i < PROGRAMS_MAX; i++)
		weft_detach(attached[i]);
}

static void memory(void **state UNUSED)
{
	struct weft *weft = attach(WEFT_MEMORY_MAX);

	assert_non_null(weft_alloc(weft, WEFT_MEMORY_MAX));
	assert_null(weft_alloc(weft, 1));
	weft_detach(weft);
	assert_null(weft_attach(socket_path, WEFT_MEMORY_MAX + 1));
	assert_refused(weft_error(), "64");
}

static void registrations(void **state UNUSED)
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
	assert_refused(weft_error(), "registrations");
	weft_detach(weft);
}

static void private_data(void **state UNUSED)
{
	static const uint8_t data[WEFT_PRIVATE_MAX + 1] = {[WEFT_PRIVATE_MAX - 1] = 1};
	struct weft *weft = attach(0);
	size_t length;

	assert_non_null(weft_listen(weft, PORT, NULL));
	assert_non_null(dial(weft, data, WEFT_PRIVATE_MAX));
	assert_memory_equal(weft_private_data(await(weft, WEFT_REQUESTED).stream, &length), data,
			    WEFT_PRIVATE_MAX);
	assert_int_equal(length, WEFT_PRIVATE_MAX);
	assert_null(dial(weft, data, WEFT_PRIVATE_MAX + 1));
	assert_refused(weft_error(), "256");
	weft_detach(weft);
}

/* The listener's program takes none, but for the one that libweft has asked for beforehand. */
static void waiting_requests(void **state UNUSED)
{
	struct weft *server = attach(0);
	struct weft *clients[] = {attach(0), attach(0)};
	struct weft_completion done;

	assert_non_null(weft_listen(server, PORT, NULL));
	for (size_t i = 0; i < WAITING_MAX; i++)
		assert_non_null(dial(clients[0], NULL, 0));
	assert_int_equal(weft_wait(clients[0], &done, 1, 1000), 0);
	assert_non_null(dial(clients[1], NULL, 0));
	assert_non_null(dial(clients[1], NULL, 0));
	done = await(clients[1], WEFT_CONNECTED);
	assert_int_equal(done.status, -ECONNREFUSED);
	assert_refused(done.cause, "too many");
	weft_detach(clients[0]);
	weft_detach(clients[1]);
	weft_detach(server);
}

static void message(void **state UNUSED)
{
	struct weft *weft = attach(3 * WEFT_MESSAGE_MAX);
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
	assert_refused(weft_error(), "GiB");
	weft_detach(weft);
}

static void members(void **state UNUSED)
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
	assert_refused(weft_error(), "256");
	weft_detach(weft);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(programs),	    cmocka_unit_test(memory),
		cmocka_unit_test(registrations),    cmocka_unit_test(private_data),
		cmocka_unit_test(waiting_requests), cmocka_unit_test(message),
		cmocka_unit_test(members),
	};

	if (argc != 3)
		return 2;
	cmocka_set_test_filter(argv[1]);
	socket_path = argv[2];
	return cmocka_run_group_tests(tests, NULL, NULL);
}

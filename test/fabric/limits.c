/* The provider's limits, at their values and just past them. */
#include "side.h"

#define CONNECTIONS_MAX 4094 /* beside a listener */

static struct fi_info *hints_with_queues(size_t size)
{
	struct fi_info *hints = hints_for(FI_EP_MSG);

	hints->tx_attr->size = hints->rx_attr->size = size;
	return hints;
}

/* The receiver makes no progress meanwhile, so each send waits for its answer. */
static void fill_queues(size_t asked, size_t size)
{
	struct fi_info *hints = hints_with_queues(asked);

	hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;

	struct side *client = side_open(1, hints);
	struct side *server = side_open(2, hints_with_queues(asked));

	sides_connect(client, server);
	for (size_t i = 0; i <= size; i++)
		assert_int_equal(fi_recv(server->endpoint, NULL, 0, NULL, 0, CONTEXT(i)),
				 i < size ? 0 : -FI_EAGAIN);
	for (size_t i = 0; i <= size; i++)
		assert_int_equal(fi_send(client->endpoint, NULL, 0, NULL, 0, CONTEXT(i)),
				 i < size ? 0 : -FI_EAGAIN);
	for (size_t i = 0; i < size; i++) {
		expect_completion(server, CONTEXT(i), 0);
		expect_completion(client, CONTEXT(i), 0);
	}
}

static void an_endpoint_has_1024_operations_or_up_to_65536(UNUSED void **state)
{
	struct fi_info *hints = hints_with_queues(65537);
	struct fi_info *info;

	fill_queues(0, 1024);
	fill_queues(65536, 65536);
	assert_int_equal(fi_getinfo(API, NULL, NULL, 0, hints, &info), -FI_ENODATA);
	fi_freeinfo(hints);
}

static void a_buffer_has_4_parts(UNUSED void **state)
{
	char text[] = "abcde", received[4];
	const struct iovec parts[] = {
		{text + 3, 1}, {text + 2, 1}, {text + 1, 1}, {text, 1}, {text + 4, 1}};
	struct side *client, *server;

	pair_open(&client, &server);
	assert_int_equal(fi_sendv(client->endpoint, parts, NULL, 5, 0, NULL), -FI_EINVAL);
	assert_int_equal(fi_recvv(server->endpoint, parts, NULL, 5, 0, NULL), -FI_EINVAL);
	OK(fi_sendv(client->endpoint, parts, NULL, 4, 0, NULL));
	OK(fi_recv(server->endpoint, received, sizeof(received), NULL, 0, NULL));
	expect_completion(server, NULL, 0);
	assert_memory_equal(received, "dcba", sizeof(received));
}

/* Headers count, and so the first message leaves room for those of its records. */
static void a_sender_waits_once_4_mib_wait_for_receives(UNUSED void **state)
{
	const size_t spare = 4096;
	const size_t length = 4 * MIB - spare;
	uint8_t *bytes = buffer_of(length, 0);
	struct side *client, *server;

	pair_open(&client, &server);
	OK(fi_send(client->endpoint, bytes, length, NULL, 0, CONTEXT(1)));
	OK(fi_send(client->endpoint, bytes, spare, NULL, 0, CONTEXT(2)));
	expect_completion(client, CONTEXT(1), 0);
	expect_no_completion(client);
	OK(fi_recv(server->endpoint, bytes, length, NULL, 0, NULL));
	expect_completion(client, CONTEXT(2), 0);
}

static void a_fabric_has_4094_connections(UNUSED void **state)
{
	static struct fid_ep *ends[CONNECTIONS_MAX][2];

	skip_unless_slow();

	struct side *client = side_open(1, hints_for(FI_EP_MSG));
	struct side *server = side_open(2, hints_for(FI_EP_MSG));

	side_listen(client);
	for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
		sides_connect(client, server);
		ends[i][0] = client->endpoint;
		ends[i][1] = server->endpoint;
	}
	server->endpoint = NULL;
	side_open_endpoint(client, client->info);
	assert_int_equal(fi_connect(client->endpoint, &server->name, NULL, 0), -FI_EMFILE);
	for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
		size_t received;

		OK(fi_recv(ends[i][1], &received, sizeof(received), NULL, 0, NULL));
		POST(fi_inject(ends[i][0], &i, sizeof(i), 0));
		expect_completion(server, NULL, 0);
		assert_int_equal(received, i);
		OK(fi_close(&ends[i][0]->fid));
		OK(fi_close(&ends[i][1]->fid));
	}
}

/* Writes need no credit, so they fill all that lies between the two programs. */
static void a_close_waits_10_seconds_for_a_peer_that_takes_nothing(UNUSED void **state)
{
	const size_t length = 64 * MIB;
	struct side *client, *server;

	skip_unless_slow();
	pair_open(&client, &server);
	OK(fi_write(client->endpoint, buffer_of(length, 0), length, NULL, 0, 0, 0, NULL));
	assert_int_equal(
		fi_cq_sread(client->completions, &(struct fi_cq_tagged_entry){0}, 1, NULL, 2000),
		-FI_EAGAIN);

	uint64_t start_ns = clock_now_ns();

	side_close_endpoint(client);
	assert_in_range(clock_now_ns() - start_ns, 10 * SECOND_NS, 15 * SECOND_NS);
}

int test_limits(void)
{
	const struct CMUnitTest limits[] = {
		TEST(an_endpoint_has_1024_operations_or_up_to_65536),
		TEST(a_buffer_has_4_parts),
		TEST(a_sender_waits_once_4_mib_wait_for_receives),
		TEST(a_fabric_has_4094_connections),
		TEST(a_close_waits_10_seconds_for_a_peer_that_takes_nothing),
	};

	return cmocka_run_group_tests(limits, NULL, NULL);
}

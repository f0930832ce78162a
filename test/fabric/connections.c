/* fi_cm(3) */
#include "side.h"

static struct event request(struct side **client, struct side **server, const void *data,
			    size_t length)
{
	*client = side_open(1, hints_for(FI_EP_MSG));
	*server = side_open(2, hints_for(FI_EP_MSG));
	side_listen(*server);
	side_open_endpoint(*client, (*client)->info);
	OK(fi_connect((*client)->endpoint, &(*server)->name, data, length));

	struct event event = next_event(*server);
	assert_int_equal(event.kind, FI_CONNREQ);
	assert_ptr_equal(event.source, &(*server)->listener->fid);
	return event;
}

static void data_travels_with_a_connection_up_to_its_limit(UNUSED void **state)
{
	struct side *client, *server;
	const uint8_t *data = buffer_of(400, 1);
	struct event event = request(&client, &server, data, 400);
	struct sockaddr_in6 peer;
	size_t limit;

	OK(fi_getopt(&server->listener->fid, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &limit,
		     &(size_t){sizeof(limit)}));
	assert_int_equal(limit, 248);
	assert_int_equal(event.length, limit);
	assert_memory_equal(event.data, data, limit);
	side_open_endpoint(server, event.info);
	fi_freeinfo(event.info);
	OK(fi_accept(server->endpoint, "welcome", 8));
	expect_event(server, FI_CONNECTED);

	event = next_event(client);
	assert_int_equal(event.kind, FI_CONNECTED);
	assert_int_equal(event.length, 8);
	assert_string_equal(event.data, "welcome");
	OK(fi_getpeer(client->endpoint, &peer, &(size_t){sizeof(peer)}));
	assert_memory_equal(&peer, &server->name, sizeof(peer));
	OK(fi_getpeer(server->endpoint, &peer, &(size_t){sizeof(peer)}));
	assert_memory_equal(&peer, client->info->src_addr, sizeof(peer));
	assert_int_equal(fi_connect(client->endpoint, &server->name, NULL, 0), -FI_EOPBADSTATE);
}

static void a_rejection_brings_its_data_and_cancels_receives(UNUSED void **state)
{
	struct side *client, *server;
	struct event event = request(&client, &server, NULL, 0);

	OK(fi_recv(client->endpoint, NULL, 0, NULL, 0, CONTEXT(1)));
	OK(fi_reject(server->listener, event.info->handle, "busy", 5));
	assert_int_equal(fi_reject(server->listener, event.info->handle, NULL, 0), -FI_EINVAL);
	fi_freeinfo(event.info);

	event = next_event(client);
	assert_int_equal(event.error, FI_ECONNREFUSED);
	assert_ptr_equal(event.source, &client->endpoint->fid);
	assert_int_equal(event.length, 5);
	assert_string_equal(event.data, "busy");
	expect_completion(client, CONTEXT(1), FI_ECANCELED);
}

static int error_of_connecting(struct side *client, const struct sockaddr_in6 *address)
{
	side_open_endpoint(client, client->info);
	OK(fi_connect(client->endpoint, address, NULL, 0));
	int error = next_event(client).error;
	side_close_endpoint(client);
	return error;
}

static void wrong_addresses_have_their_own_errors(UNUSED void **state)
{
	struct side *client = side_open(1, hints_for(FI_EP_MSG));
	struct side *server = side_open(2, hints_for(FI_EP_MSG));
	struct fid_pep *second;

	side_listen(server);
	struct sockaddr_in6 address = server->name;
	OK(fi_passive_ep(server->fabric, server->info, &second, NULL));
	OK(fi_pep_bind(second, &server->events->fid, 0));
	OK(fi_setname(&second->fid, &address, sizeof(address)));
	assert_int_equal(fi_listen(second), -FI_EADDRINUSE);
	assert_int_equal(fi_setname(&second->fid, client->info->src_addr, sizeof(address)),
			 -FI_EADDRNOTAVAIL);
	OK(fi_close(&second->fid));

	address.sin6_port = htons(9);
	assert_int_equal(error_of_connecting(client, &address), FI_ECONNREFUSED);
	address.sin6_addr.s6_addr[15] ^= 1;
	assert_int_equal(error_of_connecting(client, &address), FI_EHOSTUNREACH);
}

static void a_request_that_nobody_will_answer_is_refused(UNUSED void **state)
{
	struct side *client, *server;
	struct event event = request(&client, &server, NULL, 0);

	side_open_endpoint(server, event.info);
	fi_freeinfo(event.info);
	side_close_endpoint(server);
	assert_int_equal(next_event(client).error, FI_ECONNREFUSED);

	side_close_endpoint(client);
	side_open_endpoint(client, client->info);
	OK(fi_connect(client->endpoint, &server->name, NULL, 0));
	assert_true(fi_eq_sread(server->events, &event.kind, event.data, sizeof(event.data),
				PATIENCE_MS, FI_PEEK) > 0);
	OK(fi_close(&server->listener->fid));
	server->listener = NULL;
	assert_int_equal(next_event(client).error, FI_ECONNREFUSED);
}

static void a_shutdown_cancels_at_both_ends(UNUSED void **state)
{
	struct side *client, *server;

	pair_open(&client, &server);
	OK(fi_recv(client->endpoint, NULL, 0, NULL, 0, CONTEXT(1)));
	OK(fi_recv(server->endpoint, NULL, 0, NULL, 0, CONTEXT(2)));
	OK(fi_shutdown(client->endpoint, 0));
	assert_int_equal(fi_cq_read(client->completions, NULL, 0), -FI_EAVAIL);
	expect_completion(client, CONTEXT(1), FI_ECANCELED);

	/* A message that crosses the shutdown doesn't turn it into a loss. */
	OK(fi_inject(server->endpoint, "", 0, 0));
	expect_event(server, FI_SHUTDOWN);
	assert_int_equal(expect_completion(server, CONTEXT(2), FI_ECANCELED).prov_errno, EPIPE);
	assert_int_equal(fi_send(server->endpoint, "", 0, NULL, 0, NULL), -FI_ENOTCONN);
	assert_int_equal(fi_send(client->endpoint, "", 0, NULL, 0, NULL), -FI_ENOTCONN);
}

static void what_was_sent_before_a_close_arrives(UNUSED void **state)
{
	struct side *client, *server;
	const size_t length = 500000;
	const uint8_t *sent = buffer_of(length, 1);
	uint8_t *received = buffer_of(length, 0);

	pair_open(&client, &server);
	OK(fi_recv(client->endpoint, NULL, 0, NULL, 0, CONTEXT(3)));
	OK(fi_send(client->endpoint, sent, length, NULL, 0, CONTEXT(1)));
	expect_completion(client, CONTEXT(1), 0);
	side_close_endpoint(client);
	expect_no_completion(client);

	expect_event(server, FI_SHUTDOWN);
	OK(fi_recv(server->endpoint, received, length, NULL, 0, CONTEXT(2)));
	assert_int_equal(expect_completion(server, CONTEXT(2), 0).len, length);
	assert_memory_equal(received, sent, length);
	assert_int_equal(fi_recv(server->endpoint, received, length, NULL, 0, NULL), -FI_ENOTCONN);
}

int test_connections(void)
{
	const struct CMUnitTest connections[] = {
		TEST(data_travels_with_a_connection_up_to_its_limit),
		TEST(a_rejection_brings_its_data_and_cancels_receives),
		TEST(wrong_addresses_have_their_own_errors),
		TEST(a_request_that_nobody_will_answer_is_refused),
		TEST(a_shutdown_cancels_at_both_ends),
		TEST(what_was_sent_before_a_close_arrives),
	};

	return cmocka_run_group_tests(connections, NULL, NULL);
}

/* Peers that die or talk nonsense, and daemons that restart. */
#include <endian.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fabric/endpoint.h"
#include "side.h"

/* A process on n2 that connects, sends its address, and then does nothing until it is killed. */
static pid_t start_peer(const struct side *target)
{
	enum fi_ep_type type = target->info->ep_attr->type;
	pid_t child = fork();

	if (child != 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	struct side *side = side_open(2, hints_for(type));
	if (type == FI_EP_MSG) {
		side_open_endpoint(side, side->info);
		fi_connect(side->endpoint, &target->name, NULL, 0);
	} else {
		fi_addr_t to = side_insert(side, &target->name);

		while (fi_tinject(side->endpoint, &side->name, sizeof(side->name), to, 0) != 0)
			usleep(1000);
	}
	for (;;)
		pause();
}

static void kill_peer(pid_t peer)
{
	assert_true(peer > 0);
	OK(kill(peer, SIGKILL));
	assert_int_equal(waitpid(peer, NULL, 0), peer);
}

static void start_one_of_each(struct side *side)
{
	OK(fi_recv(side->endpoint, NULL, 0, NULL, 0, CONTEXT(3)));
	OK(fi_read(side->endpoint, buffer_of(8, 0), 8, NULL, 0, 0, 1, CONTEXT(1)));
	OK(fi_send(side->endpoint, buffer_of(8 * MIB, 0), 8 * MIB, NULL, 0, CONTEXT(2)));
}

static void expect_each_cancelled(struct side *side, int cause, const char *words)
{
	for (int i = 1; i <= 3; i++)
		assert_int_equal(expect_completion(side, CONTEXT(i), FI_ECANCELED).prov_errno,
				 cause);
	assert_non_null(strstr(fi_cq_strerror(side->completions, cause, NULL, NULL, 0), words));
	expect_event(side, FI_SHUTDOWN);
	assert_int_equal(fi_send(side->endpoint, "", 0, NULL, 0, NULL), -FI_ENOTCONN);
}

static void a_peer_that_dies_fails_all_that_is_outstanding(UNUSED void **state)
{
	struct side *server = side_open(1, hints_for(FI_EP_MSG));

	side_listen(server);
	pid_t peer = start_peer(server);
	side_accept(server);
	start_one_of_each(server);
	kill_peer(peer);
	expect_each_cancelled(server, ECONNRESET, "is gone");
}

/* ofi_rxm reports it for each direction, and here they share a queue. */
static void expect_endpoint_error(struct side *side, int error)
{
	expect_completion(side, NULL, error);
	expect_completion(side, NULL, error);
	expect_no_completion(side);
}

static void a_dead_peer_is_an_error_on_a_datagram_endpoint(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_RDM));
	pid_t peer = start_peer(side);
	struct sockaddr_in6 name;

	OK(fi_trecv(side->endpoint, &name, sizeof(name), NULL, FI_ADDR_UNSPEC, 0, 0, &name));
	expect_completion(side, &name, 0);
	kill_peer(peer);
	expect_endpoint_error(side, FI_ECONNRESET);

	/* ofi_rxm alone would say "again" for ever. */
	assert_int_equal(fi_tinject(side->endpoint, "", 0, side_insert(side, &name), 0),
			 -FI_EAGAIN);
	expect_endpoint_error(side, FI_ECONNREFUSED);
}

static void a_daemon_that_restarts_fails_both_ends_and_then_serves_again(UNUSED void **state)
{
	struct side *datagrams = side_open(1, hints_for(FI_EP_RDM));
	struct side *idle = side_open(1, hints_for(FI_EP_MSG));
	struct fi_cq_tagged_entry entry;
	struct side *client, *server;
	struct fi_info *info;
	uint32_t kind;

	side_listen(idle);
	pair_open(&client, &server);
	start_one_of_each(client);
	OK(fi_recv(server->endpoint, NULL, 0, NULL, 0, CONTEXT(4)));
	node_crash(1);
	node_choose(1);
	assert_int_equal(fi_getinfo(API, NULL, NULL, 0, client->info, &info), -FI_ENODATA);
	node_restart(1);

	assert_int_equal(fi_cq_sread(client->completions, &entry, 1, NULL, PATIENCE_MS),
			 -FI_EAVAIL);
	expect_each_cancelled(client, ENOTCONN, "weftd has stopped");
	assert_int_equal(fi_cq_sread(client->completions, &entry, 1, NULL, -1), -FI_ENOTCONN);
	/* Another queue has seen the stop, so no wake-up is left to come. */
	assert_int_equal(fi_cq_sread(idle->completions, &entry, 1, NULL, PATIENCE_MS),
			 -FI_ENOTCONN);
	assert_int_equal(fi_trywait(idle->fabric, &(struct fid *){&idle->events->fid}, 1),
			 -FI_EAGAIN);
	assert_int_equal(fi_eq_sread(idle->events, &kind, &entry, sizeof(entry), PATIENCE_MS, 0),
			 -FI_ENOTCONN);
	expect_endpoint_error(datagrams, FI_ENOTCONN);
	expect_completion(server, CONTEXT(4), FI_ECANCELED);
	expect_event(server, FI_SHUTDOWN);

	side_close_endpoint(server);
	sides_connect(side_open(1, hints_for(FI_EP_MSG)), server);
}

static void what_had_not_left_when_the_daemon_died_is_not_reported_sent(UNUSED void **state)
{
	struct side *client, *server;

	pair_open(&client, &server);
	node_freeze(1);
	for (int i = 0; i < FRAMES_SENT; i++)
		OK(fi_inject(client->endpoint, "", 0, 0));
	OK(fi_send(client->endpoint, "", 0, NULL, 0, CONTEXT(1)));
	node_crash(1);
	node_restart(1);
	expect_completion(client, CONTEXT(1), FI_ECANCELED);
}

static struct weft_completion await(struct weft *weft, enum weft_event event)
{
	struct weft_completion completion = {0};

	for (uint64_t since = clock_now_ns(); completion.event != event; progress_since(since))
		weft_poll(weft, &completion, 1);
	return completion;
}

static void a_peer_that_breaks_the_protocol_loses_its_connection(UNUSED void **state)
{
	const struct record_header cases[] = {
		{.type = 99},
		{.type = RECORD_SEND, .length = htobe32(1), .remaining = htobe64(1)},
		{.type = RECORD_ANSWER},
		{.type = RECORD_REFUSAL},
		{.type = RECORD_CREDIT, .data = htobe64(1)},
	};
	struct greeting greeting = {.magic = "fabric", .version = PROTOCOL_VERSION + 1};
	struct side *server = side_open(1, hints_for(FI_EP_MSG));
	struct weft *weft = weft_attach(NULL, MIB);
	struct record_header *frame = weft_alloc(weft, sizeof(*frame));

	side_listen(server);
	uint16_t port = ntohs(server->name.sin6_port);
	weft_connect(weft, "n1", port, &greeting, sizeof(greeting), NULL);
	assert_int_equal(await(weft, WEFT_CONNECTED).status, -ECONNREFUSED);

	greeting.version = PROTOCOL_VERSION;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		weft_connect(weft, "n1", port, &greeting, sizeof(greeting), NULL);
		side_accept(server);
		OK(fi_recv(server->endpoint, NULL, 0, NULL, 0, NULL));
		*frame = cases[i];
		OK(weft_send(await(weft, WEFT_CONNECTED).stream, frame, sizeof(*frame), 0, NULL));
		assert_int_equal(expect_completion(server, NULL, FI_ECANCELED).prov_errno, EPROTO);
		expect_event(server, FI_SHUTDOWN);
		side_close_endpoint(server);
	}
	weft_detach(weft);
}

int test_failures(void)
{
	const struct CMUnitTest failures[] = {
		TEST(a_peer_that_dies_fails_all_that_is_outstanding),
		TEST(a_dead_peer_is_an_error_on_a_datagram_endpoint),
		TEST(a_peer_that_breaks_the_protocol_loses_its_connection),
		TEST(a_daemon_that_restarts_fails_both_ends_and_then_serves_again),
		TEST(what_had_not_left_when_the_daemon_died_is_not_reported_sent),
	};

	return cmocka_run_group_tests(failures, NULL, NULL);
}

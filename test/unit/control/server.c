/* The control socket, with the server and its clients taking turns in one thread. */
#include "control/server.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/connection.h"
#include "control/json.h"
#include "control/request.h"
#include "control/socket_path.h"
#include "support/test.h"

#define LARGE_BYTES ((size_t)4 << 20) /* far more than a socket holds */
#define TURNS_MAX 10000

static struct {
	char folder[32];
	char *path;
	struct reactor reactor;
	struct server *server;
	struct call *waiting;
	struct error cause;
} rig;

static struct error error;

static void cancelled(void *context, const char *cause)
{
	error_set(&rig.cause, "%s", cause);
	rig.waiting = NULL;
	call_fail(context, "%s", cause);
}

/* `show nodes` runs until it is cancelled. The rest answer with as many bytes as they were sent. */
static void start(void *context UNUSED, struct call *call, struct reader attachment)
{
	int fd = call_take_descriptor(call);

	if (fd >= 0) {
		assert_int_equal(write(fd, "!", 1), 1);
		close(fd);
	}
	if (call_invocation(call)->id == COMMAND_SHOW_NODES) {
		rig.waiting = call;
		call_on_cancel(call, cancelled, call);
		return;
	}
	call_finish(call,
		    json_pack("{ss%}", "echo", (const char *)attachment.data, attachment.left));
}

static int set_up(void **state UNUSED)
{
	memset(&rig, 0, sizeof(rig));
	snprintf(rig.folder, sizeof(rig.folder), "/tmp/weft-test-XXXXXX");
	rig.path = string_format("%s/n1.sock", mkdtemp(rig.folder));
	assert_true(reactor_open(&rig.reactor, &error));
	rig.server = server_open(&rig.reactor, rig.path, start, NULL, &error);
	assert_non_null(rig.server);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	server_close(rig.server);
	reactor_close(&rig.reactor);
	free(rig.path);
	return rmdir(rig.folder);
}

static void turn(void)
{
	reactor_poll(&rig.reactor, false);
	reactor_run(&rig.reactor);
}

static void join(struct connection *client)
{
	int fd = socket_path_connect(rig.path, &error);

	assert_true(fd >= 0);
	connection_init(client, fd);
}

static void ask(struct connection *client, const char *subject, size_t padding, int descriptor)
{
	struct invocation invocation;
	struct writer request = {0};

	assert_true(invocation_parse(&invocation, (const char *[]){"show", subject}, 2, &error));
	request_write(&request, &invocation);
	for (size_t i = 0; i < padding; i++)
		write_u8(&request, 'x');
	join(client);
	connection_send(client, &(struct message){MESSAGE_REQUEST, request.data, request.length,
						  descriptor >= 0, descriptor});
	free(request.data);
	invocation_release(&invocation);
}

static struct message await(struct connection *client)
{
	struct message message = {0};

	for (int i = 0; i < TURNS_MAX; i++) {
		connection_flush(client);
		turn();
		if (connection_receive(client, &message, &error) == CONNECTION_MESSAGE &&
		    message.kind != MESSAGE_ALIVE)
			return message;
	}
	fail_msg("no message came");
	return message;
}

static void expect_echo(struct connection *client, size_t padding)
{
	struct message message = await(client);

	assert_int_equal(message.kind, MESSAGE_RESULT);
	assert_int_equal(message.length, strlen("{\"echo\":\"\"}") + padding);
	connection_release(client);
}

static void expect_failure(struct connection *client, const char *part)
{
	struct message message = await(client);

	assert_int_equal(message.kind, MESSAGE_FAILURE);
	assert_non_null(memmem(message.data, message.length, part, strlen(part)));
	connection_release(client);
}

static void begin_waiting(struct connection *client)
{
	ask(client, "nodes", 0, -1);
	turn();
	assert_non_null(rig.waiting);
}

static void a_large_request_brings_its_descriptor(void **state UNUSED)
{
	struct connection client;
	char got[2];
	int ends[2];

	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	ask(&client, "pools", LARGE_BYTES, ends[1]);
	expect_echo(&client, LARGE_BYTES);
	assert_int_equal(read(ends[0], got, sizeof(got)), 1);
	assert_int_equal(read(ends[0], got, sizeof(got)), 0); /* no copy is left open */
	close(ends[0]);
}

static void clients_that_hang_stall_no_other(void **state UNUSED)
{
	struct connection mute;
	struct connection halfway;
	struct connection deaf;
	struct connection lively;

	join(&mute);
	ask(&halfway, "pools", LARGE_BYTES, -1);
	ask(&deaf, "pools", LARGE_BYTES, -1);
	for (int i = 0; i < TURNS_MAX / 10; i++) {
		connection_flush(&deaf);
		turn();
	}
	ask(&lively, "pools", 1, -1);
	expect_echo(&lively, 1);
	expect_echo(&deaf, LARGE_BYTES);
	expect_echo(&halfway, LARGE_BYTES);
	server_stop(rig.server, "stopping");
	assert_true(server_idle(rig.server));
	expect_failure(&mute, "stopping");
}

static void progress_does_not_pile_up_for_a_client_that_is_not_reading(void **state UNUSED)
{
	struct connection client;
	size_t received = 0;

	begin_waiting(&client);
	for (int i = 0; i < 100000; i++)
		call_progress(rig.waiting, json_object());
	call_finish(rig.waiting, json_object());
	while (await(&client).kind == MESSAGE_PROGRESS)
		received++;
	assert_in_range(received, 1, 50000);
	connection_release(&client);
}

static void a_call_is_cancelled_on_request_and_when_its_client_dies(void **state UNUSED)
{
	struct connection client;

	begin_waiting(&client);
	connection_send(&client, &(struct message){.kind = MESSAGE_CANCEL});
	expect_failure(&client, "interrupted");

	begin_waiting(&client);
	assert_false(server_idle(rig.server));
	connection_release(&client);
	turn();
	assert_string_equal(rig.cause.text, "the weft command has ended");
	assert_true(server_idle(rig.server));
}

static void malformed_requests_get_an_answer(void **state UNUSED)
{
	static const struct {
		uint8_t bytes[16];
		size_t length;
		const char *answer;
	} cases[] = {
		{{0, 0, 0, 2, MESSAGE_REQUEST, 0, 99}, 7, "version 99"},
		{{0, 0, 0, 7, MESSAGE_REQUEST, 0, CONTROL_VERSION, 255, 255, 255, 255, 'x'},
		 12,
		 "cut short"},
		{{0, 0, 0, 8, MESSAGE_REQUEST, 0, CONTROL_VERSION, 0, 0, 0, 1, 'x', 0},
		 13,
		 "no command"},
		{{0, 0, 0, 0, 77}, 5, "out of turn"},
		{"GET / HTTP/1.1", 14, "too long"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct connection client;

		join(&client);
		assert_int_equal(write(client.fd, cases[i].bytes, cases[i].length),
				 cases[i].length);
		expect_failure(&client, cases[i].answer);
	}
}

static void the_socket_is_private_and_has_one_daemon(void **state UNUSED)
{
	struct connection client;
	struct stat status;

	assert_int_equal(stat(rig.path, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, 0600);
	assert_null(server_open(&rig.reactor, rig.path, start, NULL, &error));
	assert_non_null(strstr(error.text, "another weftd"));
	ask(&client, "pools", 0, -1);
	expect_echo(&client, 0);
}

static void only_a_dead_socket_is_replaced(void **state UNUSED)
{
	int other = socket(AF_UNIX, SOCK_STREAM, 0);
	struct sockaddr_un address;

	server_close(rig.server);
	close(creat(rig.path, 0600));
	assert_null(server_open(&rig.reactor, rig.path, start, NULL, &error));
	assert_int_equal(unlink(rig.path), 0);

	assert_true(socket_path_address(rig.path, &address, &error));
	assert_int_equal(bind(other, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(other, 1), 0);
	assert_null(server_open(&rig.reactor, rig.path, start, NULL, &error));
	close(other);
	rig.server = server_open(&rig.reactor, rig.path, start, NULL, &error);
	assert_non_null(rig.server);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_large_request_brings_its_descriptor),
		TEST(clients_that_hang_stall_no_other),
		TEST(progress_does_not_pile_up_for_a_client_that_is_not_reading),
		TEST(a_call_is_cancelled_on_request_and_when_its_client_dies),
		TEST(malformed_requests_get_an_answer),
		TEST(the_socket_is_private_and_has_one_daemon),
		TEST(only_a_dead_socket_is_replaced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

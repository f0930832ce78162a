/*
 * The request, data and ends of a connection through a tunnel. Its two programs hold pairs of
 * local sockets. Whatever a peer asks for, only the address of a service is connected to.
 */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"
#include "support/talk.h"
#include "support/tcp_user.h"
#include "tunnel/host_socket.h"
#include "tunnel/splice.h"

#define SPAN 7
#define STEPS 16
#define STEP_NS (100 * MICROSECOND_NS)
#define WRITES 2
#define WRITE_SIZE 9000 /* more than a narrow socket takes at once */

enum variant {
	NARROW = 1 << 0,
	NO_SERVER = 1 << 1,
	VARIANTS = 1 << 2,
};

/* It writes the pattern, ends its direction, and reads to the end of the other. */
struct program {
	int fd; /* -1 unless it is connected */
	unsigned int writes;
	size_t received;
	bool ended;
};

DECLARE_WRAP(host_socket_connect);

static struct pipeline_service service = {.section.name = "web", .connect = {.port = 80}};
static struct program programs[2]; /* the client and the server */
static struct splices splices[2];

/* Returns the node's end. */
static int program_connect(struct program *program)
{
	int ends[2];

	assert_int_equal(program->fd, -1);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	if (meddler.variant & NARROW)
		setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){1}, sizeof(int));
	program->fd = ends[1];
	return ends[0];
}

int WRAPPED(host_socket_connect)(const struct socket_address *address)
{
	assert_ptr_equal(address, &service.connect);
	errno = ECONNREFUSED;
	return meddler.variant & NO_SERVER ? -1 : program_connect(&programs[1]);
}

static void program_step(struct program *program)
{
	static uint8_t data[WRITE_SIZE];
	ssize_t length;

	if (program->fd < 0)
		return;
	if (program->writes < WRITES)
		send(program->fd, tcp_user_pattern((uint64_t)program->writes++ * WRITE_SIZE),
		     WRITE_SIZE, MSG_NOSIGNAL);
	else
		shutdown(program->fd, SHUT_WR);
	length = recv(program->fd, data, sizeof(data), 0);
	program->ended |= length == 0;
	if (length <= 0)
		return;
	assert_true(meddler.disturbed ||
		    memcmp(data, tcp_user_pattern(program->received), length) == 0);
	program->received += length;
}

static void program_leave(void *context UNUSED, uint32_t which)
{
	struct program *program = &programs[which % ARRAY_SIZE(programs)];

	if (program->fd >= 0)
		close(program->fd);
	program->fd = -1;
}

static void converse(struct talk *talk, struct reactor *reactor)
{
	struct pipeline_tunnel tunnel = {.section.name = "to-web",
					 .node = talk->fixture->hosts[1].name,
					 .service = service.section.name};

	splice_from_socket(&splices[0], program_connect(&programs[0]), &tunnel);
	for (unsigned int step = 0; step < STEPS; step++) {
		fixture_run(talk->fixture, STEP_NS);
		program_step(&programs[0]);
		program_step(&programs[1]);
		reactor_poll(reactor, false);
	}
	for (size_t i = 0; !meddler.disturbed && i < ARRAY_SIZE(programs); i++) {
		assert_int_equal(splices[i].count, 0);
		assert_true(meddler.variant & NO_SERVER
				    ? splices[i].counters[TUNNEL_FAILURES] == 1
				    : programs[i].ended &&
					      programs[i].received == WRITES * WRITE_SIZE);
	}
}

static void run(struct reader input)
{
	const struct pipeline pipeline = {.services = &service, .service_count = 1};
	uint64_t counters[2][TUNNEL_RECEIVED_BYTES + 1] = {0};
	struct reactor reactor;
	struct error error;

	meddler_open(input);
	unsealed = true;

	struct talk *talk = talk_new((struct fixture_config){0});

	assert_true(reactor_open(&reactor, &error));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		programs[i] = (struct program){.fd = -1};
		splices[i] = (struct splices){.loop = talk->fixture->hosts[i].loop,
					      .reactor = &reactor,
					      .streams = talk->hosts[i][0].streams,
					      .pipeline = &pipeline,
					      .counters = counters[i]};
	}
	streams_serve(splices[1].streams, SERVICE_TUNNEL, splice_from_stream, &splices[1]);
	tap_streams(1U << SERVICE_TUNNEL);
	meddler_start(SPAN, program_leave, NULL);
	converse(talk, &reactor);
	meddler_stop();
	for (uint32_t i = 0; i < ARRAY_SIZE(programs); i++) {
		splices_reset(&splices[i], "enough");
		program_leave(NULL, i);
	}
	reactor_close(&reactor);
	talk_free(talk);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part tunnel_part = {run, sow, .has_edits = true};

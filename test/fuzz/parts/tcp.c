/*
 * Segments of a connection that carries bytes both ways, from its SYN to its end. Unless one is
 * altered, no byte may be wrong and both ends must finish.
 */
#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/taps.h"
#include "support/tcp_user.h"
#include "tcp/connection.h"

#define SPAN 48
#define FLOOD 1000000
#define TCP_PORT 7200
#define PAUSE_NS (5 * MILLISECOND_NS)
#define PATIENCE_NS (200 * SECOND_NS)
#define STEPS_MAX 3000 /* two ends that have been told different things may argue for ever */

enum variant {
	IN_UDP = 1 << 0,
	NO_OFFLOADS = 1 << 1,
	ODD_SIZES = 1 << 2,
	PAUSED = 1 << 3,
	FLOODED = 1 << 4, /* so that the listener answers with a cookie */
	VARIANTS = 1 << 5,
};

static void run_to_end(struct fixture *fixture, const struct tcp_user users[2])
{
	uint64_t end_ns = fixture->timers.now_ns + PATIENCE_NS;

	for (unsigned int i = 0; i < STEPS_MAX && (users[0].connection || users[1].connection); i++)
		if (!timers_step(&fixture->timers, end_ns))
			return;
}

static void check(const struct tcp_user *user, const struct tcp_user *peer)
{
	assert_false(user->garbled);
	assert_true(user->received <= peer->written);
	assert_true(!user->finished || user->received == peer->to_write);
	assert_null(user->connection);
	assert_true(meddler.disturbed || (user->finished && user->cause == NULL));
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);
	struct fixture *fixture =
		fixture_new(&(struct fixture_config){.no_offloads = variant & NO_OFFLOADS});
	struct tcp_user users[2];
	struct tcp *tcps[2];

	for (size_t i = 0; i < 2; i++) {
		tcps[i] = tcp_new(fixture->hosts[i].net);
		users[i] = (struct tcp_user){
			.net = fixture->hosts[i].net,
			.to_write = i == 0 ? 30000 : 5000,
			.sizes = variant & ODD_SIZES ? &fixture->random : NULL,
		};
		tap_port(fixture->hosts[i].ports[0], TAP_TCP, 0);
	}

	struct tcp_listener *listener = tcp_listen(tcps[1], TCP_PORT, tcp_user_accept, &users[1]);
	const struct tcp_address to = {fixture_endpoint(&fixture->hosts[1], 0), TCP_PORT,
				       .in_udp = variant & IN_UDP};

	tcps[1]->half_open = variant & FLOODED ? FLOOD : 0;
	meddler_start(SPAN, mishap_befall, fixture);
	tcp_user_connect(&users[0], tcps[0], &to);
	FIXTURE_RUN_UNTIL(fixture, users[1].connected, 10 * SECOND_NS);
	tcp_unlisten(listener);
	if ((variant & PAUSED) && users[1].connection != NULL) {
		tcp_pause(users[1].connection, true);
		fixture_run(fixture, PAUSE_NS);
		if (users[1].connection != NULL)
			tcp_pause(users[1].connection, false);
	}
	run_to_end(fixture, users);
	meddler_stop();
	mishaps_end();
	for (size_t i = 0; i < 2; i++) {
		if (!meddler.altered)
			check(&users[i], &users[1 - i]);
		if (users[i].connection != NULL)
			tcp_user_abort(&users[i]);
		tcp_free(tcps[i]);
	}
	fixture_free(fixture);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part tcp_part = {run, sow, .has_edits = true};

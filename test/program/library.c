/*
 * libweft on real daemons, which test/system/test_library.py starts:
 *
 *	program_library PATTERN SOCKET SOCKET PID-OF-THE-SECOND-DAEMON
 *
 * The two sockets may be the same.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

#include "control/rings.h"
#include "support/test.h"

#define PATIENCE_MS 20000
#define MIB ((size_t)1 << 20)
#define MEMBERS 5
#define ROOT 3
#define COUNT ((size_t)50001)
#define PART (COUNT * sizeof(uint32_t))

static const char *sockets[2];
static pid_t far_daemon;

/* `far` has accepted a stream from `near`. */
struct pair {
	struct weft *near, *far;
	struct weft_listener *listener;
	struct weft_stream *out, *in;
};

static struct weft *attach(unsigned int node)
{
	struct weft *weft = weft_attach(sockets[node], 0);

	if (weft == NULL)
		fail_msg("%s", weft_error());
	return weft;
}

static struct weft_completion expect(struct weft *weft, enum weft_event event, int status)
{
	struct weft_completion done;

	assert_int_equal(weft_wait(weft, &done, 1, PATIENCE_MS), 1);
	if (done.event != event || done.status != status)
		fail_msg("event %d with status %d (%s), not %d with %d", done.event, done.status,
			 done.cause != NULL ? done.cause : "", event, status);
	return done;
}

static void assert_says(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("\"%s\" does not say \"%s\"", text, part);
}

static uint8_t *filled(struct weft *weft, size_t length, unsigned int seed)
{
	uint8_t *buffer = weft_alloc(weft, length);

	assert_non_null(buffer);
	for (size_t i = 0; i < length; i++)
		buffer[i] = (uint8_t)((i + seed) * 2654435761U >> 13);
	return buffer;
}

static struct weft_stream *dial(struct weft *weft, const struct pair *pair, const char *text)
{
	return weft_connect(weft, weft_node_name(pair->far), weft_listener_port(pair->listener),
			    text, strlen(text) + 1, NULL);
}

static struct weft_stream *accept_next(struct weft *weft)
{
	struct weft_stream *stream = expect(weft, WEFT_REQUESTED, 0).stream;

	assert_int_equal(weft_accept(stream, "yes", 4, NULL), 0);
	return stream;
}

static int set_up(void **state)
{
	static struct pair pair;

	pair = (struct pair){attach(0), attach(1), NULL, NULL, NULL};
	pair.listener = weft_listen(pair.far, 0, NULL);
	pair.out = dial(pair.near, &pair, "may I?");
	pair.in = accept_next(pair.far);
	expect(pair.near, WEFT_CONNECTED, 0);
	*state = &pair;
	return 0;
}

static int tear_down(void **state)
{
	struct pair *pair = *state;

	weft_detach(pair->near);
	weft_detach(pair->far);
	return 0;
}

static void pass_message(struct pair *pair, size_t length, size_t room)
{
	uint8_t *sent = filled(pair->near, length, length);
	uint8_t *received = filled(pair->far, room + 1, 0);
	uint8_t beyond = received[room];

	assert_int_equal(weft_receive(pair->in, received, room, received), 0);
	assert_int_equal(weft_send(pair->out, sent, length, 0, sent), 0);
	assert_ptr_equal(expect(pair->near, WEFT_SENT, 0).context, sent);

	struct weft_completion done =
		expect(pair->far, WEFT_RECEIVED, room < length ? -EMSGSIZE : 0);

	assert_ptr_equal(done.context, received);
	assert_ptr_equal(done.stream, pair->in);
	assert_int_equal(done.length, length);
	assert_int_equal(memcmp(received, sent, MIN(length, room)), 0);
	assert_int_equal(received[room], beyond);
	weft_free(pair->near, sent);
	weft_free(pair->far, received);
}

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

	set_up(state);
	pass_message(pair, MIB, MIB);
	tear_down(state);
	*pair = stalled;
	count -= 1; /* the listener has a request of its own */
	for (uint32_t i = 0; i < count; i++)
		assert_int_equal(weft_receive(pair->in, &received[i], sizeof(*received), NULL), 0);
	for (uint32_t i = 0; i < count; i++)
		expect(pair->far, WEFT_RECEIVED, 0);
	assert_int_equal(memcmp(received, numbers, count * sizeof(*numbers)), 0);
}

/* A child connects, gets a receive of ours under way, and does its mischief. */
static const char *cause_after(struct pair *pair, void (*mischief)(struct weft *weft))
{
	pid_t child = fork();

	if (child == 0) {
		struct weft *weft = attach(0);
		struct weft_stream *stream = dial(weft, pair, "");

		expect(weft, WEFT_CONNECTED, 0);
		weft_receive(stream, NULL, 0, NULL);
		expect(weft, WEFT_RECEIVED, 0);
		mischief(weft);
		_exit(0);
	}

	struct weft_stream *stream = accept_next(pair->far);

	assert_int_equal(weft_receive(stream, weft_alloc(pair->far, MIB), MIB, NULL), 0);
	assert_int_equal(weft_send(stream, NULL, 0, 0, NULL), 0);
	expect(pair->far, WEFT_SENT, 0);
	expect(pair->far, WEFT_RECEIVED, -ECONNRESET);

	const char *cause = expect(pair->far, WEFT_ENDED, -ECONNRESET).cause;

	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	pass_message(pair, MIB, MIB);
	return cause;
}

static void crash(struct weft *weft UNUSED)
{
	raise(SIGKILL);
}

/* The orphan holds the descriptor, until the node closes the other end. */
static void crash_and_leave_a_child(struct weft *weft)
{
	if (fork() == 0)
		poll(&(struct pollfd){weft_descriptor(weft), POLLRDHUP, 0}, 1, 2 * PATIENCE_MS);
	raise(SIGKILL);
}

/* The first buffer lies right behind the rings. */
static void scribble(struct weft *weft)
{
	uint8_t *area = (uint8_t *)weft_alloc(weft, 1) - RING_BUFFERS_OFFSET;

	for (size_t i = 0; i < sizeof(struct ring_area); i++)
		area[i] = (uint8_t)(i * 2654435761U >> 13);
	if (write(weft_descriptor(weft), "", 1) == 1)
		pause();
}

static void streams_name_a_program_that_crashes_or_scribbles(void **state)
{
	assert_says(cause_after(*state, crash), "has ended");
	assert_says(cause_after(*state, crash_and_leave_a_child), "has ended");
	assert_says(cause_after(*state, scribble), "damaging its rings");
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

/* Members alternate between the two nodes, so that each has several. */
struct party {
	struct weft *wefts[MEMBERS];
	struct weft_group *groups[MEMBERS];
	uint32_t *in[MEMBERS], *out[MEMBERS]; /* a part of COUNT numbers for each member */
};

static uint32_t number_of(unsigned int rank, size_t index)
{
	return (uint32_t)(index * 7 + rank * 1000003U) % 65521;
}

static struct weft_group *join(struct weft *weft, unsigned int rank)
{
	const char *far = strcmp(sockets[0], sockets[1]) == 0 ? "n1" : "n2";
	const char *const nodes[MEMBERS] = {"n1", far, "n1", far, "n1"};

	return weft_join(weft, "party", nodes, MEMBERS, rank, NULL);
}

static void admit(struct party *party, unsigned int rank)
{
	party->wefts[rank] = attach(rank % 2);
	party->groups[rank] = join(party->wefts[rank], rank);
	assert_non_null(party->groups[rank]);
	party->in[rank] = weft_alloc(party->wefts[rank], MEMBERS * PART);
	party->out[rank] = weft_alloc(party->wefts[rank], MEMBERS * PART);
	for (size_t i = 0; i < MEMBERS * COUNT; i++)
		party->in[rank][i] = number_of(rank, i);
}

static int start(const struct party *party, unsigned int rank, enum ring_collective operation)
{
	struct weft_group *group = party->groups[rank];
	uint32_t *in = party->in[rank], *out = party->out[rank];

	switch (operation) {
	case RING_BROADCAST:
		return weft_broadcast(group, rank == ROOT ? memcpy(out, in, PART) : out, PART, ROOT,
				      NULL);
	case RING_SCATTER:
		return weft_scatter(group, rank == ROOT ? in : NULL, out, PART, ROOT, NULL);
	case RING_GATHER:
		return weft_gather(group, in, rank == ROOT ? out : NULL, PART, ROOT, NULL);
	case RING_ALLGATHER:
		return weft_allgather(group, in, out, PART, NULL);
	case RING_ALLTOALL:
		return weft_alltoall(group, in, out, PART, NULL);
	case RING_REDUCE:
		return weft_reduce(group, in, rank == ROOT ? out : NULL, COUNT, WEFT_UINT32,
				   WEFT_MAX, ROOT, NULL);
	case RING_ALLREDUCE:
		return weft_allreduce(group, in, out, COUNT, WEFT_INT32, WEFT_SUM, NULL);
	default:
		return weft_barrier(group, NULL);
	}
}

/* What a member's result has at an index; 0 where it is not written. */
static uint32_t result_of(unsigned int rank, enum ring_collective operation, size_t index)
{
	unsigned int from = (unsigned int)(index / COUNT);
	uint32_t sum = 0, most = 0;

	for (unsigned int i = 0; i < MEMBERS; i++) {
		sum += number_of(i, index);
		most = MAX(most, number_of(i, index));
	}

	const uint32_t results[RING_COLLECTIVES] = {
		[RING_BROADCAST] = from == 0 ? number_of(ROOT, index) : 0,
		[RING_SCATTER] = from == 0 ? number_of(ROOT, rank * COUNT + index) : 0,
		[RING_GATHER] = rank == ROOT ? number_of(from, index % COUNT) : 0,
		[RING_ALLGATHER] = number_of(from, index % COUNT),
		[RING_ALLTOALL] = number_of(from, rank * COUNT + index % COUNT),
		[RING_REDUCE] = rank == ROOT && from == 0 ? most : 0,
		[RING_ALLREDUCE] = from == 0 ? sum : 0,
	};

	return results[operation];
}

static void run_and_check(const struct party *party, enum ring_collective operation)
{
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		memset(party->out[rank], 0, MEMBERS * PART);
		assert_int_equal(start(party, rank, operation), 0);
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		expect(party->wefts[rank], WEFT_COLLECTED, 0);
		for (size_t i = 0; i < MEMBERS * COUNT; i++)
			assert_int_equal(party->out[rank][i], result_of(rank, operation, i));
	}
}

static void groups_run_every_operation(void **state UNUSED)
{
	struct party party;

	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		expect(party.wefts[rank], WEFT_JOINED, 0);
	assert_null(join(party.wefts[0], 1 + MEMBERS));
	assert_int_equal(weft_broadcast(party.groups[0], party.in[0], 1, MEMBERS, NULL), -EINVAL);
	assert_int_equal(weft_allgather(party.groups[0], party.in[0], NULL, 1, NULL), -EFAULT);
	for (enum ring_collective operation = 0; operation < RING_COLLECTIVES; operation++)
		run_and_check(&party, operation);
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		weft_detach(party.wefts[rank]);
}

/* A refusal that came later would let the others take the next operation for the refused one. */
static void groups_refuse_at_once_all_overlap_but_in_place(void **state UNUSED)
{
	struct party party;

	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		struct weft_group *group = party.groups[rank];
		uint32_t *all = party.in[rank], *own = &all[rank], *other = &all[rank == 0];

		assert_int_equal(weft_alltoall(group, all, all, 4, NULL), -EINVAL);
		assert_int_equal(weft_allgather(group, other, all, 4, NULL), -EINVAL);
		assert_int_equal(weft_scatter(group, all, other, 4, rank, NULL), -EINVAL);
		assert_int_equal(weft_allreduce(group, all, all + 1, 2, WEFT_INT32, WEFT_SUM, NULL),
				 -EINVAL);
		assert_says(weft_error(), "overlap");
		assert_int_equal(weft_allgather(group, own, all, 4, NULL), 0);
		assert_int_equal(weft_scatter(group, all, own, 4, ROOT, NULL), 0);
		assert_int_equal(weft_allreduce(group, all, all, 2, WEFT_INT32, WEFT_SUM, NULL), 0);
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++) {
		expect(party.wefts[rank], WEFT_JOINED, 0);
		for (int i = 0; i < 3; i++)
			expect(party.wefts[rank], WEFT_COLLECTED, 0);
		assert_int_equal(party.in[rank][1], MEMBERS * number_of(1, 1));
		assert_int_equal(party.in[rank][2], number_of(2, 2));
	}
	for (unsigned int rank = 0; rank < MEMBERS; rank++)
		weft_detach(party.wefts[rank]);
}

static void groups_name_a_member_that_crashes(void **state UNUSED)
{
	struct party party;
	pid_t child = fork();

	if (child == 0) {
		admit(&party, MEMBERS - 1);
		expect(party.wefts[MEMBERS - 1], WEFT_JOINED, 0);
		pause();
	}
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		admit(&party, rank);
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		expect(party.wefts[rank], WEFT_JOINED, 0);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++) {
		assert_int_equal(start(&party, rank, RING_ALLREDUCE), 0);
		assert_says(expect(party.wefts[rank], WEFT_COLLECTED, -ECONNRESET).cause,
			    "on n1 has ended");
	}
	for (unsigned int rank = 0; rank < MEMBERS - 1; rank++)
		weft_detach(party.wefts[rank]);
}

static void nodes_are_listed(void **state)
{
	struct pair *pair = *state;
	char names[2][WEFT_NAME_SIZE] = {"", "untouched"};

	assert_int_equal(weft_nodes(pair->far, names, 1), 2);
	assert_string_equal(names[0], weft_node_name(pair->near));
	assert_string_equal(names[1], "untouched");
}

static void death_of_a_daemon_is_named_at_both_ends(void **state)
{
	struct pair *pair = *state;
	struct weft_completion done;
	int count;

	assert_int_equal(weft_receive(pair->in, NULL, 0, NULL), 0);
	assert_int_equal(kill(far_daemon, SIGKILL), 0);
	while ((count = weft_poll(pair->far, &done, 1)) == 0)
		usleep(1000);
	assert_int_equal(count, 1);
	assert_int_equal(done.status, -ENOTCONN);
	assert_says(expect(pair->far, WEFT_ENDED, -ENOTCONN).cause, "the weftd of n2 has stopped");
	assert_int_equal(weft_wait(pair->far, &done, 1, -1), -ENOTCONN);
	assert_int_equal(weft_arm(pair->far), -ENOTCONN);
	assert_null(weft_listen(pair->far, 0, NULL));

	struct weft_stream *late = dial(pair->far, pair, "");

	expect(pair->far, WEFT_CONNECTED, -ENOTCONN);
	assert_int_equal(weft_send(late, NULL, 0, 0, NULL), -ENOTCONN);
	assert_says(weft_error(), "has stopped");
	assert_null(weft_attach(sockets[1], 0));
	assert_int_equal(errno, ECONNREFUSED);
	assert_says(expect(pair->near, WEFT_ENDED, -ECONNRESET).cause, "n2 ");
}

static void ignore(int signal_number UNUSED)
{
}

static void suspension_of_a_daemon_is_named_although_signals_come(void **state)
{
	struct pair *pair = *state;

	signal(SIGALRM, ignore);
	ualarm(100000, 100000);
	assert_int_equal(kill(far_daemon, SIGSTOP), 0);
	while (weft_listen(pair->far, 0, NULL) != NULL)
		usleep(1000);
	ualarm(0, 0);
	assert_int_equal(kill(far_daemon, SIGCONT), 0);
	assert_says(weft_error(), "is it suspended?");
}

#define PAIRED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		PAIRED(streams_carry_messages_of_every_size),
		PAIRED(streams_begin_with_private_data_or_a_refusal),
		PAIRED(streams_reach_a_chosen_port_on_any_lcore),
		PAIRED(streams_write_and_read_only_with_the_right),
		PAIRED(streams_deliver_all_before_an_orderly_end),
		PAIRED(streams_wake_a_descriptor),
		PAIRED(streams_that_nobody_reads_hold_up_no_other),
		PAIRED(streams_name_a_program_that_crashes_or_scribbles),
		PAIRED(streams_stop_at_the_limit_of_handles),
		cmocka_unit_test(groups_run_every_operation),
		cmocka_unit_test(groups_refuse_at_once_all_overlap_but_in_place),
		cmocka_unit_test(groups_name_a_member_that_crashes),
		PAIRED(nodes_are_listed),
		PAIRED(death_of_a_daemon_is_named_at_both_ends),
		PAIRED(suspension_of_a_daemon_is_named_although_signals_come),
	};

	if (argc != 5)
		return 2;
	cmocka_set_test_filter(argv[1]);
	sockets[0] = argv[2];
	sockets[1] = argv[3];
	far_daemon = (pid_t)strtol(argv[4], NULL, 10);
	return cmocka_run_group_tests(tests, NULL, NULL);
}

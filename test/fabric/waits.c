/* Sleeping on queues, and sharing them between threads. */
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include "side.h"

#define ROUNDS 500

static bool readable(struct fid *queue, int timeout_ms)
{
	struct pollfd watched = {.events = POLLIN};

	OK(fi_control(queue, FI_GETWAIT, &watched.fd));
	return poll(&watched, 1, timeout_ms) == 1;
}

static void arm(struct side *side, struct fid *queue)
{
	POST(fi_trywait(side->fabric, &queue, 1));
}

static void a_descriptor_is_readable_when_there_is_news(UNUSED void **state)
{
	struct side *client, *server;

	pair_open(&client, &server);
	struct fid *completions = &server->completions->fid, *events = &server->events->fid;
	OK(fi_recv(server->endpoint, NULL, 0, NULL, 0, CONTEXT(1)));
	progress_for(20);
	arm(server, completions);
	assert_false(readable(completions, 20));
	OK(fi_inject(client->endpoint, "", 0, 0));
	assert_true(readable(completions, PATIENCE_MS));
	assert_int_equal(fi_trywait(server->fabric, &completions, 1), -FI_EAGAIN);
	expect_completion(server, CONTEXT(1), 0);

	/* Reading one queue makes the progress that fills the other. */
	arm(server, events);
	assert_false(readable(events, 0));
	side_close_endpoint(client);
	progress_for(20);
	assert_true(readable(events, PATIENCE_MS));
	expect_event(server, FI_SHUTDOWN);
}

static void *interrupt_soon(void *queue)
{
	usleep(20000);
	fi_cq_signal(queue);
	return NULL;
}

static void a_wait_ends_at_its_timeout_or_a_signal(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_MSG));
	struct fi_cq_tagged_entry entry;
	uint64_t start_ns = clock_now_ns();
	pthread_t thread;
	uint32_t kind;

	assert_int_equal(fi_cq_sread(side->completions, &entry, 1, NULL, 30), -FI_EAGAIN);
	assert_int_equal(fi_eq_sread(side->events, &kind, &entry, sizeof(entry), 30, 0),
			 -FI_EAGAIN);
	assert_true(clock_now_ns() - start_ns >= 60 * MILLISECOND_NS);

	OK(pthread_create(&thread, NULL, interrupt_soon, side->completions));
	assert_int_equal(fi_cq_sread(side->completions, &entry, 1, NULL, PATIENCE_MS), -FI_EAGAIN);
	OK(pthread_join(thread, NULL));
	assert_true(clock_now_ns() - start_ns < PATIENCE_MS * MILLISECOND_NS);
}

static void a_program_writes_events_of_its_own(UNUSED void **state)
{
	struct side *side = side_open(1, hints_for(FI_EP_MSG));
	struct fi_eq_entry written = {.data = 42}, read;
	uint32_t kind;

	assert_int_equal(fi_eq_write(side->events, FI_NOTIFY, &written, sizeof(written), 0),
			 sizeof(written));
	assert_int_equal(fi_eq_read(side->events, &kind, &read, 1, 0), -FI_ETOOSMALL);
	assert_int_equal(fi_eq_read(side->events, &kind, &read, sizeof(read), FI_PEEK),
			 sizeof(read));
	assert_int_equal(fi_eq_read(side->events, &kind, &read, sizeof(read), 0), sizeof(read));
	assert_int_equal(kind, FI_NOTIFY);
	assert_int_equal(read.data, 42);
	assert_int_equal(fi_eq_read(side->events, &kind, &read, sizeof(read), 0), -FI_EAGAIN);
}

/* Sends a number on, one higher, each time that it gets one. Returns the last, or 0. */
static void *bounce(void *argument)
{
	struct side *side = argument;
	struct fi_cq_tagged_entry entry;
	uintptr_t number = 0;

	for (int round = 0; round < ROUNDS; round++) {
		if (fi_recv(side->endpoint, &number, sizeof(number), NULL, 0, NULL) != 0 ||
		    fi_cq_sread(side->completions, &entry, 1, NULL, PATIENCE_MS) != 1)
			return NULL;
		number++;
		if (fi_inject(side->endpoint, &number, sizeof(number), 0) != 0)
			return NULL;
	}
	return CONTEXT(number);
}

static void *await_event(void *argument)
{
	struct side *side = argument;
	struct fi_eq_cm_entry entry;
	uint32_t kind = 0;

	fi_eq_sread(side->events, &kind, &entry, sizeof(entry), PATIENCE_MS, 0);
	return CONTEXT(kind);
}

/* Either thread of the server may take the wake-up that the other needs. */
static void threads_that_sleep_on_one_fabric_miss_nothing(UNUSED void **state)
{
	struct side *client, *server;
	pthread_t bouncer, watcher;
	void *result;

	pair_open(&client, &server);
	OK(pthread_create(&watcher, NULL, await_event, server));
	OK(pthread_create(&bouncer, NULL, bounce, server));
	OK(fi_inject(client->endpoint, &(uintptr_t){0}, sizeof(uintptr_t), 0));
	void *last = bounce(client);
	OK(pthread_join(bouncer, NULL));
	side_close_endpoint(client);
	OK(pthread_join(watcher, &result));
	assert_ptr_equal(last, CONTEXT(2 * ROUNDS));
	assert_ptr_equal(result, CONTEXT(FI_SHUTDOWN));
}

static void a_datagram_endpoint_can_sleep(UNUSED void **state)
{
	struct side *sender = side_open(1, hints_for(FI_EP_RDM));
	struct side *receiver = side_open(2, hints_for(FI_EP_RDM));
	fi_addr_t to = side_insert(sender, &receiver->name);
	struct fi_cq_tagged_entry entry;

	POST(fi_tinject(sender->endpoint, "", 0, to, 1));
	progress_for(20);
	OK(fi_trecv(receiver->endpoint, NULL, 0, NULL, FI_ADDR_UNSPEC, 2, 0, NULL));
	arm(receiver, &receiver->completions->fid);
	OK(fi_tinject(sender->endpoint, "", 0, to, 2));
	assert_true(readable(&receiver->completions->fid, PATIENCE_MS));
	assert_int_equal(fi_cq_sread(receiver->completions, &entry, 1, NULL, PATIENCE_MS), 1);
	assert_int_equal(entry.tag, 2);
}

int test_waits(void)
{
	const struct CMUnitTest waits[] = {
		TEST(a_descriptor_is_readable_when_there_is_news),
		TEST(a_wait_ends_at_its_timeout_or_a_signal),
		TEST(a_program_writes_events_of_its_own),
		TEST(threads_that_sleep_on_one_fabric_miss_nothing),
		TEST(a_datagram_endpoint_can_sleep),
	};

	return cmocka_run_group_tests(waits, NULL, NULL);
}

/*
 * The messages of a cast's tree, or its blocks and acknowledgements. A store is only ever asked
 * for bytes that the cast has, and when the nodes stop, every cast ends and releases its store.
 */
#include "cast/cast.h"

#include "base/memory.h"
#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"
#include "support/talk.h"
#include "support/tcp_user.h"

#define HOSTS 4
#define LENGTH 70000 /* just enough for multicast */
#define MESSAGE_SPAN 24
#define DATAGRAM_SPAN 170
#define PATIENCE_NS (500 * MILLISECOND_NS)
#define STOP_NS (30 * SECOND_NS)

enum variant {
	DATAGRAMS = 1 << 0,
	LOSSY = 1 << 1,
	CHAIN = 1 << 2,
	ONE_FAILS = 1 << 3,
	UNICAST = 1 << 4,
	VARIANTS = 1 << 5,
};

struct member {
	struct casts *casts;
	struct loop *loop;
	bool fails;
	unsigned int stores;
};

struct store {
	struct cast_store calls;
	struct member *member;
	struct cast *sink_of;
	struct timer finish;
	uint64_t length;
	uint64_t written;
};

static struct store *store_of(struct cast_store *calls)
{
	return CONTAINER_OF(calls, struct store, calls);
}

static void complete(struct task *task)
{
	struct cast_io *io = CONTAINER_OF(task, struct cast_io, task);
	const struct member *member = io->context;

	cast_io_done(io, member->fails ? "bad disk" : NULL);
}

static void start_read(struct cast_store *calls, struct cast_io *io)
{
	struct store *store = store_of(calls);

	assert_true(io->offset <= store->written && io->length <= store->written - io->offset);
	for (size_t at = 0; at < io->length; at += UINT16_MAX)
		memcpy(io->data + at, tcp_user_pattern(io->offset + at),
		       MIN(UINT16_MAX, io->length - at));
	io->context = store->member;
	task_post(store->member->loop->executor, &io->task, complete);
}

static void start_write(struct cast_store *calls, struct cast_io *io)
{
	struct store *store = store_of(calls);

	assert_int_equal(io->offset, store->written);
	assert_true(io->length <= store->length - store->written);
	for (size_t at = 0; !meddler.altered && at < io->length; at += UINT16_MAX)
		assert_int_equal(memcmp(io->data + at, tcp_user_pattern(io->offset + at),
					MIN(UINT16_MAX, io->length - at)),
				 0);
	store->written += io->length;
	io->context = store->member;
	task_post(store->member->loop->executor, &io->task, complete);
}

static void finish(void *context)
{
	const struct store *store = context;

	cast_sink_done(store->sink_of, true, "stored", strlen("stored"));
}

static void start_finish(struct cast_store *calls)
{
	assert_int_equal(store_of(calls)->written, store_of(calls)->length);
	timer_set_after(&store_of(calls)->finish, MICROSECOND_NS);
}

static void release(struct cast_store *calls)
{
	timer_cancel(&store_of(calls)->finish);
	store_of(calls)->member->stores--;
	free(store_of(calls));
}

static struct cast_store *store_new(struct member *member, struct cast *sink_of, uint64_t length)
{
	struct store *store = NEW(struct store);

	*store = (struct store){{start_read, start_write, start_finish, release},
				member,
				sink_of,
				.length = length,
				.written = sink_of != NULL ? 0 : length};
	timer_init(&store->finish, member->loop->timers, finish, store);
	member->stores++;
	return &store->calls;
}

static struct cast_store *on_offer(void *member, struct cast *cast, const struct cast_offer *offer,
				   struct error *error UNUSED)
{
	assert_true(offer->description_length <= CAST_DESCRIPTION_MAX);
	return store_new(member, cast, offer->length);
}

static void on_done(void *context, const struct cast_result *results,
		    const struct cast_progress *progress)
{
	bool *done = context;

	assert_false(*done);
	assert_int_equal(progress->members, HOSTS - 1);
	for (size_t i = 0; i < progress->members; i++) {
		assert_in_range(results[i].outcome, CAST_DELIVERED, CAST_UNREACHABLE);
		assert_int_equal(results[i].answer[results[i].answer_length], '\0');
		if (!meddler.disturbed && (i > 0 || !(meddler.variant & ONE_FAILS)))
			assert_int_equal(results[i].outcome, CAST_DELIVERED);
	}
	*done = true;
}

static void start(struct fixture *fixture, struct member *sender, bool *done)
{
	static const char *const names[HOSTS - 1] = {"n2", "n3", "n4"};
	bool datagrams = (meddler.variant & (DATAGRAMS | UNICAST)) == DATAGRAMS;

	for (size_t i = 0; datagrams && i < HOSTS; i++)
		tap_port(fixture->hosts[i].ports[0], TAP_DATAGRAMS,
			 1U << DATAGRAM_CAST | 1U << DATAGRAM_CAST_ACK);
	tap_streams(datagrams ? 0 : 1U << SERVICE_CAST);
	for (size_t i = 1; (meddler.variant & LOSSY) && i < HOSTS; i++)
		wire_link(fixture->hosts[i].ports[0])->loss = 0.05;
	meddler_start(datagrams ? DATAGRAM_SPAN : MESSAGE_SPAN << (meddler.variant & LOSSY ? 1 : 0),
		      mishap_befall, fixture);
	cast_start(sender->casts, &(struct cast_request){
					  .members = names,
					  .member_count = HOSTS - 1,
					  .description = "a cast",
					  .description_length = strlen("a cast"),
					  .source = store_new(sender, NULL, LENGTH),
					  .length = LENGTH,
					  .fanout = meddler.variant & CHAIN ? 1 : 2,
					  .unicast = meddler.variant & UNICAST,
					  .done = on_done,
					  .context = done,
				  });
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);

	unsealed = true;

	struct talk *talk = talk_new((struct fixture_config){.hosts = HOSTS});
	struct fixture *fixture = talk->fixture;
	struct member members[HOSTS];
	bool done = false;

	for (size_t i = 0; i < HOSTS; i++) {
		struct fixture_host *host = &fixture->hosts[i];

		members[i] = (struct member){
			casts_new(host->net, host->neighbours, talk->hosts[i][0].streams, NULL),
			host->loop, .fails = i == 1 && (variant & ONE_FAILS)};
		casts_serve(members[i].casts, CAST_SERVICE_TRANSFER, on_offer, &members[i]);
	}
	start(fixture, &members[0], &done);
	FIXTURE_RUN_UNTIL(fixture, done, PATIENCE_NS);
	assert_true(done || meddler.disturbed);
	fixture_run(fixture, MILLISECOND_NS);
	meddler_stop();
	mishaps_end();
	for (size_t i = 0; i < HOSTS; i++)
		casts_stop(members[i].casts, "stopped");
	for (size_t i = 0; i < HOSTS; i++)
		assert_true(FIXTURE_RUN_UNTIL(fixture, casts_idle(members[i].casts), STOP_NS));
	assert_true(done);
	for (size_t i = 0; i < HOSTS; i++) {
		assert_int_equal(members[i].stores, 0);
		casts_free(members[i].casts);
	}
	talk_free(talk);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part cast_part = {run, sow, .has_edits = true};

#include "test/support/audience.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "test/support/test.h"

#define DISK_NS (20 * MICROSECOND_NS)
#define PATIENCE_NS (200 * SECOND_NS)

struct memory_store {
	struct cast_store store;
	struct attendee *attendee;
	struct cast *cast;
	struct timer finish;
	uint64_t next; /* a source's first unread byte, or a sink's first unwritten */
	bool is_sink;
};

static struct memory_store *store_of(struct cast_store *store)
{
	return CONTAINER_OF(store, struct memory_store, store);
}

static void complete(struct memory_store *store, struct cast_io *io)
{
	cast_io_done(io, io->offset + io->length > store->attendee->fails_at ? "bad disk" : NULL);
}

static void run_read(struct task *task)
{
	struct cast_io *io = CONTAINER_OF(task, struct cast_io, task);
	struct memory_store *store = io->context;

	assert_true(io->offset + (store->is_sink ? io->length : 0) <= store->next);
	store->next = MAX(store->next, io->offset + io->length);
	memcpy(io->data, store->attendee->audience->content + io->offset, io->length);
	complete(store, io);
}

static void run_write(struct task *task)
{
	struct cast_io *io = CONTAINER_OF(task, struct cast_io, task);
	struct memory_store *store = io->context;

	assert_int_equal(io->offset, store->next);
	assert_true(memcmp(io->data, store->attendee->audience->content + io->offset, io->length) ==
		    0);
	store->next += io->length;
	store->attendee->written = store->next;
	complete(store, io);
}

static void start_read(struct cast_store *store, struct cast_io *io)
{
	io->context = store_of(store);
	task_post(&store_of(store)->attendee->disk.executor, &io->task, run_read);
}

static void start_write(struct cast_store *store, struct cast_io *io)
{
	io->context = store_of(store);
	task_post(&store_of(store)->attendee->disk.executor, &io->task, run_write);
}

static void run_finish(void *context)
{
	struct memory_store *store = context;

	if (store->next < store->attendee->audience->length) {
		timer_set_after(&store->finish, store->attendee->disk.cost_ns);
		return;
	}
	store->attendee->finished_ns = store->finish.timers->now_ns;
	cast_sink_done(store->cast, true, "stored", strlen("stored"));
}

static void start_finish(struct cast_store *store)
{
	timer_set_after(&store_of(store)->finish, store_of(store)->attendee->sync_ns);
}

static void release(struct cast_store *store)
{
	timer_cancel(&store_of(store)->finish);
	store_of(store)->attendee->open_stores--;
	free(store_of(store));
}

static struct cast_store *store_new(struct attendee *attendee, struct cast *sink_of)
{
	struct memory_store *store = NEW(struct memory_store);

	store->store = (struct cast_store){start_read, start_write, start_finish, release};
	store->attendee = attendee;
	store->cast = sink_of;
	store->is_sink = sink_of != NULL;
	timer_init(&store->finish, attendee->host->loop->timers, run_finish, store);
	attendee->open_stores++;
	return &store->store;
}

static struct cast_store *accept_cast(void *context, struct cast *cast,
				      const struct cast_offer *offer, struct error *error)
{
	struct attendee *attendee = context;

	assert_string_equal(offer->sender, "n1");
	assert_int_equal(offer->description_length, sizeof("a show"));
	assert_string_equal((const char *)offer->description, "a show");
	if (!attendee->refuses)
		return store_new(attendee, cast);
	error_set(error, "no thanks");
	return NULL;
}

struct audience *audience_new(struct fixture_config config, uint64_t length)
{
	struct audience *audience = NEW(struct audience);

	config.neighbours = true;
	audience->fixture = fixture_new(&config);
	audience->count = audience->fixture->config.hosts;
	audience->attendees = NEW_ARRAY(struct attendee, audience->count);
	audience->length = length;
	audience->content = memory_raw(length);
	random_fill(&audience->fixture->random, audience->content, length);
	for (size_t i = 0; i < audience->count; i++) {
		struct attendee *attendee = &audience->attendees[i];
		struct fixture_host *host = &audience->fixture->hosts[i];

		attendee->audience = audience;
		attendee->host = host;
		attendee->fails_at = UINT64_MAX;
		attendee->sync_ns = DISK_NS;
		attendee->tcp = tcp_new(host->net);
		attendee->streams =
			streams_new(host->net, attendee->tcp, host->neighbours, &host->key);
		attendee->casts = casts_new(host->net, host->neighbours, attendee->streams, NULL);
		casts_serve(attendee->casts, CAST_SERVICE_TRANSFER, accept_cast, attendee);
		timed_executor_init(&attendee->disk, host->loop->timers, DISK_NS);
	}
	fixture_meet(audience->fixture);
	return audience;
}

static void dismiss(struct attendee *attendee)
{
	if (attendee->casts == NULL)
		return;
	assert_true(FIXTURE_RUN_UNTIL(attendee->audience->fixture, casts_idle(attendee->casts),
				      PATIENCE_NS));
	assert_int_equal(attendee->open_stores, 0);
	casts_free(attendee->casts);
	streams_free(attendee->streams);
	tcp_free(attendee->tcp);
	attendee->casts = NULL;
}

void audience_free(struct audience *audience)
{
	for (size_t i = 0; i < audience->count; i++)
		dismiss(&audience->attendees[i]);
	fixture_free(audience->fixture);
	for (size_t i = 0; i < audience->show_count; i++) {
		free(audience->shows[i].outcomes);
		free(audience->shows[i].answers);
	}
	free(audience->content);
	free(audience->attendees);
	free(audience);
}

void audience_kill(struct audience *audience, size_t host)
{
	struct attendee *attendee = &audience->attendees[host];

	for (unsigned int rail = 0; rail < audience->fixture->config.rails; rail++)
		wire_set_state(audience_port(audience, host, rail), WIRE_SILENT);
	casts_stop(attendee->casts, "killed");
	dismiss(attendee);
	fixture_stop(attendee->host);
}

static void on_done(void *context, const struct cast_result *results,
		    const struct cast_progress *progress)
{
	struct show *show = context;

	assert_false(show->done);
	show->done = true;
	show->elapsed_ns = show->timers->now_ns - show->started_ns;
	show->progress = *progress;
	for (size_t i = 0; i < progress->members; i++) {
		show->outcomes[i + 1] = results[i].outcome;
		snprintf(show->answers[i + 1], sizeof(*show->answers), "%s", results[i].answer);
	}
}

struct show *audience_start(struct audience *audience, struct cast_request options)
{
	assert_true(audience->show_count < ARRAY_SIZE(audience->shows));
	struct show *show = &audience->shows[audience->show_count++];
	size_t count = audience->count + options.member_count;
	char(*texts)[NODE_NAME_SIZE] = memory_zeroed(count, sizeof(*texts));
	const char **names = NEW_ARRAY(const char *, count);

	for (size_t i = 1; i < count; i++) {
		snprintf(texts[i], sizeof(*texts), "n%zu", i + 1);
		names[i - 1] = texts[i];
	}
	options.members = names;
	options.member_count = count - 1;
	options.description = "a show";
	options.description_length = sizeof("a show");
	options.source = store_new(&audience->attendees[0], NULL);
	options.length = audience->length;
	options.done = on_done;
	options.context = show;
	show->outcomes = NEW_ARRAY(enum cast_outcome, count);
	show->answers = memory_zeroed(count, sizeof(*show->answers));
	show->timers = &audience->fixture->timers;
	show->started_ns = show->timers->now_ns;
	show->cast = cast_start(audience->attendees[0].casts, &options);
	free(names);
	free(texts);
	return show;
}

void audience_wait(struct audience *audience, const struct show *show)
{
	if (!FIXTURE_RUN_UNTIL(audience->fixture, show->done, PATIENCE_NS))
		fail_msg("seed %" PRIu64 ": the cast never ended", audience->fixture->config.seed);
}

void audience_run_to(struct audience *audience, size_t host, double share)
{
	uint64_t goal = (uint64_t)(share * (double)audience->length);

	assert_true(FIXTURE_RUN_UNTIL(audience->fixture, audience->attendees[host].written >= goal,
				      PATIENCE_NS));
}

void audience_check(const struct audience *audience, const struct show *show, size_t except)
{
	for (size_t i = 1; i < audience->count; i++) {
		if (i == except)
			continue;
		if (show->outcomes[i] != CAST_DELIVERED)
			fail_msg("seed %" PRIu64 ": n%zu: %s", audience->fixture->config.seed,
				 i + 1, show->answers[i]);
		assert_string_equal(show->answers[i], "stored");
		assert_true(audience->attendees[i].finished_ns > show->started_ns);
	}
}

struct show *audience_cast(struct audience *audience, struct cast_request options)
{
	struct show *show = audience_start(audience, options);

	audience_wait(audience, show);
	audience_check(audience, show, 0);
	return show;
}

struct port *audience_port(const struct audience *audience, size_t host, unsigned int rail)
{
	return audience->fixture->hosts[host].ports[rail];
}

uint64_t audience_counter(const struct audience *audience, size_t host, const char *name)
{
	return fixture_counter(&audience->fixture->hosts[host], name);
}

uint64_t show_rate_bps(const struct show *show)
{
	return show->progress.length * 8 * SECOND_NS / show->elapsed_ns;
}

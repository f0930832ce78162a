#include "support/ring_user.h"

#include "base/memory.h"
#include "support/test.h"

#define PATIENCE_NS (120 * SECOND_NS)

static void count_bell(struct program_host *host)
{
	CONTAINER_OF(host, struct ring_user, host)->bells++;
}

static void note_end(struct program_host *host)
{
	CONTAINER_OF(host, struct ring_user, host)->program = NULL;
}

struct ring_user *ring_user_new(struct lab_member *member, unsigned int lcore, size_t buffer_bytes)
{
	struct ring_user *user = NEW(struct ring_user);
	size_t size = roundup(RING_BUFFERS_OFFSET + buffer_bytes, CACHE_LINE_BYTES);
	struct error error;

	user->host = (struct program_host){
		.area = memset(aligned_alloc(CACHE_LINE_BYTES, size), 0, size),
		.buffer_bytes = buffer_bytes,
		.pid = 1,
		.name = "test",
		.ring = count_bell,
		.ended = note_end,
	};
	user->lab = member->lab;
	user->buffers = (uint8_t *)user->host.area + RING_BUFFERS_OFFSET;
	user->program = program_new(lab_node(member)->lcores[lcore].programs, &user->host, &error);
	assert_non_null(user->program);
	return user;
}

static uint64_t deadline_of(const struct ring_user *user)
{
	return user->lab->timers.now_ns + PATIENCE_NS;
}

void ring_user_free(struct ring_user *user)
{
	if (user->program != NULL)
		program_end(user->program, "has ended");
	for (uint64_t end_ns = deadline_of(user); user->program != NULL;)
		assert_true(timers_step(&user->lab->timers, end_ns));
	free(user->host.area);
	free(user);
}

static void tell(struct ring_user *user, uint32_t news)
{
	if (ring_claim_bell(&user->host.area->node_wants, news) && user->program != NULL)
		program_wake(user->program);
}

void ring_user_submit(struct ring_user *user, struct ring_submission entry)
{
	struct ring_area *area = user->host.area;
	bool may_wait = entry.kind == RING_RECEIVE && entry.length < RING_DIRECT_BYTES;

	for (uint64_t end_ns = deadline_of(user); user->submitted - area->taken == RING_SLOTS;) {
		tell(user, WANT_ENTRIES);
		assert_true(timers_step(&user->lab->timers, end_ns));
	}
	area->submissions[user->submitted++ % RING_SLOTS] = entry;
	area->submitted = user->submitted;
	tell(user, may_wait ? WANT_RECEIVES : WANT_ENTRIES);
}

bool ring_user_reap(struct ring_user *user, struct ring_completion *completion)
{
	struct ring_area *area = user->host.area;

	if (area->completed == user->reaped)
		return false;
	*completion = area->completions[user->reaped++ % RING_SLOTS];
	area->reaped = user->reaped;
	tell(user, WANT_ROOM);
	return true;
}

struct ring_completion ring_user_await(struct ring_user *user)
{
	struct ring_completion completion;

	for (uint64_t end_ns = deadline_of(user); !ring_user_reap(user, &completion);)
		assert_true(timers_step(&user->lab->timers, end_ns));
	return completion;
}

/* The program's end of the two rings, and its sleep. */
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/deadline.h"
#include "library/internal.h"

/* How long a program that only polls may go without learning that its node has stopped. */
#define LOOK_INTERVAL_NS (50 * MILLISECOND_NS)
/* A node that neither answers nor closes its socket for this long counts as stopped. */
#define NODE_SILENCE_NS (30 * SECOND_NS)

static void reap(struct weft *weft)
{
	struct ring_area *area = weft->area;
	uint32_t completed = atomic_load_explicit(&area->completed, memory_order_acquire);

	if (weft->reaped == completed || weft->stopped)
		return;
	while (weft->reaped != completed) {
		const struct ring_completion *entry =
			&area->completions[weft->reaped++ % RING_SLOTS];

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): ring_submit() made the tag from it */
		request_finish((struct request *)(uintptr_t)entry->tag, entry->status,
			       entry->value);
	}
	atomic_store_explicit(&area->reaped, completed, memory_order_release);
	ring_tell(weft, WANT_ROOM);
}

/* What the node has completed stands, and all else fails. */
static void stop(struct weft *weft, const char *cause)
{
	struct request *request;

	reap(weft);
	weft->stopped = true;
	shutdown(weft->socket.fd, SHUT_RDWR);
	if (weft->area->farewell[0] != '\0')
		snprintf(weft->stop_cause, RING_CAUSE_SIZE, "%.*s", RING_CAUSE_SIZE - 1,
			 weft->area->farewell);
	else
		snprintf(weft->stop_cause, RING_CAUSE_SIZE, "the weftd of %s %s", weft->node,
			 cause);
	for (size_t i = 0; i < RING_HANDLES; i++)
		if (weft->handles[i] != NULL)
			TAILQ_FOREACH(request, &weft->handles[i]->requests, link)
				if (!request->done)
					request_finish(request, -ENOTCONN, 0);
}

/* Returns -EINTR after a signal. */
static int take_bells(struct weft *weft, int flags)
{
	char bells[256];
	ssize_t count = recv(weft->socket.fd, bells, sizeof(bells), flags);

	if (count < 0 && errno == EINTR)
		return -EINTR;
	if (count == 0 || (count < 0 && errno != EAGAIN))
		stop(weft, "has stopped");
	return 0;
}

/* Returns 0 after a bell or the node's end, -ETIMEDOUT or -EINTR. */
static int sleep_on_socket(struct weft *weft, uint64_t end_ns)
{
	struct pollfd watched = {.fd = weft->socket.fd, .events = POLLIN};
	int ready = poll(&watched, 1, milliseconds_until(end_ns));

	if (ready <= 0)
		return ready == 0 ? -ETIMEDOUT : -EINTR;
	return take_bells(weft, MSG_DONTWAIT);
}

static void sleep_for_node(struct weft *weft)
{
	uint64_t end_ns = clock_now_ns() + NODE_SILENCE_NS;
	int status;

	while ((status = sleep_on_socket(weft, end_ns)) == -EINTR)
		continue;
	if (status == -ETIMEDOUT)
		stop(weft, "has not answered for 30 s; is it suspended?");
}

/* Asks for a bell. Returns whether it is right to sleep. */
static bool want_entries(struct weft *weft)
{
	ring_want(&weft->area->program_wants, WANT_ENTRIES);
	return atomic_load(&weft->area->completed) == weft->reaped;
}

void ring_tell(struct weft *weft, uint32_t news)
{
	if (ring_claim_bell(&weft->area->node_wants, news))
		send(weft->socket.fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool is_full(const struct weft *weft)
{
	return weft->submitted - atomic_load(&weft->area->taken) >= RING_SLOTS;
}

static void wait_for_room(struct weft *weft)
{
	while (!weft->stopped && is_full(weft)) {
		ring_tell(weft, WANT_ENTRIES);
		ring_want(&weft->area->program_wants, WANT_ROOM);
		if (is_full(weft))
			sleep_for_node(weft);
	}
}

void ring_submit(struct weft *weft, struct request *request, struct ring_submission *entry)
{
	bool may_wait = entry->kind == RING_RECEIVE && entry->length < RING_DIRECT_BYTES;

	wait_for_room(weft);
	TAILQ_INSERT_TAIL(&request->handle->requests, request, link);
	if (weft->stopped) {
		request_finish(request, -ENOTCONN, 0);
		return;
	}
	entry->tag = (uintptr_t)request;
	entry->handle = request->handle->number;
	weft->area->submissions[weft->submitted++ % RING_SLOTS] = *entry;
	atomic_store_explicit(&weft->area->submitted, weft->submitted, memory_order_release);
	ring_tell(weft, may_wait ? WANT_RECEIVES : WANT_ENTRIES);
}

void ring_await(struct weft *weft, const struct request *request)
{
	for (reap(weft); !request->done; reap(weft))
		if (want_entries(weft))
			sleep_for_node(weft);
}

static int deliver(struct weft *weft, struct weft_completion *completions, size_t capacity)
{
	size_t count = 0;

	reap(weft);
	while (count < capacity && !TAILQ_EMPTY(&weft->ready))
		count += request_deliver(TAILQ_FIRST(&weft->ready), &completions[count]);
	if (count == 0 && weft->stopped && TAILQ_EMPTY(&weft->ready))
		return fail(-ENOTCONN, "%s", weft->stop_cause);
	return (int)count;
}

/* Takes no bell, which a program that has armed the descriptor may be about to wait for. */
static bool has_just_stopped(struct weft *weft)
{
	struct pollfd watched = {.fd = weft->socket.fd, .events = POLLRDHUP};
	uint64_t now_ns = clock_now_ns();

	if (now_ns - weft->looked_ns < LOOK_INTERVAL_NS)
		return false;
	weft->looked_ns = now_ns;
	if (poll(&watched, 1, 0) <= 0)
		return false;
	stop(weft, "has stopped");
	return true;
}

int weft_poll(struct weft *weft, struct weft_completion *completions, size_t capacity)
{
	int count = deliver(weft, completions, capacity);

	return count == 0 && !weft->stopped && has_just_stopped(weft)
		       ? deliver(weft, completions, capacity)
		       : count;
}

int weft_wait(struct weft *weft, struct weft_completion *completions, size_t capacity,
	      int timeout_ms)
{
	uint64_t end_ns = deadline_after(timeout_ms);
	int status = 0;
	int count;

	if (capacity == 0)
		return fail(-EINVAL, "weft_wait() needs room for a completion");
	while ((count = deliver(weft, completions, capacity)) == 0 && status == 0)
		if (want_entries(weft))
			status = sleep_on_socket(weft, end_ns);
	return count == 0 && status == -EINTR ? fail(-EINTR, "a signal came") : count;
}

int weft_descriptor(const struct weft *weft)
{
	return weft->socket.fd;
}

int weft_arm(struct weft *weft)
{
	if (!weft->stopped)
		take_bells(weft, MSG_DONTWAIT);
	if (weft->stopped && TAILQ_EMPTY(&weft->ready))
		return fail(-ENOTCONN, "%s", weft->stop_cause);
	if (!TAILQ_EMPTY(&weft->ready) || !want_entries(weft))
		return fail(-EAGAIN, "completions are waiting");
	return 0;
}

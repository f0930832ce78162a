#include "base/reactor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void watch_init(struct watch *watch, struct reactor *reactor, int fd,
		void (*ready)(void *context, uint32_t events), void *context)
{
	*watch = (struct watch){.reactor = reactor, .fd = fd, .ready = ready, .context = context};
}

static void forget_events(struct reactor *reactor, const struct watch *watch)
{
	for (int i = 0; i < reactor->batch_size; i++)
		if (reactor->batch[i].data.ptr == watch)
			reactor->batch[i].data.ptr = NULL;
}

void watch_set(struct watch *watch, uint32_t events)
{
	struct reactor *reactor = watch->reactor;
	struct epoll_event event = {.events = events, .data.ptr = watch};
	int operation = EPOLL_CTL_MOD;

	if (events == watch->events)
		return;
	if (watch->events == 0) {
		operation = EPOLL_CTL_ADD;
		reactor->watch_count++;
	} else if (events == 0) {
		operation = EPOLL_CTL_DEL;
		reactor->watch_count--;
		forget_events(reactor, watch);
	}
	watch->events = events;
	/* With a valid descriptor, this fails only when the kernel is out of memory. */
	if (epoll_ctl(reactor->fd, operation, watch->fd, &event) < 0) {
		perror("weft: cannot watch a descriptor");
		abort();
	}
}

/* The watch is edge-triggered, so each write is an event and the eventfd needs no reading. */
static void woken(void *context UNUSED, uint32_t events UNUSED)
{
}

bool reactor_open(struct reactor *reactor, struct error *error)
{
	*reactor = (struct reactor){.fd = epoll_create1(EPOLL_CLOEXEC)};
	if (reactor->fd < 0)
		return error_errno(error, "cannot create an epoll instance");
	if (!mailbox_open(&reactor->mailbox, error)) {
		close(reactor->fd);
		return false;
	}
	watch_init(&reactor->wake, reactor, reactor->mailbox.fd, woken, NULL);
	watch_set(&reactor->wake, EPOLLIN | EPOLLET);
	reactor_tick(reactor);
	return true;
}

void reactor_close(struct reactor *reactor)
{
	mailbox_close(&reactor->mailbox);
	timers_release(&reactor->timers);
	close(reactor->fd);
}

struct loop reactor_loop(struct reactor *reactor, struct log *log)
{
	return (struct loop){
		.timers = &reactor->timers,
		.executor = &reactor->mailbox.executor,
		.log = log,
		.random = random_secure(),
	};
}

void reactor_tick(struct reactor *reactor)
{
	reactor->timers.now_ns = clock_now_ns();
}

size_t reactor_run(struct reactor *reactor)
{
	size_t tasks = mailbox_run(&reactor->mailbox);

	return tasks + timers_run(&reactor->timers);
}

static int wait_until(struct reactor *reactor, uint64_t deadline_ns)
{
	uint64_t now_ns = deadline_ns == 0 || deadline_ns == TIME_NEVER ? 0 : clock_now_ns();
	uint64_t wait_ns = deadline_ns - MIN(deadline_ns, now_ns);
	struct timespec timeout = {.tv_sec = (time_t)(wait_ns / SECOND_NS),
				   .tv_nsec = (long)(wait_ns % SECOND_NS)};

	return epoll_pwait2(reactor->fd, reactor->batch, REACTOR_BATCH,
			    deadline_ns == TIME_NEVER ? NULL : &timeout, NULL);
}

void reactor_poll(struct reactor *reactor, bool block)
{
	block = block && mailbox_begin_sleep(&reactor->mailbox);
	reactor->batch_size = wait_until(reactor, block ? timers_next_ns(&reactor->timers) : 0);
	if (reactor->batch_size < 0 && errno != EINTR) {
		perror("weft: cannot wait for events (epoll_pwait2 needs Linux 5.11)");
		abort();
	}
	mailbox_end_sleep(&reactor->mailbox, false);
	reactor_tick(reactor);
	for (int i = 0; i < reactor->batch_size; i++) {
		struct watch *watch = reactor->batch[i].data.ptr;

		if (watch != NULL)
			watch->ready(watch->context, reactor->batch[i].events);
	}
	reactor->batch_size = 0;
}

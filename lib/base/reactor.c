#include "base/reactor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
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

/* These two watches are edge-triggered, so their descriptors need no reading. */
static void woken(void *context UNUSED, uint32_t events UNUSED)
{
}

static void rung(void *context, uint32_t events UNUSED)
{
	((struct reactor *)context)->alarm_ns = TIME_NEVER;
}

bool reactor_open(struct reactor *reactor, struct error *error)
{
	*reactor = (struct reactor){.fd = epoll_create1(EPOLL_CLOEXEC), .alarm_ns = TIME_NEVER};
	if (reactor->fd < 0)
		return error_errno(error, "cannot create an epoll instance");
	watch_init(&reactor->alarm, reactor, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), rung,
		   reactor);
	if (reactor->alarm.fd < 0)
		error_errno(error, "cannot create a timer");
	if (reactor->alarm.fd < 0 || !mailbox_open(&reactor->mailbox, error)) {
		close(reactor->alarm.fd);
		close(reactor->fd);
		return false;
	}
	watch_set(&reactor->alarm, EPOLLIN | EPOLLET);
	watch_init(&reactor->wake, reactor, reactor->mailbox.fd, woken, NULL);
	watch_set(&reactor->wake, EPOLLIN | EPOLLET);
	reactor_tick(reactor);
	return true;
}

void reactor_close(struct reactor *reactor)
{
	mailbox_close(&reactor->mailbox);
	timers_release(&reactor->timers);
	close(reactor->alarm.fd);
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

/*
 * Setting a timer of the kernel's costs microseconds, as a timeout would at every sleep. Most
 * deadlines are put off before they come, so an alarm that is too early is left to ring.
 */
static void set_alarm(struct reactor *reactor, uint64_t deadline_ns)
{
	if (deadline_ns >= reactor->alarm_ns)
		return;

	const struct itimerspec when = {.it_value = {.tv_sec = (time_t)(deadline_ns / SECOND_NS),
						     .tv_nsec = (long)(deadline_ns % SECOND_NS)}};

	timerfd_settime(reactor->alarm.fd, TFD_TIMER_ABSTIME, &when, NULL);
	reactor->alarm_ns = deadline_ns;
}

void reactor_poll(struct reactor *reactor, bool block)
{
	uint64_t deadline_ns = timers_next_ns(&reactor->timers);

	block = block && deadline_ns > clock_now_ns() && mailbox_begin_sleep(&reactor->mailbox);
	if (block)
		set_alarm(reactor, deadline_ns);
	reactor->batch_size =
		epoll_wait(reactor->fd, reactor->batch, REACTOR_BATCH, block ? -1 : 0);
	if (reactor->batch_size < 0 && errno != EINTR) {
		perror("weft: cannot wait for events");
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

/*
 * The event loop of a real thread: timers on the host's clock, a mailbox, and descriptors. The
 * control thread and each lcore have one. Only the mailbox may be touched by other threads.
 */
#pragma once

#include <sys/epoll.h>

#include "base/loop.h"
#include "base/mailbox.h"

#define REACTOR_BATCH 64
#define REACTOR_OWN_WATCHES 2 /* of what reactor_run() looks at anyway */

/* Embed it. Events are epoll's, level-triggered; EPOLLERR and EPOLLHUP come unasked. */
struct watch {
	struct reactor *reactor;
	void (*ready)(void *context, uint32_t events);
	void *context;
	int fd;
	uint32_t events;
};

struct reactor {
	struct timers timers;
	struct mailbox mailbox;
	struct watch wake;
	struct watch alarm;
	uint64_t alarm_ns; /* when it rings */
	int fd;
	size_t watch_count; /* those with events, the reactor's own too */
	struct epoll_event batch[REACTOR_BATCH];
	int batch_size;
};

bool reactor_open(struct reactor *reactor, struct error *error);
void reactor_close(struct reactor *reactor);
/* For protocol code on this thread, with the kernel's randomness. Release its counters. */
struct loop reactor_loop(struct reactor *reactor, struct log *log);
/* Brings the timers' `now_ns` up to the clock. */
void reactor_tick(struct reactor *reactor);
/* Runs the posted tasks and the timers that are due. Returns how many. */
size_t reactor_run(struct reactor *reactor);
/* Calls the watches that are ready. If `block`, first waits for one, or for a task or timer. */
void reactor_poll(struct reactor *reactor, bool block);

void watch_init(struct watch *watch, struct reactor *reactor, int fd,
		void (*ready)(void *context, uint32_t events), void *context);
/* With 0, `ready` is not called any more, even in this pass. Do that before closing `fd`. */
void watch_set(struct watch *watch, uint32_t events);

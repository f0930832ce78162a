/*
 * A queue's wait object: a descriptor that becomes readable when the node has completed something,
 * or when another thread has filled the queue.
 */
#pragma once

#include <rdma/fi_eq.h>

#include "fabric/fabric.h"

struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct fabric *fabric;
	int descriptor; /* an epoll set of the node's descriptor and `bell`; -1 with FI_WAIT_NONE */
	int bell;
	bool armed; /* somebody may be asleep on it */
	bool rung;
};

int waiter_open(struct waiter *waiter, struct fabric *fabric, enum fi_wait_obj kind);
void waiter_close(struct waiter *waiter);
/* fi_control() of a queue. */
int waiter_control(const struct waiter *waiter, int command, void *argument);

/* fi_trywait(): 0 if it is safe to sleep. `ready` says that the queue has something to read. */
int waiter_arm(struct waiter *waiter, bool ready);
void waiter_wake(struct waiter *waiter);
/* After progress, which has used up the wake-up that the node owed those who sleep. */
void waiters_rouse(struct fabric *fabric);

/*
 * For an empty queue. Gives up the lock until there may be something. Returns false at the deadline
 * and after a signal.
 */
bool waiter_sleep(struct waiter *waiter, uint64_t deadline);

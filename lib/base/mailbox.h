/*
 * The executor of a real thread. Any thread posts, without a lock; one thread runs the tasks. A
 * post costs a system call only when that thread has said that it sleeps.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"
#include "base/task.h"

struct mailbox {
	struct executor executor;
	_Atomic(struct task *) newest;
	atomic_bool sleeping;
	int fd; /* readable when a sleeper must wake */
};

bool mailbox_open(struct mailbox *mailbox, struct error *error);
void mailbox_close(struct mailbox *mailbox);

/* Runs the tasks that have been posted. Returns how many. */
size_t mailbox_run(struct mailbox *mailbox);

/*
 * Call before waiting on `fd`, and mailbox_end_sleep() after. Returns false if a task is there
 * already: then don't wait.
 */
bool mailbox_begin_sleep(struct mailbox *mailbox);
void mailbox_end_sleep(struct mailbox *mailbox, bool readable);
/* All of the above, for a thread that waits for nothing else. */
void mailbox_wait(struct mailbox *mailbox);

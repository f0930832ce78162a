#include "base/mailbox.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void mailbox_wake(struct mailbox *mailbox)
{
	atomic_thread_fence(memory_order_seq_cst);
	if (atomic_load(&mailbox->sleeping) && atomic_exchange(&mailbox->sleeping, false))
		eventfd_write(mailbox->fd, 1);
}

static void post(struct executor *executor, struct task *task)
{
	struct mailbox *mailbox = CONTAINER_OF(executor, struct mailbox, executor);

	task->next = atomic_load(&mailbox->newest);
	while (!atomic_compare_exchange_weak(&mailbox->newest, &task->next, task))
		;
	mailbox_wake(mailbox);
}

bool mailbox_open(struct mailbox *mailbox, struct error *error)
{
	*mailbox = (struct mailbox){.executor.post = post, .fd = eventfd(0, EFD_CLOEXEC)};
	return mailbox->fd >= 0 || error_errno(error, "cannot create an eventfd");
}

void mailbox_close(struct mailbox *mailbox)
{
	close(mailbox->fd);
}

size_t mailbox_run(struct mailbox *mailbox)
{
	struct task *oldest = NULL;
	struct task *next;
	size_t count = 0;

	if (atomic_load_explicit(&mailbox->newest, memory_order_relaxed) == NULL)
		return 0;
	for (struct task *task = atomic_exchange(&mailbox->newest, NULL); task; task = next) {
		next = task->next;
		task->next = oldest;
		oldest = task;
	}
	for (struct task *task = oldest; task != NULL; task = next, count++) {
		next = task->next;
		task->run(task);
	}
	return count;
}

bool mailbox_begin_sleep(struct mailbox *mailbox)
{
	atomic_store(&mailbox->sleeping, true);
	return atomic_load(&mailbox->newest) == NULL;
}

void mailbox_end_sleep(struct mailbox *mailbox, bool readable)
{
	eventfd_t wakes;

	if (readable)
		eventfd_read(mailbox->fd, &wakes);
	atomic_store(&mailbox->sleeping, false);
}

void mailbox_wait(struct mailbox *mailbox)
{
	mailbox_end_sleep(mailbox, mailbox_begin_sleep(mailbox));
}

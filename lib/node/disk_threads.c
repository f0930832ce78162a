#include "node/disk_threads.h"

#include <errno.h>
#include <pthread.h>

#include "base/mailbox.h"
#include "base/memory.h"

struct disk_thread {
	struct mailbox mailbox;
	SLIST_ENTRY(disk_thread) link;
	pthread_t thread;
	struct task end_task;
	bool ended;
};

struct disk_threads {
	struct disks disks;
	pthread_attr_t attributes;
	pthread_mutex_t lock; /* taken at a transfer's start and end, never for its data */
	SLIST_HEAD(, disk_thread) idle;
	struct disk_thread *spare; /* shared by all for whom the host has no thread left */
	struct log *log;
};

static void *work(void *context)
{
	struct disk_thread *thread = context;

	/* Waking this thread must not preempt the lcore, which is about to post more for it. */
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
	pthread_setname_np(pthread_self(), "weft-disk");
	while (!thread->ended)
		if (mailbox_run(&thread->mailbox) == 0)
			mailbox_wait(&thread->mailbox);
	return NULL;
}

static struct disk_thread *start_thread(struct disk_threads *threads, struct error *error)
{
	struct disk_thread *thread = NEW(struct disk_thread);

	if (mailbox_open(&thread->mailbox, error)) {
		errno = pthread_create(&thread->thread, &threads->attributes, work, thread);
		if (errno == 0)
			return thread;
		error_errno(error, "cannot start a disk thread");
		mailbox_close(&thread->mailbox);
	}
	free(thread);
	return NULL;
}

static struct executor *open_disk(struct disks *disks)
{
	struct disk_threads *threads = CONTAINER_OF(disks, struct disk_threads, disks);
	struct error error;

	pthread_mutex_lock(&threads->lock);

	struct disk_thread *thread = SLIST_FIRST(&threads->idle);

	if (thread != NULL)
		SLIST_REMOVE_HEAD(&threads->idle, link);
	pthread_mutex_unlock(&threads->lock);
	if (thread == NULL && (thread = start_thread(threads, &error)) == NULL) {
		log_event(threads->log, LOG_LEVEL_WARNING, "%s; transfers share one", error.text);
		thread = threads->spare;
	}
	return &thread->mailbox.executor;
}

static void close_disk(struct disks *disks, struct executor *executor)
{
	struct disk_threads *threads = CONTAINER_OF(disks, struct disk_threads, disks);
	struct disk_thread *thread = CONTAINER_OF(executor, struct disk_thread, mailbox.executor);

	if (thread == threads->spare)
		return;
	pthread_mutex_lock(&threads->lock);
	SLIST_INSERT_HEAD(&threads->idle, thread, link);
	pthread_mutex_unlock(&threads->lock);
}

struct disks *disk_threads_new(struct log *log, struct error *error)
{
	struct disk_threads *threads = NEW(struct disk_threads);
	cpu_set_t cpus;

	threads->disks = (struct disks){open_disk, close_disk};
	pthread_mutex_init(&threads->lock, NULL);
	/* Otherwise a thread would inherit the one CPU of the pinned lcore that asked for it. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	pthread_attr_init(&threads->attributes);
	pthread_attr_setaffinity_np(&threads->attributes, sizeof(cpus), &cpus);
	threads->log = log;
	threads->spare = start_thread(threads, error);
	if (threads->spare != NULL)
		return &threads->disks;
	disk_threads_free(&threads->disks);
	return NULL;
}

static void end(struct task *task)
{
	CONTAINER_OF(task, struct disk_thread, end_task)->ended = true;
}

void disk_threads_free(struct disks *disks)
{
	struct disk_threads *threads = CONTAINER_OF(disks, struct disk_threads, disks);

	if (threads->spare != NULL)
		SLIST_INSERT_HEAD(&threads->idle, threads->spare, link);
	for (struct disk_thread *thread; (thread = SLIST_FIRST(&threads->idle)) != NULL;) {
		SLIST_REMOVE_HEAD(&threads->idle, link);
		task_post(&thread->mailbox.executor, &thread->end_task, end);
		pthread_join(thread->thread, NULL);
		mailbox_close(&thread->mailbox);
		free(thread);
	}
	pthread_attr_destroy(&threads->attributes);
	pthread_mutex_destroy(&threads->lock);
	free(threads);
}

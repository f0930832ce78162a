#include "node/disk_threads.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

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

static bool start_thread(struct disk_threads *threads, struct disk_thread *thread,
			 struct error *error)
{
	if (!mailbox_open(&thread->mailbox, error))
		return false;

	int failure = pthread_create(&thread->thread, &threads->attributes, work, thread);

	if (failure != 0)
		mailbox_close(&thread->mailbox);
	return failure == 0 || error_set(error, "%s", strerror(failure));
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
	if (thread == NULL) {
		thread = NEW(struct disk_thread);
		/* As with memory: the limit on transfers keeps a healthy host far from this. */
		if (!start_thread(threads, thread, &error)) {
			fprintf(stderr, "weft: cannot start a disk thread: %s\n", error.text);
			abort();
		}
	}
	return &thread->mailbox.executor;
}

static void close_disk(struct disks *disks, struct executor *executor)
{
	struct disk_threads *threads = CONTAINER_OF(disks, struct disk_threads, disks);
	struct disk_thread *thread = CONTAINER_OF(executor, struct disk_thread, mailbox.executor);

	pthread_mutex_lock(&threads->lock);
	SLIST_INSERT_HEAD(&threads->idle, thread, link);
	pthread_mutex_unlock(&threads->lock);
}

struct disks *disk_threads_new(void)
{
	struct disk_threads *threads = NEW(struct disk_threads);
	cpu_set_t cpus;

	threads->disks = (struct disks){open_disk, close_disk};
	pthread_mutex_init(&threads->lock, NULL);
	/* Otherwise a thread would inherit the one CPU of the pinned lcore that asked for it. */
	sched_getaffinity(0, sizeof(cpus), &cpus);
	pthread_attr_init(&threads->attributes);
	pthread_attr_setaffinity_np(&threads->attributes, sizeof(cpus), &cpus);
	return &threads->disks;
}

static void end(struct task *task)
{
	CONTAINER_OF(task, struct disk_thread, end_task)->ended = true;
}

void disk_threads_free(struct disks *disks)
{
	struct disk_threads *threads = CONTAINER_OF(disks, struct disk_threads, disks);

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

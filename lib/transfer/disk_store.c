#include "transfer/disk_store.h"

#include <sys/resource.h>

static long count_waits(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

struct disk_watch disk_watch_begin(void)
{
	return (struct disk_watch){clock_now_ns(), count_waits()};
}

void disk_watch_end(struct disk_store *store, struct disk_watch watch)
{
	if (count_waits() != watch.waits)
		store->blocked_ns += clock_now_ns() - watch.began_ns;
}

static struct cast_io *io_of(struct task *task)
{
	return CONTAINER_OF(task, struct cast_io, task);
}

static void succeed(struct task *task)
{
	cast_io_done(io_of(task), NULL);
}

static void fail(struct task *task)
{
	const struct disk_store *store = io_of(task)->context;

	cast_io_done(io_of(task), store->error.text);
}

static void carry_out(struct cast_io *io, bool (*call)(struct disk_store *, struct cast_io *))
{
	struct disk_store *store = io->context;
	struct disk_watch watch = disk_watch_begin();

	store->failed = store->failed || !call(store, io);
	disk_watch_end(store, watch);
	task_post(store->transfer->transfers->loop->executor, &io->task,
		  store->failed ? fail : succeed);
}

static void run_read(struct task *task)
{
	carry_out(io_of(task), ((struct disk_store *)io_of(task)->context)->read);
}

static void run_write(struct task *task)
{
	carry_out(io_of(task), ((struct disk_store *)io_of(task)->context)->write);
}

static void post(struct cast_store *cast_store, struct cast_io *io, void (*run)(struct task *))
{
	struct disk_store *store = CONTAINER_OF(cast_store, struct disk_store, store);

	io->context = store;
	task_post(store->transfer->disk, &io->task, run);
}

static void post_read(struct cast_store *store, struct cast_io *io)
{
	post(store, io, run_read);
}

static void post_write(struct cast_store *store, struct cast_io *io)
{
	post(store, io, run_write);
}

void disk_store_init(struct disk_store *store, struct transfer *transfer)
{
	store->store.read = post_read;
	store->store.write = post_write;
	store->transfer = transfer;
}

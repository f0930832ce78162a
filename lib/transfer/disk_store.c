#include "transfer/disk_store.h"

#include <sys/resource.h>

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_usec * MICROSECOND_NS;
}

struct disk_watch disk_watch_begin(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (struct disk_watch){clock_now_ns(),
				   nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
				   usage.ru_nvcsw};
}

void disk_watch_end(struct disk_store *store, struct disk_watch watch)
{
	struct disk_watch now = disk_watch_begin();
	uint64_t elapsed_ns = now.began_ns - watch.began_ns;

	if (now.waits != watch.waits)
		store->blocked_ns +=
			elapsed_ns - MIN(elapsed_ns, now.computed_ns - watch.computed_ns);
}

void disk_store_occupy(struct disk_store *store)
{
	if (store->pending++ == 0)
		store->pending_since_ns = transfer_elapsed_ns(store->transfer);
}

void disk_store_vacate(struct disk_store *store)
{
	if (--store->pending == 0)
		store->occupied_ns +=
			transfer_elapsed_ns(store->transfer) - store->pending_since_ns;
}

struct effort disk_store_effort(const struct disk_store *store)
{
	uint64_t now_ns = transfer_elapsed_ns(store->transfer);

	return (struct effort){
		.now_ns = now_ns,
		.blocked_ns = store->blocked_ns,
		.occupied_ns = store->occupied_ns +
			       (store->pending > 0 ? now_ns - store->pending_since_ns : 0),
		.lcore_ns = store->transfer->transfers->loop->busy_ns,
	};
}

/* A thread that has work for most of the time, and seldom waits, is short of processor time. */
enum strain disk_store_strain(const struct disk_store *store, struct effort since)
{
	struct effort now = disk_store_effort(store);
	uint64_t elapsed_ns = now.now_ns - since.now_ns;
	uint64_t busy_ns = MAX(now.occupied_ns - since.occupied_ns, now.lcore_ns - since.lcore_ns);

	if (store->transfer->transfers->setup.simulated || elapsed_ns < STRAIN_MIN_NS)
		return STRAIN_NONE;
	if (now.blocked_ns - since.blocked_ns > elapsed_ns / 2)
		return STRAIN_DISK;
	return busy_ns > elapsed_ns / 2 ? STRAIN_CPU : STRAIN_NONE;
}

static struct cast_io *io_of(struct task *task)
{
	return CONTAINER_OF(task, struct cast_io, task);
}

static void succeed(struct task *task)
{
	disk_store_vacate(io_of(task)->context);
	cast_io_done(io_of(task), NULL);
}

static void fail(struct task *task)
{
	struct disk_store *store = io_of(task)->context;

	disk_store_vacate(store);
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
	disk_store_occupy(store);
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

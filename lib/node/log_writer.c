#include "node/log_writer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/reactor.h"
#include "base/text.h"

/* Each level has its own allowance, so that a flood of warnings hides no error. */
#define LEVELS (LOG_LEVEL_INFO + 1)
#define BURST_LINES 200
#define LINE_INTERVAL_NS (50 * MILLISECOND_NS)
#define WAITING_MAX 1024
#define TALLY_DELAY_NS SECOND_NS
#define FLUSH_STEP_US 1000
#define FLUSH_STEPS 1000

struct log_writer {
	struct log log;
	int fd;
	pthread_t thread;
	struct reactor reactor;
	_Atomic uint64_t paid_until_ns[LEVELS];
	atomic_size_t waiting;
	atomic_size_t left_out;
	struct task loss_task; /* posted by whoever raises `left_out` from 0 */
	struct timer tally;
	struct task end_task;
	bool ended;
};

struct entry {
	struct task task;
	struct log_writer *writer;
	enum log_level level;
	char text[];
};

static void write_all(int fd, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		ssize_t written = write(fd, text, left);

		if (written >= 0) {
			text += written;
			left -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			return;
		}
	}
}

static void write_line(const struct log_writer *writer, enum log_level level, const char *text)
{
	static const char *const marks[LEVELS] = {
		[LOG_LEVEL_ERROR] = "error: ",
		[LOG_LEVEL_WARNING] = "warning: ",
		[LOG_LEVEL_INFO] = "",
	};
	char *escaped = text_escape(text);
	char *line = string_format("weftd: %s%s\n", marks[level], escaped);

	write_all(writer->fd, line);
	free(line);
	free(escaped);
}

static void write_entry(struct task *task)
{
	struct entry *entry = CONTAINER_OF(task, struct entry, task);

	write_line(entry->writer, entry->level, entry->text);
	entry->writer->waiting--;
	free(entry);
}

static void write_tally(void *context)
{
	struct log_writer *writer = context;
	size_t count = atomic_exchange(&writer->left_out, 0);
	char *text = string_format("lines left out of the log: %zu", count);

	if (count > 0)
		write_line(writer, LOG_LEVEL_WARNING, text);
	free(text);
}

static void plan_tally(struct task *task)
{
	struct log_writer *writer = CONTAINER_OF(task, struct log_writer, loss_task);

	timer_set_after(&writer->tally, TALLY_DELAY_NS);
}

/* Each line moves a time ahead, which may lead the clock by a burst's worth. */
static bool is_within_rate(_Atomic uint64_t *paid_until_ns)
{
	uint64_t now_ns = clock_now_ns();
	uint64_t seen_ns = atomic_load(paid_until_ns);

	do {
		if (seen_ns >= now_ns + BURST_LINES * LINE_INTERVAL_NS)
			return false;
	} while (!atomic_compare_exchange_weak(paid_until_ns, &seen_ns,
					       MAX(seen_ns, now_ns) + LINE_INTERVAL_NS));
	return true;
}

static void add_line(struct log *log, enum log_level level, const char *line)
{
	struct log_writer *writer = CONTAINER_OF(log, struct log_writer, log);
	struct executor *executor = &writer->reactor.mailbox.executor;

	if (writer->waiting >= WAITING_MAX || !is_within_rate(&writer->paid_until_ns[level])) {
		if (writer->left_out++ == 0)
			task_post(executor, &writer->loss_task, plan_tally);
		return;
	}

	size_t size = strlen(line) + 1;
	struct entry *entry = memory_raw(sizeof(*entry) + size);

	entry->writer = writer;
	entry->level = level;
	memcpy(entry->text, line, size);
	writer->waiting++;
	task_post(executor, &entry->task, write_entry);
}

static void *run(void *context)
{
	struct log_writer *writer = context;

	pthread_setname_np(pthread_self(), "weft-log");
	while (!writer->ended) {
		reactor_poll(&writer->reactor, true);
		reactor_run(&writer->reactor);
	}
	timer_cancel(&writer->tally);
	write_tally(writer);
	writer->waiting--;
	return NULL;
}

struct log *log_writer_new(int fd, struct error *error)
{
	struct log_writer *writer = NEW(struct log_writer);

	writer->log.write = add_line;
	writer->fd = fd;
	if (reactor_open(&writer->reactor, error)) {
		timer_init(&writer->tally, &writer->reactor.timers, write_tally, writer);
		errno = pthread_create(&writer->thread, NULL, run, writer);
		if (errno == 0)
			return &writer->log;
		error_errno(error, "cannot start the log's thread");
		reactor_close(&writer->reactor);
	}
	free(writer);
	return NULL;
}

bool log_writer_flush(struct log *log)
{
	struct log_writer *writer = CONTAINER_OF(log, struct log_writer, log);

	for (int i = 0; i < FLUSH_STEPS && writer->waiting > 0; i++)
		usleep(FLUSH_STEP_US);
	return writer->waiting == 0;
}

static void end(struct task *task)
{
	CONTAINER_OF(task, struct log_writer, end_task)->ended = true;
}

void log_writer_free(struct log *log)
{
	struct log_writer *writer = CONTAINER_OF(log, struct log_writer, log);

	writer->waiting++; /* for the last tally */
	task_post(&writer->reactor.mailbox.executor, &writer->end_task, end);
	/* A thread that is stuck in a write keeps its memory, and ends with the process. */
	if (!log_writer_flush(log)) {
		pthread_detach(writer->thread);
		return;
	}
	pthread_join(writer->thread, NULL);
	reactor_close(&writer->reactor);
	free(writer);
}

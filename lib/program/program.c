/* One program's life, and the node's end of its two rings. */
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "program/internal.h"

#define TAKE_MAX 256	/* in one pass, so that a busy program leaves time for the others */
#define OPENING_COST 64 /* a connect or a join may begin handshakes, and counts as this many */

/* The program sees new completions, and gets its bell, at the end of the pass. */
static void announce(struct program *program, uint32_t news)
{
	program->news |= news;
	timer_set_now(&program->work);
}

struct operation *operation_new(struct program *program)
{
	struct operation *operation = memory_raw(sizeof(*operation));

	*operation = (struct operation){0};
	program->operation_count++;
	return operation;
}

static void operation_free(struct program *program, struct operation *operation)
{
	program->operation_count--;
	free(operation);
}

/* Looks at the program's count only when it must, since that line is in another core's cache. */
static bool has_room(struct program *program)
{
	if (program->completed - program->reaped >= RING_SLOTS)
		program->reaped =
			atomic_load_explicit(&program->host->area->reaped, memory_order_acquire);
	return program->completed - program->reaped < RING_SLOTS;
}

static void publish(struct program *program)
{
	struct ring_area *area = program->host->area;
	struct operation *operation;

	while ((operation = STAILQ_FIRST(&program->backlog)) != NULL && has_room(program)) {
		STAILQ_REMOVE_HEAD(&program->backlog, link);
		area->completions[program->completed++ % RING_SLOTS] = operation->completion;

		/* A ring that is full of quiet ones must be emptied too. */
		bool quiet = operation->entry.quiet && operation->completion.status == 0 &&
			     has_room(program);

		announce(program, quiet ? 0 : WANT_ENTRIES);
		operation_free(program, operation);
	}
}

void operation_complete(struct program *program, struct operation *operation, int status,
			uint32_t value)
{
	if (program->end_cause != NULL) {
		operation_free(program, operation);
		timer_set_now(&program->work);
		return;
	}
	operation->completion = (struct ring_completion){operation->entry.tag, value, status};
	STAILQ_INSERT_TAIL(&program->backlog, operation, link);
	publish(program);
	/* Before it rests again, it asks for a bell when there is room. */
	if (!STAILQ_EMPTY(&program->backlog))
		program_wake(program);
}

void operations_fail(struct program *program, struct operations *operations, int status)
{
	struct operation *operation;

	while ((operation = STAILQ_FIRST(operations)) != NULL) {
		STAILQ_REMOVE_HEAD(operations, link);
		operation_complete(program, operation, status, 0);
	}
}

bool handle_is_free(const struct program *program, uint32_t number)
{
	return number < RING_HANDLES && program->handles[number] == NULL;
}

void handle_open(struct handle *handle, struct program *program, uint16_t number)
{
	handle->program = program;
	handle->number = number;
	program->handles[number] = handle;
}

void handle_explain(const struct handle *handle, const char *format, ...)
{
	char cause[RING_CAUSE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	char *escaped = text_escape(cause);

	snprintf(handle_note(handle)->cause, RING_CAUSE_SIZE, "%s", escaped);
	free(escaped);
}

void program_expel(struct program *program)
{
	if (program->end_cause != NULL)
		return;
	program->programs->counters[PROGRAM_EXPELLED]++;
	program_end(program, "was cut off for damaging its rings");
	log_event(program->programs->loop->log, LOG_LEVEL_WARNING, "%s", program->end_cause);
}

/* Returns its cost, or 0 if it was left. */
static unsigned int take_one(struct program *program, bool only_receives)
{
	struct ring_submission entry =
		program->host->area->submissions[program->taken % RING_SLOTS];

	/* Keeps the compiler from reading the ring again in place of the copy. */
	atomic_signal_fence(memory_order_seq_cst);
	if (only_receives && entry.kind != RING_RECEIVE)
		return 0;

	struct operation *operation = operation_new(program);

	operation->entry = entry;
	program->taken++;
	program->programs->counters[PROGRAM_OPERATIONS]++;
	if (program->operation_count > RING_OPERATIONS_MAX || !submission_run(program, operation)) {
		operation_free(program, operation);
		program_expel(program);
	}
	return entry.kind == RING_CONNECT || entry.kind == RING_JOIN ? OPENING_COST : 1;
}

bool program_take(struct program *program, bool only_receives)
{
	struct ring_area *area = program->host->area;
	uint32_t submitted = atomic_load_explicit(&area->submitted, memory_order_acquire);
	unsigned int spent = 0;
	unsigned int cost;

	if (submitted - program->taken > RING_SLOTS)
		program_expel(program);
	publish(program);
	while (program->taken != submitted && spent < TAKE_MAX && program->end_cause == NULL &&
	       (cost = take_one(program, only_receives)) > 0)
		spent += cost;
	if (spent == 0)
		return false;
	atomic_store_explicit(&area->taken, program->taken, memory_order_release);
	announce(program, WANT_ROOM);
	return true;
}

static void set_awake(struct program *program, bool awake)
{
	if (awake && !program->awake)
		TAILQ_INSERT_TAIL(&program->programs->awake, program, awake_link);
	else if (!awake && program->awake)
		TAILQ_REMOVE(&program->programs->awake, program, awake_link);
	program->awake = awake;
}

void program_wake(struct program *program)
{
	if (!program->awake)
		atomic_store_explicit(&program->host->area->node_wants, 0, memory_order_relaxed);
	set_awake(program, true);
	if (!program->programs->setup.polled)
		timer_set_now(&program->work);
}

bool program_rest(struct program *program)
{
	struct ring_area *area = program->host->area;
	bool backlogged = !STAILQ_EMPTY(&program->backlog);

	ring_want(&area->node_wants, WANT_ENTRIES | (backlogged ? WANT_ROOM : 0) |
					     (program->starved_count > 0 ? WANT_RECEIVES : 0));
	if (program->end_cause == NULL &&
	    (atomic_load(&area->submitted) != program->taken || (backlogged && has_room(program))))
		return false;
	set_awake(program, false);
	return true;
}

/* Groups on other lcores hold operations until they have let go of the memory. */
static void dismantle(struct program *program)
{
	struct programs *programs = program->programs;

	for (size_t i = 0; i < RING_HANDLES; i++) {
		struct handle *handle = program->handles[i];

		program->handles[i] = NULL;
		if (handle != NULL)
			handle->close(handle, operation_new(program), program->end_cause);
	}
	operations_fail(program, &program->backlog, 0);
	if (program->operation_count > 0)
		return;
	set_awake(program, false);
	timer_cancel(&program->work);
	TAILQ_REMOVE(&programs->all, program, link);
	programs->setup.directory->program_count--;
	snprintf(program->host->area->farewell, RING_CAUSE_SIZE, "%s", program->end_cause);
	program->host->ended(program->host);
	free(program->end_cause);
	free(program);
}

static void on_work(void *context)
{
	struct program *program = context;

	if (!program->programs->setup.polled && program->awake) {
		program_take(program, false);
		if (!program_rest(program))
			timer_set_after(&program->work, 1);
	}
	atomic_store_explicit(&program->host->area->completed, program->completed,
			      memory_order_release);
	if (program->end_cause != NULL) {
		dismantle(program);
		return;
	}
	if (ring_claim_bell(&program->host->area->program_wants, program->news)) {
		program->programs->counters[PROGRAM_BELLS]++;
		program->host->ring(program->host);
	}
	program->news = 0;
}

void program_end(struct program *program, const char *cause)
{
	if (program->end_cause != NULL)
		return;
	program->end_cause =
		string_format("the program %s (%d) on %s %s", program->host->name,
			      program->host->pid, program->programs->setup.node_name, cause);
	timer_set_now(&program->work);
}

struct program *program_new(struct programs *programs, struct program_host *host,
			    struct error *error)
{
	struct program_directory *directory = programs->setup.directory;

	if (programs->stopping) {
		error_set(error, "the node is stopping");
		return NULL;
	}
	if (directory->program_count++ >= PROGRAMS_MAX) {
		directory->program_count--;
		error_set(error, "%d programs are attached to this node already", PROGRAMS_MAX);
		return NULL;
	}

	struct program *program = NEW(struct program);

	program->programs = programs;
	program->host = host;
	STAILQ_INIT(&program->backlog);
	timer_init(&program->work, programs->loop->timers, on_work, program);
	TAILQ_INSERT_TAIL(&programs->all, program, link);
	programs->counters[PROGRAM_ATTACHED]++;
	program_wake(program);
	return program;
}

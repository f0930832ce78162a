/* One lcore's programs. Those that are awake are looked at in every pass, and ring no bell. */
#include "base/memory.h"
#include "program/internal.h"

static const struct counter_table program_counters = COUNTER_TABLE("program", PROGRAM_COUNTERS);

struct programs *programs_new(const struct programs_setup *setup)
{
	struct programs *programs = NEW(struct programs);

	programs->setup = *setup;
	programs->loop = net_loop(setup->net);
	programs->counters = counters_of(&programs->loop->counters, &program_counters);
	TAILQ_INIT(&programs->all);
	TAILQ_INIT(&programs->awake);
	TAILQ_INIT(&programs->strangers);
	streams_serve(setup->streams, SERVICE_PROGRAM, session_greet, programs);
	return programs;
}

void programs_stop(struct programs *programs)
{
	struct program *program;

	programs->stopping = true;
	TAILQ_FOREACH(program, &programs->all, link)
		program_end(program, "was cut off, because its node is stopping");
}

bool programs_idle(const struct programs *programs)
{
	return TAILQ_EMPTY(&programs->all);
}

void programs_free(struct programs *programs)
{
	struct session *session, *next;

	TAILQ_FOREACH_SAFE(session, &programs->strangers, link, next)
		free(session);
	streams_serve(programs->setup.streams, SERVICE_PROGRAM, NULL, NULL);
	free(programs);
}

bool programs_poll(struct programs *programs)
{
	struct program *program;
	bool any = false;

	TAILQ_FOREACH(program, &programs->awake, awake_link)
		any |= program_take(program, false);
	return any;
}

bool programs_rest(struct programs *programs)
{
	struct program *program, *next;

	TAILQ_FOREACH_SAFE(program, &programs->awake, awake_link, next)
		program_rest(program);
	return TAILQ_EMPTY(&programs->awake);
}

void programs_report(const struct programs *programs,
		     void (*each)(void *context, const struct program_report *report),
		     void *context)
{
	const struct program *program;

	TAILQ_FOREACH(program, &programs->all, link) {
		size_t counts[HANDLE_KINDS] = {0};

		for (size_t i = 0; i < RING_HANDLES; i++)
			if (program->handles[i] != NULL)
				counts[program->handles[i]->kind]++;

		const struct program_report report = {
			.pid = program->host->pid,
			.name = program->host->name,
			.streams = counts[HANDLE_SESSION],
			.listeners = counts[HANDLE_LISTENER],
			.groups = counts[HANDLE_GROUP],
			.operations = program->operation_count,
			.buffer_bytes = program->host->buffer_bytes,
			.sent_bytes = program->sent_bytes,
			.received_bytes = program->received_bytes,
			.collected_bytes = program->collected_bytes,
		};

		each(context, &report);
	}
}

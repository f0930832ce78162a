/*
 * Ports. A request goes to the lcore that the port's low byte names. An assigned port is chosen so
 * that its listener is there; for any other, that lcore may have to say where it is.
 */
#include "base/memory.h"
#include "program/internal.h"

#define ASSIGNED_FIRST 32768u
#define ASSIGNED_COUNT 32768u
#define WAITING_MAX 4096 /* requests that a listener's program has not taken */

struct listener {
	struct handle handle;
	uint16_t port; /* 0 if it got none */
	UT_hash_handle hh;
	struct operation *taker;
	struct session_list waiting;
	size_t waiting_count;
};

static bool claim(struct programs *programs, uint16_t port)
{
	uint8_t nobody = 0;

	return atomic_compare_exchange_strong(&programs->setup.directory->listening[port], &nobody,
					      net_home(programs->setup.net, STAGE_STREAM) + 1);
}

/* From a random start, so that a port is unlikely to pass to a stranger soon after its end. */
static uint16_t assign(struct programs *programs)
{
	const struct net *net = programs->setup.net;
	uint64_t start = random_below(&programs->loop->random, ASSIGNED_COUNT);

	for (unsigned int i = 0; i < ASSIGNED_COUNT; i++) {
		uint16_t port = ASSIGNED_FIRST + (start + i) % ASSIGNED_COUNT;

		if (stage_lcore(net_stages(net), STAGE_STREAM, (uint8_t)port) == net_lcore(net) &&
		    claim(programs, port))
			return port;
	}
	return 0;
}

void listener_forget(struct session *session)
{
	struct listener *listener = session->listener;

	if (session->state == SESSION_STRANGER)
		TAILQ_REMOVE(&session->programs->strangers, session, link);
	if (listener == NULL)
		return;
	TAILQ_REMOVE(&listener->waiting, session, link);
	listener->waiting_count--;
	session->listener = NULL;
}

static void close_listener(struct handle *handle, struct operation *operation,
			   const char *cause UNUSED)
{
	struct listener *listener = CONTAINER_OF(handle, struct listener, handle);
	struct programs *programs = handle->program->programs;
	struct session *session, *next;

	if (listener->port != 0) {
		HASH_DEL(programs->listeners, listener);
		programs->setup.directory->listening[listener->port] = 0;
	}
	TAILQ_FOREACH_SAFE(session, &listener->waiting, link, next)
		session_dismiss(session, WORD_NOBODY, NULL, 0);
	if (listener->taker != NULL)
		operation_complete(handle->program, listener->taker, -ECANCELED, 0);
	operation_complete(handle->program, operation, 0, 0);
	free(listener);
}

bool submit_listen(struct program *program, struct handle *handle UNUSED,
		   struct operation *operation)
{
	struct programs *programs = program->programs;
	uint32_t wanted = operation->entry.key;

	if (wanted > UINT16_MAX)
		return false;

	struct listener *listener = NEW(struct listener);

	listener->handle = (struct handle){HANDLE_LISTENER, .close = close_listener};
	handle_open(&listener->handle, program, operation->entry.handle);
	TAILQ_INIT(&listener->waiting);
	if (wanted == 0)
		listener->port = assign(programs);
	else if (claim(programs, wanted))
		listener->port = wanted;

	if (listener->port != 0)
		HASH_ADD(hh, programs->listeners, port, sizeof(listener->port), listener);
	else if (wanted != 0)
		handle_explain(&listener->handle, "port %u of %s has a listener already", wanted,
			       programs->setup.node_name);
	else
		handle_explain(&listener->handle, "%s has no port left", programs->setup.node_name);
	operation_complete(program, operation, listener->port != 0 ? 0 : -EADDRINUSE,
			   listener->port);
	return true;
}

static void hand_over(struct listener *listener)
{
	struct program *program = listener->handle.program;
	struct session *session = TAILQ_FIRST(&listener->waiting);
	struct operation *taker = listener->taker;

	if (session == NULL || taker == NULL)
		return;
	if (!handle_is_free(program, taker->entry.key)) {
		program_expel(program);
		return;
	}
	listener->taker = NULL;
	listener_forget(session);
	session_adopt(session, program, taker->entry.key);
	operation_complete(program, taker, 0, 0);
}

bool submit_take(struct program *program UNUSED, struct handle *handle, struct operation *operation)
{
	struct listener *listener = CONTAINER_OF(handle, struct listener, handle);

	if (listener->taker != NULL)
		return false;
	listener->taker = operation;
	hand_over(listener);
	return true;
}

void listener_admit(struct session *session)
{
	struct programs *programs = session->programs;
	uint8_t listening = programs->setup.directory->listening[session->port];
	uint8_t home = listening - 1;
	struct listener *listener;

	HASH_FIND(hh, programs->listeners, &session->port, sizeof(session->port), listener);
	if (listener == NULL && listening != 0) {
		session_dismiss(session, WORD_MOVED, &home, sizeof(home));
	} else if (listener == NULL || listener->waiting_count == WAITING_MAX) {
		programs->counters[PROGRAM_DROP_REFUSED]++;
		session_dismiss(session, WORD_NOBODY, NULL, 0);
	} else {
		listener_forget(session);
		session->state = SESSION_REQUESTED;
		session->listener = listener;
		TAILQ_INSERT_TAIL(&listener->waiting, session, link);
		listener->waiting_count++;
		hand_over(listener);
	}
}

#include "control/server.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/memory.h"
#include "control/connection.h"
#include "control/listener.h"

/* With no descriptor to spare, the listener stays readable, and would be polled in a tight loop. */
#define ACCEPT_PAUSE_NS (100 * MILLISECOND_NS)
/* What is kept for a client that reads slowly: it bridges a disk's pause. */
#define DATA_BACKLOG_MAX ((size_t)32 << 20)

/* One connection, and its one call. */
struct session {
	TAILQ_ENTRY(session) link;
	struct server *server;
	struct carrier carrier;
	struct connection connection;
	struct watch watch;
	struct timer settle;
	struct timer alive;
	struct call *call; /* NULL once it has ended */
	bool deaf;	   /* nothing more will be read */
};

struct server {
	struct reactor *reactor;
	struct listener listener;
	struct watch watch;
	struct timer resume;
	call_start_fn *start;
	void *context;
	TAILQ_HEAD(, session) sessions;
	size_t running;
	bool stopped;
};

static void session_free(struct session *session)
{
	TAILQ_REMOVE(&session->server->sessions, session, link);
	watch_set(&session->watch, 0);
	timer_cancel(&session->settle);
	timer_cancel(&session->alive);
	connection_release(&session->connection);
	free(session);
}

/* Runs at the end of the pass, where no call is on the stack. */
static void settle(void *context)
{
	struct session *session = context;
	bool flushed = connection_is_flushed(&session->connection);

	if (session->call == NULL && flushed)
		session_free(session);
	else
		watch_set(&session->watch,
			  (session->deaf ? 0 : EPOLLIN) | (flushed ? 0 : EPOLLOUT));
}

static bool session_send(struct carrier *carrier, const struct message *message)
{
	struct session *session = CONTAINER_OF(carrier, struct session, carrier);
	bool dispensable = message->kind == MESSAGE_PROGRESS || message->kind == MESSAGE_ALIVE;

	if (dispensable && !connection_is_flushed(&session->connection))
		return false;
	if (message->kind == MESSAGE_DATA && session->connection.output_bytes > DATA_BACKLOG_MAX)
		return false;
	connection_send(&session->connection, message);
	timer_set_now(&session->settle);
	return true;
}

static void session_ended(struct carrier *carrier)
{
	struct session *session = CONTAINER_OF(carrier, struct session, carrier);

	session->call = NULL;
	session->server->running--;
	timer_cancel(&session->alive);
	timer_set_now(&session->settle);
}

static void say_alive(void *context)
{
	struct session *session = context;

	session_send(&session->carrier, &(struct message){.kind = MESSAGE_ALIVE});
	timer_set_after(&session->alive, CONTROL_ALIVE_NS);
}

/* One read for each event, so that a client that floods the socket only takes its turn. */
static void receive(struct session *session)
{
	struct error error = {"the weft command has ended"};
	struct message message;
	enum connection_state state;

	do {
		state = connection_receive(&session->connection, &message, &error);
		if (state == CONNECTION_MESSAGE && session->call != NULL)
			call_receive(session->call, &message);
		else if (state == CONNECTION_MESSAGE)
			message_close_descriptor(&message);
	} while (state == CONNECTION_MESSAGE && connection_has_message(&session->connection));

	if (state == CONNECTION_CLOSED || state == CONNECTION_BROKEN) {
		session->deaf = true;
		if (session->call != NULL)
			call_cancel(session->call, error.text);
	}
}

static void session_ready(void *context, uint32_t events)
{
	struct session *session = context;

	connection_flush(&session->connection);
	if (!session->deaf && events != EPOLLOUT)
		receive(session);
	timer_set_now(&session->settle);
}

static void session_open(struct server *server, int fd)
{
	struct session *session = NEW(struct session);
	struct timers *timers = &server->reactor->timers;

	session->server = server;
	session->carrier = (struct carrier){.send = session_send, .ended = session_ended};
	session->call = call_new(&session->carrier, server->start, server->context);
	server->running++;
	TAILQ_INSERT_TAIL(&server->sessions, session, link);
	connection_init(&session->connection, fd);
	watch_init(&session->watch, server->reactor, fd, session_ready, session);
	timer_init(&session->settle, timers, settle, session);
	timer_init(&session->alive, timers, say_alive, session);
	timer_set_after(&session->alive, CONTROL_ALIVE_NS);
	session_ready(session, EPOLLIN);
}

static void accept_client(void *context, uint32_t events UNUSED)
{
	struct server *server = context;
	int fd = accept4(server->listener.fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0) {
		session_open(server, fd);
	} else if (errno != EAGAIN) {
		watch_set(&server->watch, 0);
		timer_set_after(&server->resume, ACCEPT_PAUSE_NS);
	}
}

static void resume(void *context)
{
	struct server *server = context;

	watch_set(&server->watch, EPOLLIN);
}

struct server *server_open(struct reactor *reactor, const char *path, call_start_fn *start,
			   void *context, struct error *error)
{
	struct server *server = NEW(struct server);

	if (!listener_open(&server->listener, path, error)) {
		free(server);
		return NULL;
	}
	server->reactor = reactor;
	server->start = start;
	server->context = context;
	TAILQ_INIT(&server->sessions);
	timer_init(&server->resume, &reactor->timers, resume, server);
	watch_init(&server->watch, reactor, server->listener.fd, accept_client, server);
	resume(server);
	return server;
}

void server_stop(struct server *server, const char *cause)
{
	struct session *session;

	if (server->stopped)
		return;
	server->stopped = true;
	watch_set(&server->watch, 0);
	timer_cancel(&server->resume);
	listener_close(&server->listener);
	TAILQ_FOREACH(session, &server->sessions, link)
		if (session->call != NULL)
			call_cancel(session->call, cause);
}

bool server_idle(const struct server *server)
{
	return server->running == 0;
}

void server_close(struct server *server)
{
	struct session *session;
	struct session *next;

	server_stop(server, "weftd is stopping");
	TAILQ_FOREACH_SAFE(session, &server->sessions, link, next)
		session_free(session);
	free(server);
}

/* A session's life: the request, its answer, and the end. */
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "program/internal.h"

static const struct stream_handlers handlers;

void session_say(struct session *session, enum word word, const void *body, size_t length)
{
	uint8_t first = word;
	const struct iovec parts[] = {{&first, sizeof(first)}, {(void *)body, length}};

	stream_send(session->stream, parts, length > 0 ? 2 : 1);
}

static void session_free(struct session *session)
{
	listener_forget(session);
	free(session->request);
	free(session);
}

void session_dismiss(struct session *session, enum word word, const void *body, size_t length)
{
	session_say(session, word, body, length);
	stream_close(session->stream);
	session_free(session);
}

static void answer_waiter(struct session *session)
{
	if (session->waiter != NULL)
		operation_complete(session->handle.program, session->waiter, session->status, 0);
	session->waiter = NULL;
}

/* The stream is gone already. */
static void end(struct session *session, int status)
{
	session->stream = NULL;
	session->state = SESSION_ENDED;
	session->status = status;
	session_release_outgoing(session);
	session_release_incoming(session);
	answer_waiter(session);
}

static void on_closed(void *context, const char *cause)
{
	struct session *session = context;

	if (session->handle.program == NULL) {
		session_free(session);
	} else if (cause == NULL) {
		handle_explain(&session->handle, "the program on %s closed the stream",
			       stream_peer(session->stream));
		end(session, session->state == SESSION_CONNECTING ? -ECONNREFUSED : -EPIPE);
	} else {
		handle_explain(&session->handle, "%s", cause);
		end(session, session->state == SESSION_CONNECTING ? -EHOSTUNREACH : -ECONNRESET);
	}
}

static void close_session(struct handle *handle, struct operation *operation, const char *cause)
{
	struct session *session = session_of(handle);
	bool unfinished = !STAILQ_EMPTY(&session->outgoing) || !STAILQ_EMPTY(&session->transfers);

	if (session->state == SESSION_REQUESTED)
		session_say(session, WORD_REJECT, NULL, 0);
	else if (cause == NULL && unfinished)
		cause = "the peer closed the stream with operations unfinished";

	if (session->stream != NULL && cause != NULL && session->state != SESSION_REQUESTED)
		stream_abort(session->stream, cause);
	else if (session->stream != NULL)
		stream_close(session->stream);
	end(session, -ECANCELED);
	handle->program->session_count--;
	operation_complete(handle->program, operation, 0, 0);
	session_free(session);
}

static struct session *session_new(struct programs *programs, enum session_state state)
{
	struct session *session = NEW(struct session);

	session->handle = (struct handle){HANDLE_SESSION, .close = close_session};
	session->programs = programs;
	session->state = state;
	STAILQ_INIT(&session->outgoing);
	STAILQ_INIT(&session->transfers);
	STAILQ_INIT(&session->receives);
	return session;
}

void session_greet(void *context, struct stream *stream)
{
	struct programs *programs = context;
	struct session *session = session_new(programs, SESSION_STRANGER);

	session->stream = stream;
	stream_adopt(stream, &handlers, session);
	stream_narrow(stream);
	TAILQ_INSERT_TAIL(&programs->strangers, session, link);
}

void session_adopt(struct session *session, struct program *program, uint16_t number)
{
	handle_open(&session->handle, program, number);
	program->session_count++;
	*handle_note(&session->handle) = *session->request;
}

static void begin(struct session *session)
{
	session->state = SESSION_OPEN;
	session_widen(session);
	session_pump(session);
}

static bool write_private(struct ring_note *note, struct reader body)
{
	if (body.failed || body.left > RING_PRIVATE_MAX)
		return false;
	note->private_length = body.left;
	memcpy(note->private_data, body.data, body.left);
	return true;
}

static bool on_request(struct session *session, struct reader body)
{
	if (read_u8(&body) != PROGRAM_PROTOCOL_VERSION)
		return false;
	session->port = read_u16(&body);
	session->request = NEW(struct ring_note);
	snprintf(session->request->peer, NODE_NAME_SIZE, "%s", stream_peer(session->stream));
	if (!write_private(session->request, body))
		return false;
	listener_admit(session);
	return true;
}

static void dial(struct session *session, uint8_t home)
{
	const struct ring_note *request = session->request;
	struct writer body = {0};

	write_u8(&body, PROGRAM_PROTOCOL_VERSION);
	write_u16(&body, session->port);
	write_bytes(&body, request->private_data, request->private_length);
	session->stream = stream_open(session->programs->setup.streams, request->peer,
				      SERVICE_PROGRAM, home, &handlers, session);
	stream_narrow(session->stream);
	session_say(session, WORD_CONNECT, body.data, body.length);
	free(body.data);
}

static bool on_answer(struct session *session, enum word word, struct reader body)
{
	if (word < WORD_MOVED || word > WORD_REJECT)
		return false;
	if (word == WORD_MOVED && !session->moved) {
		session->moved = true;
		stream_close(session->stream);
		dial(session, read_u8(&body));
		return true;
	}
	if (word == WORD_MOVED)
		body.left = 0;
	if (!write_private(handle_note(&session->handle), body))
		return false;
	if (word == WORD_ACCEPT) {
		answer_waiter(session);
		begin(session);
		return true;
	}
	handle_explain(&session->handle,
		       word == WORD_REJECT
			       ? "the listener on port %u of %s rejected the stream"
			       : "no program takes streams on port %u of %s, or too many wait",
		       session->port, session->request->peer);
	stream_close(session->stream);
	end(session, -ECONNREFUSED);
	return true;
}

static bool on_word(struct session *session, const uint8_t *data, size_t length)
{
	struct reader body = reader_of(data, length);
	enum word word = read_u8(&body);

	switch (session->state) {
	case SESSION_STRANGER:
		return word == WORD_CONNECT && on_request(session, body);
	case SESSION_CONNECTING:
		return on_answer(session, word, body);
	case SESSION_OPEN:
		return word == WORD_OFFER ? session_on_offer(session, body)
					  : session_on_data(session, data, length);
	default:
		return false;
	}
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	static const char cause[] = "the two nodes disagree on the protocol between programs";
	struct session *session = context;

	if (likely(on_word(session, data, length)))
		return;
	session->programs->counters[PROGRAM_DROP_MALFORMED]++;
	stream_abort(session->stream, cause);
	on_closed(session, cause);
}

static const struct stream_handlers handlers = {
	.message = on_message,
	.writable = session_pump,
	.closed = on_closed,
	.completed = session_on_completed,
};

static bool copy_note(const struct program *program, uint16_t number, struct ring_note *copy)
{
	*copy = program->host->area->notes[number];
	atomic_signal_fence(memory_order_seq_cst);
	copy->peer[NODE_NAME_SIZE - 1] = '\0';
	return copy->private_length <= RING_PRIVATE_MAX;
}

bool submit_connect(struct program *program, struct handle *handle UNUSED,
		    struct operation *operation)
{
	struct ring_note request;
	struct error error;

	if (!copy_note(program, operation->entry.handle, &request) ||
	    !text_check_node_name(request.peer, &error) || operation->entry.key > UINT16_MAX)
		return false;

	struct session *session = session_new(program->programs, SESSION_CONNECTING);

	session->request = memory_copy(&request, sizeof(request));
	session_adopt(session, program, operation->entry.handle);
	handle_note(&session->handle)->private_length = 0;
	session->port = operation->entry.key;
	session->waiter = operation;
	dial(session, (uint8_t)session->port);
	return true;
}

bool submit_answer(struct program *program, struct handle *handle, struct operation *operation)
{
	struct session *session = session_of(handle);
	struct ring_note answer;

	if (!copy_note(program, handle->number, &answer) ||
	    (session->state != SESSION_REQUESTED && session->state != SESSION_ENDED))
		return false;
	if (session->state == SESSION_REQUESTED && operation->entry.kind == RING_ACCEPT) {
		session_say(session, WORD_ACCEPT, answer.private_data, answer.private_length);
		begin(session);
	} else if (session->state == SESSION_REQUESTED) {
		session_say(session, WORD_REJECT, answer.private_data, answer.private_length);
		stream_close(session->stream);
		end(session, -ECONNREFUSED);
	}
	operation_complete(program, operation, 0, 0);
	return true;
}

bool submit_watch_session(struct program *program UNUSED, struct handle *handle,
			  struct operation *operation)
{
	struct session *session = session_of(handle);

	if (session->waiter != NULL)
		return false;
	session->waiter = operation;
	if (session->state == SESSION_ENDED)
		answer_waiter(session);
	return true;
}

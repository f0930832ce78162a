/*
 * A session's receives. Large ones are offered to the peer, which may write into them. A word that
 * finds no receive is held, and the stream paused: the peer then runs out of credit.
 */
#include "base/memory.h"
#include "program/internal.h"

/*
 * Each session's window is this over the number that its program has at the time. Windows never
 * shrink, so together they reach at most 7 times this: 1 + ln(RING_HANDLES / 16 at the widest).
 */
#define SHARED_WINDOW ((uint64_t)256 << 20)

void session_widen(struct session *session)
{
	stream_widen(session->stream, SHARED_WINDOW / session->handle.program->session_count);
}

static void offer(struct session *session, struct operation *receive)
{
	size_t length = MIN(receive->entry.length, RING_MESSAGE_MAX);

	receive->stag = stream_register(session->stream, receive->memory, length, STAG_WRITE);

	const struct offer_word word = {
		.number = rte_cpu_to_be_32(session->considered_count),
		.stag = rte_cpu_to_be_32(receive->stag),
		.length = rte_cpu_to_be_32(length),
	};

	session_say(session, WORD_OFFER, &word, sizeof(word));
}

static void pass_over(struct session *session)
{
	session->unoffered = STAILQ_NEXT(session->unoffered, link);
	session->considered_count++;
}

void session_make_offers(struct session *session)
{
	while (session->unoffered != NULL &&
	       session->considered_count - session->received_count < OFFERS_MAX) {
		if (session->unoffered->entry.length >= RING_DIRECT_BYTES) {
			if (stream_room(session->stream) == 0)
				return;
			offer(session, session->unoffered);
		}
		pass_over(session);
	}
}

static void finish(struct session *session, struct operation *receive)
{
	struct program *program = session->handle.program;
	size_t kept = MIN(receive->progress, receive->entry.length);

	if (session->unoffered == receive)
		pass_over(session);
	STAILQ_REMOVE_HEAD(&session->receives, link);
	session->received_count++;
	if (receive->stag != 0)
		stream_deregister(session->stream, receive->stag);
	program->received_bytes += kept;
	session->programs->counters[PROGRAM_RECEIVED_BYTES] += kept;
	operation_complete(program, receive, kept < receive->progress ? -EMSGSIZE : 0,
			   receive->progress);
	session_make_offers(session);
}

static bool on_placed(struct session *session, struct operation *receive, struct reader body)
{
	size_t length = read_u32(&body);

	if (!reader_done(&body) || receive->stag == 0 ||
	    receive->progress + length > MIN(receive->entry.length, RING_MESSAGE_MAX))
		return false;
	receive->progress += length;
	session->programs->counters[PROGRAM_PLACED_BYTES] += length;
	finish(session, receive);
	return true;
}

static bool is_part(const uint8_t *data, size_t length)
{
	return length > 0 && (data[0] == WORD_PART || data[0] == WORD_LAST_PART);
}

static bool on_part(struct session *session, struct operation *receive, const uint8_t *data,
		    size_t length)
{
	size_t size = receive->entry.length;
	size_t bytes = length - 1;

	if (receive->progress + bytes > RING_MESSAGE_MAX)
		return false;
	if (receive->progress < size)
		memcpy(receive->memory + receive->progress, data + 1,
		       MIN(bytes, size - receive->progress));
	receive->progress += bytes;
	if (data[0] == WORD_LAST_PART)
		finish(session, receive);
	return true;
}

static void hold(struct session *session, const uint8_t *data, size_t length)
{
	session->held = memory_copy(data, length);
	session->held_length = length;
	session->handle.program->starved_count++;
	session->programs->counters[PROGRAM_HELD]++;
	stream_pause(session->stream, true);
	program_wake(session->handle.program);
}

static void drop_held(struct session *session)
{
	session->handle.program->starved_count -= session->held != NULL;
	free(session->held);
	session->held = NULL;
}

bool session_on_data(struct session *session, const uint8_t *data, size_t length)
{
	/* Small receives ring no bell, so there may be some in the ring. */
	if (STAILQ_EMPTY(&session->receives))
		program_take(session->handle.program, true);

	struct operation *receive = STAILQ_FIRST(&session->receives);

	if (!is_part(data, length))
		return receive != NULL && length > 0 && data[0] == WORD_PLACED &&
		       on_placed(session, receive, reader_of(data + 1, length - 1));
	if (receive != NULL)
		return on_part(session, receive, data, length);
	hold(session, data, length);
	return true;
}

bool submit_receive(struct program *program, struct handle *handle, struct operation *operation)
{
	struct session *session = session_of(handle);

	if (session->state == SESSION_ENDED) {
		operation_complete(program, operation, session->status, 0);
		return true;
	}
	STAILQ_INSERT_TAIL(&session->receives, operation, link);
	if (session->unoffered == NULL)
		session->unoffered = operation;
	if (session->held != NULL) {
		on_part(session, operation, session->held, session->held_length);
		drop_held(session);
		stream_pause(session->stream, false);
	}
	if (session->state == SESSION_OPEN) {
		session_widen(session);
		session_make_offers(session);
	}
	return true;
}

void session_release_incoming(struct session *session)
{
	drop_held(session);
	session->unoffered = NULL;
	operations_fail(session->handle.program, &session->receives, session->status);
}

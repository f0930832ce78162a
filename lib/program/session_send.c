/*
 * A session's sends, writes and reads, and its registrations. A message goes in parts, as far as
 * the stream has room for them; once the peer has offered its receive, the rest is written there.
 */
#include "base/memory.h"
#include "program/internal.h"

/* A part that is over the stream's room waits in a copy, and a smaller one is not worth its cost.
 */
#define PART_MIN ((size_t)20 << 10)
#define PART_MAX ((size_t)64 << 10)

struct registration {
	uint32_t stag;
	UT_hash_handle hh;
};

static void finish(struct session *session, struct operation *operation)
{
	struct program *program = session->handle.program;
	uint64_t length = operation->entry.length;

	if (operation->entry.kind == RING_READ) {
		program->received_bytes += length;
		session->programs->counters[PROGRAM_RECEIVED_BYTES] += length;
	} else {
		program->sent_bytes += length;
		session->programs->counters[PROGRAM_SENT_BYTES] += length;
	}
	operation_complete(program, operation, 0, length);
}

void session_on_completed(void *context)
{
	struct session *session = context;
	struct operation *operation = STAILQ_FIRST(&session->transfers);

	STAILQ_REMOVE_HEAD(&session->transfers, link);
	finish(session, operation);
}

static void start_transfer(struct session *session, struct operation *operation, uint32_t stag,
			   uint64_t offset)
{
	uint8_t *rest = operation->memory + operation->progress;
	size_t length = operation->entry.length - operation->progress;

	STAILQ_REMOVE_HEAD(&session->outgoing, link);
	STAILQ_INSERT_TAIL(&session->transfers, operation, link);
	if (operation->entry.kind == RING_READ)
		stream_read(session->stream, rest, length, stag, offset);
	else
		stream_write(session->stream, rest, length, stag, offset);
}

static bool place(struct session *session, struct operation *send)
{
	struct offer *offer = &session->offers[session->sent_count % OFFERS_MAX];
	size_t left = send->entry.length - send->progress;
	const struct placed_word placed = {rte_cpu_to_be_32(left)};

	if (offer->number != session->sent_count || offer->length < send->entry.length ||
	    left <= PART_MIN)
		return false;
	start_transfer(session, send, offer->stag, send->progress);
	session_say(session, WORD_PLACED, &placed, sizeof(placed));
	return true;
}

static void count_sent(struct session *session)
{
	struct offer *offer = &session->offers[session->sent_count % OFFERS_MAX];

	if (offer->number == session->sent_count++)
		offer->length = 0;
}

static void send_part(struct session *session, struct operation *send, size_t room)
{
	size_t left = send->entry.length - send->progress;
	size_t length = MIN(left, CLAMP(room, PART_MIN, PART_MAX));

	session_say(session, length == left ? WORD_LAST_PART : WORD_PART,
		    send->memory + send->progress, length);
	send->progress += length;
	if (length < left)
		return;
	STAILQ_REMOVE_HEAD(&session->outgoing, link);
	count_sent(session);
	finish(session, send);
}

void session_pump(void *context)
{
	struct session *session = context;
	struct operation *operation;
	size_t room;

	if (session->state != SESSION_OPEN)
		return;
	session_make_offers(session);
	while ((operation = STAILQ_FIRST(&session->outgoing)) != NULL) {
		if (operation->entry.kind != RING_SEND)
			start_transfer(session, operation, operation->entry.key,
				       operation->entry.far_offset);
		else if (place(session, operation))
			count_sent(session);
		else if ((room = stream_room(session->stream)) > 0)
			send_part(session, operation, room);
		else
			return;
	}
}

bool session_on_offer(struct session *session, struct reader body)
{
	const struct offer_word *word = (const void *)read_span(&body, sizeof(*word));

	if (!reader_done(&body))
		return false;

	uint32_t number = rte_be_to_cpu_32(word->number);

	if (number - session->sent_count < OFFERS_MAX)
		session->offers[number % OFFERS_MAX] = (struct offer){
			number, rte_be_to_cpu_32(word->stag), rte_be_to_cpu_32(word->length)};
	session_pump(session);
	return true;
}

bool submit_outgoing(struct program *program, struct handle *handle, struct operation *operation)
{
	struct session *session = session_of(handle);

	if (operation->entry.length > RING_MESSAGE_MAX)
		return false;
	if (session->state == SESSION_ENDED) {
		operation_complete(program, operation, session->status, 0);
		return true;
	}
	STAILQ_INSERT_TAIL(&session->outgoing, operation, link);
	session_pump(session);
	return true;
}

bool submit_register(struct program *program, struct handle *handle, struct operation *operation)
{
	struct session *session = session_of(handle);
	uint32_t rights = operation->entry.key;

	if (session->state == SESSION_ENDED ||
	    program->registration_count == RING_REGISTRATIONS_MAX) {
		operation_complete(program, operation,
				   session->status != 0 ? session->status : -ENOSPC, 0);
		return true;
	}
	if (session->state == SESSION_CONNECTING)
		return false;

	struct registration *registration = NEW(struct registration);

	registration->stag =
		stream_register(session->stream, operation->memory, operation->entry.length,
				(rights & RING_MAY_READ ? STAG_READ : 0) |
					(rights & RING_MAY_WRITE ? STAG_WRITE : 0));
	HASH_ADD(hh, session->registrations, stag, sizeof(registration->stag), registration);
	program->registration_count++;
	operation_complete(program, operation, 0, registration->stag);
	return true;
}

static void forget(struct session *session, struct registration *registration)
{
	HASH_DEL(session->registrations, registration);
	session->handle.program->registration_count--;
	free(registration);
}

bool submit_deregister(struct program *program, struct handle *handle, struct operation *operation)
{
	struct session *session = session_of(handle);
	struct registration *registration;

	HASH_FIND(hh, session->registrations, &operation->entry.key, sizeof(registration->stag),
		  registration);

	int status = registration != NULL || session->state == SESSION_ENDED ? 0 : -ENOKEY;

	if (registration != NULL) {
		stream_deregister(session->stream, registration->stag);
		forget(session, registration);
	}
	operation_complete(program, operation, status, 0);
	return true;
}

void session_release_outgoing(struct session *session)
{
	struct registration *registration, *next;

	HASH_ITER(hh, session->registrations, registration, next)
		forget(session, registration);
	operations_fail(session->handle.program, &session->transfers, session->status);
	operations_fail(session->handle.program, &session->outgoing, session->status);
}

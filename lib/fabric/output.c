/* Fills frames with this end's requests, its answers to the peer's, and credit. */
#include <errno.h>
#include <string.h>

#include "fabric/endpoint.h"

#define HEADER_SIZE sizeof(struct record_header)
#define CREDIT_STEP (WINDOW_BYTES / 4)

/* A frame that is being filled. */
struct packing {
	uint8_t *bytes;
	size_t length;
};

/* Where the next record's payload goes. */
static uint8_t *payload_of(const struct packing *packing)
{
	return packing->bytes + packing->length + HEADER_SIZE;
}

static size_t payload_room(const struct packing *packing)
{
	return FRAME_SIZE - packing->length - HEADER_SIZE;
}

static bool has_room(const struct packing *packing)
{
	return packing->length + HEADER_SIZE < FRAME_SIZE;
}

static void add_record(struct packing *packing, const struct record *record)
{
	record_write(record, packing->bytes + packing->length);
	packing->length += record_size(record);
}

static bool wants_answer(const struct operation *request)
{
	return (request->kind & FI_RMA) ||
	       (request->flags & (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE));
}

static bool has_credit(const struct endpoint *endpoint, const struct operation *request)
{
	size_t piece = MIN(request->length - request->done, FRAME_SIZE);

	return !(request->kind & FI_SEND) || endpoint->credit >= HEADER_SIZE + piece;
}

static struct operation *next_request(const struct endpoint *endpoint)
{
	struct operation *request = TAILQ_FIRST(&endpoint->transmit.posted);

	return request != NULL && has_credit(endpoint, request) ? request : NULL;
}

static void pack_request(struct endpoint *endpoint, struct packing *packing,
			 struct operation *request)
{
	struct direction *transmit = &endpoint->transmit;
	struct record record = {
		.type = RECORD_READ,
		.flags = (request->flags & FI_REMOTE_CQ_DATA ? RECORD_HAS_DATA : 0) |
			 (wants_answer(request) ? RECORD_WANTS_ANSWER : 0),
		.remaining = request->length - request->done,
		.key = request->key,
		.address = request->address + request->done,
		.data = request->data,
	};

	if (!(request->kind & FI_READ)) {
		record.type = request->kind & FI_SEND ? RECORD_SEND : RECORD_WRITE;
		record.length = MIN(record.remaining, payload_room(packing));
		operation_gather(request, payload_of(packing), record.length);
	}
	add_record(packing, &record);
	if (record.type == RECORD_SEND)
		endpoint->credit -= record_size(&record);

	if (record.type != RECORD_READ && !record_is_last(&record))
		return;
	if (wants_answer(request)) {
		TAILQ_REMOVE(&transmit->posted, request, link);
		TAILQ_INSERT_TAIL(&endpoint->awaiting, request, link);
	} else {
		direction_finish(transmit, &transmit->posted, request, 0, 0);
	}
}

static void pack_requests(struct endpoint *endpoint, struct packing *packing)
{
	struct operation *request;

	while (has_room(packing) && (request = next_request(endpoint)) != NULL)
		pack_request(endpoint, packing, request);
}

/* The region is looked up for each piece, since the program may close it at any time. */
static void pack_answer(struct endpoint *endpoint, struct packing *packing,
			struct operation *answer)
{
	struct record record = {.type = RECORD_ANSWER, .remaining = answer->length - answer->done};
	const uint8_t *memory = NULL;

	if (answer->kind & FI_REMOTE_READ)
		memory = region_reach(endpoint->domain, answer->key, answer->address + answer->done,
				      record.remaining, FI_REMOTE_READ);
	if (memory != NULL) {
		record.length = MIN(record.remaining, payload_room(packing));
		memcpy(payload_of(packing), memory, record.length);
		answer->done += record.length;
	} else if (answer->error != 0 || (answer->kind & FI_REMOTE_READ)) {
		record = (struct record){.type = RECORD_REFUSAL};
		endpoint->deaf = true;
	}
	add_record(packing, &record);
	if (record_is_last(&record)) {
		TAILQ_REMOVE(&endpoint->answers, answer, link);
		endpoint->answer_count--;
		free(answer);
	}
}

static void pack_answers(struct endpoint *endpoint, struct packing *packing)
{
	while (has_room(packing) && !TAILQ_EMPTY(&endpoint->answers))
		pack_answer(endpoint, packing, TAILQ_FIRST(&endpoint->answers));
}

static bool owes_credit(const struct endpoint *endpoint)
{
	return endpoint->window_freed >= CREDIT_STEP;
}

static void pack_credit(struct endpoint *endpoint, struct packing *packing)
{
	add_record(packing,
		   &(struct record){.type = RECORD_CREDIT, .data = endpoint->window_freed});
	endpoint->window_used -= endpoint->window_freed;
	endpoint->window_freed = 0;
}

static void send_frame(struct endpoint *endpoint)
{
	struct frame *frame = frame_take(endpoint);

	if (frame == NULL) {
		connection_end(endpoint, ENOMEM, weft_error());
		return;
	}
	struct packing packing = {.bytes = frame->bytes};
	if (owes_credit(endpoint))
		pack_credit(endpoint, &packing);
	if (endpoint->answers_first)
		pack_answers(endpoint, &packing);
	pack_requests(endpoint, &packing);
	pack_answers(endpoint, &packing);
	endpoint->answers_first = !endpoint->answers_first;

	/* Until frames run short, nothing waits for this one. */
	unsigned int flags = ++endpoint->frames_sent <= FRAMES_SENT / 2 ? WEFT_QUIET : 0;
	/* It fails only on a stream that has ended, which is about to be reported. */
	weft_send(endpoint->stream, frame->bytes, packing.length, flags, frame);
}

void output_flush(struct endpoint *endpoint)
{
	while (endpoint->state == ENDPOINT_CONNECTED && endpoint->frames_sent < FRAMES_SENT &&
	       (next_request(endpoint) || !TAILQ_EMPTY(&endpoint->answers) ||
		owes_credit(endpoint)))
		send_frame(endpoint);
}

void output_sent(struct frame *frame, int status)
{
	struct endpoint *endpoint = frame->endpoint;

	endpoint->frames_sent--;
	frame_release(frame);
	/* After a failure the stream's end follows, and what still waits must not be reported sent.
	 */
	if (status == 0)
		output_flush(endpoint);
}

/* An inject goes into a frame now or not at all, so it never depends on later progress. */
static int admit(const struct endpoint *endpoint, const struct operation *request)
{
	const struct direction *transmit = &endpoint->transmit;

	if (endpoint->state != ENDPOINT_CONNECTED)
		return endpoint->state == ENDPOINT_ENDED ? -FI_ENOTCONN : -FI_EOPBADSTATE;
	if (transmit->count == transmit->capacity)
		return -FI_EAGAIN;
	if (!(request->flags & FI_INJECT))
		return 0;
	bool fits = TAILQ_EMPTY(&transmit->posted) && endpoint->frames_sent < FRAMES_SENT_MAX &&
		    has_credit(endpoint, request);
	return fits ? 0 : -FI_EAGAIN;
}

ssize_t output_post(struct endpoint *endpoint, const struct operation *operation)
{
	int error = admit(endpoint, operation);

	if (error == -FI_EAGAIN && fabric_progress(endpoint->fabric))
		error = admit(endpoint, operation);
	if (error != 0)
		return error;
	struct operation *request = memory_copy(operation, sizeof(*operation));
	TAILQ_INSERT_TAIL(&endpoint->transmit.posted, request, link);
	endpoint->transmit.count++;
	if (operation->flags & FI_INJECT) {
		endpoint->answers_first = false;
		send_frame(endpoint);
	}
	output_flush(endpoint);
	return 0;
}

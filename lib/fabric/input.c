/* Acts on the peer's records: matches messages with receives, serves RMA, and takes answers. */
#include <errno.h>
#include <string.h>

#include "fabric/endpoint.h"

struct early_record {
	TAILQ_ENTRY(early_record) link;
	struct record record;
	uint8_t payload[];
};

/* Into the oldest receive. */
static void deliver(struct endpoint *endpoint, const struct record *record)
{
	struct direction *receive = &endpoint->receive;
	struct operation *operation = TAILQ_FIRST(&receive->posted);

	operation_scatter(operation, record->payload, record->length);
	endpoint->window_freed += record_size(record);
	if (!record_is_last(record))
		return;
	if (record->flags & RECORD_HAS_DATA) {
		operation->kind |= FI_REMOTE_CQ_DATA;
		operation->data = record->data;
	}
	if (operation->done > operation->length)
		direction_finish(receive, &receive->posted, operation, FI_ETRUNC, EMSGSIZE);
	else
		direction_finish(receive, &receive->posted, operation, 0, 0);
}

static void keep(struct endpoint *endpoint, const struct record *record)
{
	struct early_record *early = memory_raw(sizeof(*early) + record->length);

	early->record = *record;
	early->record.payload = memcpy(early->payload, record->payload, record->length);
	TAILQ_INSERT_TAIL(&endpoint->backlog, early, link);
}

static void drop_oldest(struct endpoint *endpoint)
{
	struct early_record *early = TAILQ_FIRST(&endpoint->backlog);

	TAILQ_REMOVE(&endpoint->backlog, early, link);
	free(early);
}

void input_drop_backlog(struct endpoint *endpoint)
{
	while (!TAILQ_EMPTY(&endpoint->backlog))
		drop_oldest(endpoint);
}

ssize_t input_post(struct endpoint *endpoint, const struct operation *operation)
{
	struct direction *receive = &endpoint->receive;

	if (endpoint->state == ENDPOINT_DISABLED)
		return -FI_EOPBADSTATE;
	/* What the peer sent before it left can still be had. */
	if (endpoint->state == ENDPOINT_ENDED && TAILQ_EMPTY(&endpoint->backlog))
		return -FI_ENOTCONN;
	if (receive->count == receive->capacity)
		return -FI_EAGAIN;
	struct operation *posted = memory_copy(operation, sizeof(*operation));
	TAILQ_INSERT_TAIL(&receive->posted, posted, link);
	receive->count++;

	while (!TAILQ_EMPTY(&endpoint->backlog) && !TAILQ_EMPTY(&receive->posted)) {
		deliver(endpoint, &TAILQ_FIRST(&endpoint->backlog)->record);
		drop_oldest(endpoint);
	}
	if (endpoint->state == ENDPOINT_ENDED)
		connection_drained(endpoint);
	output_flush(endpoint);
	return 0;
}

/* These return 0, or the cause for which the connection must end. */

static int owe_answer(struct endpoint *endpoint, const struct operation *model)
{
	if (endpoint->answer_count == QUEUE_MAX)
		return EPROTO;
	struct operation *answer = memory_copy(model, sizeof(*model));
	TAILQ_INSERT_TAIL(&endpoint->answers, answer, link);
	endpoint->answer_count++;
	return 0;
}

static int refuse(struct endpoint *endpoint)
{
	endpoint->deaf = true;
	return owe_answer(endpoint, &(struct operation){.error = FI_EACCES});
}

static int take_send(struct endpoint *endpoint, const struct record *record)
{
	endpoint->window_used += record_size(record);
	if (endpoint->window_used > WINDOW_BYTES)
		return EPROTO;
	if (TAILQ_EMPTY(&endpoint->receive.posted))
		keep(endpoint, record);
	else
		deliver(endpoint, record);
	if (record_is_last(record) && (record->flags & RECORD_WANTS_ANSWER))
		return owe_answer(endpoint, &(struct operation){0});
	return 0;
}

static void report_write(struct endpoint *endpoint, uint64_t data)
{
	struct operation *notice = NEW(struct operation);

	notice->kind = FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA;
	notice->flags = FI_COMPLETION;
	notice->length = notice->done = endpoint->written;
	notice->data = data;
	completion_queue_add(endpoint->receive.queue, notice, 0, 0);
}

/* All that is still to come must fit, so a write that overruns its region changes nothing. */
static int take_write(struct endpoint *endpoint, const struct record *record)
{
	uint8_t *memory = region_reach(endpoint->domain, record->key, record->address,
				       record->remaining, FI_REMOTE_WRITE);

	if (memory == NULL)
		return refuse(endpoint);
	memcpy(memory, record->payload, record->length);
	endpoint->written += record->length;
	if (!record_is_last(record))
		return 0;
	if ((record->flags & RECORD_HAS_DATA) && endpoint->receive.queue != NULL)
		report_write(endpoint, record->data);
	endpoint->written = 0;
	return owe_answer(endpoint, &(struct operation){0});
}

static int take_read(struct endpoint *endpoint, const struct record *record)
{
	struct operation answer = {
		.kind = FI_REMOTE_READ,
		.key = record->key,
		.address = record->address,
		.length = record->remaining,
	};

	if (!region_reach(endpoint->domain, answer.key, answer.address, answer.length, answer.kind))
		return refuse(endpoint);
	return owe_answer(endpoint, &answer);
}

static int take_answer(struct endpoint *endpoint, const struct record *record)
{
	struct operation *request = TAILQ_FIRST(&endpoint->awaiting);

	if (request == NULL || record->remaining != request->length - request->done)
		return EPROTO;
	operation_scatter(request, record->payload, record->length);
	if (record_is_last(record))
		direction_finish(&endpoint->transmit, &endpoint->awaiting, request, 0, 0);
	return 0;
}

/* A long write is refused while it is still being sent. fi_domain(3) has the connection end. */
static int take_refusal(struct endpoint *endpoint)
{
	struct operations *list =
		TAILQ_EMPTY(&endpoint->awaiting) ? &endpoint->transmit.posted : &endpoint->awaiting;

	if (TAILQ_EMPTY(list))
		return EPROTO;
	direction_finish(&endpoint->transmit, list, TAILQ_FIRST(list), FI_EACCES, EACCES);
	return EACCES;
}

static int take_credit(struct endpoint *endpoint, const struct record *record)
{
	if (record->data > WINDOW_BYTES - endpoint->credit)
		return EPROTO;
	endpoint->credit += record->data;
	return 0;
}

static int take_record(struct endpoint *endpoint, const struct record *record)
{
	switch (record->type) {
	case RECORD_SEND:
		return endpoint->deaf ? 0 : take_send(endpoint, record);
	case RECORD_WRITE:
		return endpoint->deaf ? 0 : take_write(endpoint, record);
	case RECORD_READ:
		return endpoint->deaf ? 0 : take_read(endpoint, record);
	case RECORD_ANSWER:
		return take_answer(endpoint, record);
	case RECORD_REFUSAL:
		return take_refusal(endpoint);
	case RECORD_CREDIT:
		return take_credit(endpoint, record);
	}
	return EPROTO;
}

static int take_frame(struct endpoint *endpoint, const uint8_t *bytes, size_t length)
{
	struct record record;

	for (size_t at = 0; at < length; at += record_size(&record)) {
		if (!record_read(&record, bytes + at, length - at))
			return EPROTO;
		int cause = take_record(endpoint, &record);
		if (cause != 0)
			return cause;
	}
	return 0;
}

/* It fails only on a stream that has ended, which is about to be reported. */
static void post_frame(struct frame *frame)
{
	weft_receive(frame->endpoint->stream, frame->bytes, FRAME_SIZE, frame);
}

void input_received(struct frame *frame, int status, size_t length)
{
	struct endpoint *endpoint = frame->endpoint;
	int cause = 0;

	if (status == -EMSGSIZE)
		cause = EPROTO;
	else if (status != 0)
		return;
	else if (endpoint->state == ENDPOINT_CONNECTED)
		cause = take_frame(endpoint, frame->bytes, length);
	if (cause != 0) {
		connection_end(endpoint, cause, NULL);
		return;
	}
	post_frame(frame);
	output_flush(endpoint);
}

void input_start(struct endpoint *endpoint)
{
	for (int i = 0; i < FRAMES_POSTED; i++) {
		struct frame *frame = frame_take(endpoint);

		if (frame == NULL) {
			connection_end(endpoint, ENOMEM, weft_error());
			return;
		}
		post_frame(frame);
	}
}

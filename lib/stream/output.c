/*
 * From streams to chunks. A stream that cannot send at once waits in the queue of its priority.
 * Higher queues go first, and within one the streams take turns.
 */
#include "stream/stream_private.h"

#define TURN_BYTES TRAIN_MAX_BYTES

static bool has_credit(const struct stream *stream)
{
	return stream->spent < stream->limit;
}

static bool has_backlog(const struct stream *stream)
{
	return stream->open_due || !STAILQ_EMPTY(&stream->rdmap.unsent) ||
	       stream->rdmap.response_count > 0;
}

static struct stream_queue *priority_queue(const struct stream *stream)
{
	return &stream->association->ready[QUEUE_CONTROL + 1 + stream->priority];
}

static struct stream_queue *due_queue(const struct stream *stream)
{
	bool ready;

	if (stream->state == STREAM_ENDED)
		return NULL;
	if (stream->state == STREAM_RESETTING || stream->credit_due)
		return &stream->association->ready[QUEUE_CONTROL];
	if (has_backlog(stream))
		ready = stream->open_due ||
			(has_credit(stream) && rdmap_pending(&stream->rdmap) > 0);
	else
		ready = stream->state == STREAM_CLOSING ||
			(stream->wants_room && has_credit(stream));
	return ready ? priority_queue(stream) : NULL;
}

static void move(struct stream *stream, struct stream_queue *queue)
{
	if (stream->queue != NULL)
		TAILQ_REMOVE(stream->queue, stream, queue_link);
	stream->queue = queue;
	if (queue != NULL)
		TAILQ_INSERT_TAIL(queue, stream, queue_link);
}

void output_schedule(struct stream *stream)
{
	struct stream_queue *queue = due_queue(stream);

	if (queue == stream->queue)
		return;
	move(stream, queue);
	association_wake(stream->association);
}

static struct demand demand_of(const struct stream *stream, enum push push, size_t least,
			       size_t bytes)
{
	return (struct demand){
		.push = stream->priority == STREAM_URGENT ? PUSH_URGENT : push,
		.prompt = stream->priority != STREAM_BULK,
		.path_limit = stream->path_limit,
		.least = sizeof(struct chunk_header) + least,
		.bytes = sizeof(struct chunk_header) + bytes,
	};
}

static bool emit_chunk(struct stream *stream, enum chunk_type type, const void *body, size_t length)
{
	bool sequenced = type <= CHUNK_CLOSE;
	struct demand demand =
		demand_of(stream, sequenced ? PUSH_DIRECT : PUSH_URGENT, length, length);
	size_t room;
	uint8_t *chunk = packer_reserve(stream->association, &demand, &room);

	if (chunk == NULL)
		return false;
	chunk_encode(chunk, type, stream->id, sequenced ? stream->next_sequence++ : 0, length);
	packer_commit(stream->association, sizeof(struct chunk_header), body, length);
	return true;
}

static bool emit_control(struct stream *stream)
{
	uint64_t window = MIN(scheduler_window(stream->association), stream->window_max);
	uint64_t allowed = MAX(stream->allowed, stream->consumed + window);
	rte_be64_t limit = rte_cpu_to_be_64(allowed);

	if (stream->state == STREAM_RESETTING) {
		if (!emit_chunk(stream, CHUNK_RESET, stream->reset_cause,
				strlen(stream->reset_cause)))
			return false;
		stream_end(stream, NULL);
		return true;
	}
	if (!emit_chunk(stream, CHUNK_CREDIT, &limit, sizeof(limit)))
		return false;
	stream->granted = stream->consumed;
	stream->allowed = allowed;
	stream->credit_due = false;
	return true;
}

static bool emit_segment(struct stream *stream, enum push push, size_t pending)
{
	const size_t header_size = sizeof(struct chunk_header);
	/* A message that is small enough stays in one piece, which the peer need not assemble. */
	struct demand demand = demand_of(stream, push, MIN(pending, SEGMENT_COST), pending);
	struct rdmap_output output;
	size_t room;
	uint8_t *chunk = packer_reserve(stream->association, &demand, &room);

	if (chunk == NULL ||
	    !rdmap_next(&stream->rdmap, chunk + header_size, room - header_size, &output))
		return false;

	size_t length = output.header_length + output.length;

	chunk_encode(chunk, CHUNK_SEGMENT, stream->id, stream->next_sequence++, length);
	packer_commit(stream->association, header_size + output.header_length, output.payload,
		      output.length);
	stream->spent += length + SEGMENT_COST;
	return true;
}

/* Returns false if it was stopped by the paths, rather than by credit, `budget` or the end. */
static bool emit_backlog(struct stream *stream, enum push push, uint64_t budget)
{
	const uint8_t service = stream->service;
	uint64_t end = MIN(stream->limit, stream->spent + budget);
	bool flowing = true;
	size_t pending;

	if (unlikely(stream->open_due)) {
		if (!emit_chunk(stream, CHUNK_OPEN, &service, sizeof(service)))
			return false;
		stream->open_due = false;
	}
	while (flowing && stream->spent < end && (pending = rdmap_pending(&stream->rdmap)) > 0)
		flowing = emit_segment(stream, push, pending);
	stream_reap(stream);
	return flowing;
}

/* Whether no stream that should go before this one is waiting. */
static bool is_next(const struct stream *stream)
{
	const struct association *association = stream->association;
	const struct stream_queue *own = priority_queue(stream);

	for (const struct stream_queue *queue = &association->ready[QUEUE_CONTROL + 1]; queue < own;
	     queue++)
		if (!TAILQ_EMPTY(queue))
			return false;
	return association->in_turn || TAILQ_EMPTY(own) || TAILQ_FIRST(own) == stream;
}

void output_try(struct stream *stream)
{
	if (is_next(stream))
		emit_backlog(stream, PUSH_DIRECT, STREAM_WINDOW);
	output_schedule(stream);
}

static size_t room_on_paths(struct stream *stream)
{
	struct demand demand = demand_of(stream, PUSH_PACED, 0, TRAIN_MAX_BYTES);

	return packer_room(stream->association, &demand);
}

size_t output_room(struct stream *stream)
{
	size_t room = 0;

	if (unlikely(stream->open_due))
		output_try(stream);
	if (!has_backlog(stream) && has_credit(stream) && is_next(stream))
		room = room_on_paths(stream);
	if (room > 0)
		return MIN(room, stream->limit - stream->spent);
	stream->wants_room = stream->handlers->writable != NULL;
	output_schedule(stream);
	return 0;
}

static bool offer_room(struct stream *stream)
{
	struct association *association = stream->association;

	if (room_on_paths(stream) == 0)
		return false;
	stream->wants_room = false;
	move(stream, NULL);
	association->in_turn = true;
	stream->handlers->writable(stream->context);
	association->in_turn = false;
	return true;
}

static bool send_turn(struct stream *stream)
{
	uint64_t spent = stream->spent;
	bool flowing = emit_backlog(stream, PUSH_PACED, TURN_BYTES);

	if (unlikely(stream->rdmap.fault != IWARP_OK)) {
		stream_fault(stream, stream->rdmap.fault);
		return true;
	}
	if (stream->spent != spent)
		move(stream, NULL);
	return flowing;
}

/* Returns false when the paths take no more. */
static bool take_turn(struct stream *stream)
{
	if (stream->queue == &stream->association->ready[QUEUE_CONTROL])
		return emit_control(stream);
	if (has_backlog(stream))
		return send_turn(stream);
	if (stream->state != STREAM_CLOSING)
		return offer_room(stream);
	if (!emit_chunk(stream, CHUNK_CLOSE, NULL, 0))
		return false;
	stream_end(stream, NULL);
	return true;
}

static struct stream *first_ready(const struct association *association)
{
	for (size_t i = 0; i < QUEUE_COUNT; i++)
		if (!TAILQ_EMPTY(&association->ready[i]))
			return TAILQ_FIRST(&association->ready[i]);
	return NULL;
}

void output_run(struct association *association)
{
	struct stream *stream;
	bool flowing = true;

	while (flowing && (stream = first_ready(association)) != NULL) {
		flowing = take_turn(stream);
		output_schedule(stream);
	}
}

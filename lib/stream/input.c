/*
 * From records to streams. A segment is placed as it arrives, from any path, and is delivered in
 * its turn. Functions that return false have found that the peer broke the protocol.
 */
#include <stdio.h>

#include "base/memory.h"
#include "stream/stream_private.h"

#define GRANTS_PER_WINDOW 8
/* A sender with any credit left may send one more segment. */
#define OVERDRAFT (RECORD_CONTENT_MAX + SEGMENT_COST)
#define EARLY_MAX ((STREAM_LONG_WINDOW + OVERDRAFT) / SEGMENT_COST)

/* An OPEN, a segment or a CLOSE. */
struct arrival {
	enum chunk_type type;
	uint8_t service;
	uint32_t cost;
	struct ddp_segment segment;
};

static void accept_stream(struct stream *stream, uint8_t number)
{
	static const struct service none;
	struct streams *streams = stream->association->streams;
	const struct service *service = number < SERVICE_END ? &streams->services[number] : &none;
	char cause[STREAM_CAUSE_MAX];

	stream->state = STREAM_OPEN;
	if (service->accept != NULL) {
		stream->service = number;
		service->accept(service->context, stream);
		return;
	}
	snprintf(cause, sizeof(cause), "%s does not offer stream service %u",
		 neighbours_own_name(streams->neighbours), number);
	stream_abort(stream, cause);
}

static void deliver_segment(struct stream *stream, const struct ddp_segment *segment)
{
	struct rdmap_message message;
	enum iwarp_fault fault = rdmap_receive(&stream->rdmap, segment, &message);

	if (unlikely(fault != IWARP_OK)) {
		stream_fault(stream, fault);
	} else if (message.arrived) {
		stream->handlers->message(stream->context, message.data, message.length);
		free(message.heap);
	} else if (segment->opcode == RDMAP_READ_REQUEST) {
		output_schedule(stream);
	} else if (segment->opcode == RDMAP_READ_RESPONSE && segment->last) {
		stream_reap(stream);
		output_schedule(stream);
		stream_report_completions(stream);
	}
}

/* A closing stream still returns credit, since the peer may be closing too. */
static void deliver(struct stream *stream, const struct arrival *arrival)
{
	uint64_t step = MIN(stream->window_max, STREAM_WINDOW) / GRANTS_PER_WINDOW;

	stream->consumed += arrival->cost;
	if (stream->consumed - stream->granted >= step && !stream->credit_due) {
		stream->credit_due = true;
		output_schedule(stream);
	}
	if (arrival->type == CHUNK_CLOSE)
		stream_end(stream, NULL);
	else if (stream->state == STREAM_ANNOUNCED)
		accept_stream(stream, arrival->service);
	else if (stream->state == STREAM_OPEN)
		deliver_segment(stream, &arrival->segment);
}

void input_resume(struct stream *stream)
{
	struct arrival *arrival;

	while (!stream->paused && stream->state <= STREAM_CLOSING &&
	       (arrival = reorder_take(&stream->early)) != NULL) {
		deliver(stream, arrival);
		free(arrival);
	}
}

static bool is_whole_send(const struct arrival *arrival)
{
	const struct ddp_segment *segment = &arrival->segment;

	return arrival->type == CHUNK_SEGMENT && segment->opcode == RDMAP_SEND &&
	       segment->offset == 0 && segment->last;
}

/* A Send in one segment needs no assembling, so its bytes wait behind the copy. */
static struct arrival *keep(const struct arrival *arrival)
{
	size_t length = is_whole_send(arrival) ? arrival->segment.length : 0;
	struct arrival *kept = memory_raw(sizeof(*kept) + length);

	*kept = *arrival;
	if (is_whole_send(arrival))
		kept->segment.payload = memcpy(kept + 1, arrival->segment.payload, length);
	return kept;
}

static bool hold(struct stream *stream, uint32_t sequence, struct arrival *arrival)
{
	if (sequence - stream->early.next > EARLY_MAX)
		return false;
	/* The peer will grant no more credit, and a paused stream would wait for it for ever. */
	if (arrival->type == CHUNK_CLOSE) {
		stream->limit = UINT64_MAX;
		output_schedule(stream);
	}
	if (arrival->type == CHUNK_SEGMENT && !is_whole_send(arrival) &&
	    stream->state != STREAM_CLOSING) {
		enum iwarp_fault fault = rdmap_place(&stream->rdmap, &arrival->segment);

		if (fault != IWARP_OK) {
			stream_fault(stream, fault);
			return true;
		}
	}

	struct arrival *held = keep(arrival);

	if (!reorder_put(&stream->early, sequence, held)) {
		free(held);
		return false;
	}
	input_resume(stream);
	return true;
}

static bool decode_arrival(const struct stream *stream, struct chunk *chunk,
			   struct arrival *arrival)
{
	bool opens = stream->state == STREAM_ANNOUNCED && chunk->sequence == 0;

	arrival->type = chunk->type;
	arrival->service = 0;
	arrival->cost = 0;
	if (opens != (chunk->type == CHUNK_OPEN))
		return false;
	if (chunk->type == CHUNK_SEGMENT) {
		arrival->cost = chunk->body.left + SEGMENT_COST;
		return ddp_decode(chunk->body.data, chunk->body.left, &arrival->segment) ==
		       IWARP_OK;
	}
	if (opens)
		arrival->service = read_u8(&chunk->body);
	return reader_done(&chunk->body);
}

static bool on_sequenced(struct stream *stream, struct chunk *chunk)
{
	struct arrival arrival;

	if (unlikely(!decode_arrival(stream, chunk, &arrival)))
		return false;
	stream->arrived += arrival.cost;
	if (unlikely(stream->arrived > stream->allowed + OVERDRAFT))
		return false;
	if (chunk->sequence != stream->early.next || stream->early.count > 0 || stream->paused)
		return hold(stream, chunk->sequence, &arrival);
	stream->early.next++;
	deliver(stream, &arrival);
	return true;
}

static bool on_credit(struct stream *stream, struct reader *body)
{
	uint64_t limit = read_u64(body);

	stream->limit = MAX(stream->limit, limit);
	output_schedule(stream);
	return reader_done(body);
}

static void on_reset(struct stream *stream, const struct reader *body)
{
	char cause[STREAM_CAUSE_MAX + 1];

	snprintf(cause, sizeof(cause), "%.*s", (int)body->left, (const char *)body->data);
	stream_end(stream, cause[0] != '\0' ? cause : "the peer gave no cause");
}

static struct stream *announce_stream(struct association *association, uint32_t id)
{
	uint64_t number = id / 2;
	bool ours = id % 2 == !association->initiator;

	if (ours || range_set_covers(&association->streams_seen, number, number + 1))
		return NULL;
	range_set_add(&association->streams_seen, number, number + 1);

	struct stream *stream = stream_new(association, id, STREAM_ANNOUNCED);

	if (HASH_COUNT(association->by_id) > STREAMS_MAX)
		stream_abort(stream, "too many streams are open between these two nodes");
	return stream;
}

/* NULL for one that has come and gone. */
static struct stream *find_stream(struct association *association, uint32_t id)
{
	struct stream *stream = association->recent;

	if (stream == NULL || stream->id != id) {
		HASH_FIND(hh, association->by_id, &id, sizeof(id), stream);
		if (stream == NULL)
			stream = announce_stream(association, id);
		association->recent = stream;
	}
	return stream;
}

static bool on_ack(struct association *association, struct reader *body)
{
	uint64_t received = read_u64(body);

	if (!reader_done(body) || received > association->records.next_number)
		return false;
	failover_on_ack(association, received);
	return true;
}

static bool on_chunk(struct association *association, struct chunk *chunk, bool reliable)
{
	if (chunk->type == CHUNK_ACK)
		return on_ack(association, &chunk->body);
	if (unlikely(!reliable))
		return false;

	struct stream *stream = find_stream(association, chunk->stream);

	if (stream == NULL || stream->state > STREAM_CLOSING)
		return true;
	if (chunk->type == CHUNK_CREDIT)
		return on_credit(stream, &chunk->body);
	if (chunk->type != CHUNK_RESET)
		return on_sequenced(stream, chunk);
	on_reset(stream, &chunk->body);
	return true;
}

void input_chunks(struct association *association, struct reader *chunks, bool reliable)
{
	struct chunk chunk;

	while (!chunks->failed && chunk_next(chunks, &chunk))
		chunks->failed = !on_chunk(association, &chunk, reliable);
}

void input_record(struct path *path, const uint8_t *ulpdu, size_t length)
{
	struct association *association = path->association;
	uint8_t content[RECORD_CONTENT_MAX];
	struct reader chunks;
	METER(association->streams->loop, METER_STREAM, 1);

	if (unlikely(association->failure != NULL))
		return;

	enum record_result result =
		record_open(&association->records, ulpdu, length, content, &chunks);

	if (unlikely(result == RECORD_FORGED)) {
		path_drop(path, STREAM_DROP_FORGED);
		return;
	}
	if (unlikely(result == RECORD_DUPLICATE)) {
		association_count(association, STREAM_DROP_DUPLICATE, 1);
		return;
	}
	input_chunks(association, &chunks, result == RECORD_NEW);
	if (unlikely(chunks.failed)) {
		association_count(association, STREAM_DROP_MALFORMED, 1);
		association_fail(association, "broke the stream protocol");
	} else if (result == RECORD_NEW) {
		failover_on_record(association, length);
	}
}

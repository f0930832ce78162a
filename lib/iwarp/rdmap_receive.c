/* Placement in any order (RFC 5041 section 7.1), and delivery in order (RFC 5040 section 5.5). */
#include <rte_branch_prediction.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"
#include "iwarp/rdmap_private.h"

/* What a Send of unknown length starts with, so that most never move. */
#define HEAP_FIRST_SIZE (68 * 1024)

/* Where the Send with this MSN goes. */
struct rdmap_buffer {
	uint32_t msn;
	uint8_t *data;
	size_t size;
	size_t received; /* in order */
	UT_hash_handle hh;
};

static struct rdmap_buffer *find_buffer(const struct rdmap *rdmap, uint32_t msn)
{
	struct rdmap_buffer *buffer = rdmap->buffers;

	/* The oldest is nearly always the one, and hashing shows in a bulk receiver's profile. */
	if (buffer != NULL && buffer->msn != msn)
		HASH_FIND(hh, rdmap->buffers, &msn, sizeof(msn), buffer);
	return buffer;
}

static struct rdmap_buffer *add_buffer(struct rdmap *rdmap, uint32_t msn, void *data, size_t size)
{
	struct rdmap_buffer *buffer = memory_raw(sizeof(*buffer));

	*buffer = (struct rdmap_buffer){.msn = msn, .data = data, .size = size};
	HASH_ADD(hh, rdmap->buffers, msn, sizeof(msn), buffer);
	return buffer;
}

/* Returns its data if that is on the heap. */
static void *remove_buffer(struct rdmap *rdmap, struct rdmap_buffer *buffer)
{
	void *heap = rdmap->heap_max > 0 ? buffer->data : NULL;

	HASH_DEL(rdmap->buffers, buffer);
	free(buffer);
	return heap;
}

void rdmap_post_buffer(struct rdmap *rdmap, void *data, size_t size)
{
	add_buffer(rdmap, rdmap->receive_msn[DDP_QUEUE_SEND] + HASH_COUNT(rdmap->buffers), data,
		   size);
}

void rdmap_drop_buffers(struct rdmap *rdmap)
{
	while (rdmap->buffers != NULL)
		free(remove_buffer(rdmap, rdmap->buffers));
}

static struct rdmap_buffer *heap_buffer(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	struct rdmap_buffer *buffer = find_buffer(rdmap, segment->msn);
	size_t end = MIN(segment->offset + segment->length, rdmap->heap_max);

	if (buffer == NULL) {
		size_t size = segment->last ? MAX(end, 1) : MAX(end, HEAP_FIRST_SIZE);

		return add_buffer(rdmap, segment->msn, memory_raw(size), size);
	}
	RESERVE(buffer->data, buffer->size, end);
	return buffer;
}

static enum iwarp_fault place_send(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	if ((int32_t)(segment->msn - rdmap->receive_msn[DDP_QUEUE_SEND]) < 0)
		return DDP_BAD_MSN;

	bool heap = rdmap->heap_max > 0;
	struct rdmap_buffer *buffer =
		heap ? heap_buffer(rdmap, segment) : find_buffer(rdmap, segment->msn);

	if (buffer == NULL)
		return DDP_NO_BUFFER;

	size_t limit = heap ? rdmap->heap_max : buffer->size;

	if (segment->offset > limit)
		return DDP_BAD_MESSAGE_OFFSET;
	if (segment->length > limit - segment->offset)
		return DDP_TOO_LONG;
	if (segment->length > 0)
		memcpy(buffer->data + segment->offset, segment->payload, segment->length);
	return IWARP_OK;
}

static enum iwarp_fault place_tagged(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	enum stag_right right = segment->opcode == RDMAP_WRITE ? STAG_WRITE : STAG_READ_SINK;
	uint8_t *memory;

	/* The STag of an empty segment must not be checked: RFC 5041 section 5.2. */
	if (segment->length == 0)
		return IWARP_OK;

	enum iwarp_fault fault = stag_resolve(&rdmap->stags, segment->stag, segment->offset,
					      segment->length, right, &memory);

	if (likely(fault == IWARP_OK))
		memcpy(memory, segment->payload, segment->length);
	return fault;
}

static enum iwarp_fault place(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	if (segment->placed)
		return IWARP_OK;
	if (rdmap_is_tagged(segment->opcode))
		return place_tagged(rdmap, segment);
	return rdmap_queue(segment->opcode) == DDP_QUEUE_SEND ? place_send(rdmap, segment)
							      : IWARP_OK;
}

enum iwarp_fault rdmap_place(struct rdmap *rdmap, struct ddp_segment *segment)
{
	enum iwarp_fault fault = place(rdmap, segment);

	segment->placed = true;
	return fault;
}

/* Leaves the message's bytes in `message` if this is its last segment. */
static enum iwarp_fault assemble_send(struct rdmap *rdmap, const struct ddp_segment *segment,
				      struct rdmap_message *message)
{
	if (segment->last && segment->offset == 0 && !segment->placed &&
	    segment->length < rdmap->heap_max && find_buffer(rdmap, segment->msn) == NULL) {
		message->data = segment->payload;
		message->length = segment->length;
		return IWARP_OK;
	}

	enum iwarp_fault fault = place(rdmap, segment);

	if (unlikely(fault != IWARP_OK))
		return fault;

	struct rdmap_buffer *buffer = find_buffer(rdmap, segment->msn);

	/* A gap would deliver bytes that the peer never sent. */
	if (unlikely(segment->offset != buffer->received))
		return DDP_BAD_MESSAGE_OFFSET;
	buffer->received += segment->length;
	if (segment->last) {
		message->data = buffer->data;
		message->length = buffer->received;
		message->heap = remove_buffer(rdmap, buffer);
	}
	return IWARP_OK;
}

static enum iwarp_fault receive_send(struct rdmap *rdmap, const struct ddp_segment *segment,
				     struct rdmap_message *message)
{
	enum iwarp_fault fault = IWARP_OK;

	if (unlikely(segment->msn != rdmap->receive_msn[DDP_QUEUE_SEND]))
		return DDP_BAD_MSN;
	if (segment->last && rdmap_invalidates(segment->opcode)) {
		fault = stag_invalidate(&rdmap->stags, segment->stag);
		message->invalidated = segment->stag;
	}
	if (likely(fault == IWARP_OK))
		fault = assemble_send(rdmap, segment, message);
	if (fault != IWARP_OK || !segment->last)
		return fault;
	rdmap->receive_msn[DDP_QUEUE_SEND]++;
	message->arrived = true;
	message->solicited = segment->opcode == RDMAP_SEND_SOLICITED ||
			     segment->opcode == RDMAP_SEND_SOLICITED_INVALIDATE;
	return IWARP_OK;
}

/* RFC 5040 section 7.2 */
static enum iwarp_fault receive_read_request(struct rdmap *rdmap, const struct ddp_segment *segment)
{
	const struct rdmap_read *read = &segment->read;
	enum iwarp_fault fault = IWARP_OK;
	uint8_t *source;

	if (segment->msn != rdmap->receive_msn[DDP_QUEUE_READ])
		return DDP_BAD_MSN;
	if (rdmap->response_count >= rdmap->ird)
		return DDP_NO_BUFFER;
	if (read->length > 0)
		fault = stag_resolve(&rdmap->stags, read->source_stag, read->source_offset,
				     read->length, STAG_READ, &source);
	if (fault != IWARP_OK)
		return fault;

	struct rdmap_response *response = memory_raw(sizeof(*response));

	response->read = *read;
	STAILQ_INSERT_TAIL(&rdmap->responses, response, link);
	rdmap->response_count++;
	rdmap->receive_msn[DDP_QUEUE_READ]++;
	return IWARP_OK;
}

/* It must answer the oldest Read, and fill its sink without a gap. */
static enum iwarp_fault receive_read_response(struct rdmap *rdmap,
					      const struct ddp_segment *segment)
{
	struct rdmap_work *work = STAILQ_FIRST(&rdmap->reading);

	if (unlikely(work == NULL))
		return RDMAP_BAD_OPCODE;
	if (unlikely(segment->length > 0 && segment->stag != work->sink_stag))
		return DDP_INVALID_STAG;
	if (unlikely(segment->length > 0 && segment->offset != work->progress))
		return DDP_OUT_OF_BOUNDS;

	enum iwarp_fault fault = place(rdmap, segment);

	work->progress += segment->length;
	if (fault != IWARP_OK || !segment->last)
		return fault;
	if (unlikely(work->progress != work->length))
		return RDMAP_MALFORMED;
	rdmap_finish_read(rdmap);
	return IWARP_OK;
}

enum iwarp_fault rdmap_receive(struct rdmap *rdmap, const struct ddp_segment *segment,
			       struct rdmap_message *message)
{
	*message = (struct rdmap_message){0};
	switch (segment->opcode) {
	case RDMAP_WRITE:
		return place(rdmap, segment);
	case RDMAP_READ_REQUEST:
		return receive_read_request(rdmap, segment);
	case RDMAP_READ_RESPONSE:
		return receive_read_response(rdmap, segment);
	case RDMAP_TERMINATE:
		return IWARP_OK;
	default:
		return receive_send(rdmap, segment, message);
	}
}

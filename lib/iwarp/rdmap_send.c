/* Cuts work and Read Responses into segments (RFC 5041 section 5.2). */
#include <string.h>

#include "iwarp/rdmap_private.h"

static struct rdmap_work *ready_work(const struct rdmap *rdmap)
{
	struct rdmap_work *work = STAILQ_FIRST(&rdmap->unsent);

	if (work != NULL && work->opcode == RDMAP_READ_REQUEST && rdmap->read_count >= rdmap->ord)
		return NULL;
	return work;
}

/* Responses and our own work take turns, a message at a time. */
static struct rdmap_response *ready_response(const struct rdmap *rdmap)
{
	if (rdmap->response_count == 0 || (!rdmap->responding && ready_work(rdmap) != NULL))
		return NULL;
	return STAILQ_FIRST(&rdmap->responses);
}

size_t rdmap_pending(const struct rdmap *rdmap)
{
	const struct rdmap_response *response = ready_response(rdmap);
	const struct rdmap_work *work = ready_work(rdmap);

	if (response != NULL)
		return DDP_TAGGED_HEADER_SIZE + (size_t)response->read.length;
	if (work == NULL)
		return 0;
	if (work->opcode == RDMAP_READ_REQUEST)
		return DDP_HEADER_MAX;
	return ddp_header_size(work->opcode) + work->length - work->progress;
}

static bool next_of_response(struct rdmap *rdmap, struct rdmap_read *read, uint8_t *ulpdu,
			     size_t room, struct rdmap_output *output)
{
	size_t length = MIN(read->length, room - DDP_TAGGED_HEADER_SIZE);
	const struct ddp_segment segment = {
		.opcode = RDMAP_READ_RESPONSE,
		.last = length == read->length,
		.stag = read->sink_stag,
		.offset = read->sink_offset,
	};
	uint8_t *source = ulpdu + DDP_TAGGED_HEADER_SIZE;

	/* Looked up each time, because the source may have been withdrawn since the last. */
	if (length > 0)
		rdmap->fault = stag_resolve(&rdmap->stags, read->source_stag, read->source_offset,
					    length, STAG_READ, &source);
	if (rdmap->fault != IWARP_OK)
		return false;
	*output = (struct rdmap_output){ddp_encode(&segment, ulpdu), source, length};
	read->sink_offset += length;
	read->source_offset += length;
	read->length -= length;
	rdmap->responding = !segment.last;
	if (segment.last)
		rdmap_drop_response(rdmap);
	return true;
}

size_t rdmap_quote_read(const struct rdmap *rdmap, uint8_t ulpdu[DDP_HEADER_MAX])
{
	const struct ddp_segment request = {
		.opcode = RDMAP_READ_REQUEST,
		.last = true,
		.msn = rdmap->receive_msn[DDP_QUEUE_READ] - rdmap->response_count,
		.read = STAILQ_FIRST(&rdmap->responses)->read,
	};

	return ddp_encode(&request, ulpdu);
}

/* The work's next bytes: where they lie if that is in one part, or else gathered in `spare`. */
static const uint8_t *next_bytes(const struct rdmap_work *work, size_t length, uint8_t *spare)
{
	const struct iovec *part = work->parts;
	size_t skip = work->progress;

	for (size_t gathered = 0; gathered < length; part++) {
		if (skip >= part->iov_len) {
			skip -= part->iov_len;
			continue;
		}

		const uint8_t *bytes = (const uint8_t *)part->iov_base + skip;
		size_t count = MIN(part->iov_len - skip, length - gathered);

		if (count == length)
			return bytes;
		memcpy(spare + gathered, bytes, count);
		gathered += count;
		skip = 0;
	}
	return spare;
}

static struct rdmap_read start_read(struct rdmap *rdmap, struct rdmap_work *work)
{
	void *sink = work->length > 0 ? work->parts[0].iov_base : NULL;

	work->sink_stag = stag_register(&rdmap->stags, sink, work->length, STAG_READ_SINK);
	rdmap->read_count++;
	return (struct rdmap_read){
		.sink_stag = work->sink_stag,
		.source_stag = work->stag,
		.source_offset = work->offset,
		.length = work->length,
	};
}

/* Work completes in the order posted, so it waits behind any Read (RFC 5040 section 5.5). */
static void finish_sending(struct rdmap *rdmap, struct rdmap_work *work)
{
	struct rdmap_works *next = rdmap->read_count > 0 ? &rdmap->reading : &rdmap->done;

	if (!rdmap_is_tagged(work->opcode))
		rdmap->send_msn[rdmap_queue(work->opcode)]++;
	STAILQ_REMOVE_HEAD(&rdmap->unsent, link);
	STAILQ_INSERT_TAIL(next, work, link);
}

static void next_of_work(struct rdmap *rdmap, struct rdmap_work *work, uint8_t *ulpdu, size_t room,
			 struct rdmap_output *output)
{
	size_t left = work->opcode == RDMAP_READ_REQUEST ? 0 : work->length - work->progress;
	size_t length = MIN(left, room - ddp_header_size(work->opcode));
	struct ddp_segment segment = {
		.opcode = work->opcode,
		.last = length == left,
		.msn = rdmap->send_msn[rdmap_queue(work->opcode)],
		.offset = work->progress,
	};

	if (work->opcode == RDMAP_READ_REQUEST)
		segment.read = start_read(rdmap, work);
	if (work->opcode == RDMAP_WRITE)
		segment.offset += work->offset;
	if (work->opcode == RDMAP_WRITE || rdmap_invalidates(work->opcode))
		segment.stag = work->stag;
	output->header_length = ddp_encode(&segment, ulpdu);
	output->payload = next_bytes(work, length, ulpdu + output->header_length);
	output->length = length;
	work->progress += length;
	rdmap->responding = segment.last;
	if (segment.last)
		finish_sending(rdmap, work);
}

bool rdmap_next(struct rdmap *rdmap, uint8_t *ulpdu, size_t room, struct rdmap_output *output)
{
	struct rdmap_response *response = ready_response(rdmap);
	struct rdmap_work *work = ready_work(rdmap);

	if (response != NULL)
		return next_of_response(rdmap, &response->read, ulpdu, room, output);
	if (work != NULL)
		next_of_work(rdmap, work, ulpdu, room, output);
	return work != NULL;
}

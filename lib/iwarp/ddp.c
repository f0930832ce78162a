#include "iwarp/ddp.h"

#include <assert.h>
#include <rte_branch_prediction.h>
#include <rte_byteorder.h>
#include <string.h>

#include "base/macros.h"

/* RFC 5041 section 4.1, RFC 5040 section 4.1 */
struct control {
	uint8_t ddp;
	uint8_t rdmap;
} PACKED;

/* RFC 5041 section 4.2 */
struct tagged_header {
	struct control control;
	rte_be32_t stag;
	rte_be64_t offset;
} PACKED;
static_assert(sizeof(struct tagged_header) == DDP_TAGGED_HEADER_SIZE, "wire format");

/* RFC 5041 section 4.3 */
struct untagged_header {
	struct control control;
	rte_be32_t invalidate_stag;
	rte_be32_t queue;
	rte_be32_t msn;
	rte_be32_t offset;
} PACKED;
static_assert(sizeof(struct untagged_header) == DDP_UNTAGGED_HEADER_SIZE, "wire format");

/* RFC 5040 section 4.4 */
struct read_header {
	rte_be32_t sink_stag;
	rte_be64_t sink_offset;
	rte_be32_t length;
	rte_be32_t source_stag;
	rte_be64_t source_offset;
} PACKED;
static_assert(sizeof(struct read_header) == RDMAP_READ_HEADER_SIZE, "wire format");

/* RFC 5040 section 4.8 */
struct terminate_header {
	rte_be16_t code;
	rte_be16_t flags;
	rte_be16_t segment_length; /* only before quoted headers */
} PACKED;
static_assert(sizeof(struct terminate_header) == 6, "wire format");
#define TERMINATE_CONTROL_SIZE offsetof(struct terminate_header, segment_length)

enum {
	DDP_TAGGED = 0x80,
	DDP_LAST = 0x40,
	DDP_VERSION_MASK = 0x03,
	DDP_VERSION = 0x01,

	RDMAP_VERSION_MASK = 0xc0,
	RDMAP_VERSION = 0x40,
	RDMAP_OPCODE_MASK = 0x0f,

	TERMINATE_HAS_LENGTH = 0x8000,
	TERMINATE_HAS_DDP_HEADER = 0x4000,
	TERMINATE_HAS_READ_HEADER = 0x2000,
	TERMINATE_LAYER_MASK = 0xf000,
	TERMINATE_LAYER_MPA = 0x2000,
	TERMINATE_TYPE_MASK = 0xff00,
	TERMINATE_REMOTE_PROTECTION = 0x0100,
};

enum ddp_queue rdmap_queue(enum rdmap_opcode opcode)
{
	if (opcode == RDMAP_READ_REQUEST)
		return DDP_QUEUE_READ;
	return opcode == RDMAP_TERMINATE ? DDP_QUEUE_TERMINATE : DDP_QUEUE_SEND;
}

size_t ddp_header_size(enum rdmap_opcode opcode)
{
	if (rdmap_is_tagged(opcode))
		return DDP_TAGGED_HEADER_SIZE;
	return opcode == RDMAP_READ_REQUEST ? DDP_HEADER_MAX : DDP_UNTAGGED_HEADER_SIZE;
}

size_t ddp_encode(const struct ddp_segment *segment, uint8_t *ulpdu)
{
	bool tagged = rdmap_is_tagged(segment->opcode);
	struct control control = {
		.ddp = (tagged ? DDP_TAGGED : 0) | (segment->last ? DDP_LAST : 0) | DDP_VERSION,
		.rdmap = RDMAP_VERSION | segment->opcode,
	};

	if (tagged)
		*(struct tagged_header *)ulpdu = (struct tagged_header){
			.control = control,
			.stag = rte_cpu_to_be_32(segment->stag),
			.offset = rte_cpu_to_be_64(segment->offset),
		};
	else
		*(struct untagged_header *)ulpdu = (struct untagged_header){
			.control = control,
			.invalidate_stag = rte_cpu_to_be_32(segment->stag),
			.queue = rte_cpu_to_be_32(rdmap_queue(segment->opcode)),
			.msn = rte_cpu_to_be_32(segment->msn),
			.offset = rte_cpu_to_be_32(segment->offset),
		};
	if (segment->opcode == RDMAP_READ_REQUEST)
		*(struct read_header *)(ulpdu + DDP_UNTAGGED_HEADER_SIZE) = (struct read_header){
			.sink_stag = rte_cpu_to_be_32(segment->read.sink_stag),
			.sink_offset = rte_cpu_to_be_64(segment->read.sink_offset),
			.length = rte_cpu_to_be_32(segment->read.length),
			.source_stag = rte_cpu_to_be_32(segment->read.source_stag),
			.source_offset = rte_cpu_to_be_64(segment->read.source_offset),
		};
	return ddp_header_size(segment->opcode);
}

static enum iwarp_fault decode_read(struct ddp_segment *segment)
{
	const struct read_header *header = (const void *)segment->payload;

	if (segment->offset != 0)
		return DDP_BAD_MESSAGE_OFFSET;
	if (segment->length > sizeof(*header))
		return DDP_TOO_LONG;
	if (segment->length < sizeof(*header) || !segment->last)
		return RDMAP_MALFORMED;
	segment->read = (struct rdmap_read){
		.sink_stag = rte_be_to_cpu_32(header->sink_stag),
		.sink_offset = rte_be_to_cpu_64(header->sink_offset),
		.length = rte_be_to_cpu_32(header->length),
		.source_stag = rte_be_to_cpu_32(header->source_stag),
		.source_offset = rte_be_to_cpu_64(header->source_offset),
	};
	segment->length = 0;
	return IWARP_OK;
}

static enum iwarp_fault decode_terminate(struct ddp_segment *segment)
{
	const struct terminate_header *header = (const void *)segment->payload;

	if (segment->length < TERMINATE_CONTROL_SIZE)
		return RDMAP_MALFORMED;
	segment->terminate_code = rte_be_to_cpu_16(header->code);
	return IWARP_OK;
}

static enum iwarp_fault decode_untagged(const struct untagged_header *header,
					struct ddp_segment *segment)
{
	uint32_t queue = rte_be_to_cpu_32(header->queue);

	if (unlikely(queue != rdmap_queue(segment->opcode)))
		return queue >= DDP_QUEUE_COUNT ? DDP_BAD_QUEUE : RDMAP_BAD_OPCODE;
	segment->stag = rte_be_to_cpu_32(header->invalidate_stag);
	segment->msn = rte_be_to_cpu_32(header->msn);
	segment->offset = rte_be_to_cpu_32(header->offset);
	if (queue == DDP_QUEUE_SEND)
		return IWARP_OK;
	return queue == DDP_QUEUE_READ ? decode_read(segment) : decode_terminate(segment);
}

/* The size of the DDP header, or 0 if the ULPDU is too short to hold it. */
static size_t whole_header_size(const uint8_t *ulpdu, size_t length)
{
	if (length < DDP_TAGGED_HEADER_SIZE)
		return 0;
	if (((const struct control *)ulpdu)->ddp & DDP_TAGGED)
		return DDP_TAGGED_HEADER_SIZE;
	return length < DDP_UNTAGGED_HEADER_SIZE ? 0 : DDP_UNTAGGED_HEADER_SIZE;
}

enum iwarp_fault ddp_decode(const uint8_t *ulpdu, size_t length, struct ddp_segment *segment)
{
	size_t header_size = whole_header_size(ulpdu, length);

	if (unlikely(header_size == 0))
		return RDMAP_MALFORMED;

	const struct control *control = (const void *)ulpdu;
	unsigned int opcode = control->rdmap & RDMAP_OPCODE_MASK;
	bool tagged = control->ddp & DDP_TAGGED;

	if (unlikely((control->ddp & DDP_VERSION_MASK) != DDP_VERSION))
		return tagged ? DDP_BAD_TAGGED_VERSION : DDP_BAD_UNTAGGED_VERSION;
	if (unlikely((control->rdmap & RDMAP_VERSION_MASK) != RDMAP_VERSION))
		return RDMAP_BAD_VERSION;
	if (unlikely(opcode > RDMAP_TERMINATE || rdmap_is_tagged(opcode) != tagged))
		return RDMAP_BAD_OPCODE;
	*segment = (struct ddp_segment){
		.opcode = opcode,
		.last = control->ddp & DDP_LAST,
		.payload = ulpdu + header_size,
		.length = length - header_size,
	};
	if (!tagged)
		return decode_untagged((const void *)ulpdu, segment);

	const struct tagged_header *header = (const void *)ulpdu;

	segment->stag = rte_be_to_cpu_32(header->stag);
	segment->offset = rte_be_to_cpu_64(header->offset);
	return IWARP_OK;
}

/* How much of the culprit a Terminate quotes: RFC 5040 figure 10. */
static size_t quoted_size(uint16_t code, const uint8_t *culprit, size_t length)
{
	struct ddp_segment segment;

	if ((code & TERMINATE_LAYER_MASK) == TERMINATE_LAYER_MPA)
		return 0;
	if ((code & TERMINATE_TYPE_MASK) == TERMINATE_REMOTE_PROTECTION &&
	    ddp_decode(culprit, length, &segment) == IWARP_OK)
		return ddp_header_size(segment.opcode);
	return whole_header_size(culprit, length);
}

size_t rdmap_encode_terminate(enum iwarp_fault fault, const uint8_t *culprit, size_t culprit_length,
			      uint8_t ulpdu[RDMAP_TERMINATE_MAX])
{
	/* It is the only message that its queue ever carries. */
	const struct ddp_segment segment = {.opcode = RDMAP_TERMINATE, .last = true, .msn = 1};
	size_t length = ddp_encode(&segment, ulpdu);
	struct terminate_header *header = (void *)(ulpdu + length);
	uint16_t code = iwarp_fault_code(fault);
	size_t quoted = quoted_size(code, culprit, culprit_length);

	header->code = rte_cpu_to_be_16(code);
	header->flags = 0;
	if (quoted == 0)
		return length + TERMINATE_CONTROL_SIZE;
	header->flags =
		rte_cpu_to_be_16(TERMINATE_HAS_LENGTH | TERMINATE_HAS_DDP_HEADER |
				 (quoted == DDP_HEADER_MAX ? TERMINATE_HAS_READ_HEADER : 0));
	header->segment_length = rte_cpu_to_be_16(culprit_length);
	memcpy(header + 1, culprit, quoted);
	return length + sizeof(*header) + quoted;
}

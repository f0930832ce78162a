/* DDP segments (RFC 5041 section 4) with RDMAP's fields in them (RFC 5040 section 4). No I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "iwarp/fault.h"

#define DDP_TAGGED_HEADER_SIZE 14
#define DDP_UNTAGGED_HEADER_SIZE 18
#define RDMAP_READ_HEADER_SIZE 28
#define DDP_HEADER_MAX (DDP_UNTAGGED_HEADER_SIZE + RDMAP_READ_HEADER_SIZE)
#define RDMAP_TERMINATE_MAX (DDP_UNTAGGED_HEADER_SIZE + 6 + DDP_HEADER_MAX)

enum rdmap_opcode {
	RDMAP_WRITE,
	RDMAP_READ_REQUEST,
	RDMAP_READ_RESPONSE,
	RDMAP_SEND,
	RDMAP_SEND_INVALIDATE,
	RDMAP_SEND_SOLICITED,
	RDMAP_SEND_SOLICITED_INVALIDATE,
	RDMAP_TERMINATE,
};

enum ddp_queue {
	DDP_QUEUE_SEND,
	DDP_QUEUE_READ,
	DDP_QUEUE_TERMINATE,
	DDP_QUEUE_COUNT,
};

struct rdmap_read {
	uint32_t sink_stag;
	uint32_t source_stag;
	uint64_t sink_offset;
	uint64_t source_offset;
	uint32_t length;
};

struct ddp_segment {
	enum rdmap_opcode opcode;
	bool last;
	bool placed;		 /* by rdmap_place(), after which `payload` is not looked at */
	uint16_t terminate_code; /* of a Terminate */
	uint32_t stag;		 /* of a tagged segment, or the one that a Send invalidates */
	uint32_t msn;		 /* of an untagged segment */
	uint64_t offset;	 /* tagged offset, or message offset */
	struct rdmap_read read;	 /* of a Read Request, which has no payload */
	const uint8_t *payload;
	size_t length;
};

static inline bool rdmap_is_tagged(enum rdmap_opcode opcode)
{
	return opcode == RDMAP_WRITE || opcode == RDMAP_READ_RESPONSE;
}

static inline bool rdmap_invalidates(enum rdmap_opcode opcode)
{
	return opcode == RDMAP_SEND_INVALIDATE || opcode == RDMAP_SEND_SOLICITED_INVALIDATE;
}

/* The queue of an untagged message. */
enum ddp_queue rdmap_queue(enum rdmap_opcode opcode);
/* All that comes before the payload. */
size_t ddp_header_size(enum rdmap_opcode opcode);
/* Writes the header alone, and returns its size. */
size_t ddp_encode(const struct ddp_segment *segment, uint8_t *ulpdu);
/* Checks all that needs no state. The payload points into the ULPDU. */
enum iwarp_fault ddp_decode(const uint8_t *ulpdu, size_t length, struct ddp_segment *segment);
/* Writes a whole Terminate, which quotes the headers of the `culprit` ULPDU if there is one. */
size_t rdmap_encode_terminate(enum iwarp_fault fault, const uint8_t *culprit, size_t culprit_length,
			      uint8_t ulpdu[RDMAP_TERMINATE_MAX]);

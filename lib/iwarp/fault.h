/*
 * What a peer can get wrong, with the layer, type and code by which a Terminate names it: RFC 5040
 * section 4.8, RFC 5041 section 7.2, RFC 5044 section 8 and RFC 6581 section 8.
 */
#pragma once

#include <stdint.h>

#define IWARP_FAULTS(X)                                                                    \
	X(RDMAP_INVALID_STAG, 0x0100, "RDMAP: invalid STag")                               \
	X(RDMAP_OUT_OF_BOUNDS, 0x0101, "RDMAP: base or bounds violation")                  \
	X(RDMAP_NO_RIGHT, 0x0102, "RDMAP: access rights violation")                        \
	X(RDMAP_FOREIGN_STAG, 0x0103, "RDMAP: the STag is not associated with the stream") \
	X(RDMAP_OFFSET_WRAP, 0x0104, "RDMAP: the tagged offset wraps")                     \
	X(RDMAP_CANNOT_INVALIDATE, 0x0109, "RDMAP: the STag cannot be invalidated")        \
	X(RDMAP_BAD_VERSION, 0x0205, "RDMAP: invalid version")                             \
	X(RDMAP_BAD_OPCODE, 0x0206, "RDMAP: unexpected opcode")                            \
	X(RDMAP_MALFORMED, 0x02ff, "RDMAP: malformed message")                             \
	X(DDP_INVALID_STAG, 0x1100, "DDP: invalid STag")                                   \
	X(DDP_OUT_OF_BOUNDS, 0x1101, "DDP: base or bounds violation")                      \
	X(DDP_FOREIGN_STAG, 0x1102, "DDP: the STag is not associated with the stream")     \
	X(DDP_OFFSET_WRAP, 0x1103, "DDP: the tagged offset wraps")                         \
	X(DDP_BAD_TAGGED_VERSION, 0x1104, "DDP: invalid version in a tagged segment")      \
	X(DDP_BAD_QUEUE, 0x1201, "DDP: invalid queue number")                              \
	X(DDP_NO_BUFFER, 0x1202, "DDP: no buffer for the message")                         \
	X(DDP_BAD_MSN, 0x1203, "DDP: the message sequence number is out of range")         \
	X(DDP_BAD_MESSAGE_OFFSET, 0x1204, "DDP: invalid message offset")                   \
	X(DDP_TOO_LONG, 0x1205, "DDP: the message is too long for its buffer")             \
	X(DDP_BAD_UNTAGGED_VERSION, 0x1206, "DDP: invalid version in an untagged segment") \
	X(MPA_BAD_CRC, 0x2002, "MPA: bad CRC")                                             \
	X(MPA_BAD_MARKER, 0x2003, "MPA: a marker and the length field disagree")           \
	X(MPA_BAD_STARTUP, 0x2004, "MPA: invalid Request or Reply")                        \
	X(MPA_IRD_TOO_SMALL, 0x2006, "MPA: too few Read Requests may be outstanding")      \
	X(MPA_NO_READY_TYPE, 0x2007, "MPA: no ready-to-receive message suits both ends")

#define IWARP_FAULT_ID(id, code, text) id,

enum iwarp_fault {
	IWARP_OK,
	IWARP_FAULTS(IWARP_FAULT_ID)
};

/* The first 16 bits of a Terminate. */
uint16_t iwarp_fault_code(enum iwarp_fault fault);
const char *iwarp_fault_text(enum iwarp_fault fault);
/* Describes any code that a peer may send. */
const char *iwarp_code_text(uint16_t code);

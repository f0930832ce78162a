/* MPA's Request and Reply (RFC 5044 section 7.1, RFC 6581), and what two of them agree on. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#define MPA_STARTUP_HEADER_SIZE 20
#define MPA_PRIVATE_MAX 512 /* 4 of which enhanced set-up takes */
#define MPA_STARTUP_MAX (MPA_STARTUP_HEADER_SIZE + MPA_PRIVATE_MAX)
#define MPA_DEPTH_UNSTATED 0x3fff /* an IRD or ORD that is not negotiated */

enum mpa_role {
	MPA_INITIATOR,
	MPA_RESPONDER,
};

/* The empty message with which a peer-to-peer initiator says that it is ready to receive. */
enum mpa_ready_type {
	MPA_READY_SEND = 1 << 0,
	MPA_READY_WRITE = 1 << 1,
	MPA_READY_READ = 1 << 2,
	MPA_READY_ANY = MPA_READY_SEND | MPA_READY_WRITE | MPA_READY_READ,
};

/* Zeroed, it is a revision 1 frame that asks for nothing. */
struct mpa_startup {
	bool markers; /* its sender wants to receive them */
	bool crc;
	bool rejected;
	bool enhanced; /* revision 2, with the next four fields */
	bool peer_to_peer;
	unsigned int ready_types;
	uint16_t ird; /* Read Requests that its sender takes at once */
	uint16_t ord; /* and has outstanding */
	uint16_t private_length;
	uint8_t private_data[MPA_PRIVATE_MAX];
};

/* Collects a frame from bytes that are cut anywhere. Ready for use when zeroed. */
struct mpa_startup_parser {
	size_t length;
	uint8_t bytes[MPA_STARTUP_MAX];
};

enum mpa_startup_result {
	MPA_STARTUP_PARTIAL,
	MPA_STARTUP_WHOLE,
	MPA_STARTUP_FOREIGN, /* not MPA at all */
	MPA_STARTUP_INVALID,
};

/* Returns the frame's length. */
size_t mpa_startup_encode(const struct mpa_startup *startup, enum mpa_role sender,
			  uint8_t frame[MPA_STARTUP_MAX]);
/* Takes no more from `input` than the frame. */
enum mpa_startup_result mpa_startup_parse(struct mpa_startup_parser *parser, enum mpa_role sender,
					  struct reader *input, struct mpa_startup *startup,
					  struct error *error);
/* The Reply to `request` from a responder that wants, and can do, what `wishes` says. */
struct mpa_startup mpa_startup_answer(const struct mpa_startup *request,
				      const struct mpa_startup *wishes);

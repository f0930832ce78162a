/*
 * Watches both directions of a TCP connection that may carry MPA, through the code that a node
 * receives with. It checks the start-up, framing, CRCs, markers and headers. What only an endpoint
 * knows, such as its buffers, it can't.
 */
#pragma once

#include "iwarp/ddp.h"
#include "iwarp/mpa_frame.h"
#include "iwarp/mpa_startup.h"

enum conversation_state {
	CONVERSATION_SILENT,
	CONVERSATION_REQUEST,
	CONVERSATION_REPLY,
	CONVERSATION_FPDUS,
	CONVERSATION_REJECTED,
	CONVERSATION_FOREIGN, /* not MPA */
};

/* Ready for use when zeroed. Its sides are 0 and 1. */
struct conversation {
	enum conversation_state state;
	unsigned int initiator; /* the side that spoke first */
	bool sealed;		/* Multi-stream MPA, whose ULPDUs can't be read */
	struct mpa_startup_parser *parser;
	struct mpa_deframer deframers[2];
};

struct seen_fpdu {
	uint64_t frame;
	uint64_t connection;
	enum mpa_role sender;
	size_t ulpdu_length;
	bool has_crc;
	const struct ddp_segment *segment; /* NULL if it is sealed */
};

struct fpdu_watcher {
	void (*see)(struct fpdu_watcher *watcher, const struct seen_fpdu *fpdu);
	/* Where the bytes in hand come from. */
	uint64_t frame;
	uint64_t connection;
};

/* Takes a side's next bytes. False if they break the protocol. */
bool conversation_hear(struct conversation *conversation, unsigned int side, struct reader bytes,
		       struct fpdu_watcher *watcher, struct error *error);
/* The side has sent its FIN. */
bool conversation_finish(const struct conversation *conversation, unsigned int side,
			 struct error *error);
/* Whether it has had a whole MPA Request. */
bool conversation_is_mpa(const struct conversation *conversation);
void conversation_release(struct conversation *conversation);

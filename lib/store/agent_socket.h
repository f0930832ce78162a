/*
 * The socket between a node and an agent. The node asks, and the agent gives one reply to each
 * question. Calls block, and fail once either end has shut the socket down.
 */
#pragma once

#include "base/bytes.h"

#define AGENT_VERSION 1
#define LOANS_MAX 64 /* descriptors in one reply */

enum letter_kind {
	LETTER_DESCRIBE, /* the next manifest, and its files' stamps */
	LETTER_LEND,	 /* a descriptor for each of these entries */
	LETTER_BEGIN,	 /* a pulled parcel of this size follows */
	LETTER_WRITE,
	LETTER_FINISH, /* the answer to it */
	LETTER_DONE,
	LETTER_FAILED, /* the text of the error */
};

/* Ready for use when zeroed. free() its body's data. Both ends are on one machine. */
struct letter {
	uint16_t kind;
	struct writer body;
	int fds[LOANS_MAX];
	size_t fd_count;
};

/* The descriptors stay open. */
bool letter_send(int socket, enum letter_kind kind, const void *body, size_t length, const int *fds,
		 size_t fd_count);
/* Overwrites the letter. The caller closes its descriptors, even after a failure. */
bool letter_receive(int socket, struct letter *letter);
void letter_close_fds(struct letter *letter);

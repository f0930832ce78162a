/* What the sending and the receiving half of an RDMAP endpoint share. */
#pragma once

#include "iwarp/rdmap.h"

/* A Read Request of the peer's, moved on past what has been answered. */
struct rdmap_response {
	STAILQ_ENTRY(rdmap_response) link;
	struct rdmap_read read;
};

/* Completes the oldest Read, and the work that waited behind it. */
void rdmap_finish_read(struct rdmap *rdmap);
void rdmap_drop_response(struct rdmap *rdmap);
void rdmap_drop_buffers(struct rdmap *rdmap);

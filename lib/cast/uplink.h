/* A member's link to its parent: the stream on which a cast is offered. */
#pragma once

#include "cast/state.h"

struct member;

struct uplink {
	LIST_ENTRY(uplink) link;
	struct casts *casts;
	struct stream *stream;
	struct member *member; /* NULL until the offer has come */
};

/* The accept function of SERVICE_CAST. Its context is the `struct casts`. */
void uplink_accept(void *context, struct stream *stream);
/* Frees it without telling its member. The parent gets `cause`, which may be NULL. */
void uplink_close(struct uplink *uplink, const char *cause);

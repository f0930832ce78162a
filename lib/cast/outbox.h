/* Notices on their way up the tree. Equal ones merge, so the sender hears each text once. */
#pragma once

#include "cast/message.h"

/* Ready for use when zeroed. */
struct outbox {
	struct notice *notices;
	size_t count;
	size_t capacity;
	size_t resolved; /* members with a result, in this generation */
	bool urgent;
	uint64_t oldest_ns;
};

void outbox_add(struct outbox *outbox, const struct notice *notice, uint64_t now_ns);
/* Sends what is there, unless it is good news that the rest of the subtree may soon add to. */
void outbox_flush(struct outbox *outbox, struct stream *stream, size_t subtree_size,
		  uint64_t now_ns);
/* Leaves it as if zeroed. */
void outbox_release(struct outbox *outbox);

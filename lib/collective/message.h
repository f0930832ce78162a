/* The messages of doc/collectives.md. Each is one Send, and begins with its type. */
#pragma once

#include "collective/lineup.h"
#include "stream/stream.h"

#define COLLECTIVE_VERSION 1
#define JOIN_MAX_NS (SECOND_NS * 3600 * 24 * 365) /* a longer timeout is cut to this */

enum group_message {
	GROUP_JOIN = 1, /* to the leader */
	GROUP_PRESENT,
	GROUP_READY,
	GROUP_VERDICT, /* both ways */
	GROUP_START,   /* from the leader */
	GROUP_CHART,
	GROUP_GO,
	GROUP_ATTACH, /* to a site that has data for this one */
	GROUP_GRANT,
	GROUP_PIECE,  /* from it */
	GROUP_INVITE, /* to a drill */
};

/* That a group has failed. Ready for use when zeroed, as none. */
struct verdict {
	char *text;
	uint32_t rank;
	uint64_t round; /* earlier ones still complete */
};

struct writer group_message_begin(enum group_message type);
/* Frees the writer's data. */
void group_message_send(struct stream *stream, struct writer *writer);

/* The text is "rank 3 on n4", and then the format's. */
struct verdict verdict_make(const struct lineup *lineup, uint32_t rank, uint64_t round,
			    const char *format, ...) PRINTF_LIKE(4);
void verdict_send(struct stream *stream, const struct verdict *verdict);
bool verdict_decode(struct reader *reader, const struct lineup *lineup, struct verdict *verdict);
/* Keeps whichever takes effect first, and frees the other. Returns whether that is `news`. */
bool verdict_merge(struct verdict *verdict, struct verdict news);

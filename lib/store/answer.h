/* What a receiver says to a parcel: that all is in place, or what it needs. */
#pragma once

#include "store/manifest.h"

/* Of the encoded needs. Larger ones are rounded up until they fit. */
#define NEEDS_SIZE_MAX ((size_t)200 * 1024)

/* Ready for use when zeroed. */
struct answer {
	bool changed;		  /* a name, a content or a mode was changed, or would be */
	struct range_set lacking; /* pieces */
	struct range_set unsure;  /* entries that it may have, in whole or in part */
};

static inline bool answer_needs_nothing(const struct answer *answer)
{
	return answer->lacking.count == 0 && answer->unsure.count == 0;
}

/* May add to the needs. */
void answer_encode(struct answer *answer, struct writer *writer);
void answer_decode(struct answer *answer, const struct manifest *manifest, struct reader *reader);
void answer_release(struct answer *answer);

/*
 * An answer is preceded by the inbox's path. Equal answers travel as one, so where the path ends in
 * the node's name, that is left out.
 */
struct answer_folder {
	char *path; /* free() it */
	bool then_node;
};

void answer_write_folder(struct writer *writer, const char *path, const char *node);
struct answer_folder answer_read_folder(struct reader *reader);

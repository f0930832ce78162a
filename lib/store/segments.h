/*
 * Cuts a pipe of unknown length into segments, each a file in memory with a manifest of its own.
 * The next one fills while the last is sent.
 */
#pragma once

#include "store/manifest.h"

/* Long enough that the pause between two casts matters little. */
#define SEGMENT_SIZE ((uint64_t)32 << 20)

struct segments {
	int input; /* not owned */
	struct manifest manifest;
	int current; /* the segment that the manifest describes, or -1 */
	int next;
	uint64_t filled; /* of the next */
	bool ended;
	int failure; /* errno */
	uint8_t *chunk;
};

struct segments *segments_new(int input, const char *into, const char *name, struct error *error);
void segments_free(struct segments *segments);

/* Reads until the next segment is complete, or `interrupt` is readable. */
void segments_fill(struct segments *segments, int interrupt);
/* Makes the next segment the current one. Fails if `interrupt` is readable before that. */
bool segments_advance(struct segments *segments, int interrupt, struct error *error);

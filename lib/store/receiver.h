/*
 * Takes in one parcel: into an inbox, or for a pull by way of the user's agent. Calls block, and
 * come from one thread at a time. After a failure only `free` may be called.
 */
#pragma once

#include <stdatomic.h>

#include "base/bytes.h"
#include "base/error.h"

/* What a receiver is told before the first byte. */
struct parcel_size {
	uint64_t head;
	uint64_t whole;
};

struct receiver {
	/* The next bytes. */
	bool (*write)(struct receiver *receiver, const uint8_t *data, size_t length,
		      struct error *error);
	/* Bytes that have been written, also after `finish`. NULL in a pull, which has no repairs.
	 */
	bool (*read)(struct receiver *receiver, uint64_t offset, uint8_t *data, size_t length,
		     struct error *error);
	/* Gives everything its final name if nothing is lacking, and appends the answer. */
	bool (*finish)(struct receiver *receiver, struct writer *answer, struct error *error);
	void (*free)(struct receiver *receiver);
};

struct inbox {
	const char *path;
	const char *node;  /* its owner's name, or NULL */
	int mode;	   /* for files; -1: as sent */
	const char *state; /* the digest cache's folder, or NULL */
	bool skip_sync;
	/* For a pull: the folder is the user's own, and this is the only item that may arrive. */
	const char *pulled_name;
};

/* It does no I/O yet. Another thread may set `cancelled`, to end a long call. */
struct receiver *inbox_receive(const struct inbox *inbox, struct parcel_size size,
			       const atomic_bool *cancelled);
/* Removes staging that has been abandoned for a day. */
void inbox_expire(const struct inbox *inbox);

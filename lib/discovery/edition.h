/* One version of the map, as records. It never changes, so lcores share it by reference. */
#pragma once

#include <stdatomic.h>

#include "discovery/record.h"

/* A bid to be manager. The higher term wins, and then the higher incarnation. */
struct claim {
	uint32_t term;
	uint64_t manager;
};

struct version {
	struct claim claim;
	uint64_t number;
};

struct edition {
	atomic_uint references;
	struct version version;
	bool complete; /* the manager had nothing left to find out */
	struct record_set records;
	uint8_t bytes[];
};

static inline bool claim_equal(struct claim a, struct claim b)
{
	return a.term == b.term && a.manager == b.manager;
}

static inline bool claim_beats(struct claim a, struct claim b)
{
	return a.term != b.term ? a.term > b.term : a.manager > b.manager;
}

static inline bool version_equal(struct version a, struct version b)
{
	return claim_equal(a.claim, b.claim) && a.number == b.number;
}

void claim_write(struct writer *writer, struct claim claim);
struct claim claim_read(struct reader *reader);
void version_write(struct writer *writer, struct version version);
struct version version_read(struct reader *reader);

/* Copies the records. */
struct edition *edition_new(struct version version, bool complete,
			    const struct record_set *records);
struct edition *edition_retain(struct edition *edition);
void edition_release(struct edition *edition);

/* Writes what turns `base`, or nothing if that is NULL, into `edition`. Returns how many nodes. */
size_t edition_write_difference(struct writer *writer, const struct edition *base,
				const struct edition *edition);
/* The reverse. NULL if it is malformed. */
struct edition *edition_read_difference(struct reader *reader, const struct edition *base,
					struct version version);

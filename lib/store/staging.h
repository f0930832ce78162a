/*
 * An inbox's .weft folder. Each parcel is assembled in a stage of its own there, laid out like the
 * inbox and locked while it is in use. A stage that nobody locks is a leftover of an interrupted
 * transfer: anyone may take files from it, after verifying them, and it expires.
 */
#pragma once

#include "store/cursor.h"

#define STAGE_NAME_SIZE 32
#define STAGE_LIFETIME_S (24L * 60 * 60)
#define LEFTOVERS_MAX 8 /* the newest are searched */

struct stage {
	char name[STAGE_NAME_SIZE];
	struct cursor cursor;
	time_t last_use;
	bool useful; /* a leftover that has one of the manifest's files */
};

struct staging {
	int inbox; /* not owned */
	int fd;	   /* -1 until it is found or made */
	bool locked;
	struct stage own;
	struct stage leftovers[LEFTOVERS_MAX];
	size_t leftover_count;
};

/* Finds the leftovers, and creates nothing. */
void staging_open(struct staging *staging, int inbox, const struct manifest *manifest);
/* Leaves the own stage, if it has not been removed, as a leftover. */
void staging_close(struct staging *staging);

/* Excludes other transfers from giving final names. Failures leave the cause in errno. */
bool staging_lock(struct staging *staging);
void staging_unlock(struct staging *staging);

/* Makes the own stage. All parcels of a series share one, which is never a leftover. */
bool staging_begin(struct staging *staging);
/* Lets the next round take from the own stage. */
void staging_abandon(struct staging *staging);
void staging_remove_own(struct staging *staging);

/* The leftover that has this entry as a regular file, or NULL. */
struct stage *staging_find(struct staging *staging, uint32_t index, struct stat *status);
/* Removes the manifest's items from the leftovers, once they have arrived. */
void staging_clear_leftovers(struct staging *staging);
/* Removes the leftovers of other transfers, to make room. */
void staging_evict(struct staging *staging);
/* Removes the stages that have been idle for their lifetime. */
void staging_expire(int inbox);
/* Removes .weft itself if it is empty. */
void staging_vanish(struct staging *staging);

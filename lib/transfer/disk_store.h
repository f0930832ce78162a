/* Carries a cast's reads and writes to a transfer's disk executor, and their outcome back. */
#pragma once

#include "transfer/state.h"

struct disk_store {
	struct cast_store store;
	struct transfer *transfer;
	/* These run on the disk executor. After one has failed, none is called again. */
	bool (*read)(struct disk_store *store, struct cast_io *io);
	bool (*write)(struct disk_store *store, struct cast_io *io);
	/* The disk executor's alone, but for `error` once a failure has been posted. */
	bool failed;
	struct error error;
	uint64_t blocked_ns; /* spent in calls that had to wait, rather than compute */
};

/* Sets the cast store's `read` and `write`. The caller sets all other callbacks. */
void disk_store_init(struct disk_store *store, struct transfer *transfer);

/* Brackets other work on the disk executor that counts towards `blocked_ns`. */
struct disk_watch {
	uint64_t began_ns;
	long waits;
};

struct disk_watch disk_watch_begin(void);
void disk_watch_end(struct disk_store *store, struct disk_watch watch);

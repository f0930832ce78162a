/* Carries a cast's reads and writes to a transfer's disk executor, and their outcome back. */
#pragma once

#include "transfer/state.h"

/* A shorter time says nothing of strain, and would only make the members' answers differ. */
#define STRAIN_MIN_NS (20 * MILLISECOND_NS)

struct disk_store {
	struct cast_store store;
	struct transfer *transfer;
	/* These run on the disk executor. After one has failed, none is called again. */
	bool (*read)(struct disk_store *store, struct cast_io *io);
	bool (*write)(struct disk_store *store, struct cast_io *io);
	/* The disk executor's alone, but for `error` once a failure has been posted. */
	bool failed;
	struct error error;
	_Atomic uint64_t blocked_ns; /* spent in calls that had to wait, rather than compute */
	/* The lcore's alone. */
	unsigned int pending;
	uint64_t pending_since_ns;
	uint64_t occupied_ns; /* with some call pending */
};

/* Sets the cast store's `read` and `write`. The caller sets all other callbacks. */
void disk_store_init(struct disk_store *store, struct transfer *transfer);

/* Brackets other work on the disk executor that counts towards `blocked_ns`. */
struct disk_watch {
	uint64_t began_ns;
	uint64_t computed_ns;
	long waits;
};

struct disk_watch disk_watch_begin(void);
void disk_watch_end(struct disk_store *store, struct disk_watch watch);
/* Likewise on the lcore, for `occupied_ns`. */
void disk_store_occupy(struct disk_store *store);
void disk_store_vacate(struct disk_store *store);

/* A node's sums of time at one moment. */
struct effort {
	uint64_t now_ns;
	uint64_t blocked_ns;
	uint64_t occupied_ns;
	uint64_t lcore_ns;
};

struct effort disk_store_effort(const struct disk_store *store);
/* What has kept this end of the transfer at full stretch since then. */
enum strain disk_store_strain(const struct disk_store *store, struct effort since);

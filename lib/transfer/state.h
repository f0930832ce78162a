/* What the files of this layer share. */
#pragma once

#include "store/receiver.h"
#include "transfer/transfer.h"

/* On one lcore, at both ends together. Each has a thread. */
#define TRANSFERS_MAX 1024

struct transfers {
	struct transfers_setup setup;
	struct loop *loop;
	struct casts *casts;
	struct inbox inbox;
	TAILQ_HEAD(, transfer) all;
	size_t count;
	char *stopped; /* the cause, or NULL */
	struct timer expiry;
};

/* Of one end of a round. The greatest counts. */
enum strain {
	STRAIN_NONE,
	STRAIN_CPU,
	STRAIN_DISK,
};

/* Both are optional. */
struct transfer_kind {
	void (*cancel)(struct transfer *transfer, const char *cause);
	void (*progress)(const struct transfer *transfer, struct transfer_progress *progress);
};

/* Any work that has a disk executor: either end of a cast or a pull, or housekeeping. Embed it. */
struct transfer {
	const struct transfer_kind *kind;
	struct transfers *transfers;
	TAILQ_ENTRY(transfer) link;
	struct executor *disk;
	struct inbox inbox; /* as it was at the beginning; the path is its own copy */
	uint64_t started_ns;
	bool listed;	     /* by transfers_list() */
	uint64_t pull_token; /* of the pull that it is, or serves on this node; else 0 */
};

/* A piece of work on a transfer's disk executor, and what follows it on the lcore. */
struct chore {
	struct task task;
	struct transfer *transfer;
	void (*work)(struct transfer *transfer);
	void (*then)(struct transfer *transfer);
};

void transfer_begin(struct transfer *transfer, struct transfers *transfers,
		    const struct transfer_kind *kind);
/* Only with no chore or I/O pending. */
void transfer_end(struct transfer *transfer);
uint64_t transfer_elapsed_ns(const struct transfer *transfer);
/* Why another transfer can't begin, or NULL. */
const char *transfers_refusal(const struct transfers *transfers);
struct transfer *transfers_find_pull(const struct transfers *transfers,
				     const struct transfer_kind *kind, uint64_t token);

void chore_start(struct chore *chore, struct transfer *transfer, void (*work)(struct transfer *),
		 void (*then)(struct transfer *));

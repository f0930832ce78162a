/*
 * Cast and copy of files, as rounds of casts between an agent (store/agent.h) and inboxes. A copy
 * is a cast to one member, and a pull asks a peer to cast back. doc/formats.md has the rounds.
 *
 * Each lcore has its own `transfers`. All calls and callbacks are on that lcore, and no
 * callback is made from inside a call.
 */
#pragma once

#include "cast/cast.h"

struct transfers;
struct transfer;

/*
 * Where file I/O runs. Each transfer, at each end, has a serial executor to itself, since it may
 * wait there for a sync or for its user. It is closed with no task queued, though the last task,
 * having posted its completion, may not have returned yet. Any lcore calls these.
 */
struct disks {
	struct executor *(*open)(struct disks *disks);
	void (*close)(struct disks *disks, struct executor *executor);
};

/* What it points to outlives the transfers. */
struct transfers_setup {
	struct net *net;
	struct neighbours *neighbours;
	struct streams *streams;
	struct routes *routes;
	struct disks *disks;
	const char *inbox; /* the full path of a folder, or NULL */
	int inbox_mode;	   /* for files; -1: as sent */
	const char *state; /* the folder for the digest cache, or NULL for none */
	bool skip_sync;	   /* for an inbox that is thrown away */
	bool simulated;	   /* so the host's clock says nothing of the disks */
};

struct transfers *transfers_new(const struct transfers_setup *setup);
/* For others who cast on this lcore. */
struct casts *transfers_casts(const struct transfers *transfers);
/* For the transfers to come. `path` lasts until the next move. */
void transfers_move_inbox(struct transfers *transfers, const char *path, int mode);
/* Fails every transfer, and takes no more. Run the loop until transfers_idle(), then free. */
void transfers_stop(struct transfers *transfers, const char *cause);
bool transfers_idle(const struct transfers *transfers);
void transfers_free(struct transfers *transfers);

enum transfer_status {
	TRANSFER_OK,
	TRANSFER_FAILED,
	TRANSFER_UNREACHABLE,
};

struct transfer_result {
	char *node;
	enum transfer_status status;
	bool changed; /* in a dry run: would be */
	char *error;  /* NULL if OK; not escaped */
	char *path;   /* if OK: the full path of the only item, or of the folder that holds them */
	uint64_t lacked_bytes; /* what had to reach this node; in a dry run, would have to */
};

enum transfer_pace {
	PACE_UNCLEAR, /* it was too short to tell, or most of it was no work */
	PACE_LINK,
	PACE_CPU,
	PACE_SOURCE_DISK,
	PACE_RECEIVER_DISK,
};

struct transfer_move {
	char *path; /* in the inbox; not escaped */
	uint64_t bytes;
};

/* One block of memory with all that it points to: hand it to any thread, and free() it. */
struct transfer_report {
	char *error; /* NULL unless all of it failed or was cancelled; the results repeat it */
	struct transfer_result *results; /* in the order of the members */
	size_t result_count;
	uint64_t files; /* the regular files that were offered, and their bytes */
	uint64_t bytes;
	uint64_t sent_bytes; /* of those; in a dry run, what would be sent */
	uint64_t elapsed_ns;
	enum cast_route route;
	enum transfer_pace pace;
	struct transfer_move *moves; /* in a dry run: the files that some member lacks */
	size_t move_count;
};

/* All of it is copied. */
struct transfer_request {
	int agent;		    /* from agent_take_socket(); the transfer closes it */
	const char *const *members; /* distinct names, at least one */
	size_t member_count;
	/* For a pull, with agent_receive(): the path in the inbox of the only member. */
	const char *pull;
	const char *const *excludes; /* of a pull; otherwise the agent applies these two */
	size_t exclude_count;
	bool follow;
	bool dry_run;
	unsigned int fanout; /* these three as in a cast_request */
	uint64_t max_rate_bps;
	bool unicast;
	/* Called once. Then the transfer is gone, and the report is the callee's. */
	void (*done)(void *context, struct transfer_report *report);
	void *context;
};

#define TRANSFER_LABEL_SIZE 256

struct transfer_progress {
	char label[TRANSFER_LABEL_SIZE]; /* the first item's name, once known; not escaped */
	char sender[NODE_NAME_SIZE];	 /* empty if it is this node */
	bool comparing;			 /* members are finding out what they lack */
	bool open_ended;		 /* a pipe: `cast.length` is what has come so far */
	uint64_t elapsed_ns;
	struct cast_progress cast; /* of the round in hand */
};

struct transfer *transfer_start(struct transfers *transfers,
				const struct transfer_request *request);
/* Members that have not finished fail with `cause`. `done` follows. */
void transfer_cancel(struct transfer *transfer, const char *cause);
struct transfer_progress transfer_progress(const struct transfer *transfer);

/* What this lcore is sending and receiving. free() it. */
struct transfer_progress *transfers_list(const struct transfers *transfers, size_t *count);

/*
 * The node's side of programs that use libweft, for one lcore. It is handed shared memory and a way
 * to ring a bell, and makes no system call; attachment.h has those. doc/library.md has the
 * protocol.
 */
#pragma once

#include "control/rings.h"
#include "stream/stream.h"

#define PROGRAMS_MAX 1024 /* of a node */

struct programs;
struct program;

/* What the lcores of a node share. Ready for use when zeroed. */
struct program_directory {
	_Atomic unsigned int program_count;
	_Atomic uint8_t listening[UINT16_MAX + 1]; /* by port: its lcore's home plus 1, or 0 */
};

/* The lcore on which a group's members live. */
struct group_home {
	struct executor *executor;
	struct collectives *collectives;
};

struct programs_setup {
	struct net *net;
	struct streams *streams;
	struct program_directory *directory;
	const char *node_name;
	bool polled; /* the lcore calls programs_poll() and programs_rest() */
	struct group_home (*find_home)(void *context, const char *group_name);
	void *context;
};

/* Whatever stands between the node and one program. */
struct program_host {
	struct ring_area *area;
	size_t buffer_bytes; /* that follow, at RING_BUFFERS_OFFSET */
	int pid;
	char name[16];
	void (*ring)(struct program_host *host);
	/* From the loop. The program is gone, and its memory is no longer used. */
	void (*ended)(struct program_host *host);
};

struct program_report {
	int pid;
	const char *name;
	size_t streams, listeners, groups, operations;
	uint64_t buffer_bytes;
	uint64_t sent_bytes;	  /* by sends and writes */
	uint64_t received_bytes;  /* by receives and reads */
	uint64_t collected_bytes; /* the parts that it brought to operations of groups */
};

struct programs *programs_new(const struct programs_setup *setup);
/* Ends every program and admits no more. Run the loop until programs_idle(), then free. */
void programs_stop(struct programs *programs);
bool programs_idle(const struct programs *programs);
void programs_free(struct programs *programs);
void programs_report(const struct programs *programs,
		     void (*each)(void *context, const struct program_report *report),
		     void *context);

/* Takes the submissions of the programs that are awake. Returns whether there were any. */
bool programs_poll(struct programs *programs);
/* Before the lcore sleeps: asks each for a bell. Returns false if one has more to take. */
bool programs_rest(struct programs *programs);

/* NULL, with the reason, if the node stops or has too many. The host outlives the program. */
struct program *program_new(struct programs *programs, struct program_host *host,
			    struct error *error);
/* The program has rung its bell. */
void program_wake(struct program *program);
/* `cause` follows "the program NAME (PID) on NODE", and is what its peers are told. */
void program_end(struct program *program, const char *cause);

/*
 * The one table of commands and options. Parsing, help, usage errors and doc/commands.md come from
 * it. lib/client has the user's side of each command, and lib/command the node's.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum option_id {
	OPTION_NONE,
	OPTION_JSON,
	OPTION_SOCKET,
	OPTION_HELP,
	OPTION_TO,
	OPTION_EXCEPT,
	OPTION_INTO,
	OPTION_AS,
	OPTION_EXCLUDE,
	OPTION_FOLLOW,
	OPTION_DRY_RUN,
	OPTION_RATE,
	OPTION_FANOUT,
	OPTION_UNICAST,
	OPTION_TIMEOUT,
	OPTION_ALL,
	OPTION_DOT,
	OPTION_SVG,
	OPTION_LOAD,
	OPTION_ROUTES,
	OPTION_FULL,
	OPTION_CONFIG,
	OPTION_KEY,
	OPTION_PORT,
	OPTION_SIZE,
	OPTION_TIME,
	OPTION_STREAMS,
	OPTION_PATHS,
	OPTION_BESIDE,
	OPTION_WITH,
	OPTION_BLOCK_SIZES,
	OPTION_REPEATS,
	OPTION_K,
	OPTION_FAT,
	OPTION_ROOT,
	OPTION_MESSAGE_SIZE,
	OPTION_STARTUP,
	OPTION_TREE_ROOT,
	OPTION_ROUNDS,
	OPTION_PING_SIZE,
	OPTION_PAUSE,
	OPTION_MARKERS,
	OPTION_REVISION_1,
	OPTION_READY,
	OPTION_TSV,
	OPTION_PIPELINE,
	OPTION_OUT,
	OPTION_INBOX,
	OPTION_LOSS,
	OPTION_LINK_RATE,
	OPTION_DELAY,
	OPTION_REORDER,
	OPTION_MTU,
	OPTION_NO_MULTICAST,
	OPTION_SEED,
	OPTION_DIR,
	OPTION_FILE,
	OPTION_EXECUTE,
	OPTION_LOG,
	OPTION_AFTER,
	OPTION_SILENT,
	OPTION_DISK,
	OPTION_SLOW_RATE,
	OPTION_PEER,
	OPTION_INTERVAL,
	OPTION_SAMPLES,
	OPTION_WRITE,
	OPTION_CAPTURE_PORT,
	OPTION_PACKETS,
	OPTION_CAPTURE_TIME,
	OPTION_SNAP_LENGTH,
	OPTION_MARKDOWN,
	OPTION_COUNT,
};

enum command_id {
	COMMAND_CAST,
	COMMAND_COPY,
	COMMAND_SHOW_NODES,
	COMMAND_SHOW_PORTS,
	COMMAND_SHOW_MAP,
	COMMAND_SHOW_ROUTES,
	COMMAND_SHOW_STREAMS,
	COMMAND_SHOW_CASTS,
	COMMAND_SHOW_PROGRAMS,
	COMMAND_SHOW_COUNTERS,
	COMMAND_SHOW_POOLS,
	COMMAND_SHOW_PIPELINE,
	COMMAND_RELOAD,
	COMMAND_WAIT_NODES,
	COMMAND_FORGET,
	COMMAND_CHECK_MAP,
	COMMAND_REDISCOVER,
	COMMAND_KEY_NEW,
	COMMAND_DOCTOR,
	COMMAND_PERF_SEND,
	COMMAND_PERF_WRITE,
	COMMAND_PERF_READ,
	COMMAND_PERF_PING,
	COMMAND_PERF_BROADCAST, /* these eight are in the order of enum plan_operation */
	COMMAND_PERF_SCATTER,
	COMMAND_PERF_GATHER,
	COMMAND_PERF_ALLGATHER,
	COMMAND_PERF_ALLTOALL,
	COMMAND_PERF_REDUCE,
	COMMAND_PERF_ALLREDUCE,
	COMMAND_PERF_BARRIER,
	COMMAND_PLAN_BROADCAST,
	COMMAND_PLAN_SCATTER,
	COMMAND_PLAN_GATHER,
	COMMAND_PLAN_ALLGATHER,
	COMMAND_PLAN_ALLTOALL,
	COMMAND_PLAN_REDUCE,
	COMMAND_PLAN_ALLREDUCE,
	COMMAND_PLAN_BARRIER,
	COMMAND_PLAN_TRADEOFF,
	COMMAND_PLAN_MULTICAST,
	COMMAND_RPING,
	COMMAND_TOP,
	COMMAND_CAPTURE,
	COMMAND_SHOW_PORT,
	COMMAND_CLEAR_PORT,
	COMMAND_SHOW_CONFIG,
	COMMAND_PORT_STOP,
	COMMAND_PORT_START,
	COMMAND_SET_FWD,
	COMMAND_START,
	COMMAND_STOP,
	COMMAND_REPLAY,
	COMMAND_LAB,
	COMMAND_CUT,
	COMMAND_MEND,
	COMMAND_KILL,
	COMMAND_REVIVE,
	COMMAND_SLOW,
	COMMAND_RUN,
	COMMAND_SHELL,
	COMMAND_LOAD,
	COMMAND_COMPLETE,
	COMMAND_ATTACH,
	COMMAND_HELP,
	COMMAND_QUIT,
	COMMAND_COUNT,
};

enum value_kind {
	VALUE_FLAG,
	VALUE_TEXT,
	VALUE_CHOICE,
	VALUE_COMMAND, /* a word of a command's name */
	VALUE_PORT,    /* of the node: its name, or its number from 0 */
	VALUE_PATH,
	VALUE_NODE,
	VALUE_NODES, /* for node_list_add() */
	VALUE_COUNT,
	VALUE_SIZES, /* for size_list_parse() */
	VALUE_SIZE,
	VALUE_RATE,
	VALUE_DURATION,
	VALUE_PERCENT,
};

/* An option, or an argument. */
struct parameter {
	const char *name; /* of an option, without its dashes */
	const char *placeholder;
	enum value_kind kind;
	const char *help;
	char letter;
	bool repeats;
	bool takes_all;		    /* of a port: "all" may stand for it */
	bool optional;		    /* of an argument; options always are */
	const char *preset;	    /* the value when it is not given */
	const char *const *choices; /* up to a NULL; the value's number is an index */
	uint64_t low, high;	    /* of a number; no bound above when `high` is 0 */
};

enum command_place {
	PLACE_ANYWHERE,
	PLACE_ENGINE, /* needs DPDK and no daemon, so `weft` runs weftd for it */
	PLACE_LAB,    /* acts on the lab's network */
};

#define COMMAND_ARGUMENTS_MAX 2
#define COMMAND_OPTIONS_MAX 12

struct command {
	const char *name; /* one or two words */
	const char *summary;
	const char *details; /* optional */
	enum command_place place;
	struct parameter arguments[COMMAND_ARGUMENTS_MAX]; /* at most one repeats */
	enum option_id options[COMMAND_OPTIONS_MAX];	   /* beside the common ones */
};

extern const struct parameter option_table[OPTION_COUNT];
extern const struct command command_table[COMMAND_COUNT];

/* Every command takes these. */
static inline bool option_is_common(enum option_id option)
{
	return option == OPTION_JSON || option == OPTION_SOCKET || option == OPTION_HELP;
}

bool command_takes(const struct command *command, enum option_id option);
size_t command_argument_count(const struct command *command);

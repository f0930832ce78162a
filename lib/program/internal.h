/*
 * What the files of this layer share. A submission that libweft would never make ends its program:
 * functions that return false have found one, and leave the operation to their caller.
 */
#pragma once

#include <errno.h>
#include <uthash.h>

#include "base/bytes.h"
#include "program/program.h"

#define PROGRAM_COUNTERS(X)                                                                        \
	X(PROGRAM_ATTACHED, "attached", "programs that attached through libweft")                  \
	X(PROGRAM_EXPELLED, "expelled", "programs that were cut off for damaging their rings")     \
	X(PROGRAM_OPERATIONS, "operations", "submissions taken from programs")                     \
	X(PROGRAM_BELLS, "bells", "times that a sleeping program was woken")                       \
	X(PROGRAM_SENT_BYTES, "sent_bytes", "bytes of programs' sends and writes")                 \
	X(PROGRAM_RECEIVED_BYTES, "received_bytes", "bytes of programs' receives and reads")       \
	X(PROGRAM_PLACED_BYTES, "placed_bytes", "bytes that peers wrote straight into receives")   \
	X(PROGRAM_COLLECTED_BYTES, "collected_bytes", "bytes of programs' parts in groups")        \
	X(PROGRAM_HELD, "held", "times that a stream waited for its program to post a receive")    \
	X(PROGRAM_DROP_REFUSED, "drop_refused", "requests for a port with no listener or no room") \
	X(PROGRAM_DROP_MALFORMED, "drop_malformed", "messages that broke the programs' protocol")

enum {
	PROGRAM_COUNTERS(COUNTER_ID)
};

#define PROGRAM_PROTOCOL_VERSION 1
#define OFFERS_MAX 16 /* receives of a session that its peer may know of at once */

/* The first byte of each Send on a stream of SERVICE_PROGRAM. */
enum word {
	WORD_CONNECT = 1, /* the version, the port, private data */
	WORD_MOVED,	  /* the home of the lcore that has the listener */
	WORD_NOBODY,
	WORD_ACCEPT, /* these two: private data */
	WORD_REJECT,
	WORD_PART, /* these two: bytes of a message */
	WORD_LAST_PART,
	WORD_OFFER,  /* struct offer_word */
	WORD_PLACED, /* struct placed_word */
};

struct offer_word {
	rte_be32_t number; /* of the message that the receive is for, from 0 */
	rte_be32_t stag;
	rte_be32_t length;
} PACKED;
static_assert(sizeof(struct offer_word) == 12, "wire format");

/* The rest of the message has been written into the offered receive. */
struct placed_word {
	rte_be32_t length;
} PACKED;
static_assert(sizeof(struct placed_word) == 4, "wire format");

/* A submission, from when it is taken until its completion is in the ring. */
struct operation {
	STAILQ_ENTRY(operation) link;
	struct ring_submission entry;
	uint8_t *memory;
	size_t progress;
	uint32_t stag; /* of a receive that is offered */
	struct ring_completion completion;

	/* Of a group's. */
	struct program_group *group;
	struct task task;
	uint8_t *result;
	char *cause;
};

STAILQ_HEAD(operations, operation);

enum handle_kind {
	HANDLE_FREE,
	HANDLE_LISTENER,
	HANDLE_SESSION,
	HANDLE_GROUP,
	HANDLE_KINDS,
};

/* The first member of a listener, a session and a group. */
struct handle {
	enum handle_kind kind;
	uint16_t number;
	struct program *program;
	/* Completes the handle's operations and frees it. `cause` is NULL if the program asked. */
	void (*close)(struct handle *handle, struct operation *operation, const char *cause);
};

TAILQ_HEAD(program_list, program);
TAILQ_HEAD(session_list, session);

struct programs {
	struct programs_setup setup;
	struct loop *loop;
	uint64_t *counters;
	struct program_list all;
	struct program_list awake;
	struct listener *listeners;    /* by port */
	struct session_list strangers; /* yet to name a port */
	bool stopping;
};

struct program {
	struct programs *programs;
	struct program_host *host;
	TAILQ_ENTRY(program) link;
	TAILQ_ENTRY(program) awake_link;
	bool awake;
	struct timer work;
	char *end_cause; /* once set, nothing more is taken or completed */

	uint32_t taken;
	uint32_t completed;
	uint32_t reaped;	   /* when we last looked */
	uint32_t news;		   /* what the program may want a bell for */
	struct operations backlog; /* complete, while the ring is full */
	size_t operation_count;
	size_t registration_count;
	size_t session_count;
	size_t starved_count; /* of those */
	uint64_t sent_bytes, received_bytes, collected_bytes;
	struct handle *handles[RING_HANDLES];
};

enum session_state {
	SESSION_STRANGER,
	SESSION_REQUESTED,
	SESSION_CONNECTING,
	SESSION_OPEN,
	SESSION_ENDED,
};

struct offer {
	uint32_t number, stag, length;
};

/* One end of what programs call a stream. */
struct session {
	struct handle handle; /* has no program until one takes it */
	struct programs *programs;
	struct stream *stream;
	enum session_state state;
	int status;		   /* why it has ended */
	struct operation *waiter;  /* its RING_CONNECT or RING_WATCH */
	struct ring_note *request; /* until it is answered or taken */
	uint16_t port;		   /* that it asks for */
	bool moved;		   /* it has been sent to another lcore once */
	struct listener *listener; /* that it waits at */
	TAILQ_ENTRY(session) link; /* there, or among the strangers */
	struct registration *registrations;

	struct operations outgoing;  /* yet to be handed to the stream in full */
	struct operations transfers; /* that the stream is writing or reading */
	uint32_t sent_count;
	struct offer offers[OFFERS_MAX]; /* by their numbers; a length of 0 means none */

	struct operations receives;
	struct operation *unoffered; /* the first that has not been considered, or NULL */
	uint32_t considered_count;
	uint32_t received_count;
	uint8_t *held; /* a word that waits for a receive */
	size_t held_length;
};

/* ---- program.c ---- */

/* Returns whether there were any. With `only_receives`, it stops at anything else. */
bool program_take(struct program *program, bool only_receives);
bool program_rest(struct program *program);
void program_expel(struct program *program);
struct operation *operation_new(struct program *program);
void operation_complete(struct program *program, struct operation *operation, int status,
			uint32_t value);
void operations_fail(struct program *program, struct operations *operations, int status);
/* False if the number is taken, or none. */
bool handle_is_free(const struct program *program, uint32_t number);
void handle_open(struct handle *handle, struct program *program, uint16_t number);
/* Tells the program why its next completions on the handle fail. */
void handle_explain(const struct handle *handle, const char *format, ...) PRINTF_LIKE(2);

static inline struct ring_note *handle_note(const struct handle *handle)
{
	return &handle->program->host->area->notes[handle->number];
}

/* ---- submission.c, and what it calls; `handle` is NULL for those that make one ---- */

typedef bool submit_fn(struct program *program, struct handle *handle, struct operation *operation);

bool submission_run(struct program *program, struct operation *operation);
/* NULL unless all of it lies among the program's buffers. */
uint8_t *submission_memory(const struct program *program, uint64_t offset, uint64_t length);

submit_fn submit_join, submit_to_group, submit_collect;
submit_fn submit_listen, submit_take;
submit_fn submit_connect, submit_answer, submit_watch_session;
submit_fn submit_outgoing, submit_register, submit_deregister, submit_receive;

/* ---- listener.c ---- */

void listener_admit(struct session *session);
void listener_forget(struct session *session);

/* ---- session.c ---- */

void session_greet(void *context, struct stream *stream);
/* Gives it to a program, with its request in the note. */
void session_adopt(struct session *session, struct program *program, uint16_t number);
/* Frees a session that no program has, after a last word to its peer. */
void session_dismiss(struct session *session, enum word word, const void *body, size_t length);
void session_say(struct session *session, enum word word, const void *body, size_t length);

static inline struct session *session_of(struct handle *handle)
{
	return CONTAINER_OF(handle, struct session, handle);
}

/* ---- session_send.c ---- */

void session_pump(void *context);
void session_on_completed(void *context);
bool session_on_offer(struct session *session, struct reader body);
void session_release_outgoing(struct session *session);

/* ---- session_receive.c ---- */

/* Returns false if the peer broke the protocol. */
bool session_on_data(struct session *session, const uint8_t *data, size_t length);
/* Gives an open session its share of what the program's peers may send ahead. */
void session_widen(struct session *session);
void session_make_offers(struct session *session);
void session_release_incoming(struct session *session);

/*
 * What the files of libweft share. Every call becomes a request in the submission ring. A program's
 * own requests, and those that watch for its events, come back through weft_poll(); for the others
 * the library waits.
 */
#pragma once

#include <errno.h>
#include <uthash.h>

#include "base/error.h"
#include "control/connection.h"
#include "control/rings.h"
#include "flow/range_set.h"
#include "library/weft.h"

/* NOLINTBEGIN(misc-redundant-expression): that the sides are the same is the point */
static_assert(WEFT_NAME_SIZE == NODE_NAME_SIZE && WEFT_PRIVATE_MAX == RING_PRIVATE_MAX &&
		      WEFT_MESSAGE_MAX == RING_MESSAGE_MAX && WEFT_MEMORY_MAX == RING_MEMORY_MAX &&
		      WEFT_HANDLES_MAX == RING_HANDLES && WEFT_MEMBERS_MAX == RING_MEMBERS_MAX &&
		      WEFT_REGISTRATIONS_MAX == RING_REGISTRATIONS_MAX &&
		      WEFT_OPERATIONS_MAX + 2 * RING_HANDLES == RING_OPERATIONS_MAX &&
		      WEFT_MAY_READ == RING_MAY_READ && WEFT_MAY_WRITE == RING_MAY_WRITE,
	      "weft.h stands alone, and repeats these");
/* NOLINTEND(misc-redundant-expression) */

struct request {
	TAILQ_ENTRY(request) link;	 /* among its handle's */
	TAILQ_ENTRY(request) ready_link; /* once it is done, if it has an event */
	struct handle *handle;
	void *context;
	enum weft_event event; /* 0 if the library waits for it */
	bool done;
	int status;
	uint32_t value;
};

TAILQ_HEAD(requests, request);

/* The first member of a listener, a stream and a group. */
struct handle {
	struct weft *weft;
	uint16_t number;
	void *context;
	struct requests requests;
	int status; /* once it is not 0, nothing more starts */
	char cause[RING_CAUSE_SIZE];
	struct request *last; /* done, and held back until the others have been returned */
	/* Optional. The program is about to get a completion, unless this returns false. */
	bool (*follow_up)(struct handle *handle, struct weft_completion *completion);
};

struct weft {
	struct connection socket;
	char *control_path;
	char node[NODE_NAME_SIZE];
	struct ring_area *area;
	uint32_t submitted;
	uint32_t reaped;
	bool stopped;
	uint64_t looked_ns; /* at the socket, for the node's end */
	char stop_cause[RING_CAUSE_SIZE];

	struct requests ready;
	size_t request_count; /* with an event */
	struct handle *handles[RING_HANDLES];
	struct range_set used_handles;
	LIST_HEAD(, weft_listener) listeners;

	uint8_t *buffers;
	size_t buffer_bytes;
	struct range_set free_bytes;
	struct allocation *allocations;
};

struct weft_stream {
	struct handle handle;
	enum {
		STREAM_CONNECTING,
		STREAM_ASKING,
		STREAM_READY,
	} state;
	char peer[NODE_NAME_SIZE];
	size_t private_length;
	uint8_t private_data[RING_PRIVATE_MAX];
};

struct weft_listener {
	struct handle handle;
	LIST_ENTRY(weft_listener) link;
	uint16_t port;
	struct weft_stream *next; /* that the node will fill; NULL while no handle is free */
	struct request *taking;	  /* for that */
};

/* ---- attach.c ---- */

/* Sets weft_error() and errno, and returns `status`. */
int fail(int status, const char *format, ...) PRINTF_LIKE(2);

/* ---- buffers.c ---- */

/* Where memory lies among the buffers, or -EFAULT. */
int buffer_offset(const struct weft *weft, const void *buffer, uint64_t length, uint64_t *offset);
void buffers_release(struct weft *weft);

/* ---- rings.c ---- */

/* Takes the request whether or not the node runs: if not, it fails. */
void ring_submit(struct weft *weft, struct request *request, struct ring_submission *entry);
/* Until the request is done. */
void ring_await(struct weft *weft, const struct request *request);
/* Rings the node's bell if it sleeps and wants such news. */
void ring_tell(struct weft *weft, uint32_t news);

/* ---- handle.c ---- */

/* `size` is that of the struct that begins with it. NULL, with the error set, at the limit. */
void *handle_new(struct weft *weft, size_t size, void *context);
/* Of one that the node doesn't have, or no longer. Its completions are dropped. */
void handle_free(struct handle *handle);
/* Closes it at the node, and frees it. */
void handle_close(struct handle *handle);
/* Likewise after a call on it has failed, whose error stands. Returns NULL. */
void *handle_abandon(struct handle *handle, int status);
/* Submits and waits. Returns the status, with the error set. `value` may be NULL. */
int handle_call(struct handle *handle, struct ring_submission entry, uint32_t *value);
/* Submits a request of the library's, which no limit or failure refuses. */
struct request *handle_watch(struct handle *handle, struct ring_submission entry,
			     enum weft_event event, void *context);
/* Fails once it has ended, or the node has stopped. */
int handle_check(const struct handle *handle);
/* Submits one of the program's. */
int handle_start(struct handle *handle, struct ring_submission entry, enum weft_event event,
		 void *context);
void request_finish(struct request *request, int status, uint32_t value);
/* Takes it off the ready list. Returns whether there is a completion for the program. */
bool request_deliver(struct request *request, struct weft_completion *completion);

static inline struct ring_note *handle_note(const struct handle *handle)
{
	return &handle->weft->area->notes[handle->number];
}

/* ---- listener.c and stream.c ---- */

/* Call when a handle has become free. */
void listeners_resume(struct weft *weft);
struct weft_stream *stream_reserve(struct weft *weft, void *context);
/* Takes the peer's name and private data from the node. */
void stream_read_note(struct weft_stream *stream);
int check_node_name(const char *name);

/* Connected endpoints. See fi_endpoint(3), and record.h for what travels between two. */
#pragma once

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>

#include "fabric/completion_queue.h"
#include "fabric/event_queue.h"
#include "fabric/record.h"

#define FRAMES_POSTED 16   /* for the node to receive into: 8 ms at 1 Gbit/s */
#define FRAMES_SENT 16	   /* at once. What then has to wait shares frames later */
#define FRAMES_SENT_MAX 40 /* with those of injects, which cannot wait */
_Static_assert((FRAMES_POSTED + FRAMES_SENT_MAX) * WEFT_HANDLES_MAX < WEFT_OPERATIONS_MAX,
	       "libweft must never refuse a frame for lack of room");

/* A buffer that is shared with the node. */
struct frame {
	TAILQ_ENTRY(frame) link;
	struct endpoint *endpoint;
	uint8_t *bytes;
};

enum endpoint_state {
	ENDPOINT_DISABLED,
	ENDPOINT_ENABLED,
	ENDPOINT_CONNECTING,
	ENDPOINT_CONNECTED,
	ENDPOINT_CLOSING, /* the node has yet to take the last frames; what arrives is dropped */
	ENDPOINT_ENDED,
};

struct direction {
	struct completion_queue *queue;
	bool selective;	   /* only operations with FI_COMPLETION report their success */
	uint64_t defaults; /* flags of the calls that take none */
	size_t capacity;
	size_t count;
	struct operations posted; /* receives, or requests that are not yet wholly in frames */
};

struct endpoint {
	struct fid_ep fid;
	struct fabric *fabric;
	struct domain *domain;
	struct event_queue *events;
	enum endpoint_state state;
	struct request *request; /* that it is to accept */
	struct weft_stream *stream;
	struct sockaddr_in6 own;
	struct sockaddr_in6 peer;
	struct frames frames; /* that the node holds */
	unsigned int frames_sent;
	int cause;	    /* of its end */
	bool owes_shutdown; /* the event, which waits for the backlog */

	struct direction transmit;
	struct operations awaiting; /* requests, for their answers */
	struct operations answers;  /* to the peer's */
	size_t answer_count;
	bool answers_first; /* in the next frame: they take turns with requests */
	size_t credit;	    /* of the peer's window */

	struct direction receive;
	TAILQ_HEAD(, early_record) backlog; /* SEND records that found no receive */
	size_t window_used;		    /* of ours, as the peer sees it */
	size_t window_freed;		    /* of that, what it has not been told is free */
	size_t written;			    /* bytes of the write that is arriving */
	bool deaf;			    /* to requests: one has been refused */
};

/* endpoint.c */
int endpoint_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **result,
		  void *context);
int endpoint_enable(struct endpoint *endpoint);
extern struct fi_ops_ep endpoint_ops; /* of passive endpoints as well */

static inline struct endpoint *endpoint_of(struct fid *fid)
{
	return CONTAINER_OF(fid, struct endpoint, fid.fid);
}

/* Moves an operation from its list to the direction's completion queue. */
void direction_finish(struct direction *direction, struct operations *list,
		      struct operation *operation, int error, int cause);
void direction_cancel(struct direction *direction, struct operations *list, int cause);

/* connection.c */
extern struct fi_ops_cm connection_ops;
void connection_answered(struct endpoint *endpoint, int status, const char *detail);
/* An end that the program did not ask for. `cause` is one of cause.h; `detail` may be NULL. */
void connection_end(struct endpoint *endpoint, int cause, const char *detail);
/* After a receive has been posted on an endpoint that has ended. */
void connection_drained(struct endpoint *endpoint);
/* The program's own end, which first waits for the node to take what has been reported sent. */
void connection_close(struct endpoint *endpoint);

/* frame.c. Returns NULL if the shared memory is used up. */
struct frame *frame_take(struct endpoint *endpoint);
void frame_release(struct frame *frame);
void frames_free(struct fabric *fabric);

/* output.c. This and input_post() keep a copy of the operation. */
ssize_t output_post(struct endpoint *endpoint, const struct operation *operation);
void output_flush(struct endpoint *endpoint);
void output_sent(struct frame *frame, int status);

/* input.c */
ssize_t input_post(struct endpoint *endpoint, const struct operation *operation);
/* Gives the node frames to receive into. */
void input_start(struct endpoint *endpoint);
void input_received(struct frame *frame, int status, size_t length);
void input_drop_backlog(struct endpoint *endpoint);

/* calls.c and unsupported.c: the tables of data transfers */
extern struct fi_ops_msg message_ops;
extern struct fi_ops_rma rma_ops;
extern struct fi_ops_tagged no_tagged_ops;
extern struct fi_ops_atomic no_atomic_ops;
extern struct fi_ops_collective no_collective_ops;

/*
 * One end of an RDMAP stream (RFC 5040). It is handed segments and asked for the next one to send,
 * and knows nothing of how they travel. It calls nobody back, and allocates nothing while idle.
 * After a fault, only rdmap_cancel() and rdmap_release() may be called.
 */
#pragma once

#include <sys/uio.h>

#include "base/macros.h"
#include "iwarp/ddp.h"
#include "iwarp/stag.h"

/* A Send, Write or Read of under 4 GiB. The caller owns it, and gets it back in posting order. */
struct rdmap_work {
	enum rdmap_opcode opcode;
	/*
	 * The bytes to send, or the one part that a Read fills. Between calls, the parts of a Send
	 * or Write may be pointed at a copy of the same bytes.
	 */
	const struct iovec *parts;
	size_t part_count;
	uint32_t stag;	 /* the peer's: to write, read or invalidate */
	uint64_t offset; /* in it */

	/* The rest is the endpoint's. */
	STAILQ_ENTRY(rdmap_work) link;
	size_t length;
	size_t progress;
	uint32_t sink_stag;
};

/* A Send that has arrived whole. */
struct rdmap_message {
	bool arrived;
	bool solicited;
	uint32_t invalidated; /* an STag, or 0 */
	const uint8_t *data;  /* in its posted buffer, the segment's payload, or `heap` */
	size_t length;
	void *heap; /* free() it after use */
};

/* A segment to send. Its payload belongs right after its header, and may be there already. */
struct rdmap_output {
	size_t header_length;
	const uint8_t *payload;
	size_t length;
};

struct rdmap_buffer;
struct rdmap_response;
STAILQ_HEAD(rdmap_works, rdmap_work);

struct rdmap {
	/* The owner may set these after rdmap_init(). */
	struct stag_table stags;
	unsigned int ird; /* Read Requests that the peer may have outstanding */
	unsigned int ord; /* and this end; a further Read waits, and all work behind it */
	size_t heap_max;  /* if not 0, Sends up to this long need no posted buffer */

	/* Why rdmap_next() failed: the source of a Read Response is no longer registered. */
	enum iwarp_fault fault;

	uint32_t send_msn[DDP_QUEUE_COUNT];
	uint32_t receive_msn[DDP_QUEUE_COUNT];
	struct rdmap_works unsent;
	struct rdmap_works reading; /* sent, from the oldest Read that is not yet answered */
	struct rdmap_works done;
	unsigned int read_count;
	STAILQ_HEAD(, rdmap_response) responses;
	unsigned int response_count;
	bool responding; /* whose turn it is: the messages of one stream don't interleave */
	struct rdmap_buffer *buffers;
};

/* The endpoint must not move afterwards. */
void rdmap_init(struct rdmap *rdmap, struct random *random);
/* Forgets all work. */
void rdmap_release(struct rdmap *rdmap);

void rdmap_post(struct rdmap *rdmap, struct rdmap_work *work);
/* Gives the next Send that has none a buffer. Not together with `heap_max`. */
void rdmap_post_buffer(struct rdmap *rdmap, void *data, size_t size);
/* The oldest work if it is complete: a Send or Write handed out whole, a Read answered. */
struct rdmap_work *rdmap_completed(struct rdmap *rdmap);
/* The oldest work, complete or not, for an owner that is about to release the endpoint. */
struct rdmap_work *rdmap_cancel(struct rdmap *rdmap);

/* What is left of the message that can be sent now, with one header; 0 if there is none. */
size_t rdmap_pending(const struct rdmap *rdmap);
/*
 * Writes the header of its next segment to `ulpdu`. The segment fits in `room`, which is at least
 * MIN(rdmap_pending(), DDP_HEADER_MAX). Copy or seal the payload before any other call. Returns
 * false if nothing is pending, or `fault` is set.
 */
bool rdmap_next(struct rdmap *rdmap, uint8_t *ulpdu, size_t room, struct rdmap_output *output);
/* After `fault`: the Read Request as far as it is unanswered, for a Terminate. Returns its size. */
size_t rdmap_quote_read(const struct rdmap *rdmap, uint8_t ulpdu[DDP_HEADER_MAX]);

/* Places a segment that has come before its turn. Keep the struct for rdmap_receive(). */
enum iwarp_fault rdmap_place(struct rdmap *rdmap, struct ddp_segment *segment);
/*
 * Takes each segment once, in the order sent, and places it if need be. Afterwards look at
 * `message`, rdmap_completed() and rdmap_pending(). A Terminate is the caller's to act on.
 */
enum iwarp_fault rdmap_receive(struct rdmap *rdmap, const struct ddp_segment *segment,
			       struct rdmap_message *message);

/*
 * What two providers say to each other, which is weft's own. A greeting begins the private data of
 * each connect, accept and reject. Then each message of the stream is a frame of whole records.
 */
#pragma once

#include <linux/types.h>

#include "fabric/fabric.h"

/* libweft sends a message of less than 64 KiB without asking the receiver first. */
#define FRAME_STRIDE 65536
#define FRAME_SIZE (FRAME_STRIDE - 64)

/*
 * The bytes of SEND records, with their headers, that may be on their way or wait for a receive.
 * Because the receiver has room for them, it never leaves a frame unread, and so the answers to its
 * own requests always reach it.
 */
#define WINDOW_BYTES (4 << 20)

struct PACKED greeting {
	char magic[7];
	uint8_t version;
	uint8_t data[CONNECTION_DATA_MAX]; /* the program's, as long as that is */
};
_Static_assert(sizeof(struct greeting) == WEFT_PRIVATE_MAX, "greeting");

enum record_type {
	RECORD_SEND = 1,
	RECORD_WRITE,
	RECORD_READ,
	RECORD_ANSWER,	/* to the oldest request that wants one; with the bytes of a read */
	RECORD_REFUSAL, /* in place of that answer. Later requests are ignored */
	RECORD_CREDIT,	/* `data` bytes of the window are free again */
};

#define RECORD_HAS_DATA 1     /* `data` is remote CQ data */
#define RECORD_WANTS_ANSWER 2 /* of a SEND. Every write and read gets one */

/* A transfer is cut into records that fit their frames. Each says all that its bytes need. */
struct PACKED record_header {
	uint8_t type;
	uint8_t flags;
	__be16 reserved;
	__be32 length;	  /* of the payload that follows */
	__be64 remaining; /* of the transfer, with this payload; what a READ asks for */
	__be64 key;
	__be64 address; /* of this payload */
	__be64 data;
};
_Static_assert(sizeof(struct record_header) == 40, "record_header");

struct record {
	enum record_type type;
	unsigned int flags;
	size_t length;
	uint64_t remaining;
	uint64_t key;
	uint64_t address;
	uint64_t data;
	const uint8_t *payload;
};

/* Returns the length of the greeting. Data that doesn't fit is cut off, as fi_cm(3) says. */
size_t greeting_write(struct greeting *greeting, const void *data, size_t length);
/* The program's part of the peer's greeting, or NULL if there is none of this version. */
const void *greeting_read(const struct weft_stream *stream, size_t *length);

/* Writes the header only. */
void record_write(const struct record *record, uint8_t *bytes);
/* Returns false unless the bytes begin with a whole record. */
bool record_read(struct record *record, const uint8_t *bytes, size_t length);

static inline size_t record_size(const struct record *record)
{
	return sizeof(struct record_header) + record->length;
}

static inline bool record_is_last(const struct record *record)
{
	return record->length == record->remaining;
}

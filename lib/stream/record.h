/*
 * A record is the sealed ULPDU of one FPDU, and holds chunks. Its first `clear_length` bytes of
 * chunks are authenticated but not encrypted, so that a payload behind them can be sealed straight
 * from where it lies. doc/streams.md is the specification. No I/O.
 */
#pragma once

#include <assert.h>

#include <rte_byteorder.h>

#include "base/bytes.h"
#include "base/macros.h"
#include "flow/range_set.h"
#include "seal/aead.h"

#define RECORD_CONTENT_MAX 16384

enum record_kind {
	RECORD_RELIABLE,  /* numbered, acknowledged, and sent again if its path fails */
	RECORD_TRANSIENT, /* holds only an acknowledgement */
};

struct record_header {
	uint8_t version;
	uint8_t kind;
	uint8_t epoch; /* its low bits */
	uint8_t clear_length;
	rte_be32_t number; /* likewise */
} PACKED;
static_assert(sizeof(struct record_header) == 8, "wire format");

#define RECORD_OVERHEAD (sizeof(struct record_header) + AEAD_TAG_SIZE)

enum chunk_type {
	CHUNK_PADDING, /* to the end of the record */
	CHUNK_OPEN,    /* these three take their turn in a stream */
	CHUNK_SEGMENT,
	CHUNK_CLOSE,
	CHUNK_RESET, /* these act on arrival */
	CHUNK_CREDIT,
	CHUNK_ACK,
	CHUNK_TYPES,
};

struct chunk_header {
	uint8_t type;
	rte_be16_t length; /* of the body */
	rte_be32_t stream;
	rte_be32_t sequence;
} PACKED;
static_assert(sizeof(struct chunk_header) == 11, "wire format");

struct chunk {
	enum chunk_type type;
	uint32_t stream;
	uint32_t sequence;
	struct reader body;
};

struct epoch_key {
	struct aead *aead;
	uint64_t epoch;
};

/* Both directions of an association. */
struct records {
	struct secret secret;
	bool initiator;
	uint32_t epoch_records; /* how many a key seals */

	struct epoch_key sealing;
	uint32_t sealed_in_epoch;
	uint64_t next_number;

	struct epoch_key opening[2]; /* by the epoch's parity, since paths overtake each other */
	uint64_t newest_epoch;
	uint64_t received;	/* every record below this has come */
	struct range_set ahead; /* and these */
};

enum record_result {
	RECORD_NEW,
	RECORD_UNNUMBERED,
	RECORD_DUPLICATE,
	RECORD_FORGED,
};

void records_init(struct records *records, const struct secret *secret, bool initiator);
/* Also of zeroed records. */
void records_release(struct records *records);

/*
 * Completes the record at `ulpdu`, whose first `clear_length` bytes of content are in place behind
 * its header. The rest is at `plain`, which may be its own place. Returns the record's size.
 */
size_t record_seal(struct records *records, enum record_kind kind, uint8_t *ulpdu,
		   size_t clear_length, const uint8_t *plain, size_t length);
/* Points `chunks` into `content`, which holds rubbish if the record is forged. */
enum record_result record_open(struct records *records, const uint8_t *ulpdu, size_t length,
			       uint8_t content[RECORD_CONTENT_MAX], struct reader *chunks);

static inline void chunk_encode(uint8_t *at, enum chunk_type type, uint32_t stream,
				uint32_t sequence, size_t length)
{
	*(struct chunk_header *)at = (struct chunk_header){
		.type = type,
		.length = rte_cpu_to_be_16(length),
		.stream = rte_cpu_to_be_32(stream),
		.sequence = rte_cpu_to_be_32(sequence),
	};
}

/* Returns false after the last chunk, and marks `chunks` as failed at a malformed one. */
bool chunk_next(struct reader *chunks, struct chunk *chunk);

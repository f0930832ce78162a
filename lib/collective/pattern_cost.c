/* What a pattern costs, and how finely to cut the data for it. */
#include "base/time.h"
#include "collective/fold.h"
#include "collective/pattern.h"

/* What a round puts on the busiest link. It bounds the memory for relays and partial sums. */
#define ROUND_BYTES (UINT64_C(32) << 20)
/* Without those, it bounds only how long an old chart serves, and each round costs delay. */
#define LONG_ROUND_BYTES (8 * ROUND_BYTES)
#define PIECE_MIN 16000 /* fills a record */
#define PIECE_MAX (UINT64_C(256) * 1024)
#define FILL_SHARE 32  /* filling the pipeline should take at most one part in so many */
#define HOP_BYTES 8192 /* take about as long as a hop's delay and wake-up */

#define SENDER_BYTES 2048 /* and as the packets and wake-ups for one more peer */
#define CROWD_SHARE 16 /* senders into one link are not in step, and leave this part of it idle */
#define RING_FAN 2     /* but the two neighbours on a ring keep it full */

/* On the wire, for the prediction and the pace. */
#define FRAME_OVERHEAD 38  /* Ethernet's header, checksum, preamble and gap */
#define PACKET_HEADERS 52  /* IP, and TCP with timestamps */
#define RECORD_HEADERS 55  /* MPA, the seal, the chunk and DDP */
#define NOTICE_BYTES 68	   /* the record that announces a piece */
#define BYTES_PER_ACK 8000 /* one for each train, and one for the notice after it */

static uint64_t bytes_of(uint64_t load, uint64_t block_bytes)
{
	return (uint64_t)((__uint128_t)load * block_bytes / PATTERN_BLOCK);
}

uint64_t pattern_slice(const struct pattern *pattern, uint64_t left)
{
	uint64_t rounds = howmany(bytes_of(pattern->load, left),
				  pattern->needs_scratch ? ROUND_BYTES : LONG_ROUND_BYTES);

	return rounds > 1 ? MIN(left, roundup(left / rounds + 1, FOLD_ELEMENT_MAX)) : left;
}

uint64_t pattern_piece(const struct pattern *pattern, uint64_t slice)
{
	uint64_t piece = bytes_of(pattern->grain, slice) / FILL_SHARE / MAX(pattern->depth, 1);

	/* A switch may get a piece from all senders at once. */
	piece = MIN(piece, PIECE_MAX / MAX(pattern->fan, 1));
	return MAX(piece, PIECE_MIN) / PIECE_MIN * PIECE_MIN;
}

/* The last piece has the rest of its way to go when the busiest link is done. */
static uint64_t tail_bytes(const struct pattern *pattern, uint64_t bytes)
{
	return (MAX(pattern->depth, 1) - 1) *
	       MIN(pattern_piece(pattern, bytes), bytes_of(pattern->grain, bytes));
}

/* Each round waits for a grant, and for its last piece's hops. */
static uint64_t delays_of(const struct pattern *pattern, uint64_t bytes)
{
	return howmany(bytes, pattern_slice(pattern, bytes)) * (pattern->depth + 1);
}

static uint64_t cost_of(const struct pattern *pattern, uint64_t bytes, uint64_t delay_bytes)
{
	uint64_t load = bytes_of(pattern->load, bytes);
	uint64_t crowding = pattern->fan > RING_FAN ? load / CROWD_SHARE : 0;

	return load + crowding + tail_bytes(pattern, bytes) + pattern->fan * SENDER_BYTES +
	       delays_of(pattern, bytes) * (HOP_BYTES + delay_bytes);
}

const struct pattern *patterns_choose(const struct pattern patterns[PATTERN_KINDS], uint64_t bytes,
				      uint64_t delay_bytes)
{
	const struct pattern *best = patterns;

	for (const struct pattern *each = patterns + 1; each < patterns + PATTERN_KINDS; each++)
		if (each->branch_count > 0 &&
		    cost_of(each, bytes, delay_bytes) < cost_of(best, bytes, delay_bytes))
			best = each;
	return best;
}

static uint64_t data_wire_bytes(const struct chart *chart, uint64_t length)
{
	uint64_t payload = length + howmany(length, PIECE_MIN) * RECORD_HEADERS + NOTICE_BYTES;

	return payload +
	       howmany(payload, chart->mtu - PACKET_HEADERS) * (PACKET_HEADERS + FRAME_OVERHEAD);
}

static uint64_t ack_wire_bytes(uint64_t length)
{
	return howmany(length, BYTES_PER_ACK) * (PACKET_HEADERS + FRAME_OVERHEAD);
}

uint64_t piece_wire_bytes(const struct chart *chart, uint64_t length)
{
	return data_wire_bytes(chart, length) + ack_wire_bytes(length);
}

uint64_t pattern_predict_ns(const struct pattern *pattern, const struct chart *chart,
			    uint64_t bytes, uint64_t delay_ns)
{
	uint64_t piece = pattern_piece(pattern, bytes);
	double pieces = (double)(bytes_of(pattern->load, bytes) + tail_bytes(pattern, bytes)) /
			(double)piece;
	double wire_bytes = pieces * (double)data_wire_bytes(chart, piece) +
			    (double)ack_wire_bytes(bytes_of(pattern->counter, bytes));

	return chart->rate_bps > 0
		       ? (uint64_t)(wire_bytes * 8 * SECOND_NS / (double)chart->rate_bps) +
				 delays_of(pattern, bytes) * delay_ns
		       : 0;
}

/* FPDUs (RFC 5044 section 4): made in place, and found again in a stream of bytes. No I/O. */
#pragma once

#include "base/bytes.h"
#include "iwarp/fault.h"

#define MPA_LENGTH_SIZE 2
#define MPA_CRC_SIZE 4
#define MPA_MARKER_SIZE 4
#define MPA_MARKER_INTERVAL 512

/* One direction of a connection. */
struct mpa_framing {
	bool crc;
	bool markers;
	uint32_t position; /* of the next FPDU in the stream; it may wrap */
};

/* Set `framing`, and zero the rest. */
struct mpa_deframer {
	struct mpa_framing framing;
	enum iwarp_fault fault; /* once set, nothing more comes out */
	uint8_t *buffer;	/* an FPDU that came in pieces, or has markers */
	size_t capacity;
	size_t buffered;
};

/* The size of the next FPDU, if its ULPDU has `length` bytes. */
size_t mpa_frame_size(const struct mpa_framing *framing, size_t length);
/* The longest ULPDU whose FPDU, sent next, fits in `space`; 0 if none does. */
size_t mpa_frame_room(const struct mpa_framing *framing, size_t space);
/* Makes an FPDU around the ULPDU that is at `fpdu` + MPA_LENGTH_SIZE. Returns its size. */
size_t mpa_frame(struct mpa_framing *framing, uint8_t *fpdu, size_t length);

/*
 * Takes bytes from `input` up to the end of the next FPDU, and checks it. Returns false when the
 * input has run out, or `fault` is set. The ULPDU is valid until the next call, and lies in the
 * input itself if it came in one piece without markers.
 */
bool mpa_deframe(struct mpa_deframer *deframer, struct reader *input, struct reader *ulpdu);
void mpa_deframer_release(struct mpa_deframer *deframer);

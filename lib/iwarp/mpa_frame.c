#include "iwarp/mpa_frame.h"

#include <assert.h>
#include <isa-l/crc.h>
#include <rte_branch_prediction.h>
#include <rte_byteorder.h>
#include <string.h>

#include "base/memory.h"

#define ALIGNMENT 4
#define ULPDU_SEND_MAX 64768 /* RFC 5044 section 3: a marker can still point back that far */
#define BETWEEN_MARKERS (MPA_MARKER_INTERVAL - MPA_MARKER_SIZE)

/* RFC 5044 section 4.1 */
struct fpdu_header {
	rte_be16_t ulpdu_length;
} PACKED;
static_assert(sizeof(struct fpdu_header) == MPA_LENGTH_SIZE, "wire format");

struct fpdu_trailer {
	rte_le32_t crc; /* in iSCSI's byte order */
} PACKED;
static_assert(sizeof(struct fpdu_trailer) == MPA_CRC_SIZE, "wire format");

/* RFC 5044 section 4.2 */
struct marker {
	rte_be16_t reserved;
	rte_be16_t pointer;
} PACKED;
static_assert(sizeof(struct marker) == MPA_MARKER_SIZE, "wire format");

/* Of the next FPDU's bytes, how many come before a marker. */
static size_t first_marker(const struct mpa_framing *framing)
{
	return -framing->position % MPA_MARKER_INTERVAL;
}

/* A marker that falls between two FPDUs belongs to the second. */
static size_t header_offset(const struct mpa_framing *framing)
{
	return framing->markers && first_marker(framing) == 0 ? MPA_MARKER_SIZE : 0;
}

/* What a marker at `offset` in the next FPDU must say. */
static uint16_t marker_pointer(const struct mpa_framing *framing, size_t offset)
{
	return offset == 0 ? 0 : offset - header_offset(framing);
}

/* How many markers lie in the next `size` bytes, if they come every `interval`. */
static size_t count_markers(const struct mpa_framing *framing, size_t size, size_t interval)
{
	size_t first = first_marker(framing);

	return framing->markers && size > first ? howmany(size - first, interval) : 0;
}

static size_t padded_size(size_t length)
{
	return roundup(MPA_LENGTH_SIZE + length, ALIGNMENT);
}

static rte_le32_t crc_of(const uint8_t *fpdu, size_t size)
{
	return rte_cpu_to_le_32(~crc32_iscsi((uint8_t *)fpdu, (int)(size - MPA_CRC_SIZE), ~0U));
}

size_t mpa_frame_size(const struct mpa_framing *framing, size_t length)
{
	size_t size = padded_size(length) + MPA_CRC_SIZE;

	return size + count_markers(framing, size, BETWEEN_MARKERS) * MPA_MARKER_SIZE;
}

size_t mpa_frame_room(const struct mpa_framing *framing, size_t space)
{
	size_t overhead = MPA_LENGTH_SIZE + MPA_CRC_SIZE;

	space -= space % ALIGNMENT;
	overhead += count_markers(framing, space, MPA_MARKER_INTERVAL) * MPA_MARKER_SIZE;
	return space > overhead ? MIN(space - overhead, ULPDU_SEND_MAX) : 0;
}

/* Spreads `length` bytes out, from the end so that each moves once. */
static void insert_markers(const struct mpa_framing *framing, uint8_t *fpdu, size_t length)
{
	for (size_t i = count_markers(framing, length + MPA_CRC_SIZE, BETWEEN_MARKERS); i-- > 0;) {
		size_t from = first_marker(framing) + i * BETWEEN_MARKERS;
		size_t at = from + i * MPA_MARKER_SIZE;

		memmove(fpdu + at + MPA_MARKER_SIZE, fpdu + from, length - from);
		*(struct marker *)(fpdu + at) =
			(struct marker){.pointer = rte_cpu_to_be_16(marker_pointer(framing, at))};
		length = from;
	}
}

size_t mpa_frame(struct mpa_framing *framing, uint8_t *fpdu, size_t length)
{
	size_t size = mpa_frame_size(framing, length);

	((struct fpdu_header *)fpdu)->ulpdu_length = rte_cpu_to_be_16(length);
	/* The pad. What this clears beyond it is the CRC's place. */
	memset(fpdu + MPA_LENGTH_SIZE + length, 0, ALIGNMENT);
	if (unlikely(framing->markers))
		insert_markers(framing, fpdu, padded_size(length));
	((struct fpdu_trailer *)(fpdu + size - MPA_CRC_SIZE))->crc =
		framing->crc ? crc_of(fpdu, size) : 0;
	framing->position += size;
	return size;
}

/* Checks the markers, and leaves the FPDU without them in the buffer, where it may be already. */
static bool remove_markers(struct mpa_deframer *deframer, const uint8_t *fpdu, size_t size)
{
	size_t at = MIN(first_marker(&deframer->framing), size);
	size_t kept = at;

	RESERVE(deframer->buffer, deframer->capacity, size);
	memmove(deframer->buffer, fpdu, kept);
	for (; at < size; at += MPA_MARKER_INTERVAL) {
		uint16_t pointer = rte_be_to_cpu_16(((const struct marker *)(fpdu + at))->pointer);
		size_t length = MIN(size - at - MPA_MARKER_SIZE, BETWEEN_MARKERS);

		if (pointer - pointer % ALIGNMENT != marker_pointer(&deframer->framing, at))
			return false;
		memmove(deframer->buffer + kept, fpdu + at + MPA_MARKER_SIZE, length);
		kept += length;
	}
	return true;
}

static size_t ulpdu_length(const struct mpa_framing *framing, const uint8_t *fpdu)
{
	const struct fpdu_header *header = (const void *)(fpdu + header_offset(framing));

	return rte_be_to_cpu_16(header->ulpdu_length);
}

/* How many bytes the FPDU is known to need, given its first `have`. */
static size_t needed(const struct mpa_framing *framing, const uint8_t *fpdu, size_t have)
{
	size_t header_end = header_offset(framing) + MPA_LENGTH_SIZE;

	return have < header_end ? header_end
				 : mpa_frame_size(framing, ulpdu_length(framing, fpdu));
}

/* The next whole FPDU, or NULL. */
static const uint8_t *gather(struct mpa_deframer *deframer, struct reader *input, size_t *size)
{
	if (likely(deframer->buffered == 0)) {
		*size = needed(&deframer->framing, input->data, input->left);
		if (likely(*size <= input->left))
			return read_span(input, *size);
	}
	for (;;) {
		*size = needed(&deframer->framing, deframer->buffer, deframer->buffered);
		if (deframer->buffered == *size) {
			deframer->buffered = 0;
			return deframer->buffer;
		}

		size_t length = MIN(*size - deframer->buffered, input->left);

		if (length == 0)
			return NULL;
		RESERVE(deframer->buffer, deframer->capacity, *size);
		read_bytes(input, deframer->buffer + deframer->buffered, length);
		deframer->buffered += length;
	}
}

bool mpa_deframe(struct mpa_deframer *deframer, struct reader *input, struct reader *ulpdu)
{
	struct mpa_framing *framing = &deframer->framing;
	size_t size;
	const uint8_t *fpdu = deframer->fault == IWARP_OK ? gather(deframer, input, &size) : NULL;

	if (fpdu == NULL)
		return false;

	const struct fpdu_trailer *trailer = (const void *)(fpdu + size - MPA_CRC_SIZE);
	size_t length = ulpdu_length(framing, fpdu);

	if (unlikely(framing->crc && trailer->crc != crc_of(fpdu, size))) {
		deframer->fault = MPA_BAD_CRC;
		return false;
	}
	if (unlikely(framing->markers)) {
		if (!remove_markers(deframer, fpdu, size)) {
			deframer->fault = MPA_BAD_MARKER;
			return false;
		}
		fpdu = deframer->buffer;
	}
	framing->position += size;
	*ulpdu = reader_of(fpdu + MPA_LENGTH_SIZE, length);
	return true;
}

void mpa_deframer_release(struct mpa_deframer *deframer)
{
	free(deframer->buffer);
}

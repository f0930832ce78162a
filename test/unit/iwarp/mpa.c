/* MPA's start-up frames and framing, without a connection. */
#include <string.h>

#include "base/memory.h"
#include "iwarp/ddp.h"
#include "iwarp/mpa_frame.h"
#include "iwarp/mpa_startup.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#define FPDU_MAX 66100

/* Both of RFC 5044's examples are a Send of 24 zeros. */
static void assert_example(uint32_t position, uint32_t msn, const uint8_t *expected, size_t size)
{
	struct mpa_framing framing = {.crc = true, .markers = true, .position = position};
	struct mpa_deframer deframer = {.framing = framing};
	const struct ddp_segment send = {.opcode = RDMAP_SEND, .last = true, .msn = msn};
	uint8_t fpdu[64] = {0};
	size_t length = ddp_encode(&send, fpdu + MPA_LENGTH_SIZE) + 24;
	struct reader input = reader_of(expected, size);
	struct reader ulpdu;
	struct ddp_segment decoded;

	assert_int_equal(mpa_frame(&framing, fpdu, length), size);
	assert_memory_equal(fpdu, expected, size);

	assert_true(mpa_deframe(&deframer, &input, &ulpdu));
	assert_int_equal(ddp_decode(ulpdu.data, ulpdu.left, &decoded), IWARP_OK);
	assert_int_equal(decoded.msn, msn);
	assert_int_equal(decoded.length, 24);
	mpa_deframer_release(&deframer);
}

static void figures_5_and_6_come_out_byte_for_byte(void **state UNUSED)
{
	static const uint8_t figure_5[] = {
		[0x05] = 0x2a, 0x41, 0x43, [0x13] = 1, [0x30] = 0x52, 0x23, 0x99, 0x83,
	};
	static const uint8_t figure_6[] = {
		[0x01] = 0x2a, 0x41, 0x43, [0x0f] = 2, [0x17] = 0x14,
		[0x30] = 0x84, 0x92, 0x58, 0x98,
	};

	assert_example(0, 1, figure_5, sizeof(figure_5));
	assert_example(0x1ec, 2, figure_6, sizeof(figure_6));
}

static void the_room_is_the_longest_ulpdu_that_fits(void **state UNUSED)
{
	for (uint32_t step = 0; step < 2 * MPA_MARKER_INTERVAL; step += 4) {
		struct mpa_framing framing = {.markers = step < MPA_MARKER_INTERVAL,
					      .position = step};

		for (size_t space = 0; space < 1600; space++) {
			size_t room = mpa_frame_room(&framing, space);

			assert_true(room == 0 || mpa_frame_size(&framing, room) <= space);
			assert_true(mpa_frame_size(&framing, room + 1) > space);
		}
	}
}

/* Appends an FPDU of random bytes to `stream`, and its ULPDU to `sent`. */
static void append_fpdu(struct mpa_framing *framing, struct random *random, struct writer *stream,
			struct writer *sent)
{
	static uint8_t fpdu[FPDU_MAX];
	static const size_t limits[] = {8, 600, 600, 3000, 3000, 64769};
	size_t length = random_below(random, limits[random_below(random, ARRAY_SIZE(limits))]);

	random_fill(random, fpdu + MPA_LENGTH_SIZE, length);
	write_u16(sent, length);
	write_bytes(sent, fpdu + MPA_LENGTH_SIZE, length);
	write_bytes(stream, fpdu, mpa_frame(framing, fpdu, length));
}

/* Each piece is a heap block of its own, so that the sanitizer sees a read past it. */
static void deframe_in_pieces(struct mpa_deframer *deframer, struct random *random,
			      const struct writer *stream, struct writer *received)
{
	for (size_t at = 0; at < stream->length;) {
		size_t wanted = 1 + random_below(random, 1U << random_below(random, 15));
		size_t length = MIN(wanted, stream->length - at);
		uint8_t *piece = memory_copy(stream->data + at, length);
		struct reader input = reader_of(piece, length);
		struct reader ulpdu;

		while (mpa_deframe(deframer, &input, &ulpdu)) {
			write_u16(received, ulpdu.left);
			write_bytes(received, ulpdu.data, ulpdu.left);
		}
		free(piece);
		at += length;
	}
}

static void any_cutting_gives_the_same_ulpdus(void **state UNUSED)
{
	for (unsigned int seed = 0; seed < fixture_seeds(100); seed++) {
		struct random random = random_seeded(seed);
		/* The position wraps within the first few FPDUs. */
		struct mpa_framing framing = {.crc = seed & 1,
					      .markers = seed & 2,
					      .position =
						      -4 * (uint32_t)random_below(&random, 999)};
		struct mpa_deframer deframer = {.framing = framing};
		struct writer stream = {0}, sent = {0}, received = {0};

		for (int i = 0; i < 40; i++)
			append_fpdu(&framing, &random, &stream, &sent);
		deframe_in_pieces(&deframer, &random, &stream, &received);
		if (received.length != sent.length ||
		    memcmp(received.data, sent.data, sent.length) != 0)
			fail_msg("seed %u gave other ULPDUs", seed);
		mpa_deframer_release(&deframer);
		free(stream.data);
		free(sent.data);
		free(received.data);
	}
}

static void a_contiguous_fpdu_is_not_copied(void **state UNUSED)
{
	struct mpa_framing framing = {.crc = true};
	struct mpa_deframer deframer = {.framing = framing};
	uint8_t fpdu[128] = {0};
	struct reader input = reader_of(fpdu, mpa_frame(&framing, fpdu, 101));
	struct reader ulpdu;

	assert_true(mpa_deframe(&deframer, &input, &ulpdu));
	assert_ptr_equal(ulpdu.data, fpdu + MPA_LENGTH_SIZE);
	assert_null(deframer.buffer);
}

static enum iwarp_fault fault_with_bit_flipped(struct mpa_framing framing, size_t bit)
{
	static uint8_t stream[FPDU_MAX];
	struct mpa_deframer deframer = {.framing = framing};
	struct reader input = reader_of(stream, sizeof(stream));
	struct reader ulpdu;

	memset(stream, 0xa5, 1024);
	mpa_frame(&framing, stream, 601);
	stream[bit / 8] ^= 1U << (bit % 8);
	assert_false(mpa_deframe(&deframer, &input, &ulpdu));
	assert_false(mpa_deframe(&deframer, &input, &ulpdu));
	mpa_deframer_release(&deframer);
	return deframer.fault;
}

static void no_damaged_fpdu_comes_out(void **state UNUSED)
{
	for (int markers = 0; markers < 2; markers++) {
		struct mpa_framing framing = {.crc = true, .markers = markers};

		for (size_t bit = 0; bit < 8 * mpa_frame_size(&framing, 601); bit++)
			assert_int_equal(fault_with_bit_flipped(framing, bit), MPA_BAD_CRC);
	}
	assert_int_equal(fault_with_bit_flipped((struct mpa_framing){.markers = true}, 515 * 8 + 2),
			 MPA_BAD_MARKER);
}

static void a_request_has_the_bits_of_rfc_6581(void **state UNUSED)
{
	const struct mpa_startup request = {
		.crc = true,
		.enhanced = true,
		.peer_to_peer = true,
		.ready_types = MPA_READY_SEND | MPA_READY_READ,
		.ird = 0x123,
		.ord = 2,
		.private_length = 2,
		.private_data = "hi",
	};
	static const char expected[] = "MPA ID Req Frame\x50\x02\x00\x06\xc1\x23\x40\x02hi!";
	uint8_t frame[MPA_STARTUP_MAX];
	size_t length = mpa_startup_encode(&request, MPA_INITIATOR, frame);

	assert_int_equal(length, 26);
	assert_memory_equal(frame, expected, length);
	for (size_t cut = 0; cut < length; cut++) {
		struct mpa_startup_parser parser = {0};
		struct reader first = reader_of(expected, cut);
		struct reader rest = reader_of(expected + cut, length + 1 - cut);
		struct mpa_startup parsed;
		struct error error;

		assert_int_equal(mpa_startup_parse(&parser, MPA_INITIATOR, &first, &parsed, &error),
				 MPA_STARTUP_PARTIAL);
		assert_int_equal(mpa_startup_parse(&parser, MPA_INITIATOR, &rest, &parsed, &error),
				 MPA_STARTUP_WHOLE);
		assert_int_equal(rest.left, 1);
		assert_int_equal(mpa_startup_encode(&parsed, MPA_INITIATOR, frame), length);
		assert_memory_equal(frame, expected, length);
	}
}

static void a_bad_request_is_refused_with_its_cause(void **state UNUSED)
{
	static const struct {
		const char *bytes;
		size_t length;
		const char *cause;
	} cases[] = {
		{"GET /", 5, "not an MPA Request"},
		{"MPA ID Rep Frame\x00\x01\x00\x00", 20, "not an MPA Request"},
		{"MPA ID Req Frame\x00\x00\x00\x00", 20, "revision 0"},
		{"MPA ID Req Frame\x00\x03\x00\x00", 20, "revision 3"},
		{"MPA ID Req Frame\x00\x01\x02\x01", 20, "513 bytes"},
		{"MPA ID Req Frame\x10\x02\x00\x03", 20, "lacks its IRD"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mpa_startup_parser parser = {0};
		struct reader input = reader_of(cases[i].bytes, cases[i].length);
		struct mpa_startup parsed;
		struct error error;

		assert_in_range(mpa_startup_parse(&parser, MPA_INITIATOR, &input, &parsed, &error),
				MPA_STARTUP_FOREIGN, MPA_STARTUP_INVALID);
		assert_non_null(strstr(error.text, cases[i].cause));
	}
}

static void a_reply_follows_the_rules_of_negotiation(void **state UNUSED)
{
	struct mpa_startup wishes = {.ready_types = MPA_READY_ANY, .ird = 8, .ord = 8};
	struct mpa_startup request = {.crc = true, .enhanced = true, .ird = 3, .ord = 100};
	struct mpa_startup reply = mpa_startup_answer(&request, &wishes);

	assert_true(reply.crc && reply.enhanced && !reply.peer_to_peer);
	assert_int_equal(reply.ird, 8);
	assert_int_equal(reply.ord, 3);

	request.ird = request.ord = MPA_DEPTH_UNSTATED;
	request.peer_to_peer = true;
	request.ready_types = MPA_READY_SEND | MPA_READY_READ;
	reply = mpa_startup_answer(&request, &wishes);
	assert_true(reply.peer_to_peer);
	assert_int_equal(reply.ready_types, MPA_READY_READ);
	assert_int_equal(reply.ird, MPA_DEPTH_UNSTATED);
	assert_int_equal(reply.ord, MPA_DEPTH_UNSTATED);

	wishes.ready_types = MPA_READY_WRITE;
	assert_int_equal(mpa_startup_answer(&request, &wishes).ready_types, MPA_READY_WRITE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(figures_5_and_6_come_out_byte_for_byte),
		cmocka_unit_test(the_room_is_the_longest_ulpdu_that_fits),
		cmocka_unit_test(any_cutting_gives_the_same_ulpdus),
		cmocka_unit_test(a_contiguous_fpdu_is_not_copied),
		cmocka_unit_test(no_damaged_fpdu_comes_out),
		cmocka_unit_test(a_request_has_the_bits_of_rfc_6581),
		cmocka_unit_test(a_bad_request_is_refused_with_its_cause),
		cmocka_unit_test(a_reply_follows_the_rules_of_negotiation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* What a peer that breaks the protocol gets, and what it can reach. */
#include <string.h>

#include "test/support/iwarp_scene.h"
#include "test/support/test.h"

/* An initiator that sends whatever the test makes up. */
struct rogue {
	struct mpa *mpa;
	bool started;
	bool was_reset;
	bool skips_responses;
	size_t responded; /* bytes */
	uint8_t terminate[RDMAP_TERMINATE_MAX];
	size_t length;
};

static void rogue_started(void *context, const struct mpa_startup *peer UNUSED)
{
	((struct rogue *)context)->started = true;
}

static void rogue_received(void *context, const uint8_t *ulpdu, size_t length)
{
	struct rogue *rogue = context;

	if (rogue->skips_responses && (ulpdu[1] & 0x0f) == RDMAP_READ_RESPONSE) {
		rogue->responded += length - DDP_TAGGED_HEADER_SIZE;
		return;
	}
	assert_int_equal(rogue->length, 0);
	assert_in_range(length, 1, sizeof(rogue->terminate));
	memcpy(rogue->terminate, ulpdu, length);
	rogue->length = length;
}

static void rogue_writable(void *context UNUSED)
{
}

static void rogue_closed(void *context, const char *cause)
{
	struct rogue *rogue = context;

	rogue->was_reset = cause != NULL;
	rogue->mpa = NULL;
}

/* Returns the responder's end. */
static struct scene_end *rogue_connect(struct rogue *rogue, struct scene *scene,
				       const struct mpa_startup *request)
{
	static const struct mpa_handlers handlers = {rogue_started, rogue_received, rogue_writable,
						     NULL, rogue_closed};
	const struct tcp_address to = scene_address(scene);
	struct scene_end *victim = &scene->accepted[scene->accepted_count];

	*rogue = (struct rogue){0};
	rogue->mpa = mpa_connect(scene->fixture->hosts[0].net, scene->tcps[0], &to, request,
				 &handlers, rogue);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue->started, SECOND_NS));
	return victim;
}

enum target {
	UNKNOWN,
	READABLE,
	WRITABLE,
};

struct offence {
	uint16_t code;
	size_t quoted; /* bytes of headers in the Terminate */
	struct ddp_segment segment;
	enum target target;
	size_t buffer_size; /* 0: none is posted */
	size_t flip_at;	    /* a byte of the header, and */
	uint8_t flip;	    /* the bits of it to change */
	bool bad_crc;
	bool twice;
};

#define WRITE(at, bytes)                                                               \
	{                                                                              \
		.opcode = RDMAP_WRITE, .last = true, .offset = (at), .length = (bytes) \
	}
#define SEND(kind, number, at, bytes)                                                              \
	{                                                                                          \
		.opcode = (kind), .last = true, .msn = (number), .offset = (at), .length = (bytes) \
	}
#define READ(at, bytes)                                                         \
	{                                                                       \
		.opcode = RDMAP_READ_REQUEST, .last = true, .msn = 1, .read = { \
			.source_offset = (at),                                  \
			.length = (bytes)                                       \
		}                                                               \
	}

/* Regions have 100 bytes. The codes are copied from the RFCs, not from the table under test. */
static const struct offence offences[] = {
	{0x2002, 0, WRITE(0, 10), WRITABLE, .bad_crc = true},
	{0x1100, 14, WRITE(0, 10), .target = UNKNOWN},
	{0x1100, 14, WRITE(0, 10), .target = READABLE},
	{0x1101, 14, WRITE(91, 10), .target = WRITABLE},
	{0x1103, 14, WRITE(UINT64_MAX - 4, 10), .target = WRITABLE},
	{0x1104, 14, WRITE(0, 10), WRITABLE, .flip = 0x03},
	{0x1201, 18, SEND(RDMAP_SEND, 1, 0, 10), .buffer_size = 10, .flip_at = 9, .flip = 3},
	{0x1202, 18, SEND(RDMAP_SEND, 1, 0, 10), .buffer_size = 0},
	{0x1203, 18, SEND(RDMAP_SEND, 0, 0, 10), .buffer_size = 10},
	{0x1204, 18, SEND(RDMAP_SEND, 1, 11, 1), .buffer_size = 10},
	{0x1205, 18, SEND(RDMAP_SEND, 1, 0, 11), .buffer_size = 10},
	{0x1206, 18, SEND(RDMAP_SEND, 1, 0, 10), .buffer_size = 10, .flip = 0x01},
	{0x1202, 18, READ(0, 10), READABLE, .twice = true},
	{0x0100, 46, READ(0, 10), .target = UNKNOWN},
	{0x0101, 46, READ(91, 10), .target = READABLE},
	{0x0102, 46, READ(0, 10), .target = WRITABLE},
	{0x0104, 46, READ(UINT64_MAX - 4, 10), .target = READABLE},
	{0x0109, 18, SEND(RDMAP_SEND_INVALIDATE, 1, 0, 10), UNKNOWN, .buffer_size = 10},
	{0x0109, 18, SEND(RDMAP_SEND_INVALIDATE, 1, 0, 10), WRITABLE, .buffer_size = 10},
	{0x0205, 14, WRITE(0, 10), WRITABLE, .flip_at = 1, .flip = 0xc0},
	{0x0206, 14, WRITE(0, 10), WRITABLE, .flip_at = 1, .flip = 0x08},
	{0x0206, 14, WRITE(0, 10), WRITABLE, .flip_at = 1, .flip = RDMAP_READ_RESPONSE},
};

static const struct offence harmless = {.segment = WRITE(0, 0)};

/* Leaves the header of the last segment in `header`. */
static void offend(struct rogue *rogue, const struct offence *offence, uint32_t stag,
		   uint8_t header[DDP_HEADER_MAX])
{
	struct ddp_segment segment = offence->segment;
	struct mpa_train train;
	size_t room;

	segment.stag = segment.read.source_stag = stag;
	assert_true(mpa_train_start(&train, rogue->mpa, 200));
	for (int i = 0; i <= offence->twice; i++, segment.msn++) {
		uint8_t *ulpdu = mpa_train_next(&train, 100, &room);
		size_t length = ddp_encode(&segment, ulpdu);

		memset(ulpdu + length, 0, DDP_HEADER_MAX);
		ulpdu[offence->flip_at] ^= offence->flip;
		memcpy(header, ulpdu, DDP_HEADER_MAX);
		mpa_train_add(&train, length + segment.length);
	}
	rte_pktmbuf_mtod(train.mbuf, uint8_t *)[train.mbuf->data_len - 1] ^= offence->bad_crc;
	mpa_send(rogue->mpa, train.mbuf);
}

static void assert_terminate(const struct rogue *rogue, const struct offence *offence,
			     const uint8_t *header)
{
	static const uint8_t start[] = {0x41, 0x47, [9] = 2, [13] = 1, [17] = 0};
	struct reader reader = reader_of(rogue->terminate, rogue->length);

	assert_false(rogue->was_reset);
	assert_true(rogue->length > sizeof(start));
	assert_memory_equal(read_span(&reader, sizeof(start)), start, sizeof(start));
	assert_int_equal(read_u16(&reader), offence->code);
	assert_int_equal(read_u16(&reader), offence->quoted == 0    ? 0
					    : offence->quoted == 46 ? 0xe000
								    : 0xc000);
	if (offence->quoted > 0) {
		assert_int_equal(read_u16(&reader), ddp_header_size(offence->segment.opcode) +
							    offence->segment.length);
		assert_memory_equal(read_span(&reader, offence->quoted), header, offence->quoted);
	}
	assert_true(reader_done(&reader));
}

static void each_offence_gets_its_terminate_and_harms_nothing(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct scene_end client;
	struct scene_end *bystander = scene_connect(scene, &client, scene_startup);
	uint8_t memory[300];
	uint32_t stags[] = {
		[UNKNOWN] = stag_register(iwarp_stags(bystander->iwarp), memory, 100,
					  STAG_READ | STAG_WRITE | STAG_INVALIDATE),
		[WRITABLE] = 0,
	};

	memset(memory, SCENE_UNTOUCHED, sizeof(memory));
	for (size_t i = 0; i < ARRAY_SIZE(offences); i++) {
		struct rogue rogue;
		struct scene_end *victim = rogue_connect(&rogue, scene, &scene_startup);
		uint8_t header[DDP_HEADER_MAX];

		offend(&rogue, &harmless, 0, header);
		stags[READABLE] =
			stag_register(iwarp_stags(victim->iwarp), memory + 100, 100, STAG_READ);
		stags[WRITABLE] =
			stag_register(iwarp_stags(victim->iwarp), memory + 100, 100, STAG_WRITE);
		if (offences[i].buffer_size > 0)
			iwarp_post_buffer(victim->iwarp, memory + 100, offences[i].buffer_size);
		offend(&rogue, &offences[i], stags[offences[i].target], header);
		assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.mpa == NULL, SECOND_NS));
		assert_terminate(&rogue, &offences[i], header);
		assert_holds(victim->cause.text, "the peer broke the protocol");
		for (size_t at = 0; at < sizeof(memory); at++)
			assert_int_equal(memory[at], SCENE_UNTOUCHED);
		scene_transfer(scene, &client, bystander, RDMAP_WRITE, 5000);
	}
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void a_responder_sends_no_fpdu_before_it_has_had_a_good_one(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rogue rogue;
	struct scene_end *victim = rogue_connect(&rogue, scene, &scene_startup);
	uint8_t header[DDP_HEADER_MAX];

	offend(&rogue, &(struct offence){.segment = WRITE(0, 0), .bad_crc = true}, 0, header);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.mpa == NULL, SECOND_NS));
	assert_int_equal(rogue.length, 0);
	assert_holds(victim->cause.text, "bad CRC");
	scene_free(scene);
}

static void a_fault_of_mpa_quotes_nothing(void **state UNUSED)
{
	static const struct offence unready = {0x2007, 0, .segment = WRITE(0, 0)};
	struct scene *scene = scene_new(1);
	struct mpa_startup request = scene_startup;
	struct rogue rogue;
	uint8_t header[DDP_HEADER_MAX];

	request.peer_to_peer = true;
	request.ready_types = scene->wishes.ready_types = MPA_READY_SEND;
	rogue_connect(&rogue, scene, &request);
	offend(&rogue, &unready, 0, header);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.mpa == NULL, SECOND_NS));
	assert_terminate(&rogue, &unready, header);
	scene_free(scene);
}

static void a_read_that_loses_its_source_is_quoted_as_far_as_it_came(void **state UNUSED)
{
	static const struct offence read = {0x0100, 46, .segment = READ(0, SCENE_BYTES)};
	struct scene *scene = scene_new(1);
	struct rogue rogue;
	struct stag_table *stags = iwarp_stags(rogue_connect(&rogue, scene, &scene_startup)->iwarp);
	struct ddp_segment rest = read.segment;
	uint8_t header[DDP_HEADER_MAX];

	rest.read.source_stag = stag_register(stags, scene->source, SCENE_BYTES, STAG_READ);
	rogue.skips_responses = true;
	offend(&rogue, &read, rest.read.source_stag, header);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.responded > 0, SECOND_NS));
	stag_deregister(stags, rest.read.source_stag);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.mpa == NULL, SECOND_NS));
	rest.read.source_offset = rest.read.sink_offset = rogue.responded;
	rest.read.length -= rogue.responded;
	ddp_encode(&rest, header);
	assert_terminate(&rogue, &read, header);
	scene_free(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_offence_gets_its_terminate_and_harms_nothing),
		cmocka_unit_test(a_responder_sends_no_fpdu_before_it_has_had_a_good_one),
		cmocka_unit_test(a_fault_of_mpa_quotes_nothing),
		cmocka_unit_test(a_read_that_loses_its_source_is_quoted_as_far_as_it_came),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Two RDMAP endpoints, whose segments the test carries. */
#include "iwarp/rdmap.h"

#include <string.h>

#include "base/memory.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#define ROOM 120
#define SIZE_MAX_TESTED (3 * ROOM)
#define SEGMENTS_MAX 64
#define UNTOUCHED 0xee

struct pair {
	struct random random;
	struct rdmap near;
	struct rdmap far;
	uint8_t source[SIZE_MAX_TESTED];
	uint8_t sink[SIZE_MAX_TESTED + 1];
	struct rdmap_message message; /* the last, with its bytes copied to `sink` */
	unsigned int message_count;
};

static void pair_init(struct pair *pair, uint64_t seed)
{
	*pair = (struct pair){.random = random_seeded(seed)};
	rdmap_init(&pair->near, &pair->random);
	rdmap_init(&pair->far, &pair->random);
	random_fill(&pair->random, pair->source, sizeof(pair->source));
	memset(pair->sink, UNTOUCHED, sizeof(pair->sink));
}

static void pair_release(struct pair *pair)
{
	rdmap_release(&pair->near);
	rdmap_release(&pair->far);
}

/* Carries all that `from` has to send. If `shuffled`, some segments are placed early, last first.
 */
static unsigned int carry(struct pair *pair, struct rdmap *from, struct rdmap *to, bool shuffled)
{
	static uint8_t ulpdus[SEGMENTS_MAX][ROOM];
	static struct ddp_segment segments[SEGMENTS_MAX];
	struct rdmap_output output;
	unsigned int count = 0;

	for (; rdmap_next(from, ulpdus[count], ROOM, &output); count++) {
		memmove(ulpdus[count] + output.header_length, output.payload, output.length);
		assert_int_equal(ddp_decode(ulpdus[count], output.header_length + output.length,
					    &segments[count]),
				 IWARP_OK);
	}
	for (unsigned int i = count; shuffled && i-- > 0;) {
		if (random_below(&pair->random, 3) == 0)
			continue;
		assert_int_equal(rdmap_place(to, &segments[i]), IWARP_OK);
		memset(ulpdus[i], 0, ROOM);
	}
	for (unsigned int i = 0; i < count; i++) {
		struct rdmap_message message;

		assert_int_equal(rdmap_receive(to, &segments[i], &message), IWARP_OK);
		if (!message.arrived)
			continue;
		memmove(pair->sink, message.data, message.length);
		free(message.heap);
		pair->message = message;
		pair->message_count++;
	}
	return count;
}

static void transfer(struct pair *pair, enum rdmap_opcode opcode, size_t size, bool shuffled)
{
	size_t cut = random_below(&pair->random, size + 1);
	const struct iovec parts[] = {
		{pair->source, cut}, {NULL, 0}, {pair->source + cut, size - cut}};
	const struct iovec sink = {pair->sink, size};
	struct rdmap_work work = {.opcode = opcode, .parts = parts, .part_count = 3};
	unsigned int messages = pair->message_count;

	memset(pair->sink, UNTOUCHED, sizeof(pair->sink));
	if (opcode == RDMAP_WRITE)
		work.stag = stag_register(&pair->far.stags, pair->sink, size, STAG_WRITE);
	if (opcode == RDMAP_READ_REQUEST) {
		work.stag = stag_register(&pair->far.stags, pair->source, size, STAG_READ);
		work.parts = &sink;
		work.part_count = 1;
	}
	if (opcode == RDMAP_SEND && pair->far.heap_max == 0)
		rdmap_post_buffer(&pair->far, pair->sink, size);
	rdmap_post(&pair->near, &work);
	carry(pair, &pair->near, &pair->far, shuffled);
	carry(pair, &pair->far, &pair->near, shuffled);
	assert_ptr_equal(rdmap_completed(&pair->near), &work);
	assert_memory_equal(pair->sink, pair->source, size);
	assert_int_equal(pair->sink[size], UNTOUCHED);
	assert_int_equal(pair->message_count - messages, opcode == RDMAP_SEND);
	if (opcode == RDMAP_SEND)
		assert_int_equal(pair->message.length, size);
	stag_deregister(&pair->far.stags, work.stag);
}

static void every_size_arrives_in_any_order_while_msns_wrap(void **state UNUSED)
{
	for (unsigned int seed = 0; seed < fixture_seeds(8); seed++) {
		struct pair pair;

		pair_init(&pair, seed);
		pair.far.heap_max = seed & 1 ? SIZE_MAX_TESTED : 0;
		for (int queue = 0; queue < DDP_QUEUE_COUNT; queue++)
			pair.near.send_msn[queue] = pair.far.receive_msn[queue] = UINT32_MAX - 200;
		for (size_t size = 0; size <= SIZE_MAX_TESTED; size++) {
			transfer(&pair, RDMAP_SEND, size, seed & 2);
			transfer(&pair, RDMAP_WRITE, size, seed & 2);
			transfer(&pair, RDMAP_READ_REQUEST, size, seed & 2);
		}
		assert_null(pair.near.stags.regions);
		pair_release(&pair);
	}
}

static void a_send_solicits_and_invalidates_as_its_opcode_says(void **state UNUSED)
{
	for (unsigned int form = 0; form < 4; form++) {
		struct pair pair;
		uint8_t *memory;

		pair_init(&pair, form);

		uint32_t stag =
			stag_register(&pair.far.stags, pair.sink, 1, STAG_WRITE | STAG_INVALIDATE);
		const struct iovec part = {pair.source, sizeof(pair.source)};
		struct rdmap_work work = {
			.opcode = RDMAP_SEND + form, .parts = &part, .part_count = 1, .stag = stag};

		rdmap_post_buffer(&pair.far, pair.sink, sizeof(pair.sink));
		rdmap_post(&pair.near, &work);
		carry(&pair, &pair.near, &pair.far, true);
		assert_true(pair.message.arrived);
		assert_int_equal(pair.message.solicited, form >= 2);
		assert_int_equal(pair.message.invalidated, form & 1 ? stag : 0);
		assert_int_equal(stag_resolve(&pair.far.stags, stag, 0, 1, STAG_WRITE, &memory),
				 form & 1 ? DDP_INVALID_STAG : IWARP_OK);
		pair_release(&pair);
	}
}

static void work_completes_in_order_and_reads_keep_to_the_ord(void **state UNUSED)
{
	struct rdmap_work works[] = {
		{.opcode = RDMAP_READ_REQUEST}, {.opcode = RDMAP_WRITE},
		{.opcode = RDMAP_READ_REQUEST}, {.opcode = RDMAP_READ_REQUEST},
		{.opcode = RDMAP_WRITE},
	};
	struct pair pair;

	pair_init(&pair, 1);
	pair.near.ord = pair.far.ird = 2;
	for (size_t i = 0; i < ARRAY_SIZE(works); i++)
		rdmap_post(&pair.near, &works[i]);
	assert_int_equal(carry(&pair, &pair.near, &pair.far, false), 3);
	assert_null(rdmap_completed(&pair.near));
	assert_int_equal(carry(&pair, &pair.far, &pair.near, false), 2);
	for (size_t i = 0; i < 3; i++)
		assert_ptr_equal(rdmap_completed(&pair.near), &works[i]);
	assert_int_equal(carry(&pair, &pair.near, &pair.far, false), 2);
	assert_null(rdmap_completed(&pair.near));
	assert_ptr_equal(rdmap_cancel(&pair.near), &works[3]);
	assert_ptr_equal(rdmap_cancel(&pair.near), &works[4]);
	assert_null(rdmap_cancel(&pair.near));
	pair_release(&pair);
}

static void a_source_that_is_withdrawn_is_not_read_again(void **state UNUSED)
{
	struct pair pair;
	struct rdmap_output output;
	uint8_t ulpdu[ROOM];

	pair_init(&pair, 1);

	const struct iovec sink = {pair.sink, sizeof(pair.source)};
	struct rdmap_work read = {
		.opcode = RDMAP_READ_REQUEST,
		.parts = &sink,
		.part_count = 1,
		.stag = stag_register(&pair.far.stags, pair.source, sink.iov_len, STAG_READ),
	};

	rdmap_post(&pair.near, &read);
	carry(&pair, &pair.near, &pair.far, false);
	assert_true(rdmap_next(&pair.far, ulpdu, ROOM, &output));
	stag_deregister(&pair.far.stags, read.stag);
	assert_false(rdmap_next(&pair.far, ulpdu, ROOM, &output));
	assert_int_equal(pair.far.fault, RDMAP_INVALID_STAG);
	pair_release(&pair);
}

static void a_response_that_leaves_a_gap_completes_no_read(void **state UNUSED)
{
	static const struct {
		uint64_t offset;
		size_t length;
		enum iwarp_fault fault;
	} cases[] = {
		{0, 9, RDMAP_MALFORMED}, {1, 9, DDP_OUT_OF_BOUNDS}, {0, 11, DDP_OUT_OF_BOUNDS}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pair pair;
		const struct iovec sink = {pair.sink, 10};
		struct rdmap_work read = {
			.opcode = RDMAP_READ_REQUEST, .parts = &sink, .part_count = 1};
		struct rdmap_message message;
		struct rdmap_output output;
		uint8_t ulpdu[ROOM];

		pair_init(&pair, i);
		rdmap_post(&pair.near, &read);
		assert_true(rdmap_next(&pair.near, ulpdu, ROOM, &output));

		const struct ddp_segment response = {
			.opcode = RDMAP_READ_RESPONSE,
			.last = true,
			.stag = read.sink_stag,
			.offset = cases[i].offset,
			.payload = pair.source,
			.length = cases[i].length,
		};

		assert_int_equal(rdmap_receive(&pair.near, &response, &message), cases[i].fault);
		assert_null(rdmap_completed(&pair.near));
		assert_int_equal(pair.sink[10], UNTOUCHED);
		pair_release(&pair);
	}
}

static void a_send_on_the_heap_has_no_gap_and_keeps_to_the_limit(void **state UNUSED)
{
	static const struct {
		uint64_t offset;
		size_t length;
		enum iwarp_fault fault;
	} cases[] = {{1, 9, DDP_BAD_MESSAGE_OFFSET},
		     {0, 101, DDP_TOO_LONG},
		     {UINT32_MAX, 1, DDP_BAD_MESSAGE_OFFSET}};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct pair pair;
		struct rdmap_message message;
		const struct ddp_segment send = {
			.opcode = RDMAP_SEND,
			.last = true,
			.msn = 1,
			.offset = cases[i].offset,
			.payload = pair.source,
			.length = cases[i].length,
		};

		pair_init(&pair, i);
		pair.far.heap_max = 100;
		assert_int_equal(rdmap_receive(&pair.far, &send, &message), cases[i].fault);
		assert_false(message.arrived);
		pair_release(&pair);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_size_arrives_in_any_order_while_msns_wrap),
		cmocka_unit_test(a_send_solicits_and_invalidates_as_its_opcode_says),
		cmocka_unit_test(work_completes_in_order_and_reads_keep_to_the_ord),
		cmocka_unit_test(a_source_that_is_withdrawn_is_not_read_again),
		cmocka_unit_test(a_response_that_leaves_a_gap_completes_no_read),
		cmocka_unit_test(a_send_on_the_heap_has_no_gap_and_keeps_to_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

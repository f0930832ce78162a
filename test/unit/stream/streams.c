/* What a stream's user sees. */
#include <malloc.h>

#include "base/memory.h"
#include "stream/stream_private.h"
#include "support/talk.h"
#include "support/test.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

static void exchange(struct fixture_config config, struct talker model)
{
	struct talk *talk = talk_new(config);

	talk->model = model;

	struct talker *near = talk_open(talk, 0, "n2", 1, model);
	struct talker *far = talk_accepted(talk, 1);

	TALK_AWAIT(talk, near->received == model.to_send && far->received == model.to_send,
		   SECOND_NS);
	assert_string_equal(stream_peer(far->stream), "n1");
	talk_free(talk);
}

static void messages_of_any_size_cross_both_ways_on_any_port(void **state UNUSED)
{
	static const struct fixture_config configs[] = {
		{.seed = 1},  {.hosted = true},		 {.no_offloads = true},
		{.mtu = 576}, {.mtu = 9000, .rails = 2}, {.lcores = 2, .rails = 2},
	};

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++)
		exchange(configs[i], (struct talker){.to_send = 60, .size_limit = MIB});
	exchange(configs[0], (struct talker){.to_send = 20000, .size_limit = 4 * KIB});
	exchange(configs[0], (struct talker){.to_send = 6, .size = MIB, .ignores_room = true});
}

static void a_close_delivers_everything_first(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.rails = 2});
	struct talker model = {
		.to_send = 100, .size = 64 * KIB, .ignores_room = true, .closes = true};

	talk->model.size = model.size;
	talk_open(talk, 0, "n2", 0, model);

	struct talker *far = talk_accepted(talk, 1);

	TALK_AWAIT(talk, far->stream == NULL, SECOND_NS);
	assert_null(far->cause);
	assert_int_equal(far->received, model.to_send);

	/* Both ends close at once, each with more than its credit still to send. */
	talk->model = model;
	talk_open(talk, 0, "n2", 0, model);
	fixture_run(talk->fixture, SECOND_NS);
	for (unsigned int host = 0; host < 2; host++) {
		const struct association *association = talk->hosts[host][0].streams->associations;

		assert_null(association->by_id);
		assert_int_equal(association->retained_bytes, 0);
		assert_false(timer_is_set(&association->tick));
	}
	talk_free(talk);
}

static void await_cause(struct talk *talk, const struct talker *talker, const char *cause,
			uint64_t limit_ns)
{
	TALK_AWAIT(talk, talker->stream == NULL, limit_ns);
	assert_non_null(talker->cause);
	if (strstr(talker->cause, cause) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", talker->cause, cause);
}

static void a_refused_stream_is_told_why(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});

	stream_abort(talk_accepted(talk, 1)->stream, "the disk is full");
	await_cause(talk, near, "the disk is full", MILLISECOND_NS);
	await_cause(talk, talk_open(talk, 0, "n9", 0, (struct talker){0}), "n9 is not a neighbour",
		    1);
	streams_serve(talk->hosts[1][0].streams, SERVICE_PERF, NULL, NULL);
	await_cause(talk, talk_open(talk, 0, "n2", 0, (struct talker){0}), "n2 does not offer",
		    MILLISECOND_NS);
	talk_free(talk);
}

static void a_second_stream_costs_no_round_trip(void **state UNUSED)
{
	const uint64_t delay_ns = MILLISECOND_NS;
	struct talk *talk = talk_new((struct fixture_config){.link.delay_ns = delay_ns});
	struct talker model = {.to_send = 1, .size = 64};

	talk->model.size = model.size;
	talk_open(talk, 0, "n2", 0, model);
	talk_open(talk, 1, "n1", 0, model);
	talk_accepted(talk, 2);
	fixture_run(talk->fixture, SECOND_NS);
	for (unsigned int host = 0; host < 2; host++) {
		talk_open(talk, host, host == 0 ? "n2" : "n1", 0, model);
		fixture_run(talk->fixture, delay_ns + delay_ns / 2);
		assert_int_equal(talk->accepted_count, 3 + host);
		assert_int_equal(talk->accepted[2 + host]->received, 1);
	}
	talk_free(talk);
}

static void small_messages_share_packets(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});

	talk->model.size = 64;
	talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 10000, .size = 64});

	struct talker *far = talk_accepted(talk, 1);

	TALK_AWAIT(talk, far->received == 10000, SECOND_NS);
	assert_in_range(wire_counts(talk_port(talk, 0, 0))->sent_packets, 1, 10000 / 12);
	talk_free(talk);
}

static void a_stalled_reader_holds_up_no_other_stream(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	struct talker model = {.to_send = 200, .size = 64 * KIB};

	talk->model.size = model.size;

	struct talker *stalled = talk_open(talk, 0, "n2", 0, model);
	struct talker *reader = talk_accepted(talk, 1);

	stream_pause(reader->stream, true);
	fixture_run(talk->fixture, 20 * SECOND_NS);
	assert_in_range(stalled->sent * model.size, STREAM_WINDOW / 2, STREAM_WINDOW + model.size);
	talk_open(talk, 0, "n2", 0, model);

	struct talker *other = talk_accepted(talk, 2);

	TALK_AWAIT(talk, other->received == model.to_send, 20 * MILLISECOND_NS);
	assert_int_equal(reader->received, 0);
	stream_pause(reader->stream, false);
	TALK_AWAIT(talk, reader->received == model.to_send, 20 * MILLISECOND_NS);
	talk_free(talk);
}

static void priorities_order_streams_and_equals_share(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.link.rate_bps = 1000000000});
	struct talker bulk = {.to_send = UINT64_MAX, .size = 256 * KIB};

	talk->model.size = bulk.size;
	for (int i = 0; i < 2; i++)
		stream_set_priority(talk_open(talk, 0, "n2", 0, bulk)->stream, STREAM_BULK);
	fixture_run(talk->fixture, 100 * MILLISECOND_NS);
	assert_in_range(talk->accepted[0]->received, 18, 28);
	assert_in_range(talk->accepted[1]->received, 18, 28);

	talk->model = (struct talker){.size = 64, .echoes = true};

	struct talker *ping = talk_open(talk, 0, "n2", 0, (struct talker){.size = 64});

	stream_set_priority(ping->stream, STREAM_URGENT);
	for (int i = 0; i < 50; i++) {
		ping->to_send++;
		talker_send(ping);
		TALK_AWAIT(talk, ping->received == ping->to_send, 800 * MICROSECOND_NS);
	}
	talk_free(talk);
}

static void writes_and_reads_keep_their_order_across_paths(void **state UNUSED)
{
	static const size_t sizes[] = {0, 1, 1300, 1400, 5000, 300 * KIB, 6 * MIB};
	const size_t most = 6 * MIB;
	struct talk *talk = talk_new((struct fixture_config){.rails = 3});
	uint8_t *source = memory_raw(most), *region = memory_raw(most + 1),
		*sink = memory_raw(most);

	wire_link(talk_port(talk, 1, 1))->delay_ns = 200 * MICROSECOND_NS;
	wire_link(talk_port(talk, 0, 2))->loss = 0.01;
	talk->model.size = 1;

	struct talker *near =
		talk_open(talk, 0, "n2", 0, (struct talker){.size = 1, .ignores_room = true});
	struct talker *far = talk_accepted(talk, 1);
	uint32_t stag = stream_register(far->stream, region, most + 1, STAG_READ | STAG_WRITE);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		random_fill(&talk->fixture->random, source, sizes[i]);
		stream_write(near->stream, source, sizes[i], stag, 1);
		stream_read(near->stream, sink, sizes[i], stag, 1);
		near->to_send++;
		talker_send(near);
		TALK_AWAIT(talk, far->received == i + 1, SECOND_NS);
		assert_true(memcmp(region + 1, source, sizes[i]) == 0);
		TALK_AWAIT(talk, near->completions == 2 * (i + 1), SECOND_NS);
		assert_true(memcmp(sink, source, sizes[i]) == 0);
	}
	near->completions = 0;
	for (size_t i = 0; i < 1000; i++)
		stream_read(near->stream, sink + i, 1, stag, 1000 - i);
	TALK_AWAIT(talk, near->completions == 1000, SECOND_NS);
	for (size_t i = 0; i < 1000; i++)
		assert_int_equal(sink[i], region[1000 - i]);
	talk_free(talk);
	free(source);
	free(region);
	free(sink);
}

static void a_forbidden_access_closes_only_its_stream(void **state UNUSED)
{
	static const struct {
		unsigned int rights;
		uint64_t offset;
		uint32_t stag_error;
		const char *cause;
	} cases[] = {
		{STAG_WRITE, 1, 0, "bounds"},
		{STAG_READ, 0, 0, "invalid STag"},
		{STAG_WRITE, 0, 1, "invalid STag"},
	};
	struct talk *talk = talk_new((struct fixture_config){0});
	struct talker *bystander = talk_open(talk, 0, "n2", 0, (struct talker){0});
	uint8_t region[8] = {0};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});
		struct talker *far = talk_accepted(talk, i + 2);
		uint32_t stag = stream_register(far->stream, region, 4, cases[i].rights);

		stream_write(near->stream, "text", 4, stag ^ cases[i].stag_error, cases[i].offset);
		await_cause(talk, far, cases[i].cause, MILLISECOND_NS);
		await_cause(talk, near, cases[i].cause, MILLISECOND_NS);
		assert_memory_equal(region, (uint8_t[8]){0}, sizeof(region));
	}
	assert_non_null(bystander->stream);
	talk_free(talk);
}

static void a_message_past_the_limit_closes_its_stream_and_touches_nothing(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){0});

	for (size_t kind = 0; kind < 3; kind++) {
		struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});
		struct talker *far = talk_accepted(talk, kind + 1);
		const char *cause = kind == 0 ? "limited to 1 MiB" : "limited to 1 GiB";

		if (kind == 0)
			stream_send(near->stream, &(struct iovec){NULL, STREAM_MESSAGE_MAX + 1}, 1);
		else if (kind == 1)
			stream_write(near->stream, NULL, STREAM_TRANSFER_MAX + 1, 1, 0);
		else
			stream_read(near->stream, NULL, (size_t)UINT32_MAX + 1, 1, 0);
		stream_send(near->stream, NULL, 0);
		await_cause(talk, near, cause, MILLISECOND_NS);
		await_cause(talk, far, cause, MILLISECOND_NS);
		assert_int_equal(far->received + near->completions, 0);
	}
	talk_free(talk);
}

static void a_dead_peer_is_found_on_an_idle_stream(void **state UNUSED)
{
	struct talk *talk = talk_new((struct fixture_config){.hosts = 4, .link.loss = 0.05});
	struct talker *to[] = {talk_open(talk, 0, "n2", 0, (struct talker){0}),
			       talk_open(talk, 0, "n3", 0, (struct talker){0}),
			       talk_open(talk, 0, "n4", 0, (struct talker){0})};

	fixture_run(talk->fixture, 600 * SECOND_NS);
	assert_int_equal(talk_counter(talk, 0, "stream.paths_lost"), 0);
	fixture_shape(talk->fixture, 0, &(struct wire_link){.delay_ns = MICROSECOND_NS});

	talk_stop(talk, 1);
	await_cause(talk, to[0], "n2 has been silent", 3300 * MILLISECOND_NS);
	talk_stop(talk, 2);
	talk_start(talk, 2);
	await_cause(talk, to[1], "n3 has gone", SECOND_NS);
	hellos_goodbye(talk->fixture->hosts[3].hellos);
	await_cause(talk, to[2], "n4 has gone", MILLISECOND_NS);

	talk_open(talk, 0, "n3", 0, (struct talker){0});
	talk_accepted(talk, 4);
	talk_free(talk);
}

static void dry_pools_only_slow_a_stream(void **state UNUSED)
{
	exchange((struct fixture_config){.small_bytes = 256 * KIB, .large_bytes = 512 * KIB},
		 (struct talker){.to_send = 50, .size = 100 * KIB});
}

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

/* It includes the talker. Under ASan the heap is not glibc's, and this says nothing. */
static void report_memory(const char *what, size_t before, size_t count, size_t limit)
{
	size_t each = (heap_in_use() - before) / (2 * count);

	print_message("%s takes %zu bytes at each end\n", what, each);
	assert_in_range(each, 0, limit);
}

static void ten_thousand_streams_take_little_memory(void **state UNUSED)
{
	const size_t count = 10000;
	struct talk *talk = talk_new((struct fixture_config){0});
	size_t before = heap_in_use();

	talk->model = (struct talker){.size = 100, .echoes = true};
	for (size_t i = 0; i < count; i++)
		talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 1, .size = 100});
	fixture_run(talk->fixture, SECOND_NS);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(talk->opened[i]->received, 1);
	report_memory("a stream", before, count, KIB);
	talk_free(talk);
}

static void a_thousand_associations_take_little_memory(void **state UNUSED)
{
	const size_t count = 1000;
	struct talk *talk = talk_new((struct fixture_config){0});
	size_t before = heap_in_use();

	talk->model = (struct talker){.size = 100, .echoes = true};
	for (size_t i = 0; i < count; i++) {
		dial_association(talk->hosts[0][0].streams, "n2", 0);
		talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 1, .size = 100});
	}
	fixture_run(talk->fixture, 2 * SECOND_NS);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(talk->opened[i]->received, 1);
	assert_int_equal(talk_counter(talk, 1, "stream.associations"), count);
	assert_int_equal(talk_counter(talk, 1, "stream.associations_failed"), 0);
	report_memory("an association with one path and stream", before, count, 12 * KIB);
	talk_free(talk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_of_any_size_cross_both_ways_on_any_port),
		cmocka_unit_test(a_close_delivers_everything_first),
		cmocka_unit_test(a_refused_stream_is_told_why),
		cmocka_unit_test(a_second_stream_costs_no_round_trip),
		cmocka_unit_test(small_messages_share_packets),
		cmocka_unit_test(a_stalled_reader_holds_up_no_other_stream),
		cmocka_unit_test(priorities_order_streams_and_equals_share),
		cmocka_unit_test(writes_and_reads_keep_their_order_across_paths),
		cmocka_unit_test(a_forbidden_access_closes_only_its_stream),
		cmocka_unit_test(a_message_past_the_limit_closes_its_stream_and_touches_nothing),
		cmocka_unit_test(a_dead_peer_is_found_on_an_idle_stream),
		cmocka_unit_test(dry_pools_only_slow_a_stream),
		cmocka_unit_test(ten_thousand_streams_take_little_memory),
		cmocka_unit_test(a_thousand_associations_take_little_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

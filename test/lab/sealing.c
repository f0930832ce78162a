/* Whole nodes, with the wrong key and on wires that alter, replay and record. */
#include <unistd.h>

#include <rte_ip.h>

#include "base/memory.h"
#include "port/train.h"
#include "support/test.h"
#include "support/typed_lab.h"

#define FILE_NAME "a-name-that-must-stay-secret"
#define FILE_SIZE (1 << 20)
#define DATA_FRAME_MIN 1000 /* only frames of file data are longer */

struct packet {
	uint64_t time_ns;
	size_t length;
	uint8_t frame[RTE_ETHER_MAX_LEN];
};

struct recording {
	const struct timers *timers;
	struct packet *packets;
	size_t count;
	size_t capacity;
};

struct meddler {
	struct port *port;
	unsigned int every; /* one in this many data frames is altered */
	unsigned int seen;
};

static struct typed_lab *lab_with_file(void)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:4"));

	typed_lab_make_file(typed, FILE_NAME, FILE_SIZE);
	return typed;
}

static void a_node_under_another_key_neither_gets_nor_gives(void **state UNUSED)
{
	struct typed_lab *typed = lab_with_file();

	typed_lab_member(typed, "n4")->key.bytes[0] ^= 1;
	typed_lab_expect(typed, EXIT_WORKED, "kill n4; revive n4; run 5s");
	typed_lab_expect(typed, EXIT_FAILED, "on n4 cast " FILE_NAME " --to n2,n3");
	assert_int_equal(typed_lab_count_files(typed, "n2"), 0);
	assert_true(typed_lab_counter(typed, "n2", "hello.drop_other_key") > 0);

	typed_lab_expect(typed, EXIT_FAILED, "cast " FILE_NAME);
	assert_true(typed_lab_has_copy(typed, "n2", FILE_NAME));
	assert_int_equal(typed_lab_count_files(typed, "n4"), 0);
	assert_true(typed_lab_counter(typed, "n4", "hello.drop_other_key") > 0);
	typed_lab_free(typed);
}

/* The checksums are mended, so that it is for the layers above to notice. */
static bool alter(void *context, const uint8_t *frame, size_t length)
{
	struct meddler *meddler = context;
	uint8_t altered[RTE_ETHER_MAX_LEN];

	if (length < DATA_FRAME_MIN || ++meddler->seen % meddler->every != 0)
		return true;
	memcpy(altered, frame, length);
	altered[length / 2] ^= 1;
	train_fill_checksums(altered);
	wire_inject(meddler->port, altered, length);
	return false;
}

static void meddle(struct typed_lab *typed, struct meddler *meddler, unsigned int every)
{
	*meddler = (struct meddler){typed_lab_member(typed, "n4")->ports[0], every, 0};
	wire_tap(meddler->port, WIRE_RECEIVED, alter, meddler);
}

static void an_altered_packet_is_counted_and_repaired(void **state UNUSED)
{
	struct typed_lab *typed = lab_with_file();
	struct meddler meddler;

	meddle(typed, &meddler, 100);
	typed_lab_expect(typed, EXIT_WORKED, "cast " FILE_NAME);
	assert_true(typed_lab_has_copy(typed, "n4", FILE_NAME));
	assert_true(typed_lab_counter(typed, "n4", "cast.drop_bad_seal") > 0);
	typed_lab_free(typed);
}

static void a_node_whose_data_is_all_altered_writes_nothing(void **state UNUSED)
{
	struct typed_lab *typed = lab_with_file();
	struct meddler meddler;
	char *path =
		string_format("%s/" FILE_NAME, typed_lab_member(typed, "n4")->pipeline->inbox.path);

	meddle(typed, &meddler, 1);
	typed_lab_expect(typed, EXIT_FAILED, "cast " FILE_NAME);
	assert_true(typed_lab_has_copy(typed, "n2", FILE_NAME));
	assert_int_equal(access(path, F_OK), -1);
	assert_true(typed_lab_counter(typed, "n4", "cast.drop_bad_seal") > 0);
	free(path);
	typed_lab_free(typed);
}

static bool record(void *context, const uint8_t *frame, size_t length)
{
	struct recording *recording = context;

	RESERVE(recording->packets, recording->capacity, recording->count + 1);

	struct packet *packet = &recording->packets[recording->count++];

	packet->time_ns = recording->timers->now_ns;
	packet->length = length;
	memcpy(packet->frame, frame, length);
	return true;
}

/* All that reaches n4, from its start until a cast has ended. */
static struct recording record_cast(struct typed_lab *typed)
{
	struct recording recording = {.timers = &typed->lab->timers};
	struct port *port = typed_lab_member(typed, "n4")->ports[0];

	wire_tap(port, WIRE_RECEIVED, record, &recording);
	typed_lab_expect(typed, EXIT_WORKED, "kill n4; revive n4; run 1s; cast " FILE_NAME);
	wire_tap(port, WIRE_RECEIVED, NULL, NULL);
	assert_true(typed_lab_has_copy(typed, "n4", FILE_NAME));
	assert_true(recording.count > FILE_SIZE / RTE_ETHER_MTU);
	return recording;
}

static void play(struct typed_lab *typed, const struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		const struct packet *packet = &recording->packets[i];

		lab_run(typed->lab, i > 0 ? packet->time_ns - packet[-1].time_ns : 0);
		wire_inject(typed_lab_member(typed, "n4")->ports[0], packet->frame, packet->length);
	}
	lab_run(typed->lab, 5 * SECOND_NS);
}

static void a_recording_played_again_writes_nothing(void **state UNUSED)
{
	struct typed_lab *typed = lab_with_file();
	struct recording recording = record_cast(typed);
	char *path =
		string_format("%s/" FILE_NAME, typed_lab_member(typed, "n4")->pipeline->inbox.path);

	assert_int_equal(unlink(path), 0);

	size_t files = typed_lab_count_files(typed, "n4");

	play(typed, &recording);
	assert_int_equal(typed_lab_count_files(typed, "n4"), files);
	assert_true(typed_lab_counter(typed, "n4", "hello.drop_replayed") > 0);

	/* A node that has just started, alone, has nothing to compare the recording with. */
	typed_lab_expect(typed, EXIT_WORKED,
			 "kill n1; kill n2; kill n3; kill n4; revive n4; on n4 wait nodes 1");
	play(typed, &recording);
	assert_int_equal(typed_lab_count_files(typed, "n4"), files);
	typed_lab_expect(typed, EXIT_FAILED, "on n4 wait nodes 2 --timeout 1ms");
	free(path);
	free(recording.packets);
	typed_lab_free(typed);
}

static void a_capture_holds_no_name_or_content(void **state UNUSED)
{
	static const char words[] = "the words of the file ";
	struct typed_lab *typed = lab_with_file();
	FILE *file = fopen(FILE_NAME, "we");

	for (size_t i = 0; i <= FILE_SIZE / strlen(words); i++)
		fputs(words, file);
	fclose(file);

	struct recording recording = record_cast(typed);

	for (size_t i = 0; i < recording.count; i++) {
		const struct packet *packet = &recording.packets[i];

		assert_null(memmem(packet->frame, packet->length, words, strlen(words)));
		assert_null(memmem(packet->frame, packet->length, FILE_NAME, strlen(FILE_NAME)));
	}
	free(recording.packets);
	typed_lab_free(typed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_node_under_another_key_neither_gets_nor_gives),
		cmocka_unit_test(an_altered_packet_is_counted_and_repaired),
		cmocka_unit_test(a_node_whose_data_is_all_altered_writes_nothing),
		cmocka_unit_test(a_recording_played_again_writes_nothing),
		cmocka_unit_test(a_capture_holds_no_name_or_content),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

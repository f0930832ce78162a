/*
 * Multi-stream MPA: offers, records and chunks, while streams Send, Write, Read and close. A
 * meddler without the key may break a stream, but never get a wrong byte into it.
 */
#include <stdlib.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/regions.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"
#include "support/talk.h"

#define RECORD_SPAN 32
#define WRITE_SPAN 10 /* the start-up of each path, and what follows at once */
#define PAIRS 3
#define ENDS_MAX (2 * PAIRS + EDITS_MAX)
#define PATIENCE_NS SECOND_NS

enum variant {
	TWO_RAILS = 1 << 0,
	BOTH_DIAL = 1 << 1,
	START_UP = 1 << 2, /* the meddler has TCP's bytes, with the offers */
	WITHOUT_KEY = 1 << 3,
	VARIANTS = 1 << 4,
};

/* Each end tells its STags, Writes and Reads, sends its source, and closes once it has the peer's.
 */
struct end {
	struct stream *stream;
	struct regions regions;
	bool aborts;
	unsigned int messages;
	unsigned int completions;
};

struct scene {
	struct end ends[ENDS_MAX];
	size_t count;
	size_t open;
};

static struct scene scene;

static bool is_trusted(void)
{
	return !unsealed || !meddler.altered;
}

static void on_closed(void *context, const char *cause)
{
	struct end *end = context;

	assert_non_null(end->stream);
	assert_true(cause == NULL || cause[0] != '\0');
	end->stream = NULL;
	regions_release(&end->regions);
	scene.open--;
}

static void close_if_done(struct end *end)
{
	if (end->messages < 2 || end->completions < 2)
		return;
	for (enum region region = 0; is_trusted() && region < REGION_RECEIVED; region++)
		assert_true(region_is_filled(&end->regions, region));
	if (end->aborts)
		stream_abort(end->stream, "enough");
	else
		stream_close(end->stream);
	on_closed(end, NULL);
}

static void on_message(void *context, const uint8_t *data, size_t length)
{
	struct end *end = context;
	uint8_t *source = end->regions.at[REGION_SOURCE];
	struct reader stags = reader_of(data, length);

	if (end->messages++ == 0) {
		stream_write(end->stream, source, REGION_SIZE, read_u32(&stags), 0);
		stream_read(end->stream, end->regions.at[REGION_READ_INTO], REGION_SIZE,
			    read_u32(&stags), 0);
		stream_send(end->stream, &(struct iovec){source, REGION_SIZE}, 1);
		assert_true(!is_trusted() || reader_done(&stags));
		return;
	}
	assert_true(!is_trusted() || (end->messages == 2 && length == REGION_SIZE &&
				      memcmp(data, source, length) == 0));
	close_if_done(end);
}

static void on_completed(void *context)
{
	struct end *end = context;

	assert_in_range(++end->completions, 1, 2);
	close_if_done(end);
}

static const struct stream_handlers handlers = {on_message, NULL, on_closed, on_completed};

static struct end *end_new(void)
{
	struct end *end = &scene.ends[scene.count++];

	assert_true(scene.count <= ENDS_MAX);
	*end = (struct end){.regions = regions_new(), .aborts = scene.count == PAIRS};
	scene.open++;
	return end;
}

static void begin(struct end *end, struct stream *stream)
{
	struct writer stags = {0};

	end->stream = stream;
	write_u32(&stags, stream_register(stream, end->regions.at[REGION_WRITTEN], REGION_SIZE,
					  STAG_WRITE));
	write_u32(&stags,
		  stream_register(stream, end->regions.at[REGION_SOURCE], REGION_SIZE, STAG_READ));
	stream_send(stream, &(struct iovec){stags.data, stags.length}, 1);
	free(stags.data);
}

static void on_accept(void *context UNUSED, struct stream *stream)
{
	struct end *end = end_new();

	stream_adopt(stream, &handlers, end);
	begin(end, stream);
}

static void open_stream(struct talk *talk, unsigned int host)
{
	struct end *end = end_new();

	begin(end, stream_open(talk->hosts[host][0].streams, talk->fixture->hosts[1 - host].name,
			       SERVICE_PERF, 0, &handlers, end));
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);

	unsealed = !(variant & WITHOUT_KEY);

	struct talk *talk = talk_new((struct fixture_config){.rails = variant & TWO_RAILS ? 2 : 1});

	scene.count = 0;
	scene.open = 0;
	for (unsigned int host = 0; host < 2; host++)
		streams_serve(talk->hosts[host][0].streams, SERVICE_PERF, on_accept, NULL);
	if (variant & START_UP)
		tap_tcp_writes();
	else
		tap_ulpdus();
	meddler_start(variant & START_UP ? WRITE_SPAN : RECORD_SPAN, mishap_befall, talk->fixture);
	for (unsigned int i = 0; i < PAIRS; i++) {
		open_stream(talk, variant & BOTH_DIAL ? i % 2 : 0);
		fixture_run(talk->fixture, i * 100 * MICROSECOND_NS);
	}
	FIXTURE_RUN_UNTIL(talk->fixture, scene.open == 0, PATIENCE_NS);
	fixture_run(talk->fixture, 20 * MILLISECOND_NS);
	assert_true(meddler.disturbed || (scene.open == 0 && scene.count == 2 * PAIRS));
	meddler_stop();
	mishaps_end();
	talk_free(talk);
	for (size_t i = 0; i < scene.count; i++)
		regions_release(&scene.ends[i].regions);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part records_part = {run, sow, .has_edits = true};

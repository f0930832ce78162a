/*
 * The bytes of an MPA connection, with start-up, markers and CRCs, that carries an rping; or
 * a capture of its frames, as `weft replay` lists it.
 */
#include <stdlib.h>

#include "fuzz/harness/captures.h"
#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/taps.h"
#include "fuzz/harness/unseal.h"
#include "iwarp/rping.h"
#include "replay/follow.h"
#include "replay/listing.h"

#define SPAN 16
#define CAPTURE_SPAN 32
#define TCP_PORT 7174
#define ROUNDS 2
#define PATIENCE_NS (200 * SECOND_NS)

enum variant {
	CLIENT_MARKERS = 1 << 0,
	SERVER_MARKERS = 1 << 1,
	LONG_ROUNDS = 1 << 2,
	CAPTURED = 1 << 3,
	START_UPS = 1 << 4, /* times an index into `start_ups` */
};

static const struct rping_options start_ups[] = {
	{.revision_1 = false},
	{.revision_1 = true},
	{.ready_types = MPA_READY_SEND},
	{.ready_types = MPA_READY_WRITE},
	{.ready_types = MPA_READY_READ, .pause_ns = MILLISECOND_NS},
};

static void on_done(void *context, const struct rping_result *result)
{
	bool *done = context;

	assert_false(*done);
	assert_true(result->failed ? result->error.text[0] != '\0' : result->rounds == ROUNDS);
	assert_true(meddler.disturbed || !result->failed);
	*done = true;
}

static bool capture(void *file, const uint8_t *frame, size_t length)
{
	if (!meddle(NULL, reader_of(frame, length), capture_write_frame, file))
		capture_write_frame(file, frame, length);
	return true;
}

static void start_capture(struct fixture *fixture, struct writer *file)
{
	capture_write_header(file);
	for (size_t i = 0; i < 2; i++)
		wire_tap(fixture->hosts[i].ports[0], WIRE_RECEIVED, capture, file);
	meddler_start(CAPTURE_SPAN, mishap_befall, fixture);
}

static void list_capture(const struct writer *file)
{
	struct listing listing;
	struct error error;
	uint64_t connections;
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	listing_start(&listing, out, meddler.variant % (LISTING_JSON + 1));

	bool ok = follow_capture(input_file(reader_of(file->data, file->length)), &listing.watcher,
				 &connections, &error);

	assert_true(meddler.disturbed || (ok && connections == 1 && listing.rows > 0));
	assert_int_equal(fclose(out), 0);
	free(text);
}

static void run(struct reader input)
{
	uint8_t variant = meddler_open(input);
	struct fixture *fixture = fixture_new(&(struct fixture_config){0});
	struct fixture_host *hosts = fixture->hosts;
	struct tcp *tcps[] = {tcp_new(hosts[0].net), tcp_new(hosts[1].net)};
	struct rping_options options = start_ups[variant / START_UPS % ARRAY_SIZE(start_ups)];
	const struct rping_listen listen = {"echo", net_address(hosts[1].net, 0), TCP_PORT,
					    variant & SERVER_MARKERS};
	struct rping_server *server = rping_serve(hosts[1].net, tcps[1], &listen);
	struct writer file = {0};
	bool done = false;

	options.address = listen.address;
	options.tcp_port = TCP_PORT;
	options.count = ROUNDS;
	options.size = variant & LONG_ROUNDS ? 2000 : 100;
	options.markers = variant & CLIENT_MARKERS;
	unsealed = true;
	if (variant & CAPTURED) {
		start_capture(fixture, &file);
	} else {
		tap_tcp_writes();
		meddler_start(SPAN, mishap_befall, fixture);
	}
	rping_start(hosts[0].net, tcps[0], &options, on_done, &done);
	assert_true(FIXTURE_RUN_UNTIL(fixture, done, PATIENCE_NS));
	fixture_run(fixture, MILLISECOND_NS);
	meddler_stop();
	mishaps_end();
	rping_server_free(server);
	tcp_free(tcps[0]);
	tcp_free(tcps[1]);
	fixture_free(fixture);
	if (variant & CAPTURED)
		list_capture(&file);
	free(file.data);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, START_UPS * ARRAY_SIZE(start_ups));
}

const struct part mpa_part = {run, sow, .has_edits = true};

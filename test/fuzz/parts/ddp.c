/* DDP and RDMAP: both ends of a plain iWARP connection Write, Read, Send and invalidate. */
#include <stdlib.h>

#include "fuzz/harness/meddler.h"
#include "fuzz/harness/mishap.h"
#include "fuzz/harness/regions.h"
#include "fuzz/harness/taps.h"
#include "iwarp/iwarp.h"

#define SPAN 24
#define TCP_PORT 7174
#define PATIENCE_NS (3 * MISHAP_NS_MAX)
#define WORKS 4

enum variant {
	SOLICITED = 1 << 0,
	CLOSES_EARLY = 1 << 1, /* at the first message */
	READY_TYPES = 1 << 2,  /* times a set of them */
	VARIANTS = READY_TYPES * (MPA_READY_ANY + 1),
};

struct end {
	struct net *net;
	struct iwarp_config config;
	struct iwarp *iwarp;
	struct end *peer;
	struct regions regions;
	uint32_t source_stag;
	uint32_t sink_stag;
	struct iovec parts[2];
	struct rdmap_work works[WORKS];
	unsigned int completions;
	unsigned int messages;
};

static void post_work(struct end *end)
{
	bool solicited = meddler.variant & SOLICITED;
	const struct iovec *source = &end->parts[0];
	const struct rdmap_work works[WORKS] = {
		{RDMAP_WRITE, source, 1, .stag = end->peer->sink_stag},
		{RDMAP_READ_REQUEST, &end->parts[1], 1, .stag = end->peer->source_stag},
		{solicited ? RDMAP_SEND_SOLICITED : RDMAP_SEND, source, .part_count = 1},
		{solicited ? RDMAP_SEND_SOLICITED_INVALIDATE : RDMAP_SEND_INVALIDATE,
		 .stag = end->peer->sink_stag},
	};

	end->parts[0] = (struct iovec){end->regions.at[REGION_SOURCE], REGION_SIZE};
	end->parts[1] = (struct iovec){end->regions.at[REGION_READ_INTO], REGION_SIZE};
	iwarp_post_buffer(end->iwarp, end->regions.at[REGION_RECEIVED], REGION_SIZE);
	iwarp_post_buffer(end->iwarp, NULL, 0);
	for (size_t i = 0; i < WORKS; i++) {
		end->works[i] = works[i];
		iwarp_post(end->iwarp, &end->works[i]);
	}
}

static void register_regions(struct end *end)
{
	struct stag_table *stags = iwarp_stags(end->iwarp);

	end->source_stag =
		stag_register(stags, end->regions.at[REGION_SOURCE], REGION_SIZE, STAG_READ);
	end->sink_stag = stag_register(stags, end->regions.at[REGION_WRITTEN], REGION_SIZE,
				       STAG_WRITE | STAG_INVALIDATE);
}

static void on_started(void *end, const struct mpa_startup *peer UNUSED,
		       struct mpa_startup *reply UNUSED)
{
	post_work(end);
}

static void on_closed(void *context, const char *cause UNUSED)
{
	struct end *end = context;

	end->iwarp = NULL;
	regions_release(&end->regions);
}

static void close_end(struct end *end)
{
	if (end->iwarp != NULL)
		iwarp_close(end->iwarp);
	on_closed(end, NULL);
}

static void on_message(void *context, const struct rdmap_message *message)
{
	struct end *end = context;

	assert_in_range(++end->messages, 1, 2);
	assert_true(message->length <= (end->messages == 1 ? REGION_SIZE : 0));
	assert_true(message->invalidated != end->source_stag);
	if (message->invalidated == end->sink_stag) {
		assert_true(meddler.disturbed || region_is_filled(&end->regions, REGION_WRITTEN));
		free(end->regions.at[REGION_WRITTEN]);
		end->regions.at[REGION_WRITTEN] = NULL;
	}
	if (meddler.variant & CLOSES_EARLY)
		close_end(end);
}

static void on_completed(void *context, struct rdmap_work *work)
{
	struct end *end = context;

	assert_ptr_equal(work, &end->works[end->completions++]);
	if (work->opcode == RDMAP_READ_REQUEST) {
		assert_true(meddler.altered || region_is_filled(&end->regions, REGION_READ_INTO));
		free(end->regions.at[REGION_READ_INTO]);
		end->regions.at[REGION_READ_INTO] = NULL;
	}
}

static void on_accept(void *context, struct tcp_connection *connection)
{
	struct end *end = context;

	end->iwarp = iwarp_accept(end->net, connection, &end->config);
	register_regions(end);
}

static void run(struct reader input)
{
	static const struct iwarp_handlers handlers = {on_started, on_message, on_completed,
						       on_closed};
	uint8_t variant = meddler_open(input);
	unsigned int ready_types = variant / READY_TYPES & MPA_READY_ANY;
	struct fixture *fixture = fixture_new(&(struct fixture_config){0});
	struct end ends[2];
	struct tcp *tcps[2];

	for (size_t i = 0; i < 2; i++) {
		tcps[i] = tcp_new(fixture->hosts[i].net);
		ends[i] = (struct end){
			.net = fixture->hosts[i].net,
			.config = {{.crc = true,
				    .enhanced = true,
				    .peer_to_peer = ready_types != 0,
				    .ready_types = ready_types,
				    .ird = 1,
				    .ord = 1},
				   .handlers = &handlers,
				   .context = &ends[i]},
			.peer = &ends[1 - i],
			.regions = regions_new(),
		};
	}

	struct tcp_listener *listener = tcp_listen(tcps[1], TCP_PORT, on_accept, &ends[1]);
	const struct tcp_address to = {fixture_endpoint(&fixture->hosts[1], 0),
				       .tcp_port = TCP_PORT};

	tap_ulpdus();
	meddler_start(SPAN, mishap_befall, fixture);
	ends[0].iwarp = iwarp_connect(ends[0].net, tcps[0], &to, &ends[0].config);
	register_regions(&ends[0]);
	fixture_run(fixture, PATIENCE_NS);
	meddler_stop();
	mishaps_end();
	tcp_unlisten(listener);
	for (size_t i = 0; i < 2; i++) {
		assert_true(meddler.disturbed || (variant & CLOSES_EARLY) ||
			    (ends[i].completions == WORKS && ends[i].messages == 2));
		close_end(&ends[i]);
		tcp_free(tcps[i]);
	}
	fixture_free(fixture);
}

static void sow(struct seeds *seeds)
{
	meddler_sow(seeds, VARIANTS);
}

const struct part ddp_part = {run, sow, .has_edits = true};

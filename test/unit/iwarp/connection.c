/* Plain iWARP and rping between two simulated hosts. */
#include <rte_ip.h>
#include <rte_tcp.h>
#include <string.h>

#include "base/memory.h"
#include "iwarp/iwarp.h"
#include "iwarp/rping.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#define PORT 7174
#define REGION_SIZE 200000
#define UNTOUCHED 0xee
#define ENDS_MAX 32

struct end {
	struct iwarp *iwarp;
	bool started;
	struct mpa_startup peer;
	unsigned int messages;
	size_t message_length;
	unsigned int completions;
	struct error cause;
};

/* Host 0 connects, and host 1 listens. */
struct scene {
	struct fixture *fixture;
	struct tcp *tcps[2];
	struct tcp_listener *listener;
	uint16_t port; /* that host 0 connects to */
	struct mpa_startup wishes;
	struct end accepted[ENDS_MAX];
	unsigned int accepted_count;
	uint8_t source[REGION_SIZE];
	uint8_t sink[REGION_SIZE];
};

static const struct mpa_startup usual = {
	.crc = true, .enhanced = true, .ready_types = MPA_READY_ANY, .ird = 1, .ord = 1};

static void on_started(void *context, const struct mpa_startup *peer,
		       struct mpa_startup *reply UNUSED)
{
	struct end *end = context;

	end->started = true;
	end->peer = *peer;
}

static void on_message(void *context, const struct rdmap_message *message)
{
	struct end *end = context;

	end->messages++;
	end->message_length = message->length;
}

static void on_completed(void *context, struct rdmap_work *work UNUSED)
{
	((struct end *)context)->completions++;
}

static void on_closed(void *context, const char *cause)
{
	struct end *end = context;

	end->iwarp = NULL;
	error_set(&end->cause, "%s", cause != NULL ? cause : "in order");
}

static const struct iwarp_handlers handlers = {on_started, on_message, on_completed, on_closed};

static void on_accept(void *context, struct tcp_connection *connection)
{
	struct scene *scene = context;
	struct end *end = &scene->accepted[scene->accepted_count++];
	const struct iwarp_config config = {
		.startup = scene->wishes, .handlers = &handlers, .context = end};

	end->iwarp = iwarp_accept(scene->fixture->hosts[1].net, connection, &config);
}

static struct scene *scene_with_mtu(uint64_t seed, uint16_t mtu)
{
	struct scene *scene = NEW(struct scene);

	scene->fixture = fixture_new(&(struct fixture_config){.seed = seed, .mtu = mtu});
	for (int i = 0; i < 2; i++)
		scene->tcps[i] = tcp_new(scene->fixture->hosts[i].net);
	scene->listener = tcp_listen(scene->tcps[1], PORT, on_accept, scene);
	scene->port = PORT;
	scene->wishes = usual;
	random_fill(&scene->fixture->random, scene->source, REGION_SIZE);
	memset(scene->sink, UNTOUCHED, REGION_SIZE);
	return scene;
}

static struct scene *scene_new(uint64_t seed)
{
	return scene_with_mtu(seed, RTE_ETHER_MTU);
}

static void scene_free(struct scene *scene)
{
	fixture_run(scene->fixture, SECOND_NS);
	for (unsigned int i = 0; i < scene->accepted_count; i++)
		if (scene->accepted[i].iwarp != NULL)
			iwarp_close(scene->accepted[i].iwarp);
	tcp_unlisten(scene->listener);
	for (int i = 0; i < 2; i++)
		tcp_free(scene->tcps[i]);
	fixture_free(scene->fixture);
	free(scene);
}

static struct tcp_address server_address(const struct scene *scene)
{
	return (struct tcp_address){.endpoint = fixture_endpoint(&scene->fixture->hosts[1], 0),
				    .tcp_port = scene->port};
}

/* Returns the responder's end, once the start-up has had its outcome. */
static struct end *connect_end(struct scene *scene, struct end *end, struct mpa_startup request)
{
	const struct iwarp_config config = {
		.startup = request, .handlers = &handlers, .context = end};
	const struct tcp_address to = server_address(scene);
	struct end *responder = &scene->accepted[scene->accepted_count];

	*end = (struct end){0};
	end->iwarp = iwarp_connect(scene->fixture->hosts[0].net, scene->tcps[0], &to, &config);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, end->started || end->iwarp == NULL,
				      10 * SECOND_NS));
	return responder;
}

static void assert_holds(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", text, part);
}

/* Moves `size` bytes from the scene's source to its sink. A Send follows, to show the end. */
static void transfer(struct scene *scene, struct end *from, struct end *to,
		     enum rdmap_opcode opcode, size_t size)
{
	const struct iovec part = {opcode == RDMAP_READ_REQUEST ? scene->sink : scene->source,
				   size};
	struct rdmap_work work = {.opcode = opcode, .parts = &part, .part_count = 1};
	struct rdmap_work mark = {.opcode = RDMAP_SEND};
	unsigned int completions = from->completions + 2;
	unsigned int messages = to->messages + 1 + (opcode == RDMAP_SEND);

	memset(scene->sink, UNTOUCHED, size + 1);
	if (opcode == RDMAP_SEND)
		iwarp_post_buffer(to->iwarp, scene->sink, size);
	else if (opcode == RDMAP_WRITE)
		work.stag = stag_register(iwarp_stags(to->iwarp), scene->sink, size, STAG_WRITE);
	else
		work.stag = stag_register(iwarp_stags(to->iwarp), scene->source, size, STAG_READ);
	iwarp_post_buffer(to->iwarp, NULL, 0);
	iwarp_post(from->iwarp, &work);
	iwarp_post(from->iwarp, &mark);
	if (!FIXTURE_RUN_UNTIL(scene->fixture,
			       from->completions == completions && to->messages == messages,
			       20 * SECOND_NS))
		fail_msg("opcode %d, %zu bytes, seed %lu: %s", opcode, size,
			 scene->fixture->config.seed, from->cause.text);
	assert_true(memcmp(scene->sink, scene->source, size) == 0);
	assert_int_equal(scene->sink[size], UNTOUCHED);
	stag_deregister(iwarp_stags(to->iwarp), work.stag);
}

static const enum rdmap_opcode operations[] = {RDMAP_SEND, RDMAP_WRITE, RDMAP_READ_REQUEST};

/* Follows one direction, and counts the TCP segments that end within an FPDU. */
struct alignment {
	struct mpa_deframer deframer;
	unsigned int segments;
	unsigned int misaligned;
};

static bool check_alignment(void *context, const uint8_t *frame, size_t length)
{
	struct alignment *alignment = context;
	const struct rte_ipv4_hdr *ip = (const void *)(frame + RTE_ETHER_HDR_LEN);
	size_t start = RTE_ETHER_HDR_LEN + sizeof(*ip);

	if (length < start + sizeof(struct rte_tcp_hdr))
		return true;
	start += (size_t)(((const struct rte_tcp_hdr *)(ip + 1))->data_off >> 4) * 4;

	struct reader input = reader_of(frame + start, length - start);
	struct reader ulpdu;

	while (mpa_deframe(&alignment->deframer, &input, &ulpdu))
		;
	alignment->segments++;
	alignment->misaligned += alignment->deframer.buffered > 0;
	return true;
}

static void every_size_up_to_three_segments_goes_aligned(void **state UNUSED)
{
	/* With and without markers. The second MTU leaves no multiple of 4 for a segment. */
	for (int run = 0; run < 4; run++) {
		struct scene *scene = scene_with_mtu(1, run & 2 ? 1450 : RTE_ETHER_MTU);
		bool markers = run & 1;
		struct alignment alignment = {
			.deframer.framing = {.crc = true, .markers = markers}};
		struct end client;

		scene->wishes.markers = markers;

		struct end *server = connect_end(scene, &client, scene->wishes);

		wire_tap(scene->fixture->hosts[0].ports[0], WIRE_SENT, check_alignment, &alignment);
		for (size_t size = 0; size <= 3 * RTE_ETHER_MTU; size++)
			for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
				transfer(scene, &client, server, operations[i], size);
		transfer(scene, &client, server, RDMAP_WRITE, REGION_SIZE - 1);
		wire_tap(scene->fixture->hosts[0].ports[0], WIRE_SENT, NULL, NULL);
		assert_int_equal(alignment.deframer.fault, IWARP_OK);
		assert_true(alignment.segments > 9 * RTE_ETHER_MTU);
		assert_int_equal(alignment.misaligned, 0);
		mpa_deframer_release(&alignment.deframer);
		iwarp_close(client.iwarp);
		scene_free(scene);
	}
}

static void transfers_survive_a_bad_network(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(6); seed++) {
		struct scene *scene = scene_new(seed);
		struct random *random = &scene->fixture->random;
		struct end client;

		scene->wishes.markers = seed & 1;

		struct end *server = connect_end(scene, &client, scene->wishes);

		for (int i = 0; i < 2; i++) {
			struct wire_link *link = wire_link(scene->fixture->hosts[i].ports[0]);

			link->loss = link->reorder = link->duplicate = 0.03;
		}
		for (int i = 0; i < 12; i++)
			transfer(scene, i & 1 ? server : &client, i & 1 ? &client : server,
				 operations[i % 3], random_below(random, REGION_SIZE));
		iwarp_close(client.iwarp);
		scene_free(scene);
	}
}

static void each_ready_type_lets_the_responder_speak_first(void **state UNUSED)
{
	for (unsigned int type = MPA_READY_SEND; type <= MPA_READY_READ; type <<= 1) {
		struct scene *scene = scene_new(type);
		struct mpa_startup request = usual;
		struct end client;

		request.peer_to_peer = true;
		scene->wishes.ready_types = type;

		struct end *server = connect_end(scene, &client, request);

		assert_true(client.peer.peer_to_peer);
		assert_int_equal(client.peer.ready_types, type);
		transfer(scene, server, &client, RDMAP_SEND, 100);
		assert_int_equal(server->messages, 0);
		assert_int_equal(client.completions, 0);
		transfer(scene, &client, server, RDMAP_SEND, 100);
		transfer(scene, &client, server, RDMAP_READ_REQUEST, 100);
		iwarp_close(client.iwarp);
		scene_free(scene);
	}
}

static void a_responder_waits_for_the_first_fpdu(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rdmap_work early = {.opcode = RDMAP_WRITE};
	struct end client;
	struct end *server = connect_end(scene, &client, (struct mpa_startup){0});

	assert_true(client.peer.crc && !client.peer.enhanced);
	iwarp_post(server->iwarp, &early);
	fixture_run(scene->fixture, SECOND_NS);
	assert_int_equal(server->completions, 0);
	transfer(scene, &client, server, RDMAP_SEND, 1);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, server->completions == 1, SECOND_NS));
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void empty_messages_may_have_stag_0(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rdmap_work write = {.opcode = RDMAP_WRITE};
	struct rdmap_work read = {.opcode = RDMAP_READ_REQUEST};
	struct end client;

	connect_end(scene, &client, usual);
	iwarp_post(client.iwarp, &write);
	iwarp_post(client.iwarp, &read);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, client.completions == 2, SECOND_NS));
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void private_data_travels_with_a_rejection(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct mpa_startup request = usual;
	struct end client;

	request.private_length = MPA_PRIVATE_MAX - 4;
	memcpy(request.private_data, scene->source, request.private_length);
	scene->wishes =
		(struct mpa_startup){.rejected = true, .private_length = 5, .private_data = "busy"};

	struct end *server = connect_end(scene, &client, request);

	assert_int_equal(server->peer.private_length, request.private_length);
	assert_memory_equal(server->peer.private_data, scene->source, request.private_length);
	assert_string_equal((char *)client.peer.private_data, "busy");
	assert_holds(client.cause.text, "rejected");
	scene_free(scene);
}

static void no_common_ready_type_ends_in_a_terminate(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct mpa_startup request = usual;
	struct end client;

	request.peer_to_peer = true;
	request.ready_types = MPA_READY_SEND;
	scene->wishes.ready_types = MPA_READY_WRITE;

	struct end *server = connect_end(scene, &client, request);

	fixture_run(scene->fixture, SECOND_NS);
	assert_holds(server->cause.text, "0x2007");
	scene_free(scene);
}

/* An initiator that sends whatever the test makes up. */
struct rogue {
	struct mpa *mpa;
	bool started;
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
	assert_null(cause);
	((struct rogue *)context)->mpa = NULL;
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
	static const struct mpa_handlers rogue_handlers = {rogue_started, rogue_received,
							   rogue_writable, NULL, rogue_closed};
	struct scene *scene = scene_new(1);
	const struct tcp_address to = server_address(scene);
	struct end client;
	struct end *bystander = connect_end(scene, &client, usual);
	uint8_t memory[300];
	uint32_t stags[] = {
		[UNKNOWN] = stag_register(iwarp_stags(bystander->iwarp), memory, 100,
					  STAG_READ | STAG_WRITE | STAG_INVALIDATE),
		[WRITABLE] = 0,
	};

	memset(memory, UNTOUCHED, sizeof(memory));
	for (size_t i = 0; i < ARRAY_SIZE(offences); i++) {
		struct rogue rogue = {0};
		struct end *victim = &scene->accepted[scene->accepted_count];
		uint8_t header[DDP_HEADER_MAX];

		rogue.mpa = mpa_connect(scene->fixture->hosts[0].net, scene->tcps[0], &to, &usual,
					&rogue_handlers, &rogue);
		assert_true(FIXTURE_RUN_UNTIL(scene->fixture, rogue.started, SECOND_NS));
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
			assert_int_equal(memory[at], UNTOUCHED);
		transfer(scene, &client, bystander, RDMAP_WRITE, 5000);
	}
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void note_result(void *context, const struct rping_result *result)
{
	*(struct rping_result *)context = *result;
}

static struct rping_result ping(struct scene *scene, struct rping_options options)
{
	struct rping_result result = {0};

	options.address = server_address(scene).endpoint.address;
	rping_start(scene->fixture->hosts[0].net, scene->tcps[0], &options, note_result, &result);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, result.failed || result.rounds > 0,
				      60 * SECOND_NS));
	return result;
}

static void rping_works_with_every_set_up(void **state UNUSED)
{
	static const struct rping_options cases[] = {
		{.size = 1},
		{.size = 64, .revision_1 = true},
		{.size = RPING_SIZE_MAX, .markers = true},
		{.size = 1500, .ready_types = MPA_READY_SEND},
		{.size = 1500, .ready_types = MPA_READY_WRITE},
		{.size = 1500, .ready_types = MPA_READY_READ},
	};
	struct scene *scene = scene_new(1);
	struct fixture_host *host = &scene->fixture->hosts[1];
	const struct rping_listen listen = {"echo", net_address(host->net, 0), PORT + 1, true};
	struct rping_server *server = rping_serve(host->net, scene->tcps[1], &listen);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rping_options options = cases[i];

		options.tcp_port = listen.tcp_port;
		options.count = 3;

		struct rping_result result = ping(scene, options);

		assert_string_equal(result.error.text, "");
		assert_int_equal(result.rounds, 3);
	}
	fixture_run(scene->fixture, SECOND_NS);
	assert_int_equal(fixture_counter(host, "rping.rounds"), 3 * ARRAY_SIZE(cases));
	assert_int_equal(fixture_counter(host, "rping.failures"), 0);
	rping_server_free(server);
	scene_free(scene);
}

/* Returns why the connection of a client that behaves so has ended. */
static struct error misbehave(struct scene *scene, struct mpa_startup request, const void *advert,
			      size_t length)
{
	const struct iovec part = {(void *)advert, length};
	struct rdmap_work send = {.opcode = RDMAP_SEND, .parts = &part, .part_count = 1};
	struct end client;

	connect_end(scene, &client, request);
	if (client.iwarp != NULL && advert != NULL)
		iwarp_post(client.iwarp, &send);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, client.iwarp == NULL, 61 * SECOND_NS));
	return client.cause;
}

static void the_rping_server_drops_clients_that_misbehave(void **state UNUSED)
{
	static const uint8_t too_long[17] = {[11] = 1, [13] = 1};
	struct scene *scene = scene_new(1);
	struct fixture_host *host = &scene->fixture->hosts[1];
	const struct rping_listen listen = {"echo", net_address(host->net, 0), PORT + 1, false};
	struct rping_server *server = rping_serve(host->net, scene->tcps[1], &listen);

	scene->port = listen.tcp_port;
	assert_holds(misbehave(scene, (struct mpa_startup){.enhanced = true}, NULL, 0).text,
		     "rejected");
	assert_holds(misbehave(scene, usual, too_long, 17).text, "0x1205");
	assert_holds(misbehave(scene, usual, too_long, 16).text, "in order");
	assert_holds(misbehave(scene, usual, too_long, 15).text, "in order");
	assert_holds(misbehave(scene, usual, NULL, 0).text, "in order");
	assert_int_equal(fixture_counter(host, "rping.failures"), 5);
	assert_int_equal(fixture_counter(host, "iwarp.fpdus_sent"), 0);
	rping_server_free(server);
	scene_free(scene);
}

static void rping_names_the_cause_of_a_failure(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rping_options options = {.tcp_port = PORT, .count = 1, .size = 64};

	assert_holds(ping(scene, options).error.text, "no buffer for the message");
	scene->wishes.rejected = true;
	assert_holds(ping(scene, options).error.text, "rejected");
	options.tcp_port = PORT + 1;
	assert_holds(ping(scene, options).error.text, "refused");
	scene_free(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_size_up_to_three_segments_goes_aligned),
		cmocka_unit_test(transfers_survive_a_bad_network),
		cmocka_unit_test(each_ready_type_lets_the_responder_speak_first),
		cmocka_unit_test(a_responder_waits_for_the_first_fpdu),
		cmocka_unit_test(empty_messages_may_have_stag_0),
		cmocka_unit_test(private_data_travels_with_a_rejection),
		cmocka_unit_test(no_common_ready_type_ends_in_a_terminate),
		cmocka_unit_test(each_offence_gets_its_terminate_and_harms_nothing),
		cmocka_unit_test(rping_works_with_every_set_up),
		cmocka_unit_test(the_rping_server_drops_clients_that_misbehave),
		cmocka_unit_test(rping_names_the_cause_of_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

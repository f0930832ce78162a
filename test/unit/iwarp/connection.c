/* Set-up and transfers on plain iWARP connections. */
#include <rte_ip.h>
#include <rte_tcp.h>
#include <string.h>

#include "test/support/iwarp_scene.h"
#include "test/support/test.h"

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
		struct scene_end client;

		scene->wishes.markers = markers;

		struct scene_end *server = scene_connect(scene, &client, scene->wishes);

		wire_tap(scene->fixture->hosts[0].ports[0], WIRE_SENT, check_alignment, &alignment);
		for (size_t size = 0; size <= 3 * RTE_ETHER_MTU; size++)
			for (size_t i = 0; i < ARRAY_SIZE(operations); i++)
				scene_transfer(scene, &client, server, operations[i], size);
		scene_transfer(scene, &client, server, RDMAP_WRITE, SCENE_BYTES - 1);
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
		struct scene_end client;

		scene->wishes.markers = seed & 1;

		struct scene_end *server = scene_connect(scene, &client, scene->wishes);

		for (int i = 0; i < 2; i++) {
			struct wire_link *link = wire_link(scene->fixture->hosts[i].ports[0]);

			link->loss = link->reorder = link->duplicate = 0.03;
		}
		for (int i = 0; i < 12; i++)
			scene_transfer(scene, i & 1 ? server : &client, i & 1 ? &client : server,
				       operations[i % 3], random_below(random, SCENE_BYTES));
		iwarp_close(client.iwarp);
		scene_free(scene);
	}
}

static void each_ready_type_lets_the_responder_speak_first(void **state UNUSED)
{
	for (unsigned int type = MPA_READY_SEND; type <= MPA_READY_READ; type <<= 1) {
		struct scene *scene = scene_new(type);
		struct mpa_startup request = scene_startup;
		struct scene_end client;

		request.peer_to_peer = true;
		scene->wishes.ready_types = type;

		struct scene_end *server = scene_connect(scene, &client, request);

		assert_true(client.peer.peer_to_peer);
		assert_int_equal(client.peer.ready_types, type);
		scene_transfer(scene, server, &client, RDMAP_SEND, 100);
		assert_int_equal(server->messages, 0);
		assert_int_equal(client.completions, 0);
		scene_transfer(scene, &client, server, RDMAP_SEND, 100);
		scene_transfer(scene, &client, server, RDMAP_READ_REQUEST, 100);
		iwarp_close(client.iwarp);
		scene_free(scene);
	}
}

static void a_responder_waits_for_the_first_fpdu(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rdmap_work early = {.opcode = RDMAP_WRITE};
	struct scene_end client;
	struct scene_end *server = scene_connect(scene, &client, (struct mpa_startup){0});

	assert_true(client.peer.crc && !client.peer.enhanced);
	iwarp_post(server->iwarp, &early);
	fixture_run(scene->fixture, SECOND_NS);
	assert_int_equal(server->completions, 0);
	scene_transfer(scene, &client, server, RDMAP_SEND, 1);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, server->completions == 1, SECOND_NS));
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void empty_messages_may_have_stag_0(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rdmap_work write = {.opcode = RDMAP_WRITE};
	struct rdmap_work read = {.opcode = RDMAP_READ_REQUEST};
	struct scene_end client;

	scene_connect(scene, &client, scene_startup);
	iwarp_post(client.iwarp, &write);
	iwarp_post(client.iwarp, &read);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, client.completions == 2, SECOND_NS));
	iwarp_close(client.iwarp);
	scene_free(scene);
}

static void private_data_travels_with_a_rejection(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct mpa_startup request = scene_startup;
	struct scene_end client;

	request.private_length = MPA_PRIVATE_MAX - 4;
	memcpy(request.private_data, scene->source, request.private_length);
	scene->wishes =
		(struct mpa_startup){.rejected = true, .private_length = 5, .private_data = "busy"};

	struct scene_end *server = scene_connect(scene, &client, request);

	assert_int_equal(server->peer.private_length, request.private_length);
	assert_memory_equal(server->peer.private_data, scene->source, request.private_length);
	assert_string_equal((char *)client.peer.private_data, "busy");
	assert_holds(client.cause.text, "rejected");
	scene_free(scene);
}

static void no_common_ready_type_ends_in_a_terminate(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct mpa_startup request = scene_startup;
	struct scene_end client;

	request.peer_to_peer = true;
	request.ready_types = MPA_READY_SEND;
	scene->wishes.ready_types = MPA_READY_WRITE;

	struct scene_end *server = scene_connect(scene, &client, request);

	fixture_run(scene->fixture, SECOND_NS);
	assert_holds(server->cause.text, "0x2007");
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

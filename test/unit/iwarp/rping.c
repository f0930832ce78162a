#include "iwarp/rping.h"

#include "test/support/iwarp_scene.h"
#include "test/support/test.h"

static void note_result(void *context, const struct rping_result *result)
{
	*(struct rping_result *)context = *result;
}

static struct rping_result ping(struct scene *scene, struct rping_options options)
{
	struct rping_result result = {0};

	options.address = scene_address(scene).endpoint.address;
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
	const struct rping_listen listen = {"echo", net_address(host->net, 0), SCENE_PORT + 1,
					    true};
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
	struct scene_end client;

	scene_connect(scene, &client, request);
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
	const struct rping_listen listen = {"echo", net_address(host->net, 0), SCENE_PORT + 1,
					    false};
	struct rping_server *server = rping_serve(host->net, scene->tcps[1], &listen);

	scene->port = listen.tcp_port;
	assert_holds(misbehave(scene, (struct mpa_startup){.enhanced = true}, NULL, 0).text,
		     "rejected");
	assert_holds(misbehave(scene, scene_startup, too_long, 17).text, "0x1205");
	assert_holds(misbehave(scene, scene_startup, too_long, 16).text, "in order");
	assert_holds(misbehave(scene, scene_startup, too_long, 15).text, "in order");
	assert_holds(misbehave(scene, scene_startup, NULL, 0).text, "in order");
	assert_int_equal(fixture_counter(host, "rping.failures"), 5);
	assert_int_equal(fixture_counter(host, "iwarp.fpdus_sent"), 0);
	rping_server_free(server);
	scene_free(scene);
}

static void rping_names_the_cause_of_a_failure(void **state UNUSED)
{
	struct scene *scene = scene_new(1);
	struct rping_options options = {.tcp_port = SCENE_PORT, .count = 1, .size = 64};

	assert_holds(ping(scene, options).error.text, "no buffer for the message");
	scene->wishes.rejected = true;
	assert_holds(ping(scene, options).error.text, "rejected");
	options.tcp_port = SCENE_PORT + 1;
	assert_holds(ping(scene, options).error.text, "refused");
	scene_free(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rping_works_with_every_set_up),
		cmocka_unit_test(the_rping_server_drops_clients_that_misbehave),
		cmocka_unit_test(rping_names_the_cause_of_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

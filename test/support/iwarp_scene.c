#include "test/support/iwarp_scene.h"

#include <string.h>

#include "base/memory.h"
#include "test/support/test.h"

const struct mpa_startup scene_startup = {
	.crc = true, .enhanced = true, .ready_types = MPA_READY_ANY, .ird = 1, .ord = 1};

static void on_started(void *context, const struct mpa_startup *peer,
		       struct mpa_startup *reply UNUSED)
{
	struct scene_end *end = context;

	end->started = true;
	end->peer = *peer;
}

static void on_message(void *context, const struct rdmap_message *message)
{
	struct scene_end *end = context;

	end->messages++;
	end->message_length = message->length;
}

static void on_completed(void *context, struct rdmap_work *work UNUSED)
{
	((struct scene_end *)context)->completions++;
}

static void on_closed(void *context, const char *cause)
{
	struct scene_end *end = context;

	end->iwarp = NULL;
	error_set(&end->cause, "%s", cause != NULL ? cause : "in order");
}

static const struct iwarp_handlers handlers = {on_started, on_message, on_completed, on_closed};

static void on_accept(void *context, struct tcp_connection *connection)
{
	struct scene *scene = context;
	struct scene_end *end = &scene->accepted[scene->accepted_count++];
	const struct iwarp_config config = {
		.startup = scene->wishes, .handlers = &handlers, .context = end};

	end->iwarp = iwarp_accept(scene->fixture->hosts[1].net, connection, &config);
}

struct scene *scene_with_mtu(uint64_t seed, uint16_t mtu)
{
	struct scene *scene = NEW(struct scene);

	scene->fixture = fixture_new(&(struct fixture_config){.seed = seed, .mtu = mtu});
	for (int i = 0; i < 2; i++)
		scene->tcps[i] = tcp_new(scene->fixture->hosts[i].net);
	scene->listener = tcp_listen(scene->tcps[1], SCENE_PORT, on_accept, scene);
	scene->port = SCENE_PORT;
	scene->wishes = scene_startup;
	random_fill(&scene->fixture->random, scene->source, SCENE_BYTES);
	memset(scene->sink, SCENE_UNTOUCHED, SCENE_BYTES);
	return scene;
}

struct scene *scene_new(uint64_t seed)
{
	return scene_with_mtu(seed, RTE_ETHER_MTU);
}

void scene_free(struct scene *scene)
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

struct tcp_address scene_address(const struct scene *scene)
{
	return (struct tcp_address){.endpoint = fixture_endpoint(&scene->fixture->hosts[1], 0),
				    .tcp_port = scene->port};
}

struct scene_end *scene_connect(struct scene *scene, struct scene_end *end,
				struct mpa_startup request)
{
	const struct iwarp_config config = {
		.startup = request, .handlers = &handlers, .context = end};
	const struct tcp_address to = scene_address(scene);
	struct scene_end *responder = &scene->accepted[scene->accepted_count];

	*end = (struct scene_end){0};
	end->iwarp = iwarp_connect(scene->fixture->hosts[0].net, scene->tcps[0], &to, &config);
	assert_true(FIXTURE_RUN_UNTIL(scene->fixture, end->started || end->iwarp == NULL,
				      10 * SECOND_NS));
	return responder;
}

void assert_holds(const char *text, const char *part)
{
	if (strstr(text, part) == NULL)
		fail_msg("\"%s\" lacks \"%s\"", text, part);
}

void scene_transfer(struct scene *scene, struct scene_end *from, struct scene_end *to,
		    enum rdmap_opcode opcode, size_t size)
{
	const struct iovec part = {opcode == RDMAP_READ_REQUEST ? scene->sink : scene->source,
				   size};
	struct rdmap_work work = {.opcode = opcode, .parts = &part, .part_count = 1};
	struct rdmap_work mark = {.opcode = RDMAP_SEND};
	unsigned int completions = from->completions + 2;
	unsigned int messages = to->messages + 1 + (opcode == RDMAP_SEND);

	memset(scene->sink, SCENE_UNTOUCHED, size + 1);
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
	assert_int_equal(scene->sink[size], SCENE_UNTOUCHED);
	stag_deregister(iwarp_stags(to->iwarp), work.stag);
}

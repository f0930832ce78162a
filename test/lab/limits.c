/* The limits of streams, connections and transfers, which only the network can reach. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/memory.h"
#include "iwarp/rping.h"
#include "store/agent.h"
#include "stream/stream_private.h"
#include "support/iwarp_scene.h"
#include "support/limit.h"
#include "support/talk.h"
#include "support/tcp_user.h"
#include "support/test.h"
#include "support/typed_lab.h"
#include "transfer/transfer.h"

#define AGENT_STACK_BYTES (256 << 10) /* stacks count towards the cap, though unused */

static size_t open_streams(size_t count)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	size_t answered = 0;

	talk->model = (struct talker){.size = 1, .echoes = true};
	for (size_t i = 0; i < count; i++)
		talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 1, .size = 1});
	fixture_run(talk->fixture, SECOND_NS);
	for (size_t i = 0; i < count; i++) {
		answered += talk->opened[i]->received;
		if (talk->opened[i]->received == 0)
			assert_holds(talk->opened[i]->cause, "too many streams");
	}
	talk_free(talk);
	return answered;
}

static void an_association_has_65536_streams(void **state UNUSED)
{
	check_limit((struct limit){65536, open_streams, .memory = 256 * MIB});
}

/* The count of streams starts near its end. */
static void an_association_gives_way_after_2147483647_streams(void **state UNUSED)
{
	const struct talker once = {.to_send = 1, .size = 1};
	struct talk *talk = talk_new((struct fixture_config){0});

	talk->model = (struct talker){.size = 1, .echoes = true};

	const struct talker *first = talk_open(talk, 0, "n2", 0, once);

	first->stream->association->streams_opened = INT32_MAX - 1;

	const struct talker *last = talk_open(talk, 0, "n2", 0, once);

	TALK_AWAIT(talk, first->received == 1 && last->received == 1, SECOND_NS);

	const struct talker *past = talk_open(talk, 0, "n2", 0, once);
	const struct talker *next = talk_open(talk, 0, "n2", 0, once);

	TALK_AWAIT(talk, next->received == 1, SECOND_NS);
	assert_holds(first->cause, "more streams than have numbers");
	assert_holds(past->cause, "more streams than have numbers");
	talk_free(talk);
}

/* Returns how many were under way at once, as a long rail shows: the others take a second trip. */
static size_t read_at_once(size_t count)
{
	static uint8_t source[MIB], sink[MIB];
	struct talk *talk = talk_new((struct fixture_config){.link.delay_ns = MILLISECOND_NS});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});
	struct talker *far = talk_accepted(talk, 1);
	uint32_t stag = stream_register(far->stream, source, MIB, STAG_READ | STAG_WRITE);

	/* These open the congestion windows. */
	stream_write(near->stream, sink, MIB, stag, 0);
	stream_read(near->stream, sink, MIB, stag, 0);
	TALK_AWAIT(talk, near->completions == 2, SECOND_NS);
	near->completions = 0;
	memset(source, 1, count);
	for (size_t i = 0; i < count; i++)
		stream_read(near->stream, &sink[i], 1, stag, i);

	uint64_t start_ns = talk_now_ns(talk);

	TALK_AWAIT(talk, near->completions > 0, SECOND_NS);
	fixture_run(talk->fixture, talk_now_ns(talk) - start_ns - MILLISECOND_NS / 10);

	size_t early = near->completions;

	TALK_AWAIT(talk, near->completions == count, SECOND_NS);
	assert_null(memchr(sink, 0, count));
	talk_free(talk);
	return early;
}

static void a_stream_has_1024_reads_under_way(void **state UNUSED)
{
	check_limit((struct limit){1024, read_at_once, .memory = 128 * MIB});
}

static void a_stream_outlasts_a_silence_of_nearly_3_seconds(void **state UNUSED)
{
	for (uint64_t silence_ms = 2400; silence_ms <= 3300; silence_ms += 900) {
		struct talk *talk = talk_new((struct fixture_config){.hosts = 3});
		struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){.size = 1});

		talk->model.size = 1;

		const struct talker *far = talk_accepted(talk, 1);

		wire_set_state(talk_port(talk, 1, 0), WIRE_SILENT);
		near->to_send = 1;
		talker_send(near);
		fixture_run(talk->fixture, silence_ms * MILLISECOND_NS);
		wire_set_state(talk_port(talk, 1, 0), WIRE_WHOLE);
		fixture_run(talk->fixture, SECOND_NS);
		assert_int_equal(near->cause == NULL, silence_ms < 3000);
		assert_int_equal(far->received, silence_ms < 3000);
		talk_free(talk);
	}
}

/* The reader stops once it has read enough to have granted its whole window. */
static void a_stream_has_4_mib_unread_or_16_on_a_long_path(void **state UNUSED)
{
	const struct talker model = {.to_send = UINT64_MAX, .size = 64 << 10};

	for (int is_long = 0; is_long < 2; is_long++) {
		const size_t window = is_long ? 16 * MIB : 4 * MIB;
		struct talk *talk = talk_new(
			(struct fixture_config){.link.delay_ns = is_long * MILLISECOND_NS});

		talk->model.size = model.size;

		const struct talker *near = talk_open(talk, 0, "n2", 0, model);
		const struct talker *far = talk_accepted(talk, 1);

		TALK_AWAIT(talk, far->received_bytes >= 16 * MIB, SECOND_NS);
		stream_pause(far->stream, true);
		fixture_run(talk->fixture, SECOND_NS);
		assert_in_range((near->sent - far->received) * model.size, window / 2,
				window + model.size);
		talk_free(talk);
	}
}

/* From memory that is never touched, and so costs nothing. */
static size_t write_bytes_at_once(size_t count)
{
	struct talk *talk = talk_new((struct fixture_config){.mtu = 9000});
	struct talker *near = talk_open(talk, 0, "n2", 0, (struct talker){0});
	struct talker *far = talk_accepted(talk, 1);
	void *zeros = mmap(NULL, count, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t *sink = memset(memory_raw(count), 1, count);
	uint32_t stag = stream_register(far->stream, sink, count, STAG_WRITE);
	size_t length = MIN(count, STREAM_TRANSFER_MAX);

	stream_write(near->stream, zeros, length, stag, 0);
	TALK_AWAIT(talk, near->completions == 1, 10 * SECOND_NS);
	fixture_run(talk->fixture, SECOND_NS);
	assert_null(memchr(sink, 1, length));
	if (count > length) {
		stream_write(near->stream, zeros, count, stag, 0);
		TALK_AWAIT(talk, near->cause != NULL, MILLISECOND_NS);
		assert_holds(near->cause, "limited to 1 GiB");
	}
	talk_free(talk);
	free(sink);
	return length;
}

static void a_write_has_a_gibibyte(void **state UNUSED)
{
	check_limit((struct limit){1024 * MIB, write_bytes_at_once, 1152 * MIB, .slow = true});
}

static void note_paths(void *context, const struct association_report *report)
{
	for (size_t i = 0; i < report->path_count; i++)
		*(size_t *)context += strcmp(report->paths[i].state, "up") == 0;
}

/* Rails past the limit are not refused, but left unused. */
static size_t lay_rails(size_t count)
{
	struct talk *talk = talk_new((struct fixture_config){.rails = count});
	size_t paths = 0;

	talk->model = (struct talker){.size = MIB};
	talk_open(talk, 0, "n2", 0, (struct talker){.to_send = 4, .size = MIB});
	TALK_AWAIT(talk, talk_accepted(talk, 1)->received == 4, SECOND_NS);
	streams_report(talk->hosts[0][0].streams, note_paths, &paths);
	talk_free(talk);
	return paths;
}

static void an_association_has_16_paths(void **state UNUSED)
{
	check_limit((struct limit){16, lay_rails, .memory = 128 * MIB});
}

/* Connections from host 0 that say nothing. Returns how many are open after a second. */
static size_t connect_idly(struct fixture *fixture, struct tcp *tcp, uint16_t port, size_t count,
			   const char *cause)
{
	const struct tcp_address to = {fixture_endpoint(&fixture->hosts[1], 0), .tcp_port = port};
	struct tcp_user *users = NEW_ARRAY(struct tcp_user, count);
	size_t open = 0;

	for (size_t i = 0; i < count; i++) {
		users[i] = (struct tcp_user){.net = fixture->hosts[0].net, .keeps_open = true};
		tcp_user_connect(&users[i], tcp, &to);
		fixture_run(fixture, 10 * MICROSECOND_NS);
	}
	fixture_run(fixture, SECOND_NS);
	for (size_t i = 0; i < count; i++) {
		open += users[i].connected && !users[i].closed;
		if (users[i].closed)
			assert_holds(users[i].cause, cause);
		tcp_user_abort(&users[i]);
	}
	free(users);
	return open;
}

static void accept_idly(void *context, struct tcp_connection *connection)
{
	struct tcp_user **next = context;

	tcp_user_accept((*next)++, connection);
}

static size_t open_connections(size_t count)
{
	struct scene *scene = scene_new(1);
	struct tcp_user *users = NEW_ARRAY(struct tcp_user, count);
	struct tcp_user *next = users;
	struct tcp_listener *listener =
		tcp_listen(scene->tcps[1], SCENE_PORT + 1, accept_idly, (void *)&next);

	for (size_t i = 0; i < count; i++)
		users[i] = (struct tcp_user){scene->fixture->hosts[1].net, .keeps_open = true};

	size_t open = connect_idly(scene->fixture, scene->tcps[0], SCENE_PORT + 1, count,
				   "too many connections");

	tcp_unlisten(listener);
	scene_free(scene);
	free(users);
	return open;
}

static void an_lcore_has_16384_connections(void **state UNUSED)
{
	check_limit((struct limit){16384, open_connections, .memory = 128 * MIB});
}

static size_t crowd_a_listener(size_t count)
{
	struct scene *scene = scene_new(1);
	struct fixture_host *host = &scene->fixture->hosts[1];
	const struct rping_listen listen = {"echo", net_address(host->net, 0),
					    .tcp_port = SCENE_PORT + 1};
	struct rping_server *server = rping_serve(host->net, scene->tcps[1], &listen);
	size_t open = connect_idly(scene->fixture, scene->tcps[0], listen.tcp_port, count, "reset");

	assert_int_equal(fixture_counter(host, "rping.refused"), count - open);
	rping_server_free(server);
	scene_free(scene);
	return open;
}

static void an_iwarp_listener_has_1024_clients(void **state UNUSED)
{
	check_limit((struct limit){1024, crowd_a_listener, .memory = 128 * MIB});
}

static size_t leave_unproven(size_t count)
{
	struct talk *talk = talk_new((struct fixture_config){0});
	size_t open = connect_idly(talk->fixture, talk->hosts[0][0].tcp, TCP_STREAM_PORT_FIRST,
				   count, "reset");

	assert_int_equal(talk_counter(talk, 1, "stream.drop_busy"), count - open);
	talk_free(talk);
	return open;
}

static void an_lcore_has_2048_unproven_connections(void **state UNUSED)
{
	check_limit((struct limit){2048, leave_unproven, .memory = 128 * MIB});
}

struct tally {
	size_t ended;
	size_t delivered;
};

static void count_transfer(void *context, struct transfer_report *report)
{
	struct tally *tally = context;

	tally->ended++;
	if (report->results[0].status == TRANSFER_OK)
		tally->delivered++;
	else
		assert_holds(report->results[0].error, "too many transfers");
	free(report);
}

static void make_room_for_agents(void)
{
	pthread_attr_t small;
	struct rlimit files;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, AGENT_STACK_BYTES);
	pthread_setattr_default_np(&small);
	pthread_attr_destroy(&small);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static size_t start_transfers(size_t count)
{
	struct typed_lab *typed = typed_lab_new(typed_lab_config("switch:2"));
	struct transfers *transfers = lab_node(&typed->lab->members[0])->lcores[0].transfers;
	struct agent **agents = NEW_ARRAY(struct agent *, count);
	struct tally tally = {0};
	struct error error;

	make_room_for_agents();
	typed_lab_make_file(typed, "file", 100000);
	for (size_t i = 0; i < count; i++) {
		char *name = string_format("%zu", i);
		struct selection file = {(const char *const[]){"file"}, 1, .as = name};

		agents[i] = agent_send(&file, NULL, &error);
		assert_non_null(agents[i]);
		transfer_start(transfers, &(struct transfer_request){agent_take_socket(agents[i]),
								     (const char *const[]){"n2"}, 1,
								     .done = count_transfer,
								     .context = &tally});
		free(name);
	}
	lab_run(typed->lab, 10 * SECOND_NS);
	assert_int_equal(tally.ended, count);
	assert_int_equal(typed_lab_count_files(typed, "n2"), tally.delivered);
	for (size_t i = 0; i < count; i++)
		agent_free(agents[i]);
	free(agents);
	typed_lab_free(typed);
	return tally.delivered;
}

static void an_lcore_has_1024_transfers(void **state UNUSED)
{
	check_limit((struct limit){1024, start_transfers, 2048 * MIB, .slow = true});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_association_has_65536_streams),
		cmocka_unit_test(an_association_gives_way_after_2147483647_streams),
		cmocka_unit_test(a_stream_has_1024_reads_under_way),
		cmocka_unit_test(a_stream_outlasts_a_silence_of_nearly_3_seconds),
		cmocka_unit_test(a_stream_has_4_mib_unread_or_16_on_a_long_path),
		cmocka_unit_test(a_write_has_a_gibibyte),
		cmocka_unit_test(an_association_has_16_paths),
		cmocka_unit_test(an_lcore_has_16384_connections),
		cmocka_unit_test(an_iwarp_listener_has_1024_clients),
		cmocka_unit_test(an_lcore_has_2048_unproven_connections),
		cmocka_unit_test(an_lcore_has_1024_transfers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The node's side of libweft, driven through the rings. */
#include <errno.h>
#include <inttypes.h>

#include "support/fixture.h"
#include "support/ring_user.h"
#include "support/test.h"
#include "support/typed_lab.h"

#define BUFFER_BYTES ((size_t)8 << 20)
#define PORT 6 /* its home is lcore 0, and the listener is on lcore 1 */
#define STREAM 0
#define LISTENER 1

#define SUBMIT(user, ...) ring_user_submit(user, (struct ring_submission){__VA_ARGS__})

/* `far` is on the last node, and has accepted a stream from `near` on the first. */
struct scene {
	struct typed_lab *typed;
	struct random random;
	struct ring_user *near, *far;
};

static uint32_t expect(struct ring_user *user, int status)
{
	struct ring_completion completion = ring_user_await(user);

	assert_int_equal(completion.status, status);
	return completion.value;
}

static void add_stream(struct scene *scene, uint16_t handle)
{
	struct lab *lab = scene->typed->lab;
	const char *peer = lab_node(&lab->members[lab->size - 1])->name;

	SUBMIT(scene->far, .kind = RING_TAKE, .handle = LISTENER, .key = handle);
	snprintf(scene->near->host.area->notes[handle].peer, NODE_NAME_SIZE, "%s", peer);
	SUBMIT(scene->near, .kind = RING_CONNECT, .handle = handle, .key = PORT);
	expect(scene->far, 0);
	SUBMIT(scene->far, .kind = RING_ACCEPT, .handle = handle);
	expect(scene->far, 0);
	expect(scene->near, 0);
}

static void connect_users(struct scene *scene)
{
	struct lab *lab = scene->typed->lab;

	scene->near = ring_user_new(&lab->members[0], 0, BUFFER_BYTES);
	scene->far = ring_user_new(&lab->members[lab->size - 1], 1, BUFFER_BYTES);
	SUBMIT(scene->far, .kind = RING_LISTEN, .handle = LISTENER, .key = PORT);
	assert_int_equal(expect(scene->far, 0), PORT);
	add_stream(scene, STREAM);
}

static void free_users(struct scene *scene)
{
	ring_user_free(scene->near);
	ring_user_free(scene->far);
}

static struct scene scene_new(const char *topology, uint64_t seed, double loss)
{
	struct lab_config config = typed_lab_config(topology);

	config.seed = seed;
	config.lcores = 2;
	config.link.loss = config.link.reorder = loss;

	struct scene scene = {typed_lab_new(config), .random = random_seeded(seed)};

	connect_users(&scene);
	return scene;
}

static void scene_free(struct scene *scene)
{
	free_users(scene);
	typed_lab_free(scene->typed);
}

static size_t any_size(struct random *random)
{
	return random_below(random, (size_t)2 << random_below(random, 19));
}

/* Sends and receives are posted in any order, so an offer comes before, during or after its send.
 */
static void pass_messages(struct scene *scene)
{
	enum {
		COUNT = 7,
		SLOT = 1 << 20
	};
	size_t lengths[COUNT], rooms[COUNT];

	random_fill(&scene->random, scene->near->buffers, (size_t)COUNT * SLOT);
	memset(scene->far->buffers, 0, BUFFER_BYTES);
	for (size_t i = 0; i < COUNT; i++) {
		lengths[i] = any_size(&scene->random);
		rooms[i] =
			random_below(&scene->random, 4) > 0 ? SLOT - 1 : any_size(&scene->random);
	}
	for (size_t sent = 0, posted = 0; sent + posted < (size_t)2 * COUNT;) {
		if (posted == COUNT || (sent < COUNT && random_below(&scene->random, 2) == 0)) {
			SUBMIT(scene->near, .kind = RING_SEND, .offset = sent * SLOT,
			       .length = lengths[sent]);
			sent++;
		} else {
			SUBMIT(scene->far, .kind = RING_RECEIVE, .offset = posted * SLOT,
			       .length = rooms[posted]);
			posted++;
		}
		lab_run(scene->typed->lab, random_below(&scene->random, 50 * MICROSECOND_NS));
	}
	for (size_t i = 0; i < COUNT; i++) {
		size_t kept = MIN(lengths[i], rooms[i]);

		expect(scene->near, 0);
		assert_int_equal(expect(scene->far, kept < lengths[i] ? -EMSGSIZE : 0), lengths[i]);
		assert_int_equal(memcmp(scene->far->buffers + i * SLOT,
					scene->near->buffers + i * SLOT, kept),
				 0);
		assert_int_equal(scene->far->buffers[i * SLOT + kept], 0);
	}
}

static void messages_arrive_whole_over_rough_rails_lines_and_within_a_node(void **state UNUSED)
{
	static const char *const topologies[] = {"switch:2x2", "mesh:2x2", "switch:1"};

	for (uint64_t seed = 1; seed <= fixture_seeds(3); seed++) {
		print_message("seed %" PRIu64 "\n", seed);

		struct scene scene = scene_new(topologies[seed % 3], seed, 0.01);

		for (int round = 0; round < 10; round++)
			pass_messages(&scene);
		scene_free(&scene);
	}
}

static void a_receive_that_is_posted_ahead_is_written_into(void **state UNUSED)
{
	struct scene scene = scene_new("switch:2", 1, 0);

	SUBMIT(scene.far, .kind = RING_RECEIVE, .length = BUFFER_BYTES);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	SUBMIT(scene.near, .kind = RING_SEND, .length = BUFFER_BYTES);
	assert_int_equal(expect(scene.far, 0), BUFFER_BYTES);
	assert_int_equal(typed_lab_counter(scene.typed, "n2", "program.placed_bytes"),
			 BUFFER_BYTES);
	assert_int_equal(typed_lab_counter(scene.typed, "n1", "program.sent_bytes"), BUFFER_BYTES);
	scene_free(&scene);
}

static void a_bell_rings_only_for_a_sleeper_and_not_for_quiet_sends(void **state UNUSED)
{
	struct scene scene = scene_new("switch:2", 1, 0);

	SUBMIT(scene.near, .kind = RING_SEND);
	expect(scene.near, 0);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	ring_want(&scene.near->host.area->program_wants, WANT_ENTRIES);
	for (int i = 1; i < RING_SLOTS; i++)
		SUBMIT(scene.near, .kind = RING_SEND, .quiet = true);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	assert_int_equal(scene.near->bells, 0);

	/* The ring fills, is emptied, and fills again from what the node has kept. */
	for (int i = 0; i < 2 * RING_SLOTS; i++)
		SUBMIT(scene.near, .kind = RING_SEND, .quiet = true);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	assert_int_equal(scene.near->bells, 1);
	for (int i = 0; i < RING_SLOTS; i++)
		expect(scene.near, 0);
	ring_want(&scene.near->host.area->program_wants, WANT_ENTRIES);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	assert_int_equal(scene.near->bells, 2);
	scene_free(&scene);
}

static void assert_expelled(struct scene *scene)
{
	SUBMIT(scene->far, .kind = RING_WATCH);
	expect(scene->far, -ECONNRESET);
	assert_string_equal(scene->far->host.area->notes[STREAM].cause,
			    "the program test (1) on n1 was cut off for damaging its rings");
	assert_null(scene->near->program);
	free_users(scene);
	connect_users(scene);
}

static void what_libweft_would_never_submit_ends_only_that_program(void **state UNUSED)
{
	static const struct ring_submission entries[] = {
		{.kind = 0},
		{.kind = RING_KINDS},
		{.kind = RING_SEND, .handle = 7},
		{.kind = RING_CLOSE, .handle = RING_HANDLES},
		{.kind = RING_SEND, .offset = BUFFER_BYTES, .length = 1},
		{.kind = RING_RECEIVE, .offset = 8, .length = UINT64_MAX},
		{.kind = RING_REGISTER, .offset = UINT64_MAX, .length = 2},
		{.kind = RING_LISTEN},
		{.kind = RING_LISTEN, .handle = 1, .key = UINT16_MAX + 1},
		{.kind = RING_CONNECT, .handle = 1},
		{.kind = RING_ACCEPT},
		{.kind = RING_COLLECT},
		{.kind = RING_JOIN, .handle = 1, .length = RING_MEMBERS_MAX + 1},
	};
	struct scene scene = scene_new("switch:2", 1, 0);

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		ring_user_submit(scene.near, entries[i]);
		assert_expelled(&scene);
	}
	scene.near->host.area->submitted += RING_SLOTS + 1;
	program_wake(scene.near->program);
	assert_expelled(&scene);
	for (size_t i = 0; i <= RING_OPERATIONS_MAX; i++)
		SUBMIT(scene.near, .kind = RING_RECEIVE);
	program_wake(scene.near->program);
	assert_expelled(&scene);
	pass_messages(&scene);
	scene_free(&scene);
}

static void registrations_stop_at_their_limit(void **state UNUSED)
{
	struct scene scene = scene_new("switch:1", 1, 0);

	for (size_t i = 0; i <= RING_REGISTRATIONS_MAX; i++) {
		SUBMIT(scene.near, .kind = RING_REGISTER, .length = 1, .key = RING_MAY_READ);
		expect(scene.near, i < RING_REGISTRATIONS_MAX ? 0 : -ENOSPC);
	}
	scene_free(&scene);
}

/* Sends until the stream takes no more, and then has the peer receive it all. */
static size_t measure_window(struct scene *scene, struct ring_user *from, struct ring_user *to,
			     uint16_t handle)
{
	const size_t length = 16 << 10;
	struct ring_completion sent;
	size_t count = 0;

	do {
		SUBMIT(from, .kind = RING_SEND, .handle = handle, .length = length);
		lab_run(scene->typed->lab, MILLISECOND_NS);
		count++;
	} while (ring_user_reap(from, &sent));
	for (size_t i = 0; i < count; i++) {
		SUBMIT(to, .kind = RING_RECEIVE, .handle = handle, .length = length);
		assert_int_equal(expect(to, 0), length);
	}
	expect(from, 0);
	return count * length;
}

static void the_more_streams_a_program_has_the_less_each_may_leave_unread(void **state UNUSED)
{
	const uint16_t last = 1024;
	struct scene scene = scene_new("switch:2", 1, 0);

	for (uint16_t handle = LISTENER + 1; handle <= last; handle++)
		add_stream(&scene, handle);
	assert_in_range(measure_window(&scene, scene.near, scene.far, last), 200 << 10, 300 << 10);
	assert_in_range(measure_window(&scene, scene.far, scene.near, last), 200 << 10, 300 << 10);
	for (uint16_t handle = LISTENER + 1; handle < last; handle++) {
		SUBMIT(scene.far, .kind = RING_CLOSE, .handle = handle);
		expect(scene.far, 0);
	}
	measure_window(&scene, scene.near, scene.far, last);
	assert_in_range(measure_window(&scene, scene.near, scene.far, last), 3 << 20, 5 << 20);
	scene_free(&scene);
}

static void a_send_does_not_wait_for_a_peer_whose_close_is_held_up(void **state UNUSED)
{
	struct scene scene = scene_new("switch:2", 1, 0);

	SUBMIT(scene.far, .kind = RING_SEND, .length = 5);
	SUBMIT(scene.far, .kind = RING_CLOSE);
	lab_run(scene.typed->lab, MILLISECOND_NS);
	SUBMIT(scene.near, .kind = RING_SEND, .length = BUFFER_BYTES);
	expect(scene.near, 0);
	SUBMIT(scene.near, .kind = RING_RECEIVE, .length = 5);
	SUBMIT(scene.near, .kind = RING_WATCH);
	assert_int_equal(expect(scene.near, 0), 5);
	expect(scene.near, -EPIPE);
	scene_free(&scene);
}

static void a_dead_node_fails_all_that_is_under_way(void **state UNUSED)
{
	struct scene scene = scene_new("switch:2", 1, 0);

	SUBMIT(scene.near, .kind = RING_SEND, .length = BUFFER_BYTES);
	SUBMIT(scene.near, .kind = RING_READ, .length = 1);
	SUBMIT(scene.near, .kind = RING_RECEIVE, .length = BUFFER_BYTES);
	typed_lab_expect(scene.typed, EXIT_WORKED, "run 1ms; kill n2");
	for (int i = 0; i < 3; i++)
		expect(scene.near, -ECONNRESET);
	assert_memory_equal(scene.near->host.area->notes[STREAM].cause, "n2 ", 3);
	scene_free(&scene);
}

static struct ring_user *join_and_reduce(struct lab *lab, unsigned int rank)
{
	struct ring_user *user = ring_user_new(&lab->members[rank / 2], rank % 2, BUFFER_BYTES);

	user->host.area->roll = (struct ring_roll){"four", {"n1", "n1", "n2", "n2"}};
	SUBMIT(user, .kind = RING_JOIN, .length = 4, .key = rank);
	expect(user, 0);
	SUBMIT(user, .kind = RING_COLLECT, .collective = RING_ALLREDUCE, .length = BUFFER_BYTES / 2,
	       .far_offset = BUFFER_BYTES / 2);
	return user;
}

/* Of each node's two members, one is not on the group's lcore. The victim's memory is freed. */
static void a_member_that_ends_in_mid_operation_is_named_to_the_others(void **state UNUSED)
{
	for (unsigned int victim = 0; victim < 2; victim++) {
		struct scene scene = scene_new("switch:2", 1, 0);
		struct ring_user *users[4];

		for (unsigned int rank = 0; rank < 4; rank++)
			users[rank] = join_and_reduce(scene.typed->lab, rank);
		lab_run(scene.typed->lab, 2 * MILLISECOND_NS);
		ring_user_free(users[victim]);
		for (unsigned int rank = 0; rank < 4; rank++) {
			if (rank == victim)
				continue;
			expect(users[rank], -ECONNRESET);
			assert_non_null(strstr(users[rank]->host.area->notes[0].cause,
					       "the program test (1) on n1 has ended"));
		}
		for (unsigned int rank = 0; rank < 4; rank++)
			if (rank != victim)
				ring_user_free(users[rank]);
		scene_free(&scene);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(messages_arrive_whole_over_rough_rails_lines_and_within_a_node),
		cmocka_unit_test(a_receive_that_is_posted_ahead_is_written_into),
		cmocka_unit_test(a_bell_rings_only_for_a_sleeper_and_not_for_quiet_sends),
		cmocka_unit_test(what_libweft_would_never_submit_ends_only_that_program),
		cmocka_unit_test(registrations_stop_at_their_limit),
		cmocka_unit_test(the_more_streams_a_program_has_the_less_each_may_leave_unread),
		cmocka_unit_test(a_send_does_not_wait_for_a_peer_whose_close_is_held_up),
		cmocka_unit_test(a_dead_node_fails_all_that_is_under_way),
		cmocka_unit_test(a_member_that_ends_in_mid_operation_is_named_to_the_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The simulated segment, as seen through the stack. */
#include "test/support/test.h"
#include "test/support/traffic.h"

#define TRAIN 50
#define GIGABIT UINT64_C(1000000000)
/* 1,000 bytes, 42 of headers and 24 between frames, at 1 Gbit/s. */
#define PACKET_NS UINT64_C(8528)

static const struct endpoint group = {.udp_port = FIXTURE_UDP_PORT, .address = TRAFFIC_GROUP};

struct scene {
	struct fixture *fixture;
	struct traffic_sink sinks[3];
	struct port *ports[3];
};

/* Three hosts, of which the last two are in the group. */
static void set_up(struct scene *scene, struct wire_link link, uint64_t seed)
{
	scene->fixture =
		fixture_new(&(struct fixture_config){.hosts = 3, .hosted = true, .seed = seed});
	fixture_shape(scene->fixture, 0, &link);
	for (size_t i = 0; i < 3; i++) {
		traffic_listen(&scene->sinks[i], scene->fixture->hosts[i].net);
		scene->ports[i] = scene->fixture->hosts[i].ports[0];
		if (i > 0)
			net_join(scene->fixture->hosts[i].net, 0, TRAFFIC_GROUP);
	}
}

static void cast(struct scene *scene, unsigned int trains)
{
	for (unsigned int i = 0; i < trains; i++)
		traffic_send(scene->fixture->hosts[0].net, &group, i * TRAIN, TRAIN);
	fixture_run(scene->fixture, SECOND_NS);
}

static void packets_take_their_time_on_the_link_and_no_more(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene,
	       (struct wire_link){.rate_bps = GIGABIT, .delay_ns = 7000, .queue_bytes = 200000}, 1);

	uint64_t start_ns = scene.fixture->timers.now_ns;

	cast(&scene, 40);
	assert_int_equal(scene.sinks[1].count, 40 * TRAIN);
	assert_int_equal(scene.sinks[1].backwards, 0);
	assert_int_equal(scene.sinks[1].last_ns - start_ns, (40 * TRAIN + 1) * PACKET_NS + 7000);
	assert_int_equal(wire_counts(scene.ports[0])->sent_bytes, 40 * TRAIN * (TRAFFIC_SIZE + 42));
	assert_true(fixture_counter(&scene.fixture->hosts[0], "net.port_busy") > 0);
	fixture_free(scene.fixture);
}

static void a_slow_receiver_overflows_alone(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene, (struct wire_link){.rate_bps = GIGABIT, .queue_bytes = 100000}, 1);
	wire_link(scene.ports[2])->rate_bps = GIGABIT / 4;
	cast(&scene, 40);
	assert_int_equal(scene.sinks[1].count, 2000);
	assert_in_range(scene.sinks[2].count, 500, 620);
	assert_int_equal(scene.sinks[2].count + wire_counts(scene.ports[2])->overflowed, 2000);
	fixture_free(scene.fixture);
}

static void each_receiver_has_its_own_losses_which_the_seed_repeats(void **state UNUSED)
{
	size_t counts[3][2];

	for (size_t run = 0; run < 3; run++) {
		struct scene scene;

		set_up(&scene, (struct wire_link){.loss = 0.1}, run / 2);
		cast(&scene, 80);
		for (size_t i = 0; i < 2; i++) {
			counts[run][i] = scene.sinks[i + 1].count;
			assert_in_range(counts[run][i], 3500, 3700);
			assert_int_equal(scene.sinks[i + 1].backwards, 0);
			assert_int_equal(counts[run][i] + wire_counts(scene.ports[i + 1])->lost,
					 4000);
		}
		fixture_free(scene.fixture);
	}
	assert_int_not_equal(counts[0][0], counts[0][1]);
	assert_memory_equal(counts[0], counts[1], sizeof(counts[0]));
	assert_memory_not_equal(counts[0], counts[2], sizeof(counts[0]));
}

static void packets_are_reordered_and_duplicated(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene, (struct wire_link){.rate_bps = GIGABIT}, 1);
	wire_link(scene.ports[1])->reorder = 0.1;
	wire_link(scene.ports[2])->duplicate = 0.1;
	cast(&scene, 20);
	assert_int_equal(scene.sinks[1].count, 1000);
	assert_in_range(scene.sinks[1].backwards, 30, 130);
	assert_in_range(scene.sinks[2].count, 1070, 1130);
	fixture_free(scene.fixture);
}

static void checksums_catch_every_flipped_bit(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene, (struct wire_link){.corrupt = 1}, 1);
	cast(&scene, 40);
	assert_int_equal(wire_counts(scene.ports[1])->received_packets, 2000);
	assert_int_equal(scene.sinks[1].count, 0);
	assert_true(fixture_counter(&scene.fixture->hosts[1], "net.drop_checksum") > 1950);
	fixture_free(scene.fixture);
}

static void multicast_reaches_only_members_to_whom_it_may_pass(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene, (struct wire_link){0}, 1);
	net_leave(scene.fixture->hosts[1].net, 0, TRAFFIC_GROUP);
	wire_link(scene.ports[2])->blocks_multicast = true;
	cast(&scene, 1);
	for (size_t i = 0; i < 3; i++)
		assert_int_equal(wire_counts(scene.ports[i])->received_packets, 0);
	fixture_free(scene.fixture);
}

static void nothing_passes_a_cut_or_too_small_an_mtu(void **state UNUSED)
{
	struct scene scene;

	set_up(&scene, (struct wire_link){.mtu = TRAFFIC_SIZE + 28}, 1);
	wire_set_state(scene.ports[1], WIRE_SILENT);
	wire_link(scene.ports[2])->mtu--;
	cast(&scene, 1);
	assert_int_equal(scene.sinks[1].count + scene.sinks[2].count, 0);
	assert_true(net_port_ready(scene.fixture->hosts[1].net, 0));
	wire_set_state(scene.ports[1], WIRE_WHOLE);
	cast(&scene, 1);
	assert_int_equal(scene.sinks[1].count, TRAIN);
	fixture_free(scene.fixture);
}

static void both_ends_of_a_cable_lose_their_carrier(void **state UNUSED)
{
	struct fixture *fixture = fixture_new(&(struct fixture_config){0});

	wire_set_state(fixture->hosts[0].ports[0], WIRE_NO_CARRIER);
	fixture_run(fixture, 0);
	assert_false(net_port_ready(fixture->hosts[0].net, 0));
	assert_false(net_port_ready(fixture->hosts[1].net, 0));
	traffic_send(fixture->hosts[1].net, &group, 0, 5);
	assert_int_equal(fixture_counter(&fixture->hosts[1], "net.drop_port_down"), 5);
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_take_their_time_on_the_link_and_no_more),
		cmocka_unit_test(a_slow_receiver_overflows_alone),
		cmocka_unit_test(each_receiver_has_its_own_losses_which_the_seed_repeats),
		cmocka_unit_test(packets_are_reordered_and_duplicated),
		cmocka_unit_test(checksums_catch_every_flipped_bit),
		cmocka_unit_test(multicast_reaches_only_members_to_whom_it_may_pass),
		cmocka_unit_test(nothing_passes_a_cut_or_too_small_an_mtu),
		cmocka_unit_test(both_ends_of_a_cable_lose_their_carrier),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

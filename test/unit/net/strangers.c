/* Hellos that make no neighbour: replayed, of another key or version, or with a taken name. */
#include "port/train.h"
#include "support/meeting.h"
#include "support/test.h"
#include "support/traffic.h"

#define DATAGRAM_AT 42

static struct stranger only_stranger(const struct fixture_host *host)
{
	struct stranger strangers[HELLO_STRANGERS_MAX];

	assert_int_equal(hellos_strangers(host->hellos, strangers), 1);
	return strangers[0];
}

static void play(struct fixture *fixture, const struct recording *recording)
{
	for (size_t i = 0; i < recording->count; i++) {
		wire_inject(fixture->hosts[0].ports[0], recording->frames[i],
			    recording->lengths[i]);
		fixture_run(fixture, MILLISECOND_NS);
	}
}

static void a_recording_shows_no_name_and_changes_nothing(void **state UNUSED)
{
	static struct recording life;
	struct fixture *fixture = meeting_new((struct fixture_config){0});
	struct fixture_host *host = &fixture->hosts[1];
	struct witness witness;

	strcpy(host->name, "a-secret-name");
	meeting_restart(host);
	wire_tap(host->ports[0], WIRE_SENT, recording_add, &life);
	fixture_run(fixture, 100 * MILLISECOND_NS);
	assert_non_null(neighbours_find(fixture->hosts[0].neighbours, host->name));
	hellos_goodbye(host->hellos);
	fixture_stop(host);
	wire_tap(host->ports[0], WIRE_SENT, NULL, NULL);
	fixture_run(fixture, MILLISECOND_NS);
	assert_null(memmem(life.frames, sizeof(life.frames), "secret", 6));

	/* Its answers are still young, but it has left. */
	witness_watch(&witness, fixture->hosts[0].neighbours);
	play(fixture, &life);
	fixture_run(fixture, SECOND_NS);
	assert_int_equal(witness.changes, 0);
	assert_int_equal(fixture_counter(&fixture->hosts[0], "hello.unanswered"), 1);

	/* Neither its hellos nor its goodbye disturb its successor. */
	fixture_start(host);
	fixture_meet(fixture);
	play(fixture, &life);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_int_equal(witness.changes, 1);

	/* Nor do they convince a node that has just started. */
	fixture_stop(host);
	meeting_restart(&fixture->hosts[0]);
	play(fixture, &life);
	assert_int_equal(neighbours_count(fixture->hosts[0].neighbours), 0);
	fixture_free(fixture);
}

static void a_recording_keeps_no_dead_node_alive(void **state UNUSED)
{
	static struct recording recording;
	struct fixture *fixture = meeting_new((struct fixture_config){0});

	wire_tap(fixture->hosts[1].ports[0], WIRE_SENT, recording_add, &recording);
	fixture_run(fixture, 5 * SECOND_NS);
	fixture_stop(&fixture->hosts[1]);
	for (int i = 0; i < 50; i++) {
		play(fixture, &recording);
		fixture_run(fixture, 100 * MILLISECOND_NS);
	}
	assert_null(meeting_second(fixture));
	assert_true(fixture_counter(&fixture->hosts[0], "hello.drop_replayed") > 0);
	fixture_free(fixture);
}

static void a_node_under_another_key_is_listed_until_it_is_mended(void **state UNUSED)
{
	struct fixture *fixture = fixture_new(&(struct fixture_config){.neighbours = true});
	struct stranger strangers[HELLO_STRANGERS_MAX];

	fixture->hosts[1].key.bytes[0]++;
	meeting_restart(&fixture->hosts[1]);
	fixture_run(fixture, 20 * SECOND_NS);
	assert_null(meeting_second(fixture));
	assert_int_equal(only_stranger(&fixture->hosts[0]).kind, STRANGER_OTHER_KEY);
	assert_int_equal(only_stranger(&fixture->hosts[0]).endpoint.address,
			 net_address(fixture->hosts[1].net, 0));
	fixture->hosts[1].key = fixture->key;
	meeting_restart(&fixture->hosts[1]);
	fixture_meet(fixture);
	assert_int_equal(hellos_strangers(fixture->hosts[0].hellos, strangers), 0);
	fixture_free(fixture);
}

static bool raise_version(void *port, const uint8_t *frame, size_t length)
{
	uint8_t copy[RTE_ETHER_MAX_LEN];

	if (length < 100)
		return true;
	memcpy(copy, frame, length);
	copy[DATAGRAM_AT]++;
	train_fill_checksums(copy);
	wire_inject(port, copy, length);
	return false;
}

static void a_node_of_another_version_is_listed(void **state UNUSED)
{
	struct fixture *fixture = fixture_new(&(struct fixture_config){.neighbours = true});

	wire_tap(fixture->hosts[1].ports[0], WIRE_SENT, raise_version, fixture->hosts[0].ports[0]);
	fixture_run(fixture, SECOND_NS);
	assert_null(meeting_second(fixture));
	assert_int_equal(only_stranger(&fixture->hosts[0]).kind, STRANGER_OTHER_VERSION);
	assert_int_equal(only_stranger(&fixture->hosts[0]).version, DATAGRAM_VERSION + 1);
	fixture_free(fixture);
}

static void a_name_stays_with_the_node_that_came_first(void **state UNUSED)
{
	struct fixture *fixture = meeting_new((struct fixture_config){.hosts = 3});
	struct fixture_host *hosts = fixture->hosts;

	strcpy(hosts[2].name, "n2");
	meeting_restart(&hosts[2]);
	fixture_run(fixture, 10 * SECOND_NS);
	assert_true(meeting_is_current(fixture));
	assert_int_equal(neighbours_count(hosts[0].neighbours), 1);
	for (size_t i = 0; i < 3; i++) {
		assert_int_equal(only_stranger(&hosts[i]).kind, STRANGER_DUPLICATE_NAME);
		assert_string_equal(only_stranger(&hosts[i]).name, "n2");
	}
	fixture_stop(&hosts[1]);
	fixture_run(fixture, 6 * SECOND_NS);
	assert_int_equal(meeting_second(fixture)->incarnation,
			 neighbours_own_incarnation(hosts[2].neighbours));
	fixture_free(fixture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_recording_shows_no_name_and_changes_nothing),
		cmocka_unit_test(a_recording_keeps_no_dead_node_alive),
		cmocka_unit_test(a_node_under_another_key_is_listed_until_it_is_mended),
		cmocka_unit_test(a_node_of_another_version_is_listed),
		cmocka_unit_test(a_name_stays_with_the_node_that_came_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Links that are full in both directions. All times are simulated. */
#include "support/talk.h"
#include "support/test.h"

#define MBIT UINT64_C(1000000)
#define HOSTS 3
#define STAGGER_NS (7 * MILLISECOND_NS)

static struct talk *talk_on(uint64_t mbit, uint64_t delay_us)
{
	const struct wire_link link = {mbit * MBIT, .queue_bytes = 16 << 20,
				       .delay_ns = delay_us * MICROSECOND_NS};
	struct talk *talk =
		talk_new((struct fixture_config){.hosts = HOSTS, .hosted = true, .link = link});

	talk->model.size = 32768;
	return talk;
}

static void start(struct talk *talk, unsigned int from, unsigned int to)
{
	talk_open(talk, from, talk->fixture->hosts[to].name, 0,
		  (struct talker){.to_send = UINT64_MAX, .size = talk->model.size});
	talk_accepted(talk, talk->opened_count);
	fixture_run(talk->fixture, STAGGER_NS);
}

/* Each of the first hosts sends to the next, and must fill its link. Headers take 7%. */
static void assert_full(unsigned int senders, uint64_t mbit, uint64_t delay_us, uint64_t span_ms)
{
	struct talk *talk = talk_on(mbit, delay_us);

	for (unsigned int i = 0; i < senders; i++)
		start(talk, i, (i + 1) % senders);
	fixture_run(talk->fixture, span_ms * MILLISECOND_NS);
	for (unsigned int i = 0; i < senders; i++)
		talk->accepted[i]->received_bytes = 0;
	fixture_run(talk->fixture, span_ms * MILLISECOND_NS);
	for (unsigned int i = 0; i < senders; i++)
		assert_in_range(talk->accepted[i]->received_bytes * 8 / span_ms / (10 * mbit), 85,
				95);
	talk_free(talk);
}

static void two_nodes_fill_both_directions(void **state UNUSED)
{
	assert_full(2, 200, 5, 200);
	assert_full(2, 1000, 50, 100);
	assert_full(2, 10000, 5, 20);
	assert_full(2, 1000, 2500, 200);
}

static void nodes_in_a_circle_do_too(void **state UNUSED)
{
	assert_full(HOSTS, 50, 5, 300);
	assert_full(HOSTS, 1000, 50, 100);
}

static void note_rtt(void *context, const struct association_report *report)
{
	if (strcmp(report->peer, "n3") == 0)
		*(uint64_t *)context = report->paths[0].tcp.rtt_ns;
}

static void fast_traffic_inwards_does_not_flood_a_slow_peer(void **state UNUSED)
{
	struct talk *talk = talk_on(10000, 5);
	uint64_t rtt_ns = 0;

	wire_link(talk_port(talk, 2, 0))->rate_bps = 500 * MBIT;
	start(talk, 1, 0);
	start(talk, 0, 2);
	fixture_run(talk->fixture, 50 * MILLISECOND_NS);
	streams_report(talk->hosts[0][0].streams, note_rtt, &rtt_ns);
	assert_in_range(rtt_ns, 1, 3 * MILLISECOND_NS);
	talk_free(talk);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(two_nodes_fill_both_directions),
		cmocka_unit_test(nodes_in_a_circle_do_too),
		cmocka_unit_test(fast_traffic_inwards_does_not_flood_a_slow_peer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

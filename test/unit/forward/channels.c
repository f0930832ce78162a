/* How channels and static trees pass trains on. */
#include "forward/static_tree.h"
#include "support/test.h"
#include "support/yard.h"

static void every_member_gets_every_datagram(void **state UNUSED)
{
	static const struct fixture_config configs[] = {
		{0}, {.hosted = true}, {.no_offloads = true}, {.lcores = 3, .rails = 2}};

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		struct yard *yard = yard_new(configs[i], AMPLE);

		flow_start(flow_new(yard, 0, star), 50);
		fixture_run(yard->fixture, 200 * MILLISECOND_NS);
		for (int host = 1; host < HOSTS; host++)
			assert_int_equal(yard->stations[host].received[1], 50 * TRAIN);
		assert_int_equal(yard_counter(yard, 1, "forward.copied"),
				 configs[i].no_offloads ? 4 * 50 * TRAIN : 0);
		yard_assert_no_drops(yard);
		yard_free(yard);
	}
}

/* Stands between a forwarder and its driver, and notes where the last byte of each train lies. */
static struct {
	struct port_driver driver;
	const struct port_driver *real;
	const uint8_t *received;
	size_t same, other;
} spy;

static const uint8_t *last_byte(struct rte_mbuf *frame)
{
	frame = rte_pktmbuf_lastseg(frame);
	return rte_pktmbuf_mtod_offset(frame, const uint8_t *, frame->data_len - 1);
}

static unsigned int spy_receive(struct port *port, struct rte_mbuf **frames, unsigned int limit)
{
	unsigned int taken = spy.real->receive(port, frames, limit);

	for (unsigned int i = 0; i < taken; i++)
		if (frames[i]->pkt_len > TRAIN * SIZE)
			spy.received = last_byte(frames[i]);
	return taken;
}

static unsigned int spy_send(struct port *port, unsigned int queue, struct rte_mbuf **frames,
			     unsigned int offered)
{
	for (unsigned int i = 0; i < offered; i++)
		if (frames[i]->pkt_len > TRAIN * SIZE)
			++*(last_byte(frames[i]) == spy.received ? &spy.same : &spy.other);
	return spy.real->send(port, queue, frames, offered);
}

static void a_train_leaves_whole_from_the_buffer_that_it_came_in(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){0}, AMPLE);
	struct port *port = yard->fixture->hosts[1].ports[0];

	spy.real = port->driver;
	spy.driver = *port->driver;
	spy.driver.receive = spy_receive;
	spy.driver.send = spy_send;
	port->driver = &spy.driver;
	flow_start(flow_new(yard, 0, star), 1);
	fixture_run(yard->fixture, 10 * MILLISECOND_NS);
	assert_int_equal(spy.same, 4);
	flow_start(flow_new(yard, 0, chain), 1);
	fixture_run(yard->fixture, 10 * MILLISECOND_NS);
	assert_int_equal(spy.same, 5);
	assert_int_equal(spy.other, 0);
	yard_free(yard);
}

static void routes_share_a_port_evenly_and_feedback_goes_first(void **state UNUSED)
{
	struct yard *yard = yard_new(
		(struct fixture_config){.link = {.rate_bps = 1000000000, .queue_bytes = 65536}},
		AMPLE);
	const struct station *far = &yard->stations[1];
	struct flow *flows[3];

	for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
		flows[i] = flow_new(yard, 0, (const int[HOSTS]){NONE, 0, NONE, NONE, NONE, NONE});
	for (size_t i = 0; i < 100; i++)
		flow_send_train(flows[0], TRAIN, SIZE);
	flow_start(flows[1], 100);
	fixture_run(yard->fixture, 20 * MILLISECOND_NS);

	uint64_t sent_ns = yard->fixture->timers.now_ns;

	flow_send_train(flows[2], 1, 60);
	fixture_run(yard->fixture, 20 * MILLISECOND_NS);
	assert_int_equal(far->received[3], 1);
	assert_true(far->last_ns[3] - sent_ns < 3 * MILLISECOND_NS);
	assert_in_range(far->received[2], far->received[1] - 6 * TRAIN, far->received[1] + TRAIN);
	yard_free(yard);
}

static void a_label_counts_only_from_upstream(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){0}, AMPLE);
	struct random before = yard->fixture->random;

	flow_new(yard, 0, chain);

	/* The same label, and then another, from a host that is not on the route. */
	struct channel_hop hop = {fixture_endpoint(&yard->fixture->hosts[1], 0), 1, false};

	for (int i = 0; i < 2; i++) {
		struct flow stray = {.yard = yard, .number = 1, .root = 5};

		stray.channels[5] = channel_open(
			yard->stations[5].forwarders[0],
			&(struct channel_config){label_draw(&before, 1), &yard->fixture->key,
						 .branches = &hop, .branch_count = 1});
		flow_send_train(&stray, 3, SIZE);
		fixture_run(yard->fixture, 10 * MILLISECOND_NS);
		channel_close(stray.channels[5]);
	}
	assert_int_equal(yard_counter(yard, 1, "forward.drop_not_upstream"), 3);
	assert_int_equal(yard_counter(yard, 1, "forward.drop_unknown_label"), 3);
	assert_int_equal(yard_counter(yard, 1, "forward.sent") + yard->stations[1].received[1], 0);
	yard_free(yard);
}

static bool count_feed(void *context, const uint8_t *frame, size_t length)
{
	*(size_t *)context += length == HEADERS + SIZE && frame[length - 1] == 'x';
	return true;
}

static void a_static_tree_repeats_its_feed_and_no_other(void **state UNUSED)
{
	struct yard *yard = yard_new((struct fixture_config){.rails = 4, .lcores = 2}, AMPLE);
	struct fixture_host *hosts = yard->fixture->hosts;
	struct static_tree_config config = {
		.feed = {.udp_port = 5000, .address = RTE_BE32(0xef010203)},
		.to = (const bool[]){false, true, true, false},
	};
	struct static_tree *tree = static_tree_new(yard->stations[1].forwarders[1], &config);
	size_t repeated[4] = {0};

	for (size_t port = 0; port < ARRAY_SIZE(repeated); port++)
		wire_tap(hosts[1].ports[port], WIRE_SENT, count_feed, &repeated[port]);
	fixture_run(yard->fixture, MILLISECOND_NS);
	for (struct endpoint to = config.feed; to.udp_port <= 5001; to.udp_port++) {
		struct rte_mbuf *train = pool_take(hosts[0].pools, POOL_LARGE_ROOM);

		memset(rte_pktmbuf_append(train, 10 * SIZE), 'x', (size_t)10 * SIZE);
		net_send_udp(hosts[0].net, &to, train, SIZE);
	}
	fixture_run(yard->fixture, MILLISECOND_NS);
	assert_memory_equal(repeated, ((size_t[]){0, 10, 10, 0}), sizeof(repeated));
	assert_int_equal(yard_counter(yard, 1, "forward.copied"), 0);
	static_tree_free(tree);
	fixture_run(yard->fixture, MILLISECOND_NS);
	yard_free(yard);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_gets_every_datagram),
		cmocka_unit_test(a_train_leaves_whole_from_the_buffer_that_it_came_in),
		cmocka_unit_test(routes_share_a_port_evenly_and_feedback_goes_first),
		cmocka_unit_test(a_label_counts_only_from_upstream),
		cmocka_unit_test(a_static_tree_repeats_its_feed_and_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Channels laid by hand between hosts on a rail. */
#include "support/test.h"

#include "base/memory.h"
#include "forward/internal.h"
#include "forward/static_tree.h"
#include "port/train.h"
#include "support/fixture.h"

#define HOSTS 6
#define SIZE 1400 /* of a datagram */
#define TRAIN 40
#define AMPLE ((size_t)16 << 20)
#define NONE (-1)

struct station {
	struct forwarder *forwarders[FIXTURE_LCORES_MAX];
	uint64_t received[UINT8_MAX + 1]; /* by flow */
	uint64_t last_ns[UINT8_MAX + 1];
};

struct scene {
	struct fixture *fixture;
	struct station stations[HOSTS];
	struct flow *flows[2 * HOSTS];
	size_t flow_count;
};

/* A tree, and a source that sends as fast as it has room. */
struct flow {
	struct scene *scene;
	uint8_t number;
	int root;
	struct channel *channels[HOSTS];
	struct timer room;
	size_t trains_left;
};

static struct scene *current;

static void receive(void *context, const struct datagram *datagram)
{
	struct station *station = context;
	uint8_t flow = datagram->data[sizeof(struct datagram_header)];

	assert_true(endpoint_is_routed(&datagram->from));
	assert_int_equal(routed_id(&datagram->from), flow);
	assert_int_equal(datagram->data[datagram->length - 1], flow);
	station->received[flow]++;
	station->last_ns[flow] = current->fixture->timers.now_ns;
}

static struct scene *scene_new(struct fixture_config config, size_t buffer_bytes)
{
	current = NEW(struct scene);
	config.hosts = HOSTS;
	current->fixture = fixture_new(&config);
	for (size_t i = 0; i < HOSTS; i++) {
		for (size_t j = 0; j < current->fixture->config.lcores; j++) {
			struct net *net = current->fixture->hosts[i].lcores[j].net;

			current->stations[i].forwarders[j] = forwarder_new(net, buffer_bytes);
			net_on_datagram(net, DATAGRAM_CAST, receive, &current->stations[i]);
		}
	}
	fixture_run(current->fixture, MILLISECOND_NS);
	return current;
}

static void scene_free(struct scene *scene)
{
	for (size_t i = 0; i < scene->flow_count; i++) {
		for (size_t j = 0; j < HOSTS; j++)
			if (scene->flows[i]->channels[j] != NULL)
				channel_close(scene->flows[i]->channels[j]);
		timer_cancel(&scene->flows[i]->room);
		free(scene->flows[i]);
	}
	for (size_t i = 0; i < HOSTS; i++)
		for (size_t j = 0; j < scene->fixture->config.lcores; j++)
			forwarder_free(scene->stations[i].forwarders[j]);
	fixture_free(scene->fixture);
	free(scene);
}

static uint64_t count(const struct scene *scene, int host, const char *counter)
{
	return fixture_counter(&scene->fixture->hosts[host], counter);
}

static void assert_no_drops(const struct scene *scene)
{
	for (int i = 0; i < HOSTS; i++) {
		assert_int_equal(count(scene, i, "forward.drop_overrun"), 0);
		assert_int_equal(count(scene, i, "forward.drop_no_buffer"), 0);
		assert_int_equal(count(scene, i, "net.drop_backlog"), 0);
		assert_int_equal(count(scene, i, "net.drop_no_buffer"), 0);
		assert_int_equal(wire_counts(scene->fixture->hosts[i].ports[0])->no_buffer, 0);
	}
}

/* Each datagram names another home, so that with several lcores most must cross. */
static void send_train(struct flow *flow, size_t packets, size_t size)
{
	size_t length = packets * (LABEL_SIZE + size) - LABEL_SIZE;
	struct rte_mbuf *train = pool_take(flow->scene->fixture->hosts[flow->root].pools, length);
	uint8_t *bytes = (uint8_t *)rte_pktmbuf_append(train, length);

	memset(bytes, flow->number, length);
	for (size_t i = 0; i < packets; i++)
		memcpy(bytes + i * (LABEL_SIZE + size),
		       &(struct datagram_header){DATAGRAM_VERSION, DATAGRAM_CAST, i},
		       sizeof(struct datagram_header));
	channel_send(flow->channels[flow->root], train, size);
}

static void pour(void *context)
{
	struct flow *flow = context;

	for (; flow->trains_left > 0 && channel_has_room(flow->channels[flow->root]);
	     flow->trains_left--)
		send_train(flow, TRAIN, SIZE);
}

static struct channel_hop hop_to(const struct scene *scene, const int *parents, int host,
				 unsigned int rail)
{
	struct channel_hop hop = {fixture_endpoint(&scene->fixture->hosts[host], rail), host,
				  false};

	hop.endpoint.next_hop = scene->fixture->hosts[host].ports[rail]->mac;
	for (int i = 0; i < HOSTS; i++)
		hop.relays |= parents[i] == host;
	return hop;
}

/* Host i hangs from parents[i], over the rail that its number names. All but the root receive. */
static struct flow *flow_new(struct scene *scene, int root, const int parents[HOSTS])
{
	const struct fixture_config *shape = &scene->fixture->config;
	struct flow *flow = NEW(struct flow);

	*flow = (struct flow){.scene = scene, .number = scene->flow_count + 1, .root = root};
	scene->flows[scene->flow_count++] = flow;
	timer_init(&flow->room, &scene->fixture->timers, pour, flow);

	uint64_t label = label_draw(&scene->fixture->random, flow->number);
	struct endpoint source = routed_endpoint(flow->number);

	for (int host = 0; host < HOSTS; host++) {
		struct channel_hop branches[HOSTS], upstream;
		struct channel_config config = {label, &scene->fixture->key, host,
						.branches = branches, .room = &flow->room};

		if (host != root && parents[host] == NONE)
			continue;
		if (host != root) {
			upstream = hop_to(scene, parents, parents[host], host % shape->rails);
			config.upstream = &upstream;
			config.deliver_as = &source;
		}
		for (int i = 0; i < HOSTS; i++)
			if (parents[i] == host)
				branches[config.branch_count++] =
					hop_to(scene, parents, i, i % shape->rails);
		flow->channels[host] = channel_open(
			scene->stations[host].forwarders[flow->number % shape->lcores], &config);
	}
	return flow;
}

static void flow_start(struct flow *flow, size_t trains)
{
	flow->trains_left = trains;
	pour(flow);
}

static const int star[HOSTS] = {NONE, 0, 1, 1, 1, 1};
static const int chain[HOSTS] = {NONE, 0, 1, 2, NONE, NONE};

static void every_member_gets_every_datagram(void **state UNUSED)
{
	static const struct fixture_config configs[] = {
		{0}, {.hosted = true}, {.no_offloads = true}, {.lcores = 3, .rails = 2}};

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		struct scene *scene = scene_new(configs[i], AMPLE);

		flow_start(flow_new(scene, 0, star), 50);
		fixture_run(scene->fixture, 200 * MILLISECOND_NS);
		for (int host = 1; host < HOSTS; host++)
			assert_int_equal(scene->stations[host].received[1], 50 * TRAIN);
		assert_int_equal(count(scene, 1, "forward.copied"),
				 configs[i].no_offloads ? 4 * 50 * TRAIN : 0);
		assert_no_drops(scene);
		scene_free(scene);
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
	struct scene *scene = scene_new((struct fixture_config){0}, AMPLE);
	struct port *port = scene->fixture->hosts[1].ports[0];

	spy.real = port->driver;
	spy.driver = *port->driver;
	spy.driver.receive = spy_receive;
	spy.driver.send = spy_send;
	port->driver = &spy.driver;
	flow_start(flow_new(scene, 0, star), 1);
	fixture_run(scene->fixture, 10 * MILLISECOND_NS);
	assert_int_equal(spy.same, 4);
	flow_start(flow_new(scene, 0, chain), 1);
	fixture_run(scene->fixture, 10 * MILLISECOND_NS);
	assert_int_equal(spy.same, 5);
	assert_int_equal(spy.other, 0);
	scene_free(scene);
}

static void a_slow_hop_holds_back_the_source(void **state UNUSED)
{
	struct scene *scene = scene_new((struct fixture_config){.large_bytes = 1 << 20}, 0);

	wire_link(scene->fixture->hosts[2].ports[0])->rate_bps = 100000000;
	struct flow *flow = flow_new(scene, 0, chain);

	flow_start(flow, 100);
	fixture_run(scene->fixture, 100 * MILLISECOND_NS);
	assert_in_range(flow->trains_left, 50, 90);
	fixture_run(scene->fixture, 2 * SECOND_NS);
	assert_int_equal(scene->stations[3].received[1], 100 * TRAIN);
	assert_no_drops(scene);
	scene_free(scene);
}

/* Without a channel for each, these would wait for each other's buffers in a circle. */
static void routes_round_a_ring_finish_with_no_buffers_to_share(void **state UNUSED)
{
	struct scene *scene = scene_new((struct fixture_config){.large_bytes = 2 << 20}, 0);

	for (int root = 0; root < HOSTS; root++) {
		int parents[HOSTS];

		for (int i = 0; i < HOSTS; i++)
			parents[i] = i == root ? NONE : (i + HOSTS - 1) % HOSTS;
		flow_start(flow_new(scene, root, parents), 30);
	}
	fixture_run(scene->fixture, SECOND_NS);
	for (int host = 0; host < HOSTS; host++)
		for (int root = 0; root < HOSTS; root++)
			assert_int_equal(scene->stations[host].received[root + 1],
					 root == host ? 0 : 30 * TRAIN);
	assert_no_drops(scene);
	scene_free(scene);
}

static void credit_survives_loss_duplicates_and_reordering(void **state UNUSED)
{
	for (unsigned int seed = 1; seed <= fixture_seeds(12); seed++) {
		struct scene *scene =
			scene_new((struct fixture_config){.seed = seed}, seed % 2 != 0 ? 0 : AMPLE);
		struct flow *flow = flow_new(scene, 0, chain);

		for (int host = 0; host < HOSTS; host++) {
			struct wire_link *link = wire_link(scene->fixture->hosts[host].ports[0]);

			link->loss = 0.2;
			link->duplicate = link->reorder = 0.05;
		}
		flow_start(flow, 100);
		fixture_run(scene->fixture, 5 * SECOND_NS);
		assert_int_equal(flow->trains_left, 0);
		for (int host = 0; host < 3; host++) {
			assert_int_equal(channel_statistics(flow->channels[host]).queued_bytes, 0);
			assert_int_equal(flow->channels[host]->window, 0);
		}
		assert_true(scene->stations[3].received[1] > 40 * TRAIN);
		assert_no_drops(scene);
		scene_free(scene);
	}
}

static void routes_share_a_port_evenly_and_feedback_goes_first(void **state UNUSED)
{
	struct scene *scene = scene_new(
		(struct fixture_config){.link = {.rate_bps = 1000000000, .queue_bytes = 65536}},
		AMPLE);
	const struct station *far = &scene->stations[1];
	struct flow *flows[3];

	for (size_t i = 0; i < ARRAY_SIZE(flows); i++)
		flows[i] = flow_new(scene, 0, (const int[HOSTS]){NONE, 0, NONE, NONE, NONE, NONE});
	for (size_t i = 0; i < 100; i++)
		send_train(flows[0], TRAIN, SIZE);
	flow_start(flows[1], 100);
	fixture_run(scene->fixture, 20 * MILLISECOND_NS);

	uint64_t sent_ns = scene->fixture->timers.now_ns;

	send_train(flows[2], 1, 60);
	fixture_run(scene->fixture, 20 * MILLISECOND_NS);
	assert_int_equal(far->received[3], 1);
	assert_true(far->last_ns[3] - sent_ns < 3 * MILLISECOND_NS);
	assert_in_range(far->received[2], far->received[1] - 6 * TRAIN, far->received[1] + TRAIN);
	scene_free(scene);
}

static void a_label_counts_only_from_upstream(void **state UNUSED)
{
	struct scene *scene = scene_new((struct fixture_config){0}, AMPLE);
	struct random before = scene->fixture->random;

	flow_new(scene, 0, chain);

	/* The same label, and then another, from a host that is not on the route. */
	struct channel_hop hop = {fixture_endpoint(&scene->fixture->hosts[1], 0), 1, false};

	for (int i = 0; i < 2; i++) {
		struct flow stray = {.scene = scene, .number = 1, .root = 5};

		stray.channels[5] = channel_open(
			scene->stations[5].forwarders[0],
			&(struct channel_config){label_draw(&before, 1), &scene->fixture->key,
						 .branches = &hop, .branch_count = 1});
		send_train(&stray, 3, SIZE);
		fixture_run(scene->fixture, 10 * MILLISECOND_NS);
		channel_close(stray.channels[5]);
	}
	assert_int_equal(count(scene, 1, "forward.drop_not_upstream"), 3);
	assert_int_equal(count(scene, 1, "forward.drop_unknown_label"), 3);
	assert_int_equal(count(scene, 1, "forward.sent") + scene->stations[1].received[1], 0);
	scene_free(scene);
}

#define HEADERS 42 /* Ethernet, IPv4 and UDP */

/* Lets no credit through as it was, but a copy with a higher total. */
static bool raise_total(void *context, const uint8_t *frame, size_t length)
{
	uint8_t copy[HEADERS + sizeof(struct credit_datagram)];

	if (length != sizeof(copy))
		return true;
	memcpy(copy, frame, length);
	copy[HEADERS + offsetof(struct credit_datagram, total) + 3] ^= 1;
	train_fill_checksums(copy);
	wire_inject(context, copy, length);
	return false;
}

static void altered_credit_is_refused(void **state UNUSED)
{
	struct scene *scene = scene_new((struct fixture_config){0}, AMPLE);
	struct port *port = scene->fixture->hosts[0].ports[0];

	wire_tap(port, WIRE_RECEIVED, raise_total, port);
	flow_start(flow_new(scene, 0, chain), 10);
	fixture_run(scene->fixture, 100 * MILLISECOND_NS);
	assert_int_equal(scene->stations[3].received[1], TRAIN);
	assert_true(count(scene, 0, "forward.drop_bad_credit") > 0);
	wire_tap(port, WIRE_RECEIVED, NULL, NULL);
	fixture_run(scene->fixture, 100 * MILLISECOND_NS);
	assert_int_equal(scene->stations[3].received[1], 10 * TRAIN);
	scene_free(scene);
}

static bool count_feed(void *context, const uint8_t *frame, size_t length)
{
	*(size_t *)context += length == HEADERS + SIZE && frame[length - 1] == 'x';
	return true;
}

static void a_static_tree_repeats_its_feed_and_no_other(void **state UNUSED)
{
	struct scene *scene = scene_new((struct fixture_config){.rails = 4, .lcores = 2}, AMPLE);
	struct fixture_host *hosts = scene->fixture->hosts;
	struct static_tree_config config = {
		.feed = {.udp_port = 5000, .address = RTE_BE32(0xef010203)},
		.to = (const bool[]){false, true, true, false},
	};
	struct static_tree *tree = static_tree_new(scene->stations[1].forwarders[1], &config);
	size_t repeated[4] = {0};

	for (size_t port = 0; port < ARRAY_SIZE(repeated); port++)
		wire_tap(hosts[1].ports[port], WIRE_SENT, count_feed, &repeated[port]);
	fixture_run(scene->fixture, MILLISECOND_NS);
	for (struct endpoint to = config.feed; to.udp_port <= 5001; to.udp_port++) {
		struct rte_mbuf *train = pool_take(hosts[0].pools, POOL_LARGE_ROOM);

		memset(rte_pktmbuf_append(train, 10 * SIZE), 'x', (size_t)10 * SIZE);
		net_send_udp(hosts[0].net, &to, train, SIZE);
	}
	fixture_run(scene->fixture, MILLISECOND_NS);
	assert_memory_equal(repeated, ((size_t[]){0, 10, 10, 0}), sizeof(repeated));
	assert_int_equal(count(scene, 1, "forward.copied"), 0);
	static_tree_free(tree);
	fixture_run(scene->fixture, MILLISECOND_NS);
	scene_free(scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_member_gets_every_datagram),
		cmocka_unit_test(a_train_leaves_whole_from_the_buffer_that_it_came_in),
		cmocka_unit_test(a_slow_hop_holds_back_the_source),
		cmocka_unit_test(routes_round_a_ring_finish_with_no_buffers_to_share),
		cmocka_unit_test(credit_survives_loss_duplicates_and_reordering),
		cmocka_unit_test(routes_share_a_port_evenly_and_feedback_goes_first),
		cmocka_unit_test(a_label_counts_only_from_upstream),
		cmocka_unit_test(altered_credit_is_refused),
		cmocka_unit_test(a_static_tree_repeats_its_feed_and_no_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

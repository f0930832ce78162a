#include "support/yard.h"

#include "base/memory.h"
#include "support/test.h"

static struct yard *current;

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

struct yard *yard_new(struct fixture_config config, size_t buffer_bytes)
{
	current = NEW(struct yard);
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

void yard_free(struct yard *yard)
{
	for (size_t i = 0; i < yard->flow_count; i++) {
		for (size_t j = 0; j < HOSTS; j++)
			if (yard->flows[i]->channels[j] != NULL)
				channel_close(yard->flows[i]->channels[j]);
		timer_cancel(&yard->flows[i]->room);
		free(yard->flows[i]);
	}
	for (size_t i = 0; i < HOSTS; i++)
		for (size_t j = 0; j < yard->fixture->config.lcores; j++)
			forwarder_free(yard->stations[i].forwarders[j]);
	fixture_free(yard->fixture);
	free(yard);
}

uint64_t yard_counter(const struct yard *yard, int host, const char *counter)
{
	return fixture_counter(&yard->fixture->hosts[host], counter);
}

void yard_assert_no_drops(const struct yard *yard)
{
	for (int i = 0; i < HOSTS; i++) {
		assert_int_equal(yard_counter(yard, i, "forward.drop_overrun"), 0);
		assert_int_equal(yard_counter(yard, i, "forward.drop_no_buffer"), 0);
		assert_int_equal(yard_counter(yard, i, "net.drop_backlog"), 0);
		assert_int_equal(yard_counter(yard, i, "net.drop_no_buffer"), 0);
		assert_int_equal(wire_counts(yard->fixture->hosts[i].ports[0])->no_buffer, 0);
	}
}

void flow_send_train(struct flow *flow, size_t packets, size_t size)
{
	size_t length = packets * (LABEL_SIZE + size) - LABEL_SIZE;
	struct rte_mbuf *train = pool_take(flow->yard->fixture->hosts[flow->root].pools, length);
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
		flow_send_train(flow, TRAIN, SIZE);
}

static struct channel_hop hop_to(const struct yard *yard, const int *parents, int host,
				 unsigned int rail)
{
	struct channel_hop hop = {fixture_endpoint(&yard->fixture->hosts[host], rail), host, false};

	hop.endpoint.next_hop = yard->fixture->hosts[host].ports[rail]->mac;
	for (int i = 0; i < HOSTS; i++)
		hop.relays |= parents[i] == host;
	return hop;
}

struct flow *flow_new(struct yard *yard, int root, const int parents[HOSTS])
{
	const struct fixture_config *shape = &yard->fixture->config;
	struct flow *flow = NEW(struct flow);

	*flow = (struct flow){.yard = yard, .number = yard->flow_count + 1, .root = root};
	yard->flows[yard->flow_count++] = flow;
	timer_init(&flow->room, &yard->fixture->timers, pour, flow);

	uint64_t label = label_draw(&yard->fixture->random, flow->number);
	struct endpoint source = routed_endpoint(flow->number);

	for (int host = 0; host < HOSTS; host++) {
		struct channel_hop branches[HOSTS], upstream;
		struct channel_config config = {label, &yard->fixture->key, host,
						.branches = branches, .room = &flow->room};

		if (host != root && parents[host] == NONE)
			continue;
		if (host != root) {
			upstream = hop_to(yard, parents, parents[host], host % shape->rails);
			config.upstream = &upstream;
			config.deliver_as = &source;
		}
		for (int i = 0; i < HOSTS; i++)
			if (parents[i] == host)
				branches[config.branch_count++] =
					hop_to(yard, parents, i, i % shape->rails);
		flow->channels[host] = channel_open(
			yard->stations[host].forwarders[flow->number % shape->lcores], &config);
	}
	return flow;
}

void flow_start(struct flow *flow, size_t trains)
{
	flow->trains_left = trains;
	pour(flow);
}

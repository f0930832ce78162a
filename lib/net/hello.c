/* Starts and ends the hellos, and says the multicast ones. */
#include "base/memory.h"
#include "net/hello_internal.h"
#include "net/internal.h"
#include "net/neighbour_change.h"

/* However large the rail, a node hears at most 100 hellos a second on it. */
#define INTERVAL_MIN_NS (500 * MILLISECOND_NS)
#define INTERVAL_PER_LINK_NS (10 * MILLISECOND_NS)

/* The first hellos come sooner, in case one is lost, but not before the answers can be in. */
#define FIRST_GAP_NS (10 * MILLISECOND_NS)
#define GAP_PER_LINK_NS (300 * MICROSECOND_NS)
#define GAP_FACTOR 4

#define GOODBYES 2

static const struct counter_table hello_counters = COUNTER_TABLE("hello", HELLO_COUNTERS);

static uint64_t interval_ns(const struct beacon *beacon)
{
	return MAX(INTERVAL_MIN_NS, beacon->link_count * INTERVAL_PER_LINK_NS);
}

uint64_t beacon_silence_ns(const struct beacon *beacon)
{
	return interval_ns(beacon) * 5 / 2;
}

static void multicast(const struct beacon *beacon, uint8_t flags)
{
	const struct endpoint group = {
		.port = beacon->port,
		.udp_port = net_udp_port(beacon->hellos->net),
		.address = HELLO_GROUP,
	};

	hello_send(beacon->hellos, &group, &(struct hello){.flags = flags | HELLO_TO_GROUP});
}

static void greet_peers(const struct beacon *beacon)
{
	struct hellos *hellos = beacon->hellos;

	for (size_t i = 0; i < hellos->peer_count; i++) {
		struct endpoint endpoint;

		if (!net_route(hellos->net, hellos->peers[i].address, &endpoint) ||
		    endpoint.port != beacon->port)
			continue;
		if (hellos->peers[i].udp_port != 0)
			endpoint.udp_port = hellos->peers[i].udp_port;
		links_greet(hellos, &endpoint, true);
	}
}

static void say_hello(void *context)
{
	struct beacon *beacon = context;
	struct loop *loop = beacon->hellos->loop;
	uint64_t earliest_ns = beacon->sent_ns + beacon->link_count * GAP_PER_LINK_NS;
	bool is_first = beacon->gap_ns == 0;

	if (!is_first && loop_now_ns(loop) < earliest_ns) {
		timer_set(&beacon->timer, earliest_ns);
		return;
	}
	multicast(beacon, is_first ? HELLO_ASKS | HELLO_ASKS_FULL_SIZE : 0);
	greet_peers(beacon);
	beacon->gap_ns =
		is_first ? FIRST_GAP_NS : GAP_FACTOR * (loop_now_ns(loop) - beacon->sent_ns);
	beacon->sent_ns = loop_now_ns(loop);
	if (beacon->gap_ns >= interval_ns(beacon)) {
		/* The jitter keeps nodes that started together from speaking together. */
		beacon->gap_ns =
			interval_ns(beacon) - random_below(&loop->random, interval_ns(beacon) / 5);
		links_sweep(beacon->hellos, beacon);
	}
	timer_set_after(&beacon->timer, beacon->gap_ns);
}

void beacon_review(void *context)
{
	struct beacon *beacon = context;
	struct hellos *hellos = beacon->hellos;
	unsigned int port = beacon->port;
	bool usable = net_port_ready(hellos->net, port) && !timer_is_set(&beacon->rest_timer);
	rte_be32_t address = usable ? net_address(hellos->net, port) : 0;

	if (address == beacon->address)
		return;
	if (!usable && beacon_has_neighbour(beacon))
		beacon_note_flap(beacon);
	beacon->address = address;
	beacon->gap_ns = 0;
	links_drop_port(hellos, port);
	if (address != 0)
		timer_set_now(&beacon->timer);
	else
		timer_cancel(&beacon->timer);
}

static void port_changed(void *context, unsigned int port)
{
	struct hellos *hellos = context;

	beacon_review(&hellos->beacons[port]);
}

static void receive(void *context, const struct datagram *datagram)
{
	struct hellos *hellos = context;
	struct hello hello;

	if (hello_open(hellos, datagram, &hello) && hellos->beacons[hello.from.port].address != 0)
		links_hear(hellos, &hello);
}

void hellos_set_peers(struct hellos *hellos, const struct hello_peer *peers, size_t count)
{
	free(hellos->peers);
	hellos->peers = memory_copy(peers, count * sizeof(*peers));
	hellos->peer_count = count;
}

struct hellos *hellos_new(struct net *net, const struct hello_config *config)
{
	struct hellos *hellos = NEW(struct hellos);

	hellos->net = net;
	hellos->loop = net_loop(net);
	hellos->counters = counters_of(&hellos->loop->counters, &hello_counters);
	hellos->has_inbox = config->has_inbox;
	hellos_set_peers(hellos, config->peers, config->peer_count);
	hellos->beacons = NEW_ARRAY(struct beacon, net_port_count(net));
	hello_keys_init(hellos, config->cluster_key);
	net->stack->incarnation = hellos->incarnation;
	exchange_init(hellos);
	cables_init(hellos);
	for (unsigned int lcore = 0; lcore < net_lcore_count(net); lcore++) {
		hellos->tables[lcore] = config->tables[lcore];
		neighbours_set_own_incarnation(config->tables[lcore], hellos->incarnation);
	}
	for (unsigned int port = 0; port < net_port_count(net); port++) {
		struct beacon *beacon = &hellos->beacons[port];

		*beacon = (struct beacon){.hellos = hellos, .port = port};
		timer_init(&beacon->timer, hellos->loop->timers, say_hello, beacon);
		timer_init(&beacon->rest_timer, hellos->loop->timers, beacon_review, beacon);
		net_join(net, port, HELLO_GROUP);
		beacon_review(beacon);
	}
	net_on_datagram(net, DATAGRAM_HELLO, receive, hellos);
	net_on_port_change(net, port_changed, hellos);
	return hellos;
}

static void fall_silent(struct hellos *hellos)
{
	net_on_datagram(hellos->net, DATAGRAM_HELLO, NULL, NULL);
	net_on_port_change(hellos->net, NULL, NULL);
	exchange_stop(hellos);
	for (unsigned int port = 0; port < net_port_count(hellos->net); port++) {
		timer_cancel(&hellos->beacons[port].timer);
		timer_cancel(&hellos->beacons[port].rest_timer);
	}
	timer_cancel(&hellos->cable_timer);
}

void hellos_goodbye(struct hellos *hellos)
{
	fall_silent(hellos);
	for (int i = 0; i < GOODBYES; i++)
		for (unsigned int port = 0; port < net_port_count(hellos->net); port++)
			if (hellos->beacons[port].address != 0)
				multicast(&hellos->beacons[port], HELLO_GOODBYE);
	for (const struct link *link = hellos->links; link != NULL; link = link->hh.next)
		if (link->incarnation != 0 && !link->multicast_heard)
			hello_send(hellos, &link->endpoint,
				   &(struct hello){.flags = HELLO_GOODBYE});
}

/* The stack leaves the group when it is freed, which is next. */
void hellos_free(struct hellos *hellos)
{
	fall_silent(hellos);
	links_release(hellos);
	hello_keys_release(hellos);
	free(hellos->due);
	free(hellos->strangers);
	free(hellos->beacons);
	free(hellos->peers);
	free(hellos);
}

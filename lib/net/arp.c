/* ARP (RFC 826). The poller answers requests, and every lcore learns into a cache of its own. */

#include "base/hash.h"
#include "base/memory.h"
#include "net/internal.h"

#define ENTRIES_MAX 1024 /* past it the oldest goes; neighbours need none */
#define WAITING_MAX 8
#define REQUEST_INTERVAL_NS (250 * MILLISECOND_NS)
#define REQUESTS_MAX 12
#define FRESH_NS (60 * SECOND_NS) /* an older entry is still used, while it is asked for again */

/* As struct rte_arp_hdr, which may not lie at an odd address. */
struct arp_packet {
	rte_be16_t hardware;
	rte_be16_t protocol;
	uint8_t hardware_length;
	uint8_t protocol_length;
	rte_be16_t operation;
	uint8_t sender_mac[RTE_ETHER_ADDR_LEN];
	rte_be32_t sender;
	uint8_t target_mac[RTE_ETHER_ADDR_LEN];
	rte_be32_t target;
} PACKED;
static_assert(sizeof(struct arp_packet) == 28, "RFC 826");

static const struct arp_packet template = {
	.hardware = RTE_BE16(RTE_ARP_HRD_ETHER),
	.protocol = RTE_BE16(RTE_ETHER_TYPE_IPV4),
	.hardware_length = RTE_ETHER_ADDR_LEN,
	.protocol_length = sizeof(rte_be32_t),
};

static const struct rte_ether_addr everyone = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

struct arp_key {
	uint32_t port;
	rte_be32_t address;
};

struct arp_entry {
	struct arp_key key;
	UT_hash_handle hh;
	struct net *net;
	struct rte_ether_addr mac;
	bool known;
	uint64_t learned_ns;
	struct timer timer;
	unsigned int requests;
	unsigned int waiting_count;
	struct rte_mbuf *waiting[WAITING_MAX];
};

static void send_arp(struct net *net, unsigned int port, struct arp_packet arp,
		     const struct rte_ether_addr *to)
{
	struct rte_mbuf *mbuf = output_buffer(net, sizeof(arp));

	if (mbuf == NULL)
		return;
	memcpy(arp.sender_mac, &net_port(net, port)->mac, RTE_ETHER_ADDR_LEN);
	memcpy(rte_pktmbuf_append(mbuf, sizeof(arp)), &arp, sizeof(arp));
	output_ethernet(net, port, mbuf, to, RTE_ETHER_TYPE_ARP);
}

void arp_broadcast_request(struct net *net, unsigned int port, rte_be32_t sender, rte_be32_t target)
{
	struct arp_packet request = template;

	request.operation = RTE_BE16(RTE_ARP_OP_REQUEST);
	request.sender = sender;
	request.target = target;
	net->counters[NET_ARP_REQUESTS]++;
	send_arp(net, port, request, &everyone);
}

static void answer(struct net *net, unsigned int port, const struct arp_packet *request)
{
	struct arp_packet reply = template;
	struct rte_ether_addr to;

	reply.operation = RTE_BE16(RTE_ARP_OP_REPLY);
	reply.sender = request->target;
	reply.target = request->sender;
	memcpy(reply.target_mac, request->sender_mac, sizeof(to));
	memcpy(&to, request->sender_mac, sizeof(to));
	net->counters[NET_ARP_REPLIES]++;
	/* So that a rival for the address hears it too (RFC 3927, section 2.5). */
	send_arp(net, port, reply, is_link_local(reply.sender) ? &everyone : &to);
}

static void forget(struct net *net, struct arp_entry *entry)
{
	for (unsigned int i = 0; i < entry->waiting_count; i++)
		output_drop(net, entry->key.port, entry->waiting[i], NET_DROP_UNRESOLVED);
	timer_cancel(&entry->timer);
	HASH_DEL(net->arp_entries, entry);
	free(entry);
}

static void ask(void *context)
{
	struct arp_entry *entry = context;
	struct net *net = entry->net;

	if (entry->requests++ == REQUESTS_MAX) {
		forget(net, entry);
		return;
	}
	arp_broadcast_request(net, entry->key.port, net_address(net, entry->key.port),
			      entry->key.address);
	timer_set_after(&entry->timer, REQUEST_INTERVAL_NS);
}

static struct arp_entry *find(struct net *net, struct arp_key key)
{
	struct arp_entry *entry;

	HASH_FIND(hh, net->arp_entries, &key, sizeof(key), entry);
	return entry;
}

static struct arp_entry *find_or_add(struct net *net, struct arp_key key)
{
	struct arp_entry *entry = find(net, key);

	if (entry != NULL)
		return entry;
	entry = NEW(struct arp_entry);
	entry->key = key;
	entry->net = net;
	timer_init(&entry->timer, net->loop->timers, ask, entry);
	HASH_ADD(hh, net->arp_entries, key, sizeof(key), entry);
	if (HASH_COUNT(net->arp_entries) > ENTRIES_MAX)
		forget(net, net->arp_entries);
	return entry;
}

void arp_send_via(struct net *net, unsigned int port, rte_be32_t next_hop, struct rte_mbuf *packet)
{
	struct arp_entry *entry = find_or_add(net, (struct arp_key){port, next_hop});

	if (entry->known) {
		output_ethernet(net, port, packet, &entry->mac, RTE_ETHER_TYPE_IPV4);
	} else {
		/* The latest is always kept (RFC 1122, section 2.3.2.2). */
		if (entry->waiting_count == WAITING_MAX)
			output_drop(net, port, entry->waiting[--entry->waiting_count],
				    NET_DROP_UNRESOLVED);
		entry->waiting[entry->waiting_count++] = packet;
	}
	if (!timer_is_set(&entry->timer) &&
	    (!entry->known || loop_now_ns(net->loop) - entry->learned_ns > FRESH_NS))
		timer_set_now(&entry->timer);
}

static void learn(struct net *net, const struct packet *packet)
{
	const struct arp_packet *arp = PACKET_HEADER(packet, struct arp_packet);
	struct arp_key key = {packet->from.port, arp->sender};
	struct arp_entry *entry =
		arp->target == net_address(net, key.port) ? find_or_add(net, key) : find(net, key);

	if (entry == NULL)
		return;
	memcpy(&entry->mac, arp->sender_mac, sizeof(entry->mac));
	entry->known = true;
	entry->learned_ns = loop_now_ns(net->loop);
	entry->requests = 0;
	timer_cancel(&entry->timer);
	for (unsigned int i = 0; i < entry->waiting_count; i++)
		output_ethernet(net, key.port, entry->waiting[i], &entry->mac, RTE_ETHER_TYPE_IPV4);
	entry->waiting_count = 0;
}

void arp_receive(struct net *net, const struct packet *packet)
{
	const struct arp_packet *arp = PACKET_HEADER(packet, struct arp_packet);
	struct interface *interface = net_interface(net, packet->from.port);

	if (arp == NULL || memcmp(arp, &template, offsetof(struct arp_packet, operation)) != 0 ||
	    (arp->sender_mac[0] & RTE_ETHER_GROUP_ADDR)) {
		net->counters[NET_DROP_MALFORMED]++;
		return;
	}
	if (memcmp(arp->sender_mac, &interface->port->mac, RTE_ETHER_ADDR_LEN) == 0) {
		net->counters[NET_DROP_NOT_OURS]++;
		return;
	}
	address_check(interface, arp->sender, arp->target);
	if (interface->address == 0 || arp->sender == interface->address)
		return;
	if (arp->operation == RTE_BE16(RTE_ARP_OP_REQUEST) && arp->target == interface->address)
		answer(net, interface->index, arp);
	for (unsigned int lcore = 0; arp->sender != 0 && lcore < net->stack->config.lcore_count;
	     lcore++)
		crossing_deliver(net, lcore, learn, packet);
}

void arp_release(struct net *net)
{
	struct arp_entry *entry;
	struct arp_entry *next;

	HASH_ITER(hh, net->arp_entries, entry, next)
		forget(net, entry);
}

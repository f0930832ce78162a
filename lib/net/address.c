/*
 * Probes for a link-local address (RFC 3927), and announces and defends any address (RFC 5227).
 * The RFCs' waits of seconds are cut to milliseconds, which is ample between machines in a rack.
 */
#include "net/internal.h"

#define PROBES 3
#define ANNOUNCEMENTS 2
#define PROBE_INTERVAL_NS (10 * MILLISECOND_NS)
#define ANNOUNCE_INTERVAL_NS (2 * SECOND_NS)
#define DEFEND_INTERVAL_NS (10 * SECOND_NS)
#define MAX_CONFLICTS 10
#define RATE_LIMIT_INTERVAL_NS (60 * SECOND_NS)

#define LINK_LOCAL_FIRST RTE_IPV4(169U, 254, 1, 0)
#define LINK_LOCAL_LAST RTE_IPV4(169U, 254, 254, 255)

static bool chooses_address(const struct interface *interface)
{
	return interface->port->address == 0;
}

static void broadcast(struct interface *interface, rte_be32_t sender)
{
	arp_broadcast_request(interface->poller, interface->index, sender,
			      interface->claim.candidate);
}

static void advance(void *context)
{
	struct interface *interface = context;
	struct claim *claim = &interface->claim;

	if (claim->sent++ < PROBES) {
		broadcast(interface, 0);
		timer_set_after(&claim->timer, PROBE_INTERVAL_NS);
		return;
	}
	broadcast(interface, claim->candidate);
	if (claim->sent < PROBES + ANNOUNCEMENTS)
		timer_set_after(&claim->timer, ANNOUNCE_INTERVAL_NS);
	if (interface->address == 0) {
		claim->conflicts = 0;
		interface->address = claim->candidate;
		interface_changed(interface);
	}
}

void address_restart(struct interface *interface)
{
	struct claim *claim = &interface->claim;

	claim->sent = interface->address == 0 ? 0 : PROBES;
	if (!interface->up || is_hosted(interface))
		timer_cancel(&claim->timer);
	else
		timer_set_after(&claim->timer,
				claim->conflicts < MAX_CONFLICTS ? 0 : RATE_LIMIT_INTERVAL_NS);
}

static void choose_candidate(struct claim *claim)
{
	claim->candidate = rte_cpu_to_be_32(
		LINK_LOCAL_FIRST +
		random_below(&claim->random, LINK_LOCAL_LAST - LINK_LOCAL_FIRST + 1));
}

void address_init(struct interface *interface)
{
	struct claim *claim = &interface->claim;
	uint64_t seed = 0;

	/* Seeded with the MAC, a port usually gets the same address after a restart. */
	memcpy(&seed, &interface->port->mac, RTE_ETHER_ADDR_LEN);
	claim->random = random_seeded(seed);
	interface->address = interface->port->address;
	claim->candidate = interface->port->address;
	if (chooses_address(interface))
		choose_candidate(claim);
	timer_init(&claim->timer, interface->poller->loop->timers, advance, interface);
	address_restart(interface);
}

static void give_up(struct interface *interface)
{
	interface->claim.conflicts++;
	interface->claim.defend_after_ns = 0;
	interface->address = 0;
	choose_candidate(&interface->claim);
	address_restart(interface);
	interface_changed(interface);
}

static void defend(struct interface *interface)
{
	struct loop *loop = interface->poller->loop;

	log_event(loop->log, LOG_LEVEL_WARNING, "port %s: another host also uses the address %s",
		  interface->port->name, address_text(interface->address).text);
	interface->claim.defend_after_ns = loop_now_ns(loop) + DEFEND_INTERVAL_NS;
	broadcast(interface, interface->address);
}

void address_check(struct interface *interface, rte_be32_t sender, rte_be32_t target)
{
	const struct claim *claim = &interface->claim;
	bool probing = interface->address == 0;

	if (sender != claim->candidate && !(probing && sender == 0 && target == claim->candidate))
		return;
	interface->poller->counters[NET_CONFLICTS]++;
	if (!probing && loop_now_ns(interface->poller->loop) >= claim->defend_after_ns)
		defend(interface);
	else if (chooses_address(interface))
		give_up(interface);
}

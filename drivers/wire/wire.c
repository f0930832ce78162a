/* The switch, and the ports as a driver. */
#include <assert.h>

#include <rte_ip.h>

#include "base/memory.h"
#include "drivers/config.h"
#include "drivers/wire/link.h"

/*
 * As a card moderates its interrupts, a port is woken at most once in a microsecond for each so
 * many on its wire. Nodes of a large lab then take frames in bursts, which is several times as
 * fast.
 */
#define MODERATION_PORTS 32

/*
 * A port's MAC address says where it was first plugged in, so the switch has nothing to learn.
 * Frames for one that has moved are flooded.
 */
struct wire_mac {
	uint8_t flags;
	uint8_t zero;
	rte_be16_t wire;
	rte_be16_t socket;
} PACKED;
static_assert(sizeof(struct wire_mac) == RTE_ETHER_ADDR_LEN, "a MAC address");

struct wire_port {
	struct link link;
	rte_be32_t *groups;
	size_t group_count;
	size_t group_capacity;
	struct pools *pools;
	struct wire_handlers handlers;
	void *context;
	struct wire *wire;
	size_t socket;
	struct timer carrier_timer;
	struct port port;
};

struct wire {
	struct timers *timers;
	struct random random;
	uint16_t id;
	struct wire_port **sockets; /* NULL where a port has been closed */
	size_t socket_count;
	size_t socket_capacity;
};

static struct wire_port *wire_port_of(const struct port *port)
{
	return CONTAINER_OF(port, struct wire_port, port);
}

/* ---- The switch ---- */

static size_t find_group(const struct wire_port *port, rte_be32_t group)
{
	size_t i = 0;

	while (i < port->group_count && port->groups[i] != group)
		i++;
	return i;
}

/* The header of an IPv4 packet to a group, or NULL. */
static const struct rte_ipv4_hdr *multicast_of(const struct parcel *parcel)
{
	const struct rte_ether_hdr *ethernet = (const void *)parcel->bytes;
	const struct rte_ipv4_hdr *ip = (const void *)(ethernet + 1);

	if (ethernet->ether_type != RTE_BE16(RTE_ETHER_TYPE_IPV4))
		return NULL;
	return IN_MULTICAST(rte_be_to_cpu_32(ip->dst_addr)) ? ip : NULL;
}

static struct wire_port *addressee_of(const struct wire *wire, const struct parcel *parcel)
{
	const struct wire_mac *mac = (const void *)parcel->bytes;
	size_t socket = rte_be_to_cpu_16(mac->socket);
	struct wire_port *port = socket < wire->socket_count ? wire->sockets[socket] : NULL;

	return port != NULL && memcmp(&port->port.mac, mac, sizeof(*mac)) == 0 ? port : NULL;
}

static void forward(struct link *from, struct run run, uint64_t duration_ns)
{
	const struct wire *wire = CONTAINER_OF(from, struct wire_port, link)->wire;
	struct wire_port *addressee = addressee_of(wire, run.parcel);

	if (addressee != NULL) {
		link_deliver(&addressee->link, run, duration_ns);
		return;
	}

	const struct rte_ipv4_hdr *multicast = multicast_of(run.parcel);
	rte_be32_t group = multicast != NULL ? multicast->dst_addr : 0;

	/* A snooping switch passes reports only to routers (RFC 4541), and there are none. */
	if (multicast != NULL && multicast->next_proto_id == IPPROTO_IGMP)
		return;
	for (size_t i = 0; i < wire->socket_count; i++) {
		struct wire_port *to = wire->sockets[i];

		if (to == NULL || &to->link == from)
			continue;
		if (group == 0 ||
		    (!to->link.shape.blocks_multicast && find_group(to, group) < to->group_count))
			link_deliver(&to->link, run, duration_ns);
	}
}

/* The port at the other end, if this segment is a cable. */
static struct wire_port *far_end(const struct wire_port *port)
{
	return port->wire->socket_count == 2 ? port->wire->sockets[1 - port->socket] : NULL;
}

/* ---- The driver ---- */

static unsigned int receive(struct port *base, struct rte_mbuf **frames, unsigned int count)
{
	struct wire_port *port = wire_port_of(base);
	struct wire_counts *counts = &port->link.counts;
	unsigned int taken = 0;

	for (struct run run; taken < count && link_take_arrived(&port->link, &run);
	     run_release(run)) {
		frames[taken] = run_to_mbuf(run, port->pools);
		if (frames[taken] == NULL) {
			counts->no_buffer += run.count;
			continue;
		}
		counts->received_packets += run.count;
		counts->received_bytes += run_bytes(run);
		taken++;
	}
	return taken;
}

static unsigned int send_frames(struct port *base, unsigned int queue UNUSED,
				struct rte_mbuf **frames, unsigned int count)
{
	struct link *link = &wire_port_of(base)->link;
	unsigned int sent = 0;

	for (; sent < count && !link_is_full(link); sent++) {
		struct run run = run_of_mbuf(frames[sent]);

		rte_pktmbuf_free(frames[sent]);
		link_send(link, run);
		run_release(run);
	}
	return sent;
}

static bool join(struct port *base, rte_be32_t group, struct error *error UNUSED)
{
	struct wire_port *port = wire_port_of(base);

	RESERVE(port->groups, port->group_capacity, port->group_count + 1);
	port->groups[port->group_count++] = group;
	return true;
}

static void leave(struct port *base, rte_be32_t group)
{
	struct wire_port *port = wire_port_of(base);
	size_t index = find_group(port, group);

	assert(index < port->group_count);
	port->groups[index] = port->groups[--port->group_count];
}

static struct port_link link_state(struct port *base)
{
	const struct wire_port *port = wire_port_of(base);
	const struct wire_port *far = far_end(port);

	return (struct port_link){
		.up = port->link.state != WIRE_NO_CARRIER &&
		      (far == NULL || far->link.state != WIRE_NO_CARRIER),
		.rate_bps = port->link.shape.rate_bps,
	};
}

static void drops(struct port *base, void (*add)(void *, const char *, uint64_t), void *context)
{
	const struct wire_counts *counts = wire_counts(base);

	add(context, "drop_lost", counts->lost);
	add(context, "drop_queue_full", counts->overflowed);
	add(context, "drop_no_buffer", counts->no_buffer);
}

static void unplug(struct port *base)
{
	struct wire_port *port = wire_port_of(base);

	link_release(&port->link);
	timer_cancel(&port->carrier_timer);
	port->wire->sockets[port->socket] = NULL;
	free(port->groups);
	free(port);
}

static const struct port_driver wire_driver = {
	.name = "wire",
	.receive = receive,
	.send = send_frames,
	.join = join,
	.leave = leave,
	.link = link_state,
	.drops = drops,
	.close = unplug,
};

/* ---- For whoever runs the simulation ---- */

static uint64_t tell_readable(struct link *link)
{
	struct wire_port *port = CONTAINER_OF(link, struct wire_port, link);

	if (port->handlers.readable != NULL)
		port->handlers.readable(port->context);
	return port->wire->socket_count / MODERATION_PORTS * MICROSECOND_NS;
}

static void tell_carrier(void *context)
{
	struct wire_port *port = context;

	if (port->handlers.carrier_changed != NULL)
		port->handlers.carrier_changed(port->context);
}

struct wire *wire_new(struct timers *timers, uint16_t id, uint64_t seed)
{
	struct wire *wire = NEW(struct wire);

	*wire = (struct wire){.timers = timers, .random = random_seeded(seed), .id = id};
	return wire;
}

void wire_free(struct wire *wire)
{
	free(wire->sockets);
	free(wire);
}

static size_t free_socket(struct wire *wire)
{
	for (size_t i = 0; i < wire->socket_count; i++)
		if (wire->sockets[i] == NULL)
			return i;
	wire->sockets = memory_reserve(wire->sockets, &wire->socket_capacity,
				       wire->socket_count + 1, sizeof(struct wire_port *));
	return wire->socket_count++;
}

static void plug(struct wire_port *port, struct wire *wire)
{
	port->wire = wire;
	port->socket = free_socket(wire);
	wire->sockets[port->socket] = port;
}

struct port *wire_attach(struct wire *wire, const struct port_config *config,
			 unsigned int capabilities, const struct wire_link *link)
{
	struct wire_port *port = NEW(struct wire_port);

	plug(port, wire);
	port->pools = config->pools;
	port->link = (struct link){
		.shape = *link,
		.random = random_seeded(random_u64(&wire->random)),
		.at_switch = forward,
		.at_port = tell_readable,
	};
	link_init(&port->link, wire->timers);
	timer_init(&port->carrier_timer, wire->timers, tell_carrier, port);
	port->port = port_of_config(&wire_driver, config);
	port->port.capabilities = capabilities;

	const struct wire_mac mac = {
		.flags = RTE_ETHER_LOCAL_ADMIN_ADDR,
		.wire = rte_cpu_to_be_16(wire->id),
		.socket = rte_cpu_to_be_16(port->socket),
	};

	memcpy(&port->port.mac, &mac, sizeof(mac));
	return &port->port;
}

void wire_move(struct port *base, struct wire *wire)
{
	struct wire_port *port = wire_port_of(base);

	port->wire->sockets[port->socket] = NULL;
	plug(port, wire);
}

void wire_on_events(struct port *port, const struct wire_handlers *handlers, void *context)
{
	wire_port_of(port)->handlers = *handlers;
	wire_port_of(port)->context = context;
}

struct wire_link *wire_link(struct port *port)
{
	return &wire_port_of(port)->link.shape;
}

void wire_set_state(struct port *base, enum wire_state state)
{
	struct wire_port *port = wire_port_of(base);
	struct wire_port *far = far_end(port);

	port->link.state = state;
	timer_set_now(&port->carrier_timer);
	if (far != NULL)
		timer_set_now(&far->carrier_timer);
}

const struct wire_counts *wire_counts(const struct port *port)
{
	return &wire_port_of(port)->link.counts;
}

void wire_tap(struct port *port, enum wire_direction direction, wire_tap_fn *tap, void *context)
{
	struct link *link = &wire_port_of(port)->link;
	struct way *way = direction == WIRE_SENT ? &link->out : &link->in;

	way->tap = tap;
	way->tap_context = context;
}

void wire_inject(struct port *port, const void *frame, size_t length)
{
	struct run run = run_of_bytes(frame, length);

	link_inject(&wire_port_of(port)->link, run);
	run_release(run);
}

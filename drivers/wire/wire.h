/*
 * A simulated Ethernet segment, on one thread and in the time of its timers. Each port hangs on a
 * link of its own to a switch in the middle. A frame is copied as it is sent, so no node holds
 * another's buffers, and a train stays whole wherever none of its packets is harmed.
 */
#pragma once

#include "base/timer.h"
#include "port/pool.h"
#include "port/port.h"

/* A port's link. Zero means unlimited, or none. Any field may be changed at any time. */
struct wire_link {
	uint64_t rate_bps; /* each way, counting Ethernet's preamble, checksum and gap */
	/* Each way. A full queue refuses what the port sends, and drops what comes towards it. */
	size_t queue_bytes;
	/* The rest act on the way to the port; the chances are for each packet on its own. */
	uint64_t delay_ns;
	double loss;
	double reorder; /* it trails its train by up to WIRE_REORDER_NS, or the delay if more */
	double duplicate;
	double corrupt; /* one bit flips, and the checksums are left to find it */
	uint16_t mtu;	/* longer IP packets vanish */
	bool blocks_multicast;
};

#define WIRE_REORDER_NS (100 * MICROSECOND_NS)
#define WIRE_ALL_OFFLOADS (PORT_CHECKSUMS | PORT_UDP_TRAINS | PORT_TCP_TRAINS | PORT_CHAINS)

enum wire_state {
	WIRE_WHOLE,
	WIRE_NO_CARRIER, /* on a segment of two ports, the other loses its carrier too */
	WIRE_SILENT,	 /* frames vanish both ways, and the link seems up */
};

/* Bytes are those of Ethernet frames, with a train counted as its packets. */
struct wire_counts {
	uint64_t sent_packets;
	uint64_t sent_bytes;
	uint64_t received_packets;
	uint64_t received_bytes;
	uint64_t lost;	     /* on the way to this port: by chance, a cut, a tap or the MTU */
	uint64_t overflowed; /* likewise, at the full queue */
	uint64_t no_buffer;  /* this port's pools were dry */
};

/* Called from timers. Both are optional. */
struct wire_handlers {
	void (*readable)(void *context); /* receive until nothing is left */
	void (*carrier_changed)(void *context);
};

enum wire_direction {
	WIRE_SENT,     /* as the port hands it over */
	WIRE_RECEIVED, /* as the switch turns it towards the port, before any chance of loss */
};

/* Sees one packet, with its checksums. Returns whether it may pass. It may call wire_inject(). */
typedef bool wire_tap_fn(void *context, const uint8_t *frame, size_t length);

struct wire;

/* `id` sets the MAC addresses of its ports apart from those on other wires. */
struct wire *wire_new(struct timers *timers, uint16_t id, uint64_t seed);
/* After its ports have been closed. */
void wire_free(struct wire *wire);

/* Plugs in a port, with an MTU of 1,500 unless given. Its driver's `close` unplugs it. */
struct port *wire_attach(struct wire *wire, const struct port_config *config,
			 unsigned int capabilities, const struct wire_link *link);
/* Plugs a port into another wire. It keeps its MAC address; follow with wire_set_state(). */
void wire_move(struct port *port, struct wire *wire);
void wire_on_events(struct port *port, const struct wire_handlers *handlers, void *context);

struct wire_link *wire_link(struct port *port);
void wire_set_state(struct port *port, enum wire_state state);
const struct wire_counts *wire_counts(const struct port *port);

/* One for each port and direction; NULL removes it. */
void wire_tap(struct port *port, enum wire_direction direction, wire_tap_fn *tap, void *context);
/* Makes a frame arrive at the port now. train_fill_checksums() mends one that was altered. */
void wire_inject(struct port *port, const void *frame, size_t length);

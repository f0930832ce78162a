/*
 * The burst interface that drivers implement.
 *
 * What crosses it is an Ethernet frame or a train, in an mbuf that may be chained at any offset. A
 * train has one set of Ethernet, IPv4 and UDP or TCP headers, whose lengths cover all of it, and
 * `tso_segsz` says how much payload belongs to each packet; the last may have less. `tso_segsz` is
 * 0 in a plain frame. On the way out, l2_len, l3_len, l4_len and the RTE_MBUF_F_TX flags ask for
 * checksums and cutting, only as far as the capabilities allow. On the way in,
 * RTE_MBUF_F_RX_IP_CKSUM_GOOD and RTE_MBUF_F_RX_L4_CKSUM_GOOD each say that a checksum needs no
 * check.
 *
 * One lcore receives from a port. Each lcore sends on its own queue. Drivers never write to an mbuf
 * that is shared.
 */
#pragma once

#include <rte_ether.h>
#include <rte_mbuf.h>

#include "base/error.h"
#include "base/limits.h"

#define TRAIN_MAX_BYTES 65000 /* of payload, so that any headers fit in an IPv4 length */
#define TRAIN_MAX_PACKETS 64  /* UDP_MAX_SEGMENTS in Linux 6.1 */

enum port_capability {
	PORT_CHECKSUMS = 1 << 0,  /* fills in IPv4, UDP and TCP checksums */
	PORT_UDP_TRAINS = 1 << 1, /* cuts them up itself */
	PORT_TCP_TRAINS = 1 << 2,
	PORT_CHAINS = 1 << 3, /* sends chained mbufs */
	PORT_HOSTED = 1 << 4, /* carries only UDP; the host does ARP, ICMP and IGMP */
};

struct port_link {
	bool up;
	uint64_t rate_bps; /* 0 if unknown */
};

struct port;

struct port_driver {
	const char *name;
	unsigned int (*receive)(struct port *port, struct rte_mbuf **frames, unsigned int count);
	/* Optional. With the flags as the device left them: only good for this driver's `send`. */
	unsigned int (*receive_bare)(struct port *port, struct rte_mbuf **frames,
				     unsigned int count);
	/* Takes the first frames and returns how many; the caller may offer the rest later. */
	unsigned int (*send)(struct port *port, unsigned int queue, struct rte_mbuf **frames,
			     unsigned int count);
	/* Called by the receiving lcore, once per group. */
	bool (*join)(struct port *port, rte_be32_t group, struct error *error);
	void (*leave)(struct port *port, rte_be32_t group);
	struct port_link (*link)(struct port *port);
	/*
	 * Optional. Called with true before the lcore waits on `fd`, and with false after. Returns
	 * false if frames are there already.
	 */
	bool (*sleep)(struct port *port, bool begin);
	/* Optional. Calls `add` for each counter of frames that the device or the host dropped. */
	void (*drops)(struct port *port,
		      void (*add)(void *context, const char *name, uint64_t value), void *context);
	/* Optional. Likewise for all that the device counts. */
	void (*xstats)(struct port *port,
		       void (*add)(void *context, const char *name, uint64_t value), void *context);
	/* Optional. Takes frames for every address, or again only its own and its groups'. */
	void (*promiscuous)(struct port *port, bool on);
	/* Optional. Called by the receiving lcore while the link is down, in case it can come back.
	 */
	void (*revive)(struct port *port);
	void (*close)(struct port *port);
};

/* A driver embeds this in its own state. It doesn't change once the node runs. */
struct port {
	const struct port_driver *driver;
	char name[NODE_NAME_SIZE];
	unsigned int capabilities;
	struct rte_ether_addr mac;
	uint16_t mtu;
	rte_be32_t address; /* 0: take a link-local one */
	uint8_t prefix_length;
	rte_be32_t gateway;
	uint16_t udp_port;     /* where unicast reaches this node; groups use the cluster's port */
	int fd;		       /* readable when frames wait; -1 if the port can only be polled */
	struct watch *watch;   /* the receiving lcore's on `fd`, if it has one */
	uint64_t hardware_bps; /* what its card can carry; 0 for a software device */
	uint16_t receive_descriptors; /* these two are 0 unless it is a DPDK device */
	uint16_t send_descriptors;
};

/* What a driver is opened with. Zero means the device's own, or none. */
struct port_config {
	const char *name;
	const char *device;
	uint16_t mtu;
	rte_be32_t address;
	uint8_t prefix_length;
	rte_be32_t gateway;
	uint16_t udp_port;
	unsigned int send_queues;
	uint16_t receive_descriptors; /* of a DPDK device's queue */
	uint16_t send_descriptors;
	struct pools *pools;
};

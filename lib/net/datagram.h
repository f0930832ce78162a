/* weft's own UDP datagrams. All use one UDP port, and begin with the same three bytes. */
#pragma once

#include <assert.h>
#include <netinet/in.h>
#include <stdbool.h>

#include <rte_byteorder.h>
#include <rte_ether.h>

#include "base/macros.h"
#include "base/text.h"

#define DATAGRAM_VERSION 1

enum datagram_kind {
	DATAGRAM_HELLO,
	DATAGRAM_TCP,
	DATAGRAM_CAST,
	DATAGRAM_CAST_ACK,
	DATAGRAM_ROUTED,
	DATAGRAM_CREDIT,
	DATAGRAM_KINDS,
};

struct datagram_header {
	uint8_t version;
	uint8_t kind;
	uint8_t home; /* names one of the lcores that run the kind's stage */
} PACKED;
static_assert(sizeof(struct datagram_header) == 3, "wire format");

/* The far end of a packet. Compare two with endpoint_equal(), which ignores the forwarders and the
 * next hop. */
struct endpoint {
	uint8_t port; /* the index of our own port that leads there */
	uint16_t udp_port;
	rte_be32_t address;
	struct rte_ether_addr next_hop; /* where its packets came from; if zero, ARP finds it */
	uint16_t forwarders;		/* on the way to a routed one, as its route now runs */
};

/* In place of a port: the endpoint is a line or a tree, which its other fields name. */
#define PORT_ROUTED UINT8_MAX
#define LABEL_SIZE 8

/* Whether it can name one host: it is not 0, a group or the broadcast address. */
static inline bool net_is_unicast(rte_be32_t address)
{
	return address != 0 && address != INADDR_BROADCAST && !IN_MULTICAST(ntohl(address));
}

static inline bool endpoint_is_routed(const struct endpoint *endpoint)
{
	return endpoint->port == PORT_ROUTED;
}

/* The bytes that a sender leaves blank before each datagram of a train, for a route's label. */
static inline size_t endpoint_gap(const struct endpoint *endpoint)
{
	return endpoint_is_routed(endpoint) ? LABEL_SIZE : 0;
}

static inline bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return a->address == b->address && a->udp_port == b->udp_port && a->port == b->port;
}

/* One datagram, even if it came in a train or a chain. Valid during the call that hands it over. */
struct datagram {
	struct endpoint from;
	const uint8_t *data; /* from its header on */
	size_t length;
};

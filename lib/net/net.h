/*
 * Ethernet, ARP, IPv4, ICMP echo, IGMP and UDP for one lcore of a node.
 *
 * Each association, cast and route has one of the node's lcores as its owner. A datagram's kind
 * and home name it, and so does a real TCP segment's port. What arrives elsewhere is handed across.
 */
#pragma once

#include "base/loop.h"
#include "net/datagram.h"
#include "pipeline/stages.h"
#include "port/pool.h"
#include "port/port.h"

struct net;

/* A TCP segment, or a train of them, with good checksums. Valid during the call. */
struct ip_segment {
	struct endpoint from;
	rte_be32_t to;
	struct rte_mbuf *mbuf; /* may be chained at any offset */
	size_t offset;	       /* of the TCP header */
	size_t length;	       /* from there */
};

/* An ICMP "fragmentation needed" that quotes a real TCP segment of ours. Anyone can forge one. */
struct tcp_too_big {
	struct endpoint peer;
	uint16_t local_tcp_port;
	uint16_t peer_tcp_port;
	uint32_t sequence; /* of the quoted segment, to be checked as RFC 5927 says */
	uint16_t mtu;	   /* as the router gave it, which may be 0 or absurd */
};

struct loop *net_loop(const struct net *net);
struct pools *net_pools(const struct net *net);
unsigned int net_lcore(const struct net *net);
unsigned int net_lcore_count(const struct net *net);
const struct stage_map *net_stages(const struct net *net);
/* The home by which other nodes reach this lcore, for a stage that it runs. */
uint8_t net_home(const struct net *net, enum lcore_stage stage);
/* The lcore for a TCP port of ours. Where the port names none, it is one of STAGE_STREAM. */
unsigned int net_tcp_owner(const struct net *net, uint16_t tcp_port);
unsigned int net_port_count(const struct net *net);
const struct port *net_port(const struct net *net, unsigned int port);
/* 0 while a link-local address is being probed. */
rte_be32_t net_address(const struct net *net, unsigned int port);
/* Whether the port has a carrier and an address. */
bool net_port_ready(const struct net *net, unsigned int port);
/* Asks the device. 0 if it doesn't say. */
uint64_t net_port_rate_bps(const struct net *net, unsigned int port);
/* The UDP port of the cluster's groups. */
uint16_t net_udp_port(const struct net *net);
/* Picks the port whose subnet, or else whose gateway, leads to `address`. */
bool net_route(const struct net *net, rte_be32_t address, struct endpoint *endpoint);

void net_on_datagram(struct net *net, enum datagram_kind kind,
		     void (*receive)(void *context, const struct datagram *datagram),
		     void *context);
void net_on_tcp(struct net *net, void (*receive)(void *context, const struct ip_segment *segment),
		void *context);
void net_on_tcp_too_big(struct net *net,
			void (*receive)(void *context, const struct tcp_too_big *report),
			void *context);
/* Lcore 0 only. Called when net_port_ready() or net_address() may have changed. */
void net_on_port_change(struct net *net, void (*changed)(void *context, unsigned int port),
			void *context);

/*
 * Sends one datagram or, if `datagram_size` is less than its length, a train of them. Takes over
 * the mbuf, whose first segment is not shared. Output leaves at the end of the pass. A train has at
 * most TRAIN_MAX_BYTES in TRAIN_MAX_PACKETS.
 *
 * To a routed endpoint, the mbuf is in one piece and endpoint_gap() blank bytes lie between its
 * datagrams. `datagram_size` does not count them; TRAIN_MAX_BYTES does.
 */
void net_send_udp(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		  size_t datagram_size);
/* Likewise for an mbuf that begins with a whole TCP header, whose checksum is filled in here. */
void net_send_tcp(struct net *net, const struct endpoint *to, struct rte_mbuf *segment, size_t mss);

/* Bytes that this lcore has sent to the port, and that the port has yet to take. */
size_t net_backlog_bytes(const struct net *net, unsigned int port);
/*
 * 0, or when to ask again while the port is far behind. A window that suits a long path may be more
 * than the port's queue holds.
 */
uint64_t net_ready_ns(const struct net *net, const struct endpoint *to);

/* Memberships are counted. A join that the device refuses is logged, and nothing arrives. */
void net_join(struct net *net, unsigned int port, rte_be32_t group);
void net_leave(struct net *net, unsigned int port, rte_be32_t group);

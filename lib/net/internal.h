/* What the files of the stack share. Private to this layer. */
#pragma once

#include <stdatomic.h>

#include <rte_arp.h>
#include <rte_ip.h>

#include "net/hook.h"
#include "net/routed.h"

#define NET_BURST 32
#define LINK_LOCAL_PREFIX_LENGTH 16

/* clang-format off */
#define NET_COUNTERS(X) \
	X(NET_DATAGRAMS, "datagrams", "datagrams handed up") \
	X(NET_STRADDLED, "datagrams_copied", "datagrams that lay across two buffers") \
	X(NET_CROSSED, "handed_across", "frames and trains passed to another lcore") \
	X(NET_PORT_BUSY, "port_busy", "times that a port took less than it was offered") \
	X(NET_ARP_REQUESTS, "arp_requests", "ARP requests sent") \
	X(NET_ARP_REPLIES, "arp_replies", "ARP requests answered") \
	X(NET_CONFLICTS, "address_conflicts", "claims by others to one of our addresses") \
	X(NET_ECHO_REPLIES, "echo_replies", "pings answered") \
	X(NET_IGMP_QUERIES, "igmp_queries", "IGMP queries heard") \
	X(NET_IGMP_REPORTS, "igmp_reports", "IGMP reports sent") \
	X(NET_DROP_MALFORMED, "drop_malformed", "truncated, or with impossible headers") \
	X(NET_DROP_CHECKSUM, "drop_checksum", "with a wrong checksum") \
	X(NET_DROP_FRAGMENT, "drop_fragment", "IP fragments") \
	X(NET_DROP_NOT_OURS, "drop_not_ours", "for another host or group") \
	X(NET_DROP_PROTOCOL, "drop_protocol", "of a protocol or type that nothing here handles") \
	X(NET_DROP_UDP_PORT, "drop_udp_port", "for another UDP port") \
	X(NET_DROP_VERSION, "drop_version", "datagrams of another version of weft") \
	X(NET_DROP_LCORE_BUSY, "drop_lcore_busy", "for an lcore that is too far behind") \
	X(NET_DROP_NO_BUFFER, "drop_no_buffer", "not sent, as the pools were dry") \
	X(NET_DROP_PORT_DOWN, "drop_port_down", "not sent, for lack of a carrier or an address") \
	X(NET_DROP_PORT_STOPPED, "drop_port_stopped", "received after `port stop`") \
	X(NET_DROP_TOO_BIG, "drop_too_big", "not sent, being longer than the port's MTU") \
	X(NET_DROP_BACKLOG, "drop_backlog", "not sent, as too much was waiting for the port") \
	X(NET_DROP_UNRESOLVED, "drop_unresolved", "not sent, as ARP found no next hop in time")
/* clang-format on */

enum {
	NET_COUNTERS(COUNTER_ID)
};

/* As struct rte_ether_hdr, which may not lie at an odd address. */
struct ethernet_header {
	uint8_t destination[RTE_ETHER_ADDR_LEN];
	uint8_t source[RTE_ETHER_ADDR_LEN];
	rte_be16_t type;
} PACKED;
static_assert(sizeof(struct ethernet_header) == RTE_ETHER_HDR_LEN, "IEEE 802.3");

/* Obtaining and defending a port's address. */
struct claim {
	struct timer timer;
	struct random random;
	rte_be32_t candidate;
	unsigned int sent; /* probes and announcements */
	unsigned int conflicts;
	uint64_t defend_after_ns;
};

/* A port, as all lcores see it. They may read the first five fields; the rest are the poller's. */
struct interface {
	struct port *port;
	struct net *poller;
	uint8_t index;
	_Atomic rte_be32_t address;
	atomic_bool up;

	bool stopped;
	struct borrower *borrower;
	struct timer carrier_timer;
	struct claim claim;
	LIST_HEAD(, membership) memberships;
	uint64_t old_querier_until_ns; /* one of IGMP version 1 is taken to be there */
};

/* One lcore's frames for one port. */
struct queue {
	struct net *net;
	struct port *port;
	struct rte_mbuf **frames;
	size_t count;
	size_t capacity;
	size_t bytes;
	struct timer timer;
	uint64_t retry_ns; /* 0 while the port takes all */
	struct timer *watcher;
	struct port_statistics statistics;
};

struct net {
	struct stack *stack;
	struct loop *loop;
	uint64_t *counters;
	unsigned int lcore;
	uint16_t next_packet_id;
	struct queue *queues;
	LIST_HEAD(, tap) taps;
	struct arp_entry *arp_entries;
	uint8_t *scratch; /* for a datagram that lies across two buffers */
	size_t scratch_size;
	struct crossing *outgoing[LCORES_MAX];
	atomic_uint incoming; /* packets on their way here from other lcores */

	struct {
		void (*receive)(void *context, const struct datagram *datagram);
		void *context;
	} datagram_handlers[DATAGRAM_KINDS];
	labelled_fn *receive_labelled;
	void *labelled_context;
	routed_send_fn *send_routed;
	void *routed_context;
	void (*receive_tcp)(void *context, const struct ip_segment *segment);
	void *tcp_context;
	void (*receive_too_big)(void *context, const struct tcp_too_big *report);
	void *too_big_context;
	void (*port_changed)(void *context, unsigned int port);
	void *port_changed_context;
};

struct stack {
	struct stack_config config;
	struct interface *interfaces;
	struct net *nets[LCORES_MAX];
	LIST_HEAD(, feed) feeds;
	uint64_t incarnation; /* as the hellos give it */
	bool stopped;
};

/* A received frame or train whose lower headers have been checked. It doesn't own the mbuf. */
struct packet {
	struct rte_mbuf *mbuf;
	struct endpoint from;
	rte_be32_t to;
	uint32_t offset; /* of what has yet to be decoded */
	uint32_t length;
};

/* A header at the start of what is left of a packet, in place or in `copy`. NULL if too short. */
static inline const void *packet_header(const struct packet *packet, size_t size, void *copy)
{
	return packet->length < size ? NULL
				     : rte_pktmbuf_read(packet->mbuf, packet->offset, size, copy);
}

#define PACKET_HEADER(packet, type) ((const type *)packet_header(packet, sizeof(type), &(type){0}))

static inline void packet_skip(struct packet *packet, size_t size)
{
	packet->offset += size;
	packet->length -= size;
}

static inline struct interface *net_interface(const struct net *net, unsigned int port)
{
	return &net->stack->interfaces[port];
}

static inline bool is_hosted(const struct interface *interface)
{
	return interface->port->capabilities & PORT_HOSTED;
}

static inline bool is_group(rte_be32_t address)
{
	return IN_MULTICAST(rte_be_to_cpu_32(address));
}

/* RFC 3927 */
static inline bool is_link_local(rte_be32_t address)
{
	return (address & RTE_BE32(RTE_IPV4(255U, 255, 0, 0))) ==
	       RTE_BE32(RTE_IPV4(169U, 254, 0, 0));
}

/* ---- stack.c ---- */

/* Call on the poller when a port's carrier or address has changed. */
void interface_changed(struct interface *interface);
/* The address whose MAC a packet for `address` is sent to. */
rte_be32_t interface_next_hop(const struct interface *interface, rte_be32_t address);

/* ---- hook.c ---- */

static inline void hook_show(struct net *net, unsigned int port, bool outgoing,
			     struct rte_mbuf *const *frames, unsigned int count)
{
	struct tap *tap;

	LIST_FOREACH(tap, &net->taps, link)
		tap->see(tap, port, outgoing, frames, count);
}

unsigned int hook_poll_stopped(struct net *net, unsigned int port);

/* ---- crossing.c ---- */

typedef void packet_fn(struct net *net, const struct packet *packet);
typedef void port_fn(struct net *net, unsigned int port, rte_be32_t address);

/* Handles a packet on that lcore: at once if it is this one, or else after crossing_flush(). */
void crossing_deliver(struct net *net, unsigned int lcore, packet_fn *handle,
		      const struct packet *packet);
void crossing_flush(struct net *net);
/* Calls a function on the lcore of `to`: at once if that is this one. */
void crossing_call(struct net *net, struct net *to, port_fn *function, unsigned int port,
		   rte_be32_t address);

/* ---- input.c and udp.c ---- */

/* Whether the checksum of a UDP or TCP packet is good. Counts the drop if not. */
bool input_check_l4(struct net *net, const struct packet *packet, uint8_t protocol);
/* Adds the packets of a train beyond its first to the statistics. */
void input_count_train(struct net *net, const struct packet *packet, size_t l4_header_length);
void udp_receive(struct net *net, struct packet *packet);

/* ---- routed.c ---- */

static inline unsigned int routed_owner(const struct net *net, struct route_origin origin)
{
	return route_lcore(&net->stack->config.stages, net->stack->incarnation, origin);
}

void routed_send(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		 size_t datagram_size);

/* ---- feed.c ---- */

struct feed *feed_find(const struct net *net, const struct packet *packet, uint16_t udp_port);
/* `packet` begins after its UDP header. */
void feed_receive(struct net *net, const struct feed *feed, const struct packet *packet);

/* ---- output.c and queue.c ---- */

/* An empty buffer for a packet that is sent at once. Counts the drop if there is none. */
struct rte_mbuf *output_buffer(struct net *net, size_t room);
/* These take over the mbuf. Its l4_len and tso_segsz are set. */
void output_ipv4(struct net *net, const struct endpoint *to, struct rte_mbuf *payload,
		 uint8_t protocol);
void output_ethernet(struct net *net, unsigned int port, struct rte_mbuf *payload,
		     const struct rte_ether_addr *to, uint16_t type);
void output_drop(struct net *net, unsigned int port, struct rte_mbuf *frame, unsigned int counter);

void queue_init(struct queue *queue, struct net *net, struct port *port);
bool queue_has_room(const struct queue *queue);
void queue_add(struct queue *queue, struct rte_mbuf *const *frames, unsigned int count);
/* Offers the port what is queued, once more. */
void queue_release(struct queue *queue);

/* ---- arp.c and address.c ---- */

void arp_receive(struct net *net, const struct packet *packet);
/* Sends an IPv4 packet once the MAC of its next hop is known. Takes over the mbuf. */
void arp_send_via(struct net *net, unsigned int port, rte_be32_t next_hop, struct rte_mbuf *packet);
void arp_broadcast_request(struct net *net, unsigned int port, rte_be32_t sender,
			   rte_be32_t target);
void arp_release(struct net *net);

void address_init(struct interface *interface);
/* Call when the carrier comes or goes. */
void address_restart(struct interface *interface);
/* Looks for a rival in another host's ARP packet. */
void address_check(struct interface *interface, rte_be32_t sender, rte_be32_t target);

/* ---- icmp.c and igmp.c ---- */

void icmp_receive(struct net *net, const struct packet *packet);

void igmp_init(struct interface *interface);
void igmp_receive(struct net *net, const struct packet *packet);
bool igmp_is_member(const struct interface *interface, rte_be32_t group);
void igmp_report_all(struct interface *interface);
void igmp_release(struct interface *interface);

/*
 * Group membership, kept by each port's poller. We are an IGMPv2 host (RFC 2236), which routers
 * and switches of version 3 must serve too. Another host's report never suppresses ours, since a
 * snooping switch needs to hear from every port (RFC 4541).
 */
#include "base/memory.h"
#include "net/internal.h"
#include "port/checksum.h"

#define ALL_HOSTS RTE_BE32(INADDR_ALLHOSTS_GROUP)
#define ALL_ROUTERS RTE_BE32(INADDR_ALLRTRS_GROUP)

/* A lost report costs a cast its multicast, so the repeats come soon: after 10, 100 and 1,000 ms.
 */
#define FIRST_REPEAT_NS (10 * MILLISECOND_NS)
#define LAST_REPEAT_NS SECOND_NS
#define REPEAT_FACTOR 10

#define RESPONSE_UNIT_NS (100 * MILLISECOND_NS)
#define VERSION_1_RESPONSE 100		 /* such a query gives no time */
#define OLD_QUERIER_NS (400 * SECOND_NS) /* RFC 2236, section 8.11 */

enum igmp_type {
	IGMP_QUERY = 0x11,
	IGMP_OLD_REPORT = 0x12,
	IGMP_REPORT = 0x16,
	IGMP_LEAVE = 0x17,
};

/* A query of version 3 begins the same. */
struct igmp_message {
	uint8_t type;
	uint8_t max_response;
	uint16_t checksum;
	rte_be32_t group;
} PACKED;
static_assert(sizeof(struct igmp_message) == 8, "RFC 2236, section 2");

struct membership {
	LIST_ENTRY(membership) link;
	rte_be32_t group;
	unsigned int users;
	bool joined; /* the device agreed */
	struct interface *interface;
	struct timer timer;
	uint64_t repeat_ns;
};

static bool is_reported(const struct membership *membership)
{
	const struct interface *interface = membership->interface;

	return membership->joined && membership->group != ALL_HOSTS && !is_hosted(interface) &&
	       net_port_ready(interface->poller, interface->index);
}

/* A querier of version 1 understands only its own reports (RFC 2236, section 4). */
static bool has_old_querier(const struct interface *interface)
{
	return loop_now_ns(interface->poller->loop) < interface->old_querier_until_ns;
}

static void send_message(const struct membership *membership, enum igmp_type type, rte_be32_t to)
{
	struct net *net = membership->interface->poller;
	struct igmp_message message = {.type = type, .group = membership->group};
	struct rte_mbuf *mbuf = output_buffer(net, sizeof(message));

	if (mbuf == NULL)
		return;
	message.checksum = ~checksum_bytes(&message, sizeof(message));
	memcpy(rte_pktmbuf_append(mbuf, sizeof(message)), &message, sizeof(message));
	output_ipv4(net, &(struct endpoint){.port = membership->interface->index, .address = to},
		    mbuf, IPPROTO_IGMP);
}

static void report(void *context)
{
	struct membership *membership = context;

	if (!is_reported(membership))
		return;
	send_message(membership,
		     has_old_querier(membership->interface) ? IGMP_OLD_REPORT : IGMP_REPORT,
		     membership->group);
	membership->interface->poller->counters[NET_IGMP_REPORTS]++;
	if (membership->repeat_ns <= LAST_REPEAT_NS) {
		timer_set_after(&membership->timer, membership->repeat_ns);
		membership->repeat_ns *= REPEAT_FACTOR;
	}
}

static void start_reports(struct membership *membership)
{
	membership->repeat_ns = FIRST_REPEAT_NS;
	report(membership);
}

void igmp_report_all(struct interface *interface)
{
	struct membership *membership;

	LIST_FOREACH(membership, &interface->memberships, link)
		start_reports(membership);
}

static struct membership *find(const struct interface *interface, rte_be32_t group)
{
	struct membership *membership;

	LIST_FOREACH(membership, &interface->memberships, link)
		if (membership->group == group)
			break;
	return membership;
}

bool igmp_is_member(const struct interface *interface, rte_be32_t group)
{
	return find(interface, group) != NULL;
}

static void join(struct net *net, unsigned int port, rte_be32_t group)
{
	struct interface *interface = net_interface(net, port);
	struct membership *membership = find(interface, group);
	struct error error;

	if (membership != NULL) {
		membership->users++;
		return;
	}
	membership = NEW(struct membership);
	*membership = (struct membership){
		.group = group,
		.users = 1,
		.joined = interface->port->driver->join(interface->port, group, &error),
		.interface = interface,
	};
	if (!membership->joined)
		log_event(net->loop->log, LOG_LEVEL_WARNING, "%s", error.text);
	timer_init(&membership->timer, net->loop->timers, report, membership);
	LIST_INSERT_HEAD(&interface->memberships, membership, link);
	start_reports(membership);
}

static void end(struct membership *membership)
{
	struct port *port = membership->interface->port;

	if (is_reported(membership))
		send_message(membership, IGMP_LEAVE, ALL_ROUTERS);
	if (membership->joined)
		port->driver->leave(port, membership->group);
	timer_cancel(&membership->timer);
	LIST_REMOVE(membership, link);
	free(membership);
}

static void leave(struct net *net, unsigned int port, rte_be32_t group)
{
	struct membership *membership = find(net_interface(net, port), group);

	assert(membership != NULL);
	if (--membership->users == 0)
		end(membership);
}

void net_join(struct net *net, unsigned int port, rte_be32_t group)
{
	crossing_call(net, net_interface(net, port)->poller, join, port, group);
}

void net_leave(struct net *net, unsigned int port, rte_be32_t group)
{
	crossing_call(net, net_interface(net, port)->poller, leave, port, group);
}

/* Answers in the first half of the time allowed, so that the report arrives within it. */
static void answer_query(struct interface *interface, const struct igmp_message *query,
			 size_t length)
{
	struct loop *loop = interface->poller->loop;
	uint64_t allowed_ns = RESPONSE_UNIT_NS *
			      (query->max_response != 0 ? query->max_response : VERSION_1_RESPONSE);
	struct membership *membership;

	interface->poller->counters[NET_IGMP_QUERIES]++;
	if (query->max_response == 0 && length == sizeof(*query)) /* RFC 3376, section 7.1 */
		interface->old_querier_until_ns = loop_now_ns(loop) + OLD_QUERIER_NS;
	LIST_FOREACH(membership, &interface->memberships, link)
		if (query->group == 0 || query->group == membership->group)
			timer_set_by(&membership->timer,
				     loop_now_ns(loop) +
					     random_below(&loop->random, allowed_ns / 2));
}

void igmp_receive(struct net *net, const struct packet *packet)
{
	const struct igmp_message *message = PACKET_HEADER(packet, struct igmp_message);

	if (message == NULL)
		net->counters[NET_DROP_MALFORMED]++;
	else if (checksum_chain(packet->mbuf, packet->offset, packet->length) != CHECKSUM_GOOD)
		net->counters[NET_DROP_CHECKSUM]++;
	else if (message->type == IGMP_QUERY)
		answer_query(net_interface(net, packet->from.port), message, packet->length);
	else
		net->counters[NET_DROP_PROTOCOL]++;
}

void igmp_init(struct interface *interface)
{
	if (!is_hosted(interface))
		join(interface->poller, interface->index, ALL_HOSTS);
}

void igmp_release(struct interface *interface)
{
	struct membership *next;

	for (struct membership *membership = LIST_FIRST(&interface->memberships);
	     membership != NULL; membership = next) {
		next = LIST_NEXT(membership, link);
		end(membership);
	}
}

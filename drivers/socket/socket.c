#include "drivers/socket/socket.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/reactor.h"
#include "base/text.h"
#include "drivers/config.h"
#include "drivers/host/joined.h"
#include "drivers/socket/frame.h"

#define READY_SOCKETS 8 /* read in one pass; epoll takes turns among more */

/* A group that the main socket cannot join. */
struct group_socket {
	LIST_ENTRY(group_socket) link;
	rte_be32_t group;
	struct receiver_source source;
};

struct socket_port {
	struct port
		port; /* whose fd is the main socket, or a guest's epoll set of all its sockets */
	struct interface interface;
	uint16_t cluster_port;
	bool is_guest; /* another node has that port */
	struct receiver_source main;
	LIST_HEAD(, group_socket) groups;
	struct joined joined;
	struct host_drops drops;
	struct sender *senders;
	struct receiver receiver;
};

static struct socket_port *self_of(struct port *port)
{
	return CONTAINER_OF(port, struct socket_port, port);
}

static unsigned int receive_from(struct socket_port *self, struct receiver_source *source,
				 struct rte_mbuf **frames, unsigned int count)
{
	int filled = receiver_read(&self->receiver, source, count);
	unsigned int received = 0;

	for (int i = 0; i < filled; i++) {
		frames[received] = socket_frame_of(&self->port, &self->receiver, i);
		received += frames[received] != NULL;
	}
	return received;
}

static unsigned int socket_receive(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	struct socket_port *self = self_of(port);

	if (receiver_just_drained(&self->receiver))
		return 0;
	if (!self->is_guest)
		return receive_from(self, &self->main, frames, count);

	struct epoll_event events[READY_SOCKETS];
	int ready = epoll_wait(port->fd, events, (int)MIN(count, READY_SOCKETS), 0);
	unsigned int received = 0;

	/* Each gets a share, so that a flood of multicast doesn't hold up acknowledgements. */
	for (int i = 0; i < ready; i++)
		received += receive_from(self, events[i].data.ptr, frames + received,
					 (count - received) / (ready - i));
	return received;
}

static unsigned int socket_send(struct port *port, unsigned int queue, struct rte_mbuf **frames,
				unsigned int count)
{
	return sender_send(&self_of(port)->senders[queue], frames, count);
}

/* An unbound socket that hears this interface only, and only the groups that it joins itself. */
static bool open_source(struct socket_port *self, struct receiver_source *source)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	source->fd = fd;
	if (fd < 0)
		return false;
	socket_deepen(fd);
	return socket_set(fd, SOL_SOCKET, SO_BINDTOIFINDEX, self->interface.index) &&
	       socket_set(fd, SOL_IP, IP_MULTICAST_ALL, 0) &&
	       socket_set(fd, SOL_IP, IP_RECVORIGDSTADDR, 1) && socket_set(fd, SOL_UDP, UDP_GRO, 1);
}

static bool watch(const struct socket_port *self, struct receiver_source *source)
{
	struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};

	return epoll_ctl(self->port.fd, EPOLL_CTL_ADD, source->fd, &event) == 0;
}

static bool bind_to(int fd, rte_be32_t address, uint16_t udp_port)
{
	struct sockaddr_in name = {
		.sin_family = AF_INET,
		.sin_port = htons(udp_port),
		.sin_addr.s_addr = address,
	};

	return bind(fd, (struct sockaddr *)&name, sizeof(name)) == 0;
}

static bool set_membership(const struct socket_port *self, int fd, int option, rte_be32_t group)
{
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = group,
		.imr_ifindex = self->interface.index,
	};

	return setsockopt(fd, SOL_IP, option, &request, sizeof(request)) == 0;
}

static void close_group(struct group_socket *member)
{
	LIST_REMOVE(member, link);
	close(member->source.fd);
	free(member);
}

/*
 * A guest reads the group's socket, which is bound to the group's address so that it takes no
 * unicast from the node that has the port. That node only needs the socket to hold the membership.
 */
static bool listen_to(struct socket_port *self, struct group_socket *member)
{
	if (!self->is_guest)
		return socket_set(self->main.fd, SOL_IP, IP_MULTICAST_ALL, 1);
	return socket_set(member->source.fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
	       bind_to(member->source.fd, member->group, self->cluster_port) &&
	       watch(self, &member->source);
}

static bool subscribe(struct socket_port *self, rte_be32_t group, struct error *error)
{
	/* One socket takes only net.ipv4.igmp_max_memberships groups. */
	if (!self->is_guest && set_membership(self, self->main.fd, IP_ADD_MEMBERSHIP, group))
		return true;

	struct group_socket *member = NEW(struct group_socket);

	member->group = group;
	LIST_INSERT_HEAD(&self->groups, member, link);
	if (open_source(self, &member->source) && listen_to(self, member) &&
	    set_membership(self, member->source.fd, IP_ADD_MEMBERSHIP, group))
		return true;

	error_errno(error, "cannot join group %s on UDP port %u of %s", address_text(group).text,
		    self->cluster_port, self->interface.name);
	close_group(member);
	return false;
}

/* Without an interface, the group waits for the next. */
static bool socket_join(struct port *port, rte_be32_t group, struct error *error)
{
	struct socket_port *self = self_of(port);
	char name[IF_NAMESIZE];

	if (!subscribe(self, group, error) && if_indextoname(self->interface.index, name) != NULL)
		return false;
	joined_add(&self->joined, group);
	return true;
}

static void socket_leave(struct port *port, rte_be32_t group)
{
	struct socket_port *self = self_of(port);
	struct group_socket *member;

	joined_remove(&self->joined, group);
	LIST_FOREACH(member, &self->groups, link) {
		if (member->group == group) {
			close_group(member);
			return;
		}
	}
	set_membership(self, self->main.fd, IP_DROP_MEMBERSHIP, group);
}

static struct port_link socket_link(struct port *port)
{
	return interface_link(&self_of(port)->interface, self_of(port)->main.fd);
}

/* Like the other drivers, it never fragments. */
static bool prepare_sending(const struct socket_port *self)
{
	struct ip_mreqn exit = {
		.imr_address.s_addr = self->interface.address,
		.imr_ifindex = self->interface.index,
	};

	return setsockopt(self->main.fd, SOL_IP, IP_MULTICAST_IF, &exit, sizeof(exit)) == 0 &&
	       socket_set(self->main.fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
}

/* Under the same number, so that the lcores that send need not know. */
static void replace_main(struct socket_port *self, int fd)
{
	struct watch *sleeper = self->is_guest ? NULL : self->port.watch;
	uint32_t events = sleeper != NULL ? sleeper->events : 0;

	if (sleeper != NULL)
		watch_set(sleeper, 0);
	dup3(fd, self->main.fd, O_CLOEXEC);
	self->main.overflows = 0;
	if (sleeper != NULL)
		watch_set(sleeper, events);
	if (self->is_guest)
		watch(self, &self->main);
}

/* Moving a socket to another interface takes CAP_NET_RAW, and making a new one takes nothing. */
static void socket_revive(struct port *port)
{
	struct socket_port *self = self_of(port);
	int old_index = self->interface.index;
	struct interface successor;
	struct receiver_source fresh;
	struct error unused;

	if (!interface_replaced(&self->interface, &successor) || successor.address != port->address)
		return;
	self->interface.index = successor.index;
	if (open_source(self, &fresh) &&
	    socket_set(fresh.fd, SOL_SOCKET, SO_REUSEADDR, !self->is_guest) &&
	    bind_to(fresh.fd, INADDR_ANY, port->udp_port)) {
		replace_main(self, fresh.fd);
		prepare_sending(self);
		while (!LIST_EMPTY(&self->groups))
			close_group(LIST_FIRST(&self->groups));
		for (size_t i = 0; i < self->joined.count; i++)
			subscribe(self, self->joined.groups[i], &unused);
	} else {
		self->interface.index = old_index;
	}
	close(fresh.fd);
}

static bool socket_sleep(struct port *port, bool begin UNUSED)
{
	self_of(port)->receiver.drained = false;
	return true;
}

static void socket_drops(struct port *port,
			 void (*add)(void *context, const char *name, uint64_t value),
			 void *context)
{
	host_drops_report(&self_of(port)->drops, add, context);
}

static void socket_close(struct port *port)
{
	struct socket_port *self = self_of(port);

	while (!LIST_EMPTY(&self->groups))
		close_group(LIST_FIRST(&self->groups));
	close(self->main.fd);
	if (self->is_guest)
		close(port->fd);
	receiver_release(&self->receiver);
	free(self->joined.groups);
	free(self->senders);
	free(self);
}

static const struct port_driver socket_driver = {
	.name = "socket",
	.receive = socket_receive,
	.send = socket_send,
	.join = socket_join,
	.leave = socket_leave,
	.link = socket_link,
	.sleep = socket_sleep,
	.drops = socket_drops,
	.revive = socket_revive,
	.close = socket_close,
};

/*
 * SO_REUSEADDR comes after the bind. So the bind fails if another node has the port, and yet
 * sockets of groups can share it.
 */
static bool claim_udp_port(struct socket_port *self)
{
	struct sockaddr_in name = {0};
	socklen_t size = sizeof(name);
	int fd = self->main.fd;

	if (bind_to(fd, INADDR_ANY, self->cluster_port)) {
		self->port.fd = fd;
		return socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	}
	if (errno != EADDRINUSE || !bind_to(fd, INADDR_ANY, 0) ||
	    getsockname(fd, (struct sockaddr *)&name, &size) < 0)
		return false;
	self->is_guest = true;
	self->port.udp_port = ntohs(name.sin_port);
	self->port.fd = epoll_create1(EPOLL_CLOEXEC);
	return watch(self, &self->main);
}

struct port *socket_port_open(const struct port_config *config, const struct interface *interface,
			      struct error *error)
{
	struct socket_port *self = NEW(struct socket_port);

	self->port = port_of_config(&socket_driver, config);
	self->port.capabilities = PORT_CHECKSUMS | PORT_UDP_TRAINS | PORT_CHAINS | PORT_HOSTED;
	self->port.mac = interface->mac;
	self->port.address = interface->address;
	self->port.prefix_length = interface->prefix_length;
	self->interface = *interface;
	self->cluster_port = config->udp_port;
	self->receiver.pools = config->pools;
	self->receiver.drops = &self->drops;
	if (!open_source(self, &self->main) || !claim_udp_port(self) || !prepare_sending(self)) {
		error_errno(error, "cannot open UDP port %u on %s", config->udp_port,
			    interface->name);
		socket_close(&self->port);
		return NULL;
	}
	self->port.hardware_bps = interface_hardware_bps(interface, self->main.fd);
	self->senders =
		senders_new(config->send_queues, &socket_sender_ops, self->main.fd, &self->drops);
	return &self->port;
}

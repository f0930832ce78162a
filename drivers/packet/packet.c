#include "drivers/packet/packet.h"

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/virtio_net.h>
#include <netinet/in.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <rte_jhash.h>

#include "base/memory.h"
#include "drivers/config.h"
#include "drivers/host/joined.h"
#include "drivers/packet/frame.h"
#include "port/group.h"

struct packet_port {
	struct port port;
	struct interface interface;
	struct receiver_source source; /* the port's fd */
	int send_fd;		       /* apart, because only it always has virtio headers */
	struct joined joined;
	struct host_drops drops;
	struct sender *senders;
	struct receiver receiver;
};

static struct packet_port *self_of(struct port *port)
{
	return CONTAINER_OF(port, struct packet_port, port);
}

static unsigned int packet_receive(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	struct packet_port *self = self_of(port);
	unsigned int received = 0;

	if (receiver_just_drained(&self->receiver))
		return 0;

	int filled = receiver_read(&self->receiver, &self->source, count);

	if (unlikely(filled < 0 && errno == EINVAL))
		host_drops_add(&self->drops, HOST_DROP_UNREADABLE, 1);
	for (int i = 0; i < filled; i++) {
		frames[received] = packet_frame_of(port, &self->receiver, i);
		received += frames[received] != NULL;
	}
	return received;
}

static unsigned int packet_send(struct port *port, unsigned int queue, struct rte_mbuf **frames,
				unsigned int count)
{
	return sender_send(&self_of(port)->senders[queue], frames, count);
}

/* The kernel counts memberships, and gives them up when the socket closes. */
static bool set_membership(const struct packet_port *self, int option, unsigned short type,
			   struct rte_ether_addr mac)
{
	struct packet_mreq request = {
		.mr_ifindex = self->interface.index,
		.mr_type = type,
		.mr_alen = sizeof(mac),
	};

	memcpy(request.mr_address, &mac, sizeof(mac));
	return setsockopt(self->source.fd, SOL_PACKET, option, &request, sizeof(request)) == 0;
}

static bool packet_join(struct port *port, rte_be32_t group, struct error *error)
{
	struct packet_port *self = self_of(port);

	/* Without an interface, the group waits for the next. */
	if (!set_membership(self, PACKET_ADD_MEMBERSHIP, PACKET_MR_MULTICAST, group_mac(group)) &&
	    errno != ENODEV)
		return error_errno(error, "%s cannot take another multicast group",
				   self->interface.name);
	joined_add(&self->joined, group);
	return true;
}

static void packet_leave(struct port *port, rte_be32_t group)
{
	joined_remove(&self_of(port)->joined, group);
	set_membership(self_of(port), PACKET_DROP_MEMBERSHIP, PACKET_MR_MULTICAST,
		       group_mac(group));
}

static struct port_link packet_link(struct port *port)
{
	return interface_link(&self_of(port)->interface, port->fd);
}

static bool bind_to(const struct packet_port *self, int fd, uint16_t protocol)
{
	struct sockaddr_ll name = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(protocol),
		.sll_ifindex = self->interface.index,
	};

	socket_deepen(fd);
	return bind(fd, (struct sockaddr *)&name, sizeof(name)) == 0;
}

/* The port keeps its MAC, so that its neighbours notice nothing but the pause. */
static void packet_revive(struct port *port)
{
	struct packet_port *self = self_of(port);
	struct interface successor;

	if (!interface_replaced(&self->interface, &successor) || !successor.is_ethernet)
		return;
	self->interface.index = successor.index;
	if (!bind_to(self, self->send_fd, 0) || !bind_to(self, port->fd, ETH_P_ALL))
		return;
	set_membership(self, PACKET_ADD_MEMBERSHIP, PACKET_MR_UNICAST, port->mac);
	for (size_t i = 0; i < self->joined.count; i++)
		set_membership(self, PACKET_ADD_MEMBERSHIP, PACKET_MR_MULTICAST,
			       group_mac(self->joined.groups[i]));
}

static bool packet_sleep(struct port *port, bool begin UNUSED)
{
	self_of(port)->receiver.drained = false;
	return true;
}

static void packet_drops(struct port *port,
			 void (*add)(void *context, const char *name, uint64_t value),
			 void *context)
{
	host_drops_report(&self_of(port)->drops, add, context);
}

static void packet_close(struct port *port)
{
	struct packet_port *self = self_of(port);

	close(self->source.fd);
	close(self->send_fd);
	receiver_release(&self->receiver);
	free(self->joined.groups);
	free(self->senders);
	free(self);
}

static const struct port_driver packet_driver = {
	.name = "packet",
	.receive = packet_receive,
	.send = packet_send,
	.join = packet_join,
	.leave = packet_leave,
	.link = packet_link,
	.sleep = packet_sleep,
	.drops = packet_drops,
	.revive = packet_revive,
	.close = packet_close,
};

/* Before 6.2, a virtio header cannot describe a UDP train, and the kernel discards the train. */
static bool kernel_describes_udp_trains(void)
{
	struct utsname system;

	return uname(&system) == 0 && strverscmp(system.release, "6.2") >= 0;
}

static struct rte_ether_addr derive_mac(const struct interface *interface, rte_be32_t address)
{
	uint32_t hashes[2] = {address, 0};
	uint32_t words[2] = {0};
	struct rte_ether_addr mac;

	memcpy(words, &interface->mac, sizeof(interface->mac));
	rte_jhash_32b_2hashes(words, ARRAY_SIZE(words), &hashes[0], &hashes[1]);
	memcpy(&mac, hashes, sizeof(mac));
	mac.addr_bytes[0] &= ~RTE_ETHER_GROUP_ADDR;
	mac.addr_bytes[0] |= RTE_ETHER_LOCAL_ADMIN_ADDR;
	return mac;
}

/* Keeps untagged frames for our MAC or for a group, so that the host's own traffic isn't copied. */
static bool attach_filter(int fd, const struct rte_ether_addr *mac)
{
	const uint8_t *bytes = mac->addr_bytes;
	uint32_t head = (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
	uint32_t tail = bytes[4] << 8 | bytes[5];
	/* A jump's last two fields are the instructions to skip if true, and if false. */
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_VLAN_TAG_PRESENT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 6),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, RTE_ETHER_GROUP_ADDR << 24, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, head, 0, 3),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, sizeof(head)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, tail, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog program = {.len = ARRAY_SIZE(code), .filter = code};

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)) == 0;
}

/* A socket of protocol 0 hears nothing. On a bridged interface, only ETH_P_ALL hears anything. */
static bool open_sockets(struct packet_port *self)
{
	int details = self->receiver.prefix_size != 0 ? PACKET_VNET_HDR : PACKET_AUXDATA;
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	self->port.fd = fd;
	self->source.fd = fd;
	self->send_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	return fd >= 0 && self->send_fd >= 0 &&
	       socket_set(self->send_fd, SOL_PACKET, PACKET_VNET_HDR, 1) &&
	       bind_to(self, self->send_fd, 0) && socket_set(fd, SOL_PACKET, details, 1) &&
	       socket_set(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) &&
	       attach_filter(fd, &self->port.mac) && bind_to(self, fd, ETH_P_ALL) &&
	       set_membership(self, PACKET_ADD_MEMBERSHIP, PACKET_MR_UNICAST, self->port.mac);
}

static void explain_failure(const struct port_config *config, const char *interface,
			    struct error *error)
{
	if (errno != EPERM)
		error_errno(error, "cannot open a packet socket on %s", interface);
	else if (config->address != 0)
		error_set(error,
			  "a port with its own address on %s needs root or CAP_NET_RAW; leave the "
			  "address out to share the host's",
			  interface);
	else
		error_set(error,
			  "%s has no IPv4 address; give it one, or run as root or with CAP_NET_RAW",
			  interface);
}

struct port *packet_port_open(const struct port_config *config, const struct interface *interface,
			      struct error *error)
{
	struct packet_port *self = NEW(struct packet_port);

	self->port = port_of_config(&packet_driver, config);
	self->port.capabilities = PORT_CHECKSUMS | PORT_TCP_TRAINS | PORT_CHAINS;
	self->port.mac = derive_mac(interface, config->address);
	self->interface = *interface;
	self->receiver.pools = config->pools;
	self->receiver.drops = &self->drops;
	if (kernel_describes_udp_trains()) {
		self->port.capabilities |= PORT_UDP_TRAINS;
		self->receiver.prefix_size = sizeof(struct virtio_net_hdr);
	}
	if (!open_sockets(self)) {
		explain_failure(config, interface->name, error);
		packet_close(&self->port);
		return NULL;
	}
	self->port.hardware_bps = interface_hardware_bps(interface, self->send_fd);
	self->senders =
		senders_new(config->send_queues, &packet_sender_ops, self->send_fd, &self->drops);
	return &self->port;
}

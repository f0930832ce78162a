#include "drivers/ethdev/ethdev.h"

#include <pthread.h>
#include <stdatomic.h>

#include <rte_ethdev.h>

#include "base/memory.h"
#include "drivers/config.h"
#include "drivers/ethdev/multicast.h"
#include "drivers/ethdev/setup.h"
#include "port/train.h"

struct ethdev_port {
	struct port port;
	struct ethdev_device device;
	struct pools *pools;
	bool shares_queues; /* the device has fewer than there are lcores */
	rte_spinlock_t queue_locks[LCORES_MAX];
	pthread_mutex_t control_lock; /* DPDK's calls other than the bursts are not thread-safe */
	struct multicast_filter filter;
	bool was_promiscuous;
	_Atomic uint64_t unsendable;
};

static struct ethdev_port *self_of(struct port *port)
{
	return CONTAINER_OF(port, struct ethdev_port, port);
}

static unsigned int ethdev_receive_bare(struct port *port, struct rte_mbuf **frames,
					unsigned int count)
{
	return rte_eth_rx_burst(self_of(port)->device.id, 0, frames, count);
}

static unsigned int ethdev_receive(struct port *port, struct rte_mbuf **frames, unsigned int count)
{
	unsigned int received = ethdev_receive_bare(port, frames, count);

	for (unsigned int i = 0; i < received; i++) {
		/* A card's driver leaves these as the buffer's last user set them. */
		frames[i]->tx_offload = 0;
		/* NONE, as from virtio, has GOOD's bit: the data is sound, but has no checksum. */
		frames[i]->ol_flags &= RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	}
	return received;
}

/* Cards limit the segments of a chain and the sizes in a train. Any card takes plain frames. */
static void send_plain(struct ethdev_port *self, uint16_t queue, struct rte_mbuf *frame)
{
	struct rte_mbuf *plain[TRAIN_MAX_PACKETS];

	/* One that asks for nothing may have come from receive_bare, with lengths left over. */
	if (!(frame->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK))
		frame->tx_offload = 0;

	unsigned int count = train_fit(self->pools, frame, 0, plain);
	unsigned int ready = rte_eth_tx_prepare(self->device.id, queue, plain, count);
	unsigned int sent = rte_eth_tx_burst(self->device.id, queue, plain, ready);

	rte_pktmbuf_free_bulk(plain + sent, count - sent);
	self->unsendable += MAX(count, 1) - sent;
}

/* How many of the first frames can go as they are. Not every driver checks its own limit. */
static unsigned int prepare(const struct ethdev_device *device, uint16_t queue,
			    struct rte_mbuf **frames, unsigned int count)
{
	unsigned int fit = 0;

	while (fit < count && frames[fit]->nb_segs <= device->chain_max)
		fit++;
	return rte_eth_tx_prepare(device->id, queue, frames, fit);
}

static unsigned int send_on(struct ethdev_port *self, uint16_t queue, struct rte_mbuf **frames,
			    unsigned int count)
{
	unsigned int taken = 0;

	while (taken < count) {
		uint16_t id = self->device.id;
		unsigned int ready = prepare(&self->device, queue, frames + taken, count - taken);
		unsigned int sent =
			ready == 0 ? 0 : rte_eth_tx_burst(id, queue, frames + taken, ready);

		taken += sent;
		if (sent < ready)
			break;
		if (taken < count)
			send_plain(self, queue, frames[taken++]);
	}
	return taken;
}

static unsigned int ethdev_send(struct port *port, unsigned int queue, struct rte_mbuf **frames,
				unsigned int count)
{
	struct ethdev_port *self = self_of(port);

	if (likely(!self->shares_queues))
		return send_on(self, queue, frames, count);

	queue %= self->device.send_queues;
	if (!rte_spinlock_trylock(&self->queue_locks[queue]))
		return 0;
	count = send_on(self, queue, frames, count);
	rte_spinlock_unlock(&self->queue_locks[queue]);
	return count;
}

static bool ethdev_join(struct port *port, rte_be32_t group, struct error *error)
{
	struct ethdev_port *self = self_of(port);

	pthread_mutex_lock(&self->control_lock);

	int result = multicast_filter_add(&self->filter, self->device.id, group);

	pthread_mutex_unlock(&self->control_lock);
	errno = -result;
	return result == 0 || error_errno(error, "the device cannot take another multicast group");
}

static void ethdev_leave(struct port *port, rte_be32_t group)
{
	struct ethdev_port *self = self_of(port);

	pthread_mutex_lock(&self->control_lock);
	multicast_filter_remove(&self->filter, self->device.id, group);
	pthread_mutex_unlock(&self->control_lock);
}

static struct port_link ethdev_link(struct port *port)
{
	struct ethdev_port *self = self_of(port);
	struct rte_eth_link link = {0};

	pthread_mutex_lock(&self->control_lock);

	int result = rte_eth_link_get_nowait(self->device.id, &link);

	pthread_mutex_unlock(&self->control_lock);
	if (result < 0 || !link.link_status)
		return (struct port_link){.up = result == -ENOTSUP};
	if (link.link_speed == RTE_ETH_SPEED_NUM_UNKNOWN)
		return (struct port_link){.up = true};
	return (struct port_link){.up = true, .rate_bps = link.link_speed * UINT64_C(1000000)};
}

/* A frame that came before the interrupt was turned on raises none. */
static bool ethdev_sleep(struct port *port, bool begin)
{
	uint16_t id = self_of(port)->device.id;
	struct rte_epoll_event event;

	if (port->fd < 0)
		return true;
	if (begin) {
		rte_eth_dev_rx_intr_enable(id, 0);
		return rte_eth_rx_descriptor_status(id, 0, 0) != RTE_ETH_RX_DESC_DONE;
	}
	rte_eth_dev_rx_intr_disable(id, 0);
	rte_epoll_wait(port->fd, &event, 1, 0);
	return true;
}

/* Each driver names its own statistics, after a common scheme. */
static bool names_a_drop(const char *name)
{
	return strstr(name, "error") != NULL || strstr(name, "drop") != NULL ||
	       strstr(name, "discard") != NULL || strstr(name, "out_of_buffer") != NULL;
}

static void read_xstats(struct port *port, bool only_drops,
			void (*add)(void *context, const char *name, uint64_t value), void *context)
{
	struct ethdev_port *self = self_of(port);
	uint16_t id = self->device.id;

	pthread_mutex_lock(&self->control_lock);

	int count = rte_eth_xstats_get_names(id, NULL, 0);
	size_t room = MAX(count, 1);
	struct rte_eth_xstat_name *names = NEW_ARRAY(struct rte_eth_xstat_name, room);
	struct rte_eth_xstat *values = NEW_ARRAY(struct rte_eth_xstat, room);
	bool read = rte_eth_xstats_get_names(id, names, room) == count &&
		    rte_eth_xstats_get(id, values, room) == count;

	pthread_mutex_unlock(&self->control_lock);
	for (int i = 0; read && i < count; i++) {
		if (!only_drops || names_a_drop(names[values[i].id].name))
			add(context, names[values[i].id].name, values[i].value);
	}
	add(context, "send_failed", self->unsendable);
	free(names);
	free(values);
}

static void ethdev_drops(struct port *port,
			 void (*add)(void *context, const char *name, uint64_t value),
			 void *context)
{
	read_xstats(port, true, add, context);
}

static void ethdev_xstats(struct port *port,
			  void (*add)(void *context, const char *name, uint64_t value),
			  void *context)
{
	read_xstats(port, false, add, context);
}

/* The device may have been promiscuous before, for want of a multicast filter. */
static void ethdev_promiscuous(struct port *port, bool on)
{
	struct ethdev_port *self = self_of(port);

	pthread_mutex_lock(&self->control_lock);
	if (on) {
		self->was_promiscuous = rte_eth_promiscuous_get(self->device.id) == 1;
		rte_eth_promiscuous_enable(self->device.id);
	} else if (!self->was_promiscuous) {
		rte_eth_promiscuous_disable(self->device.id);
	}
	pthread_mutex_unlock(&self->control_lock);
}

static void ethdev_close(struct port *port)
{
	struct ethdev_port *self = self_of(port);

	ethdev_device_stop(&self->device);
	pthread_mutex_destroy(&self->control_lock);
	free(self->filter.macs);
	free(self);
}

static const struct port_driver ethdev_driver = {
	.name = "ethdev",
	.receive = ethdev_receive,
	.receive_bare = ethdev_receive_bare,
	.send = ethdev_send,
	.join = ethdev_join,
	.leave = ethdev_leave,
	.link = ethdev_link,
	.sleep = ethdev_sleep,
	.drops = ethdev_drops,
	.xstats = ethdev_xstats,
	.promiscuous = ethdev_promiscuous,
	.close = ethdev_close,
};

struct port *ethdev_port_open(const struct port_config *config, struct error *error)
{
	struct port port = port_of_config(&ethdev_driver, config);
	struct ethdev_device device = {.mtu = port.mtu};

	if (!ethdev_device_start(&device, config, error))
		return NULL;

	struct ethdev_port *self = NEW(struct ethdev_port);

	self->port = port;
	self->port.capabilities = device.capabilities;
	self->port.fd = device.interrupt_fd;
	self->port.hardware_bps = device.hardware_bps;
	self->port.receive_descriptors = device.receive_descriptors;
	self->port.send_descriptors = device.send_descriptors;
	rte_eth_macaddr_get(device.id, &self->port.mac);
	self->device = device;
	self->pools = config->pools;
	self->shares_queues = device.send_queues < config->send_queues;
	pthread_mutex_init(&self->control_lock, NULL);
	return &self->port;
}

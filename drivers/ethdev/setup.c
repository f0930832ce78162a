#include "drivers/ethdev/setup.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <rte_bus.h>
#include <rte_ethdev.h>

#include "drivers/ethdev/ethdev.h"
#include "port/pool.h"

/* A millisecond at 25 Gbit/s, if the pool can spare that many buffers. */
#define RECEIVE_DESCRIPTORS 2048
#define RECEIVE_SHARE_OF_POOL 4
/* A card keeps what it has sent until it needs the descriptors again, so more only pin buffers. */
#define SEND_DESCRIPTORS 512

#define FRAME_OVERHEAD (RTE_ETHER_HDR_LEN + 2 * RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN)
#define SEND_CHECKSUMS                                                  \
	(RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM | \
	 RTE_ETH_TX_OFFLOAD_TCP_CKSUM)

/* The last two stay with the kernel, and DPDK works beside them. */
static const char *const usable_kernel_drivers[] = {
	"vfio-pci", "uio_pci_generic", "igb_uio", "mlx4_core", "mlx5_core",
};

/* Returns the name, which lies in `target`, or NULL if the device has no kernel driver. */
static const char *kernel_driver(const char *device, char target[PATH_MAX])
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s/driver", device);
	return realpath(path, target) != NULL ? basename(target) : NULL;
}

/* uio has one interrupt, which DPDK keeps for the link's state. */
static bool is_on_uio(const struct rte_device *device)
{
	char target[PATH_MAX];
	const char *driver = kernel_driver(rte_dev_name(device), target);

	return driver != NULL && strstr(driver, "uio") != NULL;
}

bool ethdev_check_card(const struct rte_pci_addr *address, struct error *error)
{
	char name[PCI_PRI_STR_SIZE];
	char path[PATH_MAX];
	char target[PATH_MAX];

	rte_pci_device_name(address, name, sizeof(name));
	snprintf(path, sizeof(path), "/sys/bus/pci/devices/%s", name);
	if (access(path, F_OK) < 0)
		return error_set(error, "no PCI device %s (\"lspci -D\" lists them)", name);

	const char *driver = kernel_driver(name, target);

	for (size_t i = 0; driver != NULL && i < ARRAY_SIZE(usable_kernel_drivers); i++) {
		if (strcmp(driver, usable_kernel_drivers[i]) == 0)
			return true;
	}
	return error_set(error,
			 "%s is bound to %s; name its Linux interface instead, or hand it over "
			 "with \"dpdk-devbind.py --bind=vfio-pci %s\"",
			 name, driver != NULL ? driver : "no driver", name);
}

/* DPDK's functions return a negative errno. */
static bool succeeded(int result, const char *action, const char *device, struct error *error)
{
	errno = -result;
	return result >= 0 || error_errno(error, "cannot %s %s", action, device);
}

static bool find(const char *device, uint16_t *id)
{
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_dev_iterator iterator;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	if (rte_eth_iterator_init(&iterator, name) < 0)
		return false;
	*id = rte_eth_iterator_next(&iterator);
	if (*id == RTE_MAX_ETHPORTS)
		return false;
	rte_eth_iterator_cleanup(&iterator);
	return true;
}

/* EAL has probed it already if the user's own arguments named it. */
static bool probe(const char *device, uint16_t *id, struct error *error)
{
	struct rte_eth_dev_owner owner = {.name = "weft"};

	if (!find(device, id) && (rte_dev_probe(device) < 0 || !find(device, id)))
		return error_set(error,
				 "DPDK cannot open %s; check its name and arguments, that its "
				 "poll-mode driver is installed, and the rights that it needs",
				 device);
	if (rte_eth_dev_owner_new(&owner.id) < 0 || rte_eth_dev_owner_set(*id, &owner) < 0)
		return error_set(error, "%s belongs to another port", device);
	return true;
}

/*
 * Three offloads are left out on purpose. MBUF_FAST_FREE corrupts shared mbufs, UDP_TSO makes IP
 * fragments on some cards, and LRO doesn't keep a segment's flags.
 */
static void choose_offloads(struct ethdev_device *device, const struct rte_eth_dev_info *info,
			    struct rte_eth_conf *settings)
{
	static const struct {
		uint64_t offloads;
		enum port_capability capability;
	} needs[] = {
		{SEND_CHECKSUMS, PORT_CHECKSUMS},
		{RTE_ETH_TX_OFFLOAD_MULTI_SEGS, PORT_CHAINS},
		{SEND_CHECKSUMS | RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_TCP_TSO,
		 PORT_TCP_TRAINS},
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if ((info->tx_offload_capa & needs[i].offloads) == needs[i].offloads) {
			settings->txmode.offloads |= needs[i].offloads;
			device->capabilities |= needs[i].capability;
		}
	}
	settings->rxmode.offloads = info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_CHECKSUM;
	if (device->mtu + FRAME_OVERHEAD > POOL_SMALL_ROOM)
		settings->rxmode.offloads |= info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
}

/* A driver that states no limit leaves 0. */
static uint16_t chain_max(const struct rte_eth_desc_lim *limits)
{
	return MIN(limits->nb_seg_max != 0 ? limits->nb_seg_max : UINT16_MAX,
		   limits->nb_mtu_seg_max != 0 ? limits->nb_mtu_seg_max : UINT16_MAX);
}

static struct rte_mempool *receive_pool(const struct ethdev_device *device,
					const struct rte_eth_conf *settings, struct pools *pools)
{
	bool scatters = settings->rxmode.offloads & RTE_ETH_RX_OFFLOAD_SCATTER;

	return pools_mempool(pools, scatters ? POOL_SMALL_ROOM : device->mtu + FRAME_OVERHEAD);
}

static bool size_queues(struct ethdev_device *device, const struct port_config *config,
			const struct rte_mempool *pool, struct error *error)
{
	uint32_t spared = pool->size / RECEIVE_SHARE_OF_POOL;

	if (config->receive_descriptors > spared)
		return error_set(error,
				 "a receive queue may take a quarter of its pool, which is %u "
				 "buffers; shorten it, or give the [pool] a larger size",
				 spared);
	device->receive_descriptors =
		config->receive_descriptors != 0
			? config->receive_descriptors
			: MIN(RECEIVE_DESCRIPTORS, rte_align32prevpow2(spared));
	device->send_descriptors =
		config->send_descriptors != 0 ? config->send_descriptors : SEND_DESCRIPTORS;
	return true;
}

static int start_queues(struct ethdev_device *device, const struct rte_eth_conf *settings,
			struct rte_mempool *pool)
{
	uint16_t id = device->id;
	int numa_node = rte_eth_dev_socket_id(id);
	int result = rte_eth_dev_configure(id, 1, device->send_queues, settings);

	if (result == 0)
		result = rte_eth_dev_adjust_nb_rx_tx_desc(id, &device->receive_descriptors,
							  &device->send_descriptors);
	if (result == 0)
		result = rte_eth_rx_queue_setup(id, 0, device->receive_descriptors, numa_node, NULL,
						pool);
	for (uint16_t queue = 0; result == 0 && queue < device->send_queues; queue++)
		result = rte_eth_tx_queue_setup(id, queue, device->send_descriptors, numa_node,
						NULL);
	return result == 0 ? rte_eth_dev_start(id) : result;
}

/* A link takes seconds to come up, so the card's best rate stands for it. */
static uint64_t best_rate_bps(uint32_t speeds)
{
	/* As numbers, since an older DPDK has no name for the first two, and gives them no flag. */
	static const uint32_t rates_mbps[] = {800000, 400000, 200000, 100000, 56000, 50000, 40000,
					      25000,  20000,  10000,  5000,   2500,  1000};

	for (size_t i = 0; i < ARRAY_SIZE(rates_mbps); i++)
		if (speeds & rte_eth_speed_bitflag(rates_mbps[i], RTE_ETH_LINK_FULL_DUPLEX))
			return rates_mbps[i] * UINT64_C(1000000);
	return 0;
}

static int watch_interrupt(uint16_t id)
{
	int fd = epoll_create1(EPOLL_CLOEXEC);

	if (rte_eth_dev_rx_intr_ctl_q_get_fd(id, 0) >= 0 &&
	    rte_eth_dev_rx_intr_ctl_q(id, 0, fd, RTE_INTR_EVENT_ADD, NULL) == 0)
		return fd;
	close(fd);
	return -1;
}

static bool configure(struct ethdev_device *device, const struct port_config *config,
		      struct error *error)
{
	struct rte_eth_conf settings = {.rxmode.mtu = device->mtu};
	struct rte_eth_dev_info info;

	if (!succeeded(rte_eth_dev_info_get(device->id, &info), "examine", config->device, error))
		return false;

	unsigned int most_mtu =
		MIN(info.max_mtu, info.max_rx_pktlen - RTE_ETHER_HDR_LEN - RTE_ETHER_CRC_LEN);

	if (device->mtu > most_mtu)
		return error_set(error, "%s takes an MTU of at most %u, not %u", config->device,
				 most_mtu, device->mtu);

	/* The far end of a virtual device may read only as many queues as we do. */
	bool is_virtual = strcmp(rte_bus_name(rte_dev_bus(info.device)), "vdev") == 0;

	device->send_queues = is_virtual ? 1 : MIN(config->send_queues, info.max_tx_queues);
	device->hardware_bps = is_virtual ? 0 : best_rate_bps(info.speed_capa);
	device->chain_max = chain_max(&info.tx_desc_lim);
	choose_offloads(device, &info, &settings);

	struct rte_mempool *pool = receive_pool(device, &settings, config->pools);

	if (!size_queues(device, config, pool, error))
		return false;

	/* No capability tells of receive interrupts. A device without them may refuse to start. */
	settings.intr_conf.rxq = !is_on_uio(info.device);
	if (settings.intr_conf.rxq && start_queues(device, &settings, pool) == 0) {
		device->interrupt_fd = watch_interrupt(device->id);
		return true;
	}
	settings.intr_conf.rxq = 0;
	return succeeded(start_queues(device, &settings, pool), "start", config->device, error);
}

bool ethdev_device_start(struct ethdev_device *device, const struct port_config *config,
			 struct error *error)
{
	device->interrupt_fd = -1;
	if (!probe(config->device, &device->id, error))
		return false;
	if (configure(device, config, error))
		return true;
	ethdev_device_stop(device);
	return false;
}

void ethdev_device_stop(const struct ethdev_device *device)
{
	struct rte_eth_dev_info info;
	bool known = rte_eth_dev_info_get(device->id, &info) == 0;

	rte_eth_dev_stop(device->id);
	rte_eth_dev_close(device->id);
	if (known)
		rte_dev_remove(info.device);
	if (device->interrupt_fd >= 0)
		close(device->interrupt_fd);
}

#include "drivers/host/interface.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A host of containers has hundreds of interfaces. */
#define NAMES_LISTED 12

static bool no_such_interface(const char *name, struct error *error)
{
	struct if_nameindex *all = if_nameindex();
	char names[NAMES_LISTED * (IF_NAMESIZE + 2)] = "";
	size_t length = 0;
	size_t i = 0;

	if (all == NULL)
		return error_errno(error, "cannot list this host's interfaces");
	for (; i < NAMES_LISTED && all[i].if_name != NULL; i++)
		length += snprintf(names + length, sizeof(names) - length, "%s%s", i ? ", " : "",
				   all[i].if_name);
	error_set(error, "no interface \"%s\" (this host has %s%s)", name, names,
		  all[i].if_name != NULL ? " and more" : "");
	if_freenameindex(all);
	return false;
}

static rte_be32_t address_in(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)(const void *)address)->sin_addr.s_addr;
}

#define DRIVERS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool has_driver(const char interface[IF_NAMESIZE], int fd, const char *const *drivers)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	struct ifreq request = {.ifr_data = (char *)&info};

	memcpy(request.ifr_name, interface, IF_NAMESIZE);
	if (ioctl(fd, SIOCETHTOOL, &request) < 0)
		return false;
	while (*drivers != NULL && strcmp(*drivers, info.driver) != 0)
		drivers++;
	return *drivers != NULL;
}

static bool describe(struct interface *interface, int fd)
{
	struct ifreq request = {0};

	memcpy(request.ifr_name, interface->name, IF_NAMESIZE);
	if (ioctl(fd, SIOCGIFMTU, &request) < 0)
		return false;
	interface->mtu = request.ifr_mtu;

	if (ioctl(fd, SIOCGIFHWADDR, &request) < 0)
		return false;
	interface->is_ethernet = request.ifr_hwaddr.sa_family == ARPHRD_ETHER;
	interface->has_one_mac = has_driver(interface->name, fd, DRIVERS("macvlan", "ipvlan"));
	memcpy(&interface->mac, request.ifr_hwaddr.sa_data, sizeof(interface->mac));

	if (ioctl(fd, SIOCGIFADDR, &request) < 0)
		return errno == EADDRNOTAVAIL;
	interface->address = address_in(&request.ifr_addr);
	if (ioctl(fd, SIOCGIFNETMASK, &request) < 0)
		return false;
	interface->prefix_length = __builtin_popcount(address_in(&request.ifr_netmask));
	return true;
}

bool interface_find(struct interface *interface, const char *name, struct error *error)
{
	*interface = (struct interface){.index = (int)if_nametoindex(name)};
	if (interface->index == 0 || if_indextoname(interface->index, interface->name) == NULL)
		return no_such_interface(name, error);

	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	bool found = (fd >= 0 && describe(interface, fd)) ||
		     error_errno(error, "cannot examine interface \"%s\"", name);

	close(fd);
	return found;
}

bool interface_replaced(const struct interface *interface, struct interface *successor)
{
	int index = (int)if_nametoindex(interface->name);
	char name[IF_NAMESIZE];
	struct error unused;

	return index != 0 && index != interface->index &&
	       if_indextoname(interface->index, name) == NULL &&
	       interface_find(successor, interface->name, &unused);
}

bool interface_host_has(rte_be32_t address)
{
	struct ifaddrs *all;
	bool found = false;

	if (getifaddrs(&all) < 0)
		return false;
	for (const struct ifaddrs *one = all; one != NULL; one = one->ifa_next)
		found |= one->ifa_addr != NULL && one->ifa_addr->sa_family == AF_INET &&
			 address_in(one->ifa_addr) == address;
	freeifaddrs(all);
	return found;
}

/* These drivers answer with a fixed rate, whatever lies behind them. */
static bool invents_rate(const struct ifreq *request, int fd)
{
	return has_driver(request->ifr_name, fd, DRIVERS("veth", "tun"));
}

static uint64_t read_rate_bps(struct ifreq *request, int fd)
{
	struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};

	request->ifr_data = (char *)&settings;
	if (ioctl(fd, SIOCETHTOOL, request) < 0 ||
	    ethtool_cmd_speed(&settings) == (uint32_t)SPEED_UNKNOWN)
		return 0;
	return ethtool_cmd_speed(&settings) * UINT64_C(1000000);
}

/* Bonds and VLANs are not among these: they tell the rate of the cards below them. */
uint64_t interface_hardware_bps(const struct interface *interface, int fd)
{
	struct ifreq request = {0};

	if (has_driver(interface->name, fd, DRIVERS("veth", "tun", "netkit", "bridge")))
		return 0;
	memcpy(request.ifr_name, interface->name, IF_NAMESIZE);
	return read_rate_bps(&request, fd);
}

struct port_link interface_link(struct interface *interface, int fd)
{
	struct ifreq request = {.ifr_ifindex = interface->index};
	bool up = ioctl(fd, SIOCGIFNAME, &request) == 0 && ioctl(fd, SIOCGIFFLAGS, &request) == 0 &&
		  (request.ifr_flags & IFF_RUNNING);

	if (atomic_exchange(&interface->was_up, up) != up)
		interface->rate_bps =
			up && !invents_rate(&request, fd) ? read_rate_bps(&request, fd) : 0;
	return (struct port_link){.up = up, .rate_bps = interface->rate_bps};
}

bool socket_set(int fd, int level, int option, int value)
{
	return setsockopt(fd, level, option, &value, sizeof(value)) == 0;
}

void socket_deepen(int fd)
{
	if (!socket_set(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_RECEIVE_BUFFER_BYTES))
		socket_set(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_RECEIVE_BUFFER_BYTES);
	if (!socket_set(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_SEND_BUFFER_BYTES))
		socket_set(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_SEND_BUFFER_BYTES);
	socket_set(fd, SOL_SOCKET, SO_RXQ_OVFL, 1);
}

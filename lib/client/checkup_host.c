/* What Linux gives a node's ports. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "client/checkup.h"

#define ETHERNET_MTU 1500
#define PCI_DEVICES "/sys/bus/pci/devices"

struct probe {
	json_t *findings;
	int fd; /* a UDP socket that is never bound */
	bool uses_linux;
	bool uses_card;
};

static bool ask(const struct probe *probe, const char *name, unsigned long question,
		struct ifreq *request)
{
	snprintf(request->ifr_name, sizeof(request->ifr_name), "%s", name);
	return ioctl(probe->fd, question, request) == 0;
}

static void check_offload(const struct probe *probe, const char *name, uint32_t question,
			  const char *feature, const char *cost)
{
	struct ethtool_value value = {.cmd = question};
	struct ifreq request = {.ifr_data = (char *)&value};

	if (!ask(probe, name, SIOCETHTOOL, &request) || value.data != 0)
		return;
	checkup_add(probe->findings, "offload", VERDICT_WARNING, "%s has %s off, so %s", name,
		    feature, cost);
	checkup_remedy(probe->findings, "ethtool -K %s %s on", name, feature);
}

/* Trains cross a veth whole, so it needs no GRO, and has it off by default. */
static bool is_veth(const struct probe *probe, const char *name)
{
	struct ethtool_drvinfo info = {.cmd = ETHTOOL_GDRVINFO};
	struct ifreq request = {.ifr_data = (char *)&info};

	return ask(probe, name, SIOCETHTOOL, &request) && strcmp(info.driver, "veth") == 0;
}

static void check_raw_rights(const struct probe *probe, const char *name)
{
	int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

	if (fd >= 0) {
		close(fd);
		checkup_add(probe->findings, "rights", VERDICT_OK,
			    "%s needs raw sockets, and this user may open them", name);
		return;
	}
	checkup_add(probe->findings, "rights", VERDICT_FAILED,
		    "%s doesn't share an IPv4 address with the host, so it needs CAP_NET_RAW",
		    name);
	checkup_remedy(
		probe->findings,
		"give the host an address on %s and the port none, or give weftd that capability",
		name);
}

static void check_link(const struct probe *probe, const char *name, int flags, int mtu)
{
	json_t *findings = probe->findings;

	if ((flags & IFF_UP) == 0) {
		checkup_add(findings, "interface", VERDICT_FAILED, "%s is down", name);
		checkup_remedy(findings, "ip link set %s up", name);
	} else if ((flags & IFF_RUNNING) == 0) {
		checkup_add(findings, "interface", VERDICT_FAILED, "%s has no carrier", name);
		checkup_remedy(findings, "check its cable, and the switch's port");
	} else {
		checkup_add(findings, "interface", VERDICT_OK, "%s is up, with an MTU of %d", name,
			    mtu);
	}
	if (mtu < ETHERNET_MTU) {
		checkup_add(findings, "mtu", VERDICT_NOTE,
			    "the MTU of %s is below %d, so every cast that it joins uses smaller "
			    "packets",
			    name, ETHERNET_MTU);
		checkup_remedy(findings, "if its network allows: ip link set %s mtu %d", name,
			       ETHERNET_MTU);
	}
	if ((flags & (IFF_MULTICAST | IFF_LOOPBACK)) == 0) {
		checkup_add(findings, "multicast", VERDICT_WARNING, "%s has multicast off", name);
		checkup_remedy(findings,
			       "ip link set %s multicast on, or list some nodes in [node] peers",
			       name);
	}
}

static void check_interface(struct probe *probe, const struct pipeline_port *port)
{
	const char *name = port->device;
	struct ifreq flags = {0};
	struct ifreq mtu = {0};

	probe->uses_linux = true;
	ask(probe, name, SIOCGIFFLAGS, &flags);
	ask(probe, name, SIOCGIFMTU, &mtu);
	check_link(probe, name, flags.ifr_flags, mtu.ifr_mtu);
	if (port->mtu > (uint64_t)mtu.ifr_mtu) {
		checkup_add(probe->findings, "mtu", VERDICT_FAILED,
			    "port %s asks for a larger MTU than %s has", port->section.name, name);
		checkup_remedy(probe->findings, "ip link set %s mtu %d", name, (int)port->mtu);
	}
	if (port->address.address != 0 || !ask(probe, name, SIOCGIFADDR, &(struct ifreq){0}))
		check_raw_rights(probe, name);
	else
		checkup_arp(probe->findings, name);
	check_offload(probe, name, ETHTOOL_GTXCSUM, "tx", "trains are sent packet by packet");
	if (!is_veth(probe, name))
		check_offload(probe, name, ETHTOOL_GGRO, "gro",
			      "a card hands up each packet alone");
}

static void check_card(struct probe *probe, const char *folder, const char *address)
{
	char link[PATH_MAX];
	char target[PATH_MAX] = "";

	probe->uses_card = true;
	snprintf(link, sizeof(link), "%s/driver", folder);

	const char *driver =
		readlink(link, target, sizeof(target) - 1) > 0 ? basename(target) : "no driver";

	/* NVIDIA's cards stay with their kernel driver. */
	if (strstr(driver, "vfio") || strstr(driver, "uio") || strstr(driver, "mlx")) {
		checkup_add(probe->findings, "interface", VERDICT_OK, "%s is bound to %s", address,
			    driver);
		return;
	}
	checkup_add(probe->findings, "interface", VERDICT_FAILED, "%s is bound to %s", address,
		    driver);
	checkup_remedy(probe->findings,
		       "name its Linux interface instead, or take it from the host: "
		       "dpdk-devbind.py -b vfio-pci %s",
		       address);
}

static void check_port(struct probe *probe, const struct pipeline_port *port)
{
	int length = (int)strcspn(port->device, ",");
	bool lacks_domain = strchr(port->device, ':') == port->device + strlen("3b");
	char folder[PATH_MAX / 2];

	snprintf(folder, sizeof(folder), PCI_DEVICES "/%s%.*s", lacks_domain ? "0000:" : "", length,
		 port->device);
	if (if_nametoindex(port->device) != 0) {
		check_interface(probe, port);
	} else if (access(folder, F_OK) == 0) {
		check_card(probe, folder, strrchr(folder, '/') + 1);
	} else if (strncmp(port->device, "net_", strlen("net_")) == 0) {
		checkup_add(probe->findings, "interface", VERDICT_NOTE,
			    "%.*s is a virtual device, which only DPDK can check", length,
			    port->device);
	} else {
		checkup_add(probe->findings, "interface", VERDICT_FAILED,
			    "this host has no interface or card \"%s\"", port->device);
		checkup_remedy(probe->findings, "\"ip -brief link\" lists the interfaces");
	}
}

/* Asks as the drivers do, and sees what is granted. */
static void check_buffer(const struct probe *probe, const char *limit, int forcing, int option,
			 int wanted)
{
	int doubled = 0;

	if (setsockopt(probe->fd, SOL_SOCKET, forcing, &wanted, sizeof(wanted)) < 0)
		setsockopt(probe->fd, SOL_SOCKET, option, &wanted, sizeof(wanted));
	getsockopt(probe->fd, SOL_SOCKET, option, &doubled, &(socklen_t){sizeof(doubled)});

	bool enough = doubled / 2 >= wanted;

	checkup_add(probe->findings, "buffers", enough ? VERDICT_OK : VERDICT_WARNING,
		    "sockets get %s to %s%s", format_size((uint64_t)doubled / 2).text,
		    option == SO_RCVBUF ? "receive" : "send",
		    enough ? "" : ", which a fast link fills in a moment");
	if (!enough)
		checkup_remedy(probe->findings, "sysctl -w net.core.%s=%d", limit, wanted);
}

static unsigned long count_hugepages(void)
{
	static const char key[] = "HugePages_Total:";
	FILE *file = fopen("/proc/meminfo", "re");
	unsigned long count = 0;
	char line[128];

	while (file != NULL && fgets(line, sizeof(line), file) != NULL)
		if (strncmp(line, key, strlen(key)) == 0)
			count = strtoul(line + strlen(key), NULL, 10);
	if (file != NULL)
		fclose(file);
	return count;
}

static void check_hugepages(const struct probe *probe)
{
	unsigned long count = count_hugepages();

	if (count > 0) {
		checkup_add(probe->findings, "hugepages", VERDICT_OK, "%lu are reserved", count);
	} else if (!probe->uses_card) {
		checkup_add(probe->findings, "hugepages", VERDICT_OK,
			    "none are reserved, and these ports need none");
	} else {
		checkup_add(probe->findings, "hugepages", VERDICT_WARNING,
			    "none are reserved, and without them a card needs an IOMMU");
		checkup_remedy(probe->findings, "dpdk-hugepages.py --setup 1G");
	}
}

void checkup_host(json_t *findings, const struct pipeline *pipeline)
{
	struct probe probe = {findings, .fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};

	if (probe.fd < 0) {
		checkup_add(findings, "rights", VERDICT_FAILED, "cannot open a UDP socket: %s",
			    strerror(errno));
		return;
	}
	for (size_t i = 0; i < pipeline->port_count; i++)
		check_port(&probe, &pipeline->ports[i]);
	if (probe.uses_linux) {
		check_buffer(&probe, "rmem_max", SO_RCVBUFFORCE, SO_RCVBUF,
			     SOCKET_RECEIVE_BUFFER_BYTES);
		check_buffer(&probe, "wmem_max", SO_SNDBUFFORCE, SO_SNDBUF,
			     SOCKET_SEND_BUFFER_BYTES);
	}
	check_hugepages(&probe);
	close(probe.fd);
}

uint64_t checkup_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/net", &status) == 0 ? status.st_ino : 0;
}

#include "drivers/open.h"

#include <rte_pci.h>

#include "base/text.h"
#include "drivers/ethdev/ethdev.h"
#include "drivers/packet/packet.h"
#include "drivers/socket/socket.h"

/* What switches and cards commonly allow. `lo` has far more, which would only shorten trains. */
#define JUMBO_MTU 9216

enum driver_kind {
	DRIVER_ETHDEV,
	DRIVER_SOCKET,
	DRIVER_PACKET,
};

struct choice {
	enum driver_kind kind;
	struct port_config config; /* with the interface's MTU filled in */
	struct interface interface;
};

static const char *const driver_names[] = {
	[DRIVER_ETHDEV] = "ethdev",
	[DRIVER_SOCKET] = "socket",
	[DRIVER_PACKET] = "packet",
};

/* Without the arguments that may follow a comma. */
static bool parse_pci_address(const char *device, struct rte_pci_addr *address)
{
	char name[32];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	return rte_pci_addr_parse(name, address) == 0;
}

bool driver_needs_pci(const char *device)
{
	struct rte_pci_addr address;

	return parse_pci_address(device, &address);
}

/* A Linux interface may be called net_something too. */
static bool is_virtual_device(const char *device)
{
	return strchr(device, ',') != NULL ||
	       (strncmp(device, "net_", strlen("net_")) == 0 && if_nametoindex(device) == 0);
}

static bool check_packet_port(const struct choice *choice, struct error *error)
{
	const struct interface *interface = &choice->interface;

	if (!interface->is_ethernet)
		return error_set(error,
				 "%s is not Ethernet, so the host must have an IPv4 address on it, "
				 "and the port none of its own",
				 interface->name);
	if (interface->has_one_mac)
		return error_set(
			error,
			"%s is a macvlan or ipvlan, which passes no second MAC, so the host must "
			"have an IPv4 address on it, and the port none of its own; or name its "
			"parent",
			interface->name);
	if (choice->config.address != 0 && interface_host_has(choice->config.address))
		return error_set(error,
				 "%s is this host's own address; choose a free one, or leave the "
				 "address out to share the host's",
				 address_text(choice->config.address).text);
	return true;
}

static bool choose_for_interface(struct choice *choice, struct error *error)
{
	struct port_config *config = &choice->config;
	struct interface *interface = &choice->interface;

	if (!interface_find(interface, config->device, error))
		return false;
	if (config->receive_descriptors != 0 || config->send_descriptors != 0)
		return error_set(
			error,
			"the queues of %s are the kernel's; leave their sizes out, and use "
			"\"ethtool -G\"",
			interface->name);
	if (interface->mtu < LEAST_MTU)
		return error_set(error, "%s has an MTU of %u, and weft needs at least %u",
				 interface->name, interface->mtu, LEAST_MTU);
	if (config->mtu > interface->mtu)
		return error_set(error,
				 "%s has an MTU of %u, not %u; raise it with "
				 "\"ip link set %s mtu %u\"",
				 interface->name, interface->mtu, config->mtu, interface->name,
				 config->mtu);
	if (config->mtu == 0)
		config->mtu = MIN(interface->mtu, JUMBO_MTU);

	if (config->address != 0 || interface->address == 0) {
		choice->kind = DRIVER_PACKET;
		return check_packet_port(choice, error);
	}
	choice->kind = DRIVER_SOCKET;
	if (config->gateway != 0)
		return error_set(error,
				 "the host does the routing on %s; leave the gateway out, or give "
				 "the port an address of its own",
				 interface->name);
	return true;
}

static bool choose(struct choice *choice, const struct port_config *config, struct error *error)
{
	struct rte_pci_addr address;

	*choice = (struct choice){.kind = DRIVER_ETHDEV, .config = *config};
	choice->config.send_queues = MAX(config->send_queues, 1);
	if (parse_pci_address(config->device, &address))
		return ethdev_check_card(&address, error);
	return is_virtual_device(config->device) || choose_for_interface(choice, error);
}

const char *driver_check(const struct port_config *config, struct error *error)
{
	struct choice choice;

	return choose(&choice, config, error) ? driver_names[choice.kind] : NULL;
}

struct port *driver_open(const struct port_config *config, struct error *error)
{
	struct choice choice;

	if (!choose(&choice, config, error))
		return NULL;
	if (choice.kind == DRIVER_SOCKET)
		return socket_port_open(&choice.config, &choice.interface, error);
	if (choice.kind == DRIVER_PACKET)
		return packet_port_open(&choice.config, &choice.interface, error);
	return ethdev_port_open(&choice.config, error);
}

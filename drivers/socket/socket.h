/*
 * A port on the kernel's UDP, bound to one interface. It needs no rights, and no MAC or address of
 * its own. The host does ARP and IGMP.
 *
 * The first node on an interface has the cluster's UDP port, and one socket for everything. Later
 * ones, its guests, get a port from the kernel for unicast, and a socket for each group.
 */
#pragma once

#include "drivers/host/interface.h"

struct port *socket_port_open(const struct port_config *config, const struct interface *interface,
			      struct error *error);

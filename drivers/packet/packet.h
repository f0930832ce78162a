/*
 * A port on AF_PACKET: a second host on a Linux interface, with its own MAC and address and real
 * TCP. It needs CAP_NET_RAW. The MAC follows from the interface's and from the port's address, so
 * it is the same after a restart.
 */
#pragma once

#include "drivers/host/interface.h"

struct port *packet_port_open(const struct port_config *config, const struct interface *interface,
			      struct error *error);

/* The start that every driver makes. */
#pragma once

#include <stdio.h>

#include "port/port.h"

/* A port that is what its configuration says, with no capabilities and nothing to sleep on. */
static inline struct port port_of_config(const struct port_driver *driver,
					 const struct port_config *config)
{
	struct port port = {
		.driver = driver,
		.mtu = config->mtu != 0 ? config->mtu : RTE_ETHER_MTU,
		.address = config->address,
		.prefix_length = config->prefix_length,
		.gateway = config->gateway,
		.udp_port = config->udp_port,
		.fd = -1,
	};

	snprintf(port.name, sizeof(port.name), "%s", config->name);
	return port;
}

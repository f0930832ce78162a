/*
 * Chooses the driver for a port from its `device` and `address`:
 *
 *	ethdev	a PCI address, or a DPDK virtual device such as net_memif0,role=server
 *	socket	a Linux interface that has an IPv4 address
 *	packet	a Linux interface that has none, or a port that is given its own address
 *
 * Errors name the cause and the way out. The caller puts the file, line and port before them.
 */
#pragma once

#include "port/port.h"

/* Whether EAL must be started with its PCI bus, and with this device allowed. */
bool driver_needs_pci(const char *device);

/*
 * Finds what it can of a mistake without EAL, `pools` or any change to the host. Returns the name
 * of the driver that would be used, or NULL.
 */
const char *driver_check(const struct port_config *config, struct error *error);

/* Checks and opens, once EAL runs. Returns NULL on failure. port->driver->close() frees it. */
struct port *driver_open(const struct port_config *config, struct error *error);

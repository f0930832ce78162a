/*
 * A port on any DPDK poll-mode driver: a card, or a virtual device. It has one receive queue, a
 * send queue for each lcore as far as the device has them, and the offloads that the device offers.
 */
#pragma once

#include <rte_pci.h>

#include "port/port.h"

/* Whether the card is there and DPDK may take it. Needs no EAL. */
bool ethdev_check_card(const struct rte_pci_addr *address, struct error *error);
struct port *ethdev_port_open(const struct port_config *config, struct error *error);

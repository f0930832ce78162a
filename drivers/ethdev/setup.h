/* Finds, configures and starts a DPDK device. */
#pragma once

#include "port/port.h"

struct ethdev_device {
	uint16_t id;
	uint16_t send_queues;
	uint16_t mtu;
	uint16_t receive_descriptors;
	uint16_t send_descriptors;
	uint16_t chain_max; /* buffers in a frame that it sends */
	uint64_t hardware_bps;
	unsigned int capabilities;
	int interrupt_fd; /* an epoll set, or -1 if the device has no receive interrupt */
};

/* Takes `mtu`, and fills in the rest. */
bool ethdev_device_start(struct ethdev_device *device, const struct port_config *config,
			 struct error *error);
void ethdev_device_stop(const struct ethdev_device *device);

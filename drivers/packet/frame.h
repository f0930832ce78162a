/* Between the frames of a port and the messages of a packet socket, with their virtio headers. */
#pragma once

#include "drivers/host/receiver.h"
#include "drivers/host/sender.h"

extern const struct sender_ops packet_sender_ops;

/*
 * The frame or train in a slot, or NULL. A receiver without a prefix reads a socket that gives
 * PACKET_AUXDATA in place of virtio headers.
 */
struct rte_mbuf *packet_frame_of(const struct port *port, struct receiver *receiver,
				 unsigned int slot);

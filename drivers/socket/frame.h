/* Between the frames of a port and the messages of a UDP socket. */
#pragma once

#include "drivers/host/receiver.h"
#include "drivers/host/sender.h"

extern const struct sender_ops socket_sender_ops;

/* Puts headers before the datagram or train in a slot. NULL if there is nothing to hand up. */
struct rte_mbuf *socket_frame_of(const struct port *port, struct receiver *receiver,
				 unsigned int slot);

/* Captures, and packet sockets before Linux 6.2, give a train without saying where to cut it. */
#pragma once

#include "port/port.h"

/*
 * The `tso_segsz` of a received frame whose headers are in its first segment; 0 if it fits the MTU.
 * For TCP any answer does. A wrong one for UDP loses the train, as each datagram is authenticated.
 */
uint16_t segment_size_infer(const struct rte_mbuf *frame, uint16_t mtu);

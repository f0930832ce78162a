/*
 * A port that receives the frames of a capture, each at its time, and writes what it sends to
 * another. Frames from the port's own MAC are skipped, so a capture of both directions will do.
 * It has no offloads, and one thread uses it.
 */
#pragma once

#include "base/timer.h"
#include "port/port.h"

struct pcap_port_config {
	struct port_config port; /* its device is not used */
	struct rte_ether_addr mac;
	const char *input;
	const char *output; /* NULL: what is sent is discarded */
	/* The capture's first frame is due at the `now_ns` of the opening. */
	const struct timers *timers;
};

struct port *pcap_port_open(const struct pcap_port_config *config, struct error *error);
/* When a frame is next due, or TIME_NEVER at the input's end or at a fault in it. */
uint64_t pcap_port_next_ns(struct port *port);
/* Flushes the output. Returns false if the input had a fault or the output could not be written. */
bool pcap_port_finish(struct port *port, struct error *error);

/*
 * When a link is full both ways, acknowledgements wait behind the other direction's data. Both
 * directions then see the sum of two queues, and the one with less in flight is partly idle. A
 * least window evens them out. Only loss brings a flow below it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Running totals over all flows of a port, which their owner keeps. */
struct port_traffic {
	uint64_t received;
	uint64_t delivered; /* of what was sent */
};

/* One flow's view. It starts as zeros. */
struct two_way {
	struct port_traffic seen; /* as the last round ended */
	double received;	  /* these three are averages over rounds */
	double delivered;
	double own;
	unsigned int evidence;
};

/* `own` is the flow's part of what was delivered in the round. A `busy` flow used its window. */
void two_way_on_round(struct two_way *two_way, const struct port_traffic *port, uint64_t own,
		      bool busy);
bool two_way_holds(const struct two_way *two_way);
/* The least window of a flow with that many bytes per nanosecond; 0 if traffic is one-way. */
uint64_t two_way_window(const struct two_way *two_way, double rate, uint64_t base_rtt_ns);

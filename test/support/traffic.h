/* Numbered datagrams between the fixture's hosts, and a record of the frames that a port sends. */
#pragma once

#include "test/support/fixture.h"

#define TRAFFIC_SIZE 1000 /* of each datagram */
#define TRAFFIC_GROUP RTE_BE32(0xefc10203)

/* What one lcore has received. Each datagram's bytes are checked. */
struct traffic_sink {
	struct net *net;
	size_t count;
	size_t backwards; /* those numbered no higher than the one before */
	uint32_t last_number;
	uint64_t last_ns;
	struct endpoint from;
};

void traffic_listen(struct traffic_sink *sink, struct net *net);
/* One train. Each datagram's number is also its home. */
void traffic_send(struct net *net, const struct endpoint *to, uint32_t first, unsigned int count);

/* The first frames that pass a tap. Ready for use when zeroed. */
struct recording {
	size_t count;
	size_t lengths[64];
	uint8_t frames[64][RTE_ETHER_MAX_LEN];
};

/* A wire_tap_fn. */
bool recording_add(void *recording, const uint8_t *frame, size_t length);

/* Finds the headers of a frame that may be anything, and has not been through the stack. */
#pragma once

#include "port/train.h"

struct headers {
	uint8_t bytes[TRAIN_MAX_HEADERS];
	size_t ip_length;
	size_t l4_length;
	size_t length; /* of all three */
};

/* False unless the frame is exactly one whole IPv4 packet, or train, of UDP or TCP. */
bool headers_read(struct headers *headers, const struct rte_mbuf *frame);

/* The sender's end of a transfer: it casts round after round, until no member needs more. */
#pragma once

#include "transfer/state.h"

/* How the node that asked for a pull knows its rounds. Zero for a cast. */
struct pull_address {
	uint64_t token;
	uint8_t home;
};

struct transfer *send_start(struct transfers *transfers, const struct transfer_request *request,
			    struct pull_address pull);

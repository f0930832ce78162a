/*
 * A pull: one node asks over a stream, the other casts from its inbox to the asker's agent, and
 * then sends its report down the stream. doc/formats.md has the messages.
 */
#pragma once

#include "transfer/state.h"

/* The first byte of each message to the asker. */
enum pull_message {
	PULL_MOVE,
	PULL_REPORT,
};

struct transfer *pull_start(struct transfers *transfers, const struct transfer_request *request);
/* Another descriptor for the agent of the pull that `sender` serves, or -1. */
int pull_open_agent(const struct transfers *transfers, uint64_t token, const char *sender);

/* The other end. The context is the `struct transfers`. */
void pull_accept(void *context, struct stream *stream);

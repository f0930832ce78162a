/* What a node asks of an agent, through its end of the socket. Calls block. */
#pragma once

#include "store/agent_socket.h"
#include "store/manifest.h"
#include "store/receiver.h"

/* Fills an empty manifest, with stamps. Call again while its series has more. */
bool agent_describe(int agent, struct manifest *manifest, struct error *error);
/* Opens all of these files, or none. */
bool agent_lend(int agent, const uint32_t *entries, size_t count, int *fds, struct error *error);
/* Passes a pulled parcel on. It does no I/O yet, and can't be read back. */
struct receiver *agent_receiver(int agent, struct parcel_size size);

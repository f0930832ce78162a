/*
 * Acknowledgements of polls, as sealed datagrams from a child to its parent. They don't go on the
 * stream: each replaces the one before, and there one that was lost would hold up all later ones.
 */
#pragma once

#include "cast/state.h"
#include "seal/aead.h"

/* A member has one for each generation, and its serial numbers are the nonces. */
struct aead *ack_key(const struct cast *cast, unsigned int member);
void ack_send(struct cast *cast, struct aead *key, const char *parent,
	      const struct feedback *feedback);
/* The handler of DATAGRAM_CAST_ACK. Its context is the `struct casts`. */
void ack_receive(void *context, const struct datagram *datagram);

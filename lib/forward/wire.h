/* The datagrams of forwarding. doc/routes.md describes them. */
#pragma once

#include "net/datagram.h"
#include "seal/aead.h"

/* Stands before each routed datagram, and is the same on every hop. */
struct label_header {
	struct datagram_header datagram;
	rte_be16_t mark;
	uint8_t number[3]; /* drawn by the root; the lowest bit is set on the way back to it */
} PACKED;
static_assert(sizeof(struct label_header) == LABEL_SIZE, "wire format");

enum credit_type {
	CREDIT_SPENT,	 /* downstream: the total that has been sent, which asks for a limit */
	CREDIT_RETURNED, /* downstream: the sender is idle, and gives up what it was granted */
	CREDIT_LIMIT,	 /* upstream: the total up to which trains may begin */
};

/* Nothing in it is secret, so the tag covers all of it and seals nothing. */
struct credit_datagram {
	struct label_header label; /* of the channel, but for its kind */
	uint8_t type;
	rte_be16_t to_seat;
	rte_be64_t nonce; /* the sender's seat in 16 bits, then its count of these datagrams */
	rte_be64_t total;
	uint8_t tag[AEAD_TAG_SIZE];
} PACKED;
static_assert(sizeof(struct credit_datagram) == 43, "wire format");

/* Does in software what a device cannot: cutting trains, checksums and joining chains. */
#pragma once

#include "port/pool.h"
#include "port/port.h"

/* Ethernet, and IPv4 and TCP with all their options. */
#define TRAIN_MAX_HEADERS (14 + 60 + 60)

/*
 * Turns an outgoing frame or train into what a device with these `capabilities` can send, and takes
 * it over. Returns how many `frames` it made, which is 0 if the pools ran dry.
 *
 * It needs l2_len, l3_len, l4_len (0 unless UDP or TCP) and tso_segsz, and sets the RTE_MBUF_F_TX
 * flags and the checksum fields as DPDK defines them. It may be applied again to its own output.
 */
unsigned int train_fit(struct pools *pools, struct rte_mbuf *train, unsigned int capabilities,
		       struct rte_mbuf *frames[TRAIN_MAX_PACKETS]);

/* The bytes of payload that a train's packets share between them. */
struct train_part {
	size_t offset;
	size_t length;
};

/* Rewrites a copy of a train's headers to stand before a part of it. Leaves the checksums. */
void train_narrow_headers(uint8_t *headers, size_t segment_size, struct train_part part);

/* Fills in the IPv4 checksum, and that of UDP or TCP, of a frame that lies in one piece. */
void train_fill_checksums(uint8_t *frame);

/* How many packets a frame or train is on the wire, given the length of its headers. */
static inline size_t train_packets(const struct rte_mbuf *train, size_t header_length)
{
	return train->tso_segsz == 0 ? 1
				     : howmany(train->pkt_len - header_length, train->tso_segsz);
}

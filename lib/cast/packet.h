/* A packet on a lane: this header, one block or nothing (a probe), and the tag that covers both. */
#pragma once

#include <rte_ip.h>
#include <rte_udp.h>

#include "cast/message.h"
#include "seal/aead.h"

#define NO_POLL 255
#define GROUP_BASE 0xefc00000U /* 239.192.0.0 */
#define CLOCK_SHIFT 14	       /* the header's clock ticks every 16 us, and wraps after a second */
#define EPOCH_SHIFT 24	       /* keeps jumbo frames within AEAD_KEY_LIMIT_BYTES */

struct lane_header {
	struct datagram_header datagram;
	uint8_t since_poll; /* how many packets ago the last poll was, or NO_POLL */
	rte_be16_t label;   /* 12 bits of the cast's id, then the lane */
	rte_be16_t clock;
	rte_be32_t sequence; /* from 1; the nonce */
	rte_be32_t block;    /* in a probe, the next that any lane will carry */
} PACKED;
static_assert(sizeof(struct lane_header) == 16, "wire format");

#define LANE_OVERHEAD (sizeof(struct lane_header) + AEAD_TAG_SIZE)
#define LABEL_LANE_MASK 0xf
static_assert(LANES_MAX <= LABEL_LANE_MASK + 1, "a label holds the lane");

static inline uint16_t lane_label(const struct terms *terms, unsigned int lane)
{
	return (uint16_t)(((terms->id >> 8) << 4) | lane);
}

/* The cast's group, in 239.192.0.0/14. */
static inline rte_be32_t lane_group(const struct terms *terms)
{
	return rte_cpu_to_be_32(GROUP_BASE | ((terms->id >> 20) & 0x3ffff));
}

/* The largest block that fits, in whole cipher blocks. */
static inline size_t lane_block_size(size_t mtu)
{
	size_t headers = sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr) + LANE_OVERHEAD;

	return CLAMP((mtu - MIN(mtu, headers)) / 16 * 16, BLOCK_MIN_SIZE, BLOCK_MAX_SIZE);
}

static inline struct aead *lane_key(const struct terms *terms, unsigned int lane, uint32_t sequence)
{
	return aead_new(&terms->secret, "cast lane",
			((uint64_t)lane << 32) | (sequence >> EPOCH_SHIFT));
}

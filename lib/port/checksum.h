/* The Internet checksum (RFC 1071). A sum is folded to 16 bits and not inverted. */
#pragma once

#include <rte_ip.h>
#include <rte_mbuf.h>

#define CHECKSUM_GOOD 0xffff /* the sum over bytes that include their own checksum */

/* Of at most 64 KB. */
uint16_t checksum_bytes(const void *bytes, size_t length);
uint16_t checksum_chain(const struct rte_mbuf *chain, size_t offset, size_t length);

static inline uint16_t checksum_add(uint16_t a, uint16_t b)
{
	uint32_t sum = (uint32_t)a + b;

	return (uint16_t)(sum + (sum >> 16));
}

/* Of a pseudo-header, without building one. */
static inline uint16_t checksum_pseudo(rte_be32_t from, rte_be32_t to, uint8_t protocol,
				       uint16_t length)
{
	uint32_t sum = (from & UINT16_MAX) + (from >> 16) + (to & UINT16_MAX) + (to >> 16) +
		       rte_cpu_to_be_16(protocol) + rte_cpu_to_be_16(length);

	return checksum_add((uint16_t)sum, sum >> 16);
}

/* What goes into a UDP or TCP header. Never 0, which in UDP means that there is none. */
static inline uint16_t checksum_l4(const struct rte_ipv4_hdr *ip, uint16_t sum)
{
	sum = checksum_add(sum, rte_ipv4_phdr_cksum(ip, 0));
	return sum == CHECKSUM_GOOD ? sum : (uint16_t)~sum;
}

/*
 * DPDK's own routines add two bytes at a time, and that of 22.11 for chains loses carries after a
 * segment of odd length.
 */
#include "port/checksum.h"

#include "base/macros.h"

typedef uint32_t lanes __attribute__((vector_size(16)));

uint16_t checksum_bytes(const void *bytes, size_t length)
{
	const uint8_t *next = bytes;
	lanes sums = {0};
	lanes words[4];

	for (; length >= sizeof(words); next += sizeof(words), length -= sizeof(words)) {
		memcpy(words, next, sizeof(words));
#pragma GCC unroll 4
		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			sums += (words[i] & 0xffff) + (words[i] >> 16);
	}

	uint32_t sum = sums[0] + sums[1] + sums[2] + sums[3];

	return checksum_add(checksum_add((uint16_t)sum, sum >> 16), rte_raw_cksum(next, length));
}

uint16_t checksum_chain(const struct rte_mbuf *chain, size_t offset, size_t length)
{
	uint16_t sum = 0;

	for (size_t done = 0; done < length; chain = chain->next) {
		size_t skipped = MIN(offset, chain->data_len);
		size_t taken = MIN(length - done, chain->data_len - skipped);
		uint16_t part =
			checksum_bytes(rte_pktmbuf_mtod_offset(chain, void *, skipped), taken);

		sum = checksum_add(sum, done % 2 == 0 ? part : rte_bswap16(part));
		offset -= skipped;
		done += taken;
	}
	return sum;
}

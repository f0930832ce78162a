#include "drivers/segment_size.h"

#include <rte_net.h>

#include "base/macros.h"

/* The datagrams of a train are all of one kind and for one lcore, so they begin alike. */
#define DATAGRAM_SIGNATURE_SIZE 3

static bool begins_alike_every(const struct rte_mbuf *train, size_t start, size_t size)
{
	const uint8_t *first = rte_pktmbuf_mtod_offset(train, const uint8_t *, start);

	for (size_t offset = start + size; offset < train->pkt_len; offset += size) {
		uint8_t copy[DATAGRAM_SIGNATURE_SIZE];
		const void *next = rte_pktmbuf_read(train, offset, sizeof(copy), copy);

		if (next == NULL || memcmp(first, next, sizeof(copy)) != 0)
			return false;
	}
	return true;
}

uint16_t segment_size_infer(const struct rte_mbuf *frame, uint16_t mtu)
{
	struct rte_net_hdr_lens lengths = {0};
	uint32_t type = rte_net_get_ptype(frame, &lengths, RTE_PTYPE_ALL_MASK) & RTE_PTYPE_L4_MASK;
	size_t start = lengths.l2_len + lengths.l3_len + lengths.l4_len;
	size_t most = mtu - lengths.l3_len - lengths.l4_len;

	if (frame->pkt_len <= (size_t)mtu + lengths.l2_len ||
	    (type != RTE_PTYPE_L4_TCP && type != RTE_PTYPE_L4_UDP))
		return 0;
	if (type == RTE_PTYPE_L4_TCP)
		return most;
	/* Upwards, because multiples of the right size match too. */
	for (size_t size = howmany(frame->pkt_len - start, TRAIN_MAX_PACKETS); size <= most;
	     size++) {
		if (begins_alike_every(frame, start, size))
			return size;
	}
	return 0;
}

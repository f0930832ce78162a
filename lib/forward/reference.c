/* Keeps part of a received frame without copying it. */
#include <rte_ip.h>
#include <rte_udp.h>

#include "forward/internal.h"

#define HEADERS_SIZE (RTE_ETHER_HDR_LEN + sizeof(struct rte_ipv4_hdr) + sizeof(struct rte_udp_hdr))

static bool is_all_of_its_frame(const struct labelled_run *run)
{
	const struct rte_mbuf *frame = run->mbuf;

	return run->offset == HEADERS_SIZE && run->offset < frame->data_len &&
	       run->offset + run->length == frame->pkt_len && rte_mbuf_refcnt_read(frame) == 1;
}

static struct rte_mbuf *slice_chain(struct pools *pools, const struct labelled_run *run)
{
	struct rte_mbuf *segment = run->mbuf;
	struct rte_mbuf *chain = NULL;
	size_t offset = run->offset;

	for (size_t left = run->length; left > 0;) {
		for (; offset >= segment->data_len; segment = segment->next)
			offset -= segment->data_len;

		size_t length = MIN(left, segment->data_len - offset);
		struct rte_mbuf *slice = pool_slice(pools, segment, offset, length);

		if (slice == NULL) {
			rte_pktmbuf_free(chain);
			return NULL;
		}
		if (chain == NULL)
			chain = slice;
		else
			rte_pktmbuf_chain(chain, slice);
		offset += length;
		left -= length;
	}
	return chain;
}

struct rte_mbuf *reference_run(struct pools *pools, const struct labelled_run *run)
{
	if (unlikely(!is_all_of_its_frame(run)))
		return slice_chain(pools, run);
	rte_pktmbuf_adj(run->mbuf, (uint16_t)run->offset);
	rte_pktmbuf_refcnt_update(run->mbuf, 1);
	return run->mbuf;
}

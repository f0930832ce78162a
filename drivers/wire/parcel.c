#include "drivers/wire/parcel.h"

#include "base/memory.h"

static void free_parcel(void *bytes UNUSED, void *parcel)
{
	free(parcel);
}

static struct run plain_run(size_t length)
{
	struct parcel *parcel = memory_raw(sizeof(*parcel) + length);

	*parcel = (struct parcel){
		.mbufs = {.free_cb = free_parcel, .fcb_opaque = parcel, .refcnt = 1},
		.runs = 1,
		.length = (uint32_t)length,
		.segment_size = (uint16_t)length,
	};
	return (struct run){.parcel = parcel, .count = 1};
}

struct run run_of_bytes(const void *frame, size_t length)
{
	struct run run = plain_run(length);

	memcpy(run.parcel->bytes, frame, length);
	return run;
}

struct run run_of_mbuf(const struct rte_mbuf *frame)
{
	struct run run = plain_run(frame->pkt_len);
	struct parcel *parcel = run.parcel;
	uint8_t *end = parcel->bytes;

	for (const struct rte_mbuf *segment = frame; segment != NULL; segment = segment->next)
		end = mempcpy(end, rte_pktmbuf_mtod(segment, void *), segment->data_len);
	parcel->offloaded = frame->ol_flags & RTE_MBUF_F_TX_L4_MASK;
	if (frame->tso_segsz != 0) {
		parcel->header_length = frame->l2_len + frame->l3_len + frame->l4_len;
		parcel->segment_size = frame->tso_segsz;
		run.count = train_packets(frame, parcel->header_length);
	}
	return run;
}

static struct train_part payload_of(struct run run)
{
	const struct parcel *parcel = run.parcel;
	size_t offset = (size_t)run.first * parcel->segment_size;
	size_t left = parcel->length - parcel->header_length - offset;

	return (struct train_part){offset, MIN(left, (size_t)run.count * parcel->segment_size)};
}

static void write_headers(struct run run, uint8_t *headers)
{
	memcpy(headers, run.parcel->bytes, run.parcel->header_length);
	if (run.parcel->header_length > 0)
		train_narrow_headers(headers, run.parcel->segment_size, payload_of(run));
}

struct run run_copy_packet(struct run run, unsigned int index)
{
	struct run packet = run_part(run, index, 1);
	struct train_part payload = payload_of(packet);
	size_t headers = run.parcel->header_length;
	struct run copy = plain_run(headers + payload.length);

	write_headers(packet, copy.parcel->bytes);
	memcpy(copy.parcel->bytes + headers, run.parcel->bytes + headers + payload.offset,
	       payload.length);
	if (run.parcel->offloaded)
		train_fill_checksums(copy.parcel->bytes);
	return copy;
}

void run_hold(struct run run)
{
	run.parcel->runs++;
}

void run_release(struct run run)
{
	if (--run.parcel->runs == 0 && rte_mbuf_ext_refcnt_update(&run.parcel->mbufs, -1) == 0)
		free(run.parcel);
}

size_t run_bytes(struct run run)
{
	return (size_t)run.count * run.parcel->header_length + payload_of(run).length;
}

/* Takes from the reserve if need be, as a device has buffers when senders have used up theirs. */
static struct rte_mbuf *refer(struct parcel *parcel, size_t offset, size_t length,
			      struct pools *pools)
{
	struct rte_mbuf *mbuf = pool_take_urgent(pools);

	if (mbuf == NULL)
		return NULL;
	rte_mbuf_ext_refcnt_update(&parcel->mbufs, 1);
	rte_pktmbuf_attach_extbuf(mbuf, parcel->bytes + offset, RTE_BAD_IOVA, (uint16_t)length,
				  &parcel->mbufs);
	mbuf->data_len = (uint16_t)length;
	mbuf->pkt_len = (uint32_t)length;
	return mbuf;
}

static struct rte_mbuf *refer_behind_headers(struct run run, struct train_part payload,
					     struct pools *pools)
{
	size_t headers = run.parcel->header_length;
	struct rte_mbuf *head = pool_take_urgent(pools);
	struct rte_mbuf *tail = refer(run.parcel, headers + payload.offset, payload.length, pools);

	if (head == NULL || tail == NULL) {
		rte_pktmbuf_free(head);
		rte_pktmbuf_free(tail);
		return NULL;
	}
	write_headers(run, (uint8_t *)rte_pktmbuf_append(head, headers));
	rte_pktmbuf_chain(head, tail);
	return head;
}

struct rte_mbuf *run_to_mbuf(struct run run, struct pools *pools)
{
	struct parcel *parcel = run.parcel;
	struct train_part payload = payload_of(run);
	struct rte_mbuf *frame = parcel->header_length + payload.length == parcel->length
					 ? refer(parcel, 0, parcel->length, pools)
					 : refer_behind_headers(run, payload, pools);

	if (frame == NULL)
		return NULL;
	frame->tso_segsz = run.count > 1 ? parcel->segment_size : 0;
	if (parcel->offloaded)
		frame->ol_flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD | RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return frame;
}

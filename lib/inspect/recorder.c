#include "inspect/recorder.h"

#include "base/memory.h"
#include "control/capture_record.h"
#include "inspect/headers.h"

#define BATCH_BYTES ((size_t)256 << 10)	   /* holds the longest frame, and stays in the cache */
#define POSTED_MAX 64			   /* 16 MiB: 13 ms at 10 Gbit/s */
#define BATCH_AGE_NS (20 * MILLISECOND_NS) /* so that a live view is prompt */

static void hand_over(struct task *task)
{
	struct record_batch *batch = CONTAINER_OF(task, struct record_batch, task);
	struct recorder *recorder = batch->recorder;

	recorder->config->read(recorder->config->context, batch);
	recorder->posted--;
	free(batch);
}

static void post(void *context)
{
	struct recorder *recorder = context;
	struct record_batch *batch = recorder->batch;

	if (recorder->posted >= POSTED_MAX) {
		recorder->dropped += batch->count;
		batch->count = 0;
		batch->length = 0;
	} else if (batch->count > 0) {
		recorder->posted++;
		task_post(recorder->config->reader, &batch->task, hand_over);
		recorder->batch = memory_raw(sizeof(*batch) + BATCH_BYTES);
		*recorder->batch = (struct record_batch){.recorder = recorder};
	}
}

/* Where the next packet's bytes go. They count only after keep(). */
static uint8_t *make_room(struct recorder *recorder, size_t length)
{
	if (recorder->batch->length + sizeof(struct capture_record) + length > BATCH_BYTES)
		post(recorder);
	return recorder->batch->data + recorder->batch->length + sizeof(struct capture_record);
}

static bool matches(const struct recorder *recorder, const uint8_t *packet, uint32_t length)
{
	return bpf_filter(recorder->config->filter.bf_insns, packet, length, length) != 0;
}

static void keep(struct recorder *recorder, struct capture_record record)
{
	struct record_batch *batch = recorder->batch;

	record.kept = MIN(record.length, recorder->config->snap_length);
	memcpy(batch->data + batch->length, &record, sizeof(record));
	batch->length += sizeof(record) + record.kept;
	batch->count++;
	timer_set_by(&recorder->timer, record.time_ns + BATCH_AGE_NS);
}

static void copy_out(uint8_t *to, const struct rte_mbuf *frame, size_t offset, size_t length)
{
	const void *bytes = rte_pktmbuf_read(frame, offset, length, to);

	if (bytes != to && length > 0)
		memcpy(to, bytes, length);
}

static void record_plain(struct recorder *recorder, const struct rte_mbuf *frame,
			 struct capture_record record)
{
	uint8_t *packet = make_room(recorder, frame->pkt_len);

	record.length = frame->pkt_len;
	copy_out(packet, frame, 0, record.length);
	if (matches(recorder, packet, record.length))
		keep(recorder, record);
}

/* Does what the device does: cuts the train up, and finishes the checksums. */
static void record_offloaded(struct recorder *recorder, const struct rte_mbuf *train,
			     const struct headers *headers, struct capture_record record)
{
	size_t payload = train->pkt_len - headers->length;
	size_t step = train->tso_segsz != 0 ? train->tso_segsz : MAX(payload, 1);

	for (size_t offset = 0; offset == 0 || offset < payload; offset += step) {
		struct train_part part = {offset, MIN(step, payload - offset)};
		uint8_t *packet = make_room(recorder, headers->length + part.length);

		record.length = headers->length + part.length;
		memcpy(packet, headers->bytes, headers->length);
		train_narrow_headers(packet, step, part);
		copy_out(packet + headers->length, train, headers->length + offset, part.length);
		if (matches(recorder, packet, record.length)) {
			train_fill_checksums(packet);
			keep(recorder, record);
		}
	}
}

static void see(struct tap *tap, unsigned int port, bool outgoing, struct rte_mbuf *const *frames,
		unsigned int count)
{
	struct recorder *recorder = CONTAINER_OF(tap, struct recorder, tap);
	struct capture_record record = {
		.time_ns = loop_now_ns(recorder->loop), .port = port, .outgoing = outgoing};
	uint64_t vouched = outgoing ? RTE_MBUF_F_TX_L4_MASK : RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	struct headers headers;

	for (unsigned int i = 0; i < count && recorder->config->ports[port]; i++) {
		if ((frames[i]->tso_segsz != 0 || (frames[i]->ol_flags & vouched)) &&
		    headers_read(&headers, frames[i]))
			record_offloaded(recorder, frames[i], &headers, record);
		else
			record_plain(recorder, frames[i], record);
	}
}

void recorder_start(struct recorder *recorder, const struct recorder_config *config,
		    struct net *net)
{
	*recorder = (struct recorder){.tap.see = see, .config = config, .loop = net_loop(net)};
	recorder->batch = memory_raw(sizeof(*recorder->batch) + BATCH_BYTES);
	*recorder->batch = (struct record_batch){.recorder = recorder};
	timer_init(&recorder->timer, recorder->loop->timers, post, recorder);
	net_add_tap(net, &recorder->tap);
}

void recorder_stop(struct recorder *recorder)
{
	net_remove_tap(&recorder->tap);
	timer_cancel(&recorder->timer);
	post(recorder);
	free(recorder->batch);
}

/* Messages that pass between two layers. */
#include "base/memory.h"
#include "fuzz/harness/meddler.h"
#include "fuzz/harness/taps.h"
#include "iwarp/mpa_frame.h"
#include "stream/stream_private.h"

DECLARE_WRAP(tcp_write);
DECLARE_WRAP(mpa_deframe);
DECLARE_WRAP(mpa_deframer_release);
DECLARE_WRAP(stream_send);

struct tcp_writer {
	struct tcp_connection *connection;
	struct rte_mempool *pool;
};

static bool taps_tcp_writes;
static bool taps_ulpdus;
static unsigned int tapped_services;

/* What the meddler made of one ULPDU. MPA asks again until it has had them all. */
static struct {
	const struct mpa_deframer *deframer;
	struct reader ulpdus[EDITS_MAX + 1];
	size_t count;
	size_t taken;
} pending;

static void write_copy(void *context, const uint8_t *data, size_t length)
{
	const struct tcp_writer *writer = context;

	for (size_t piece; length > 0; data += piece, length -= piece) {
		struct rte_mbuf *mbuf = rte_pktmbuf_alloc(writer->pool);

		if (mbuf == NULL)
			return;
		piece = MIN(length, rte_pktmbuf_tailroom(mbuf));
		memcpy(rte_pktmbuf_append(mbuf, (uint16_t)piece), data, piece);
		REAL(tcp_write)(writer->connection, mbuf);
	}
}

void WRAPPED(tcp_write)(struct tcp_connection *connection, struct rte_mbuf *data)
{
	if (taps_tcp_writes &&
	    meddle(NULL, reader_of(rte_pktmbuf_mtod(data, void *), data->data_len), write_copy,
		   &(struct tcp_writer){connection, data->pool}))
		rte_pktmbuf_free(data);
	else
		REAL(tcp_write)(connection, data);
}

static void forget_ulpdus(void)
{
	for (size_t i = 0; i < pending.count; i++)
		free((void *)pending.ulpdus[i].data);
	pending.count = 0;
	pending.taken = 0;
}

static void queue_ulpdu(void *context UNUSED, const uint8_t *data, size_t length)
{
	pending.ulpdus[pending.count++] = reader_of(memory_copy(data, length), length);
}

bool WRAPPED(mpa_deframe)(struct mpa_deframer *deframer, struct reader *input, struct reader *ulpdu)
{
	if (!taps_ulpdus)
		return REAL(mpa_deframe)(deframer, input, ulpdu);
	while (pending.deframer != deframer || pending.taken == pending.count) {
		forget_ulpdus();
		pending.deframer = deframer;
		if (!REAL(mpa_deframe)(deframer, input, ulpdu))
			return false;
		if (!meddle(NULL, *ulpdu, queue_ulpdu, NULL))
			return true;
	}
	*ulpdu = pending.ulpdus[pending.taken++];
	return true;
}

/* Another may come to lie at the same address. */
void WRAPPED(mpa_deframer_release)(struct mpa_deframer *deframer)
{
	if (pending.deframer == deframer)
		pending.deframer = NULL;
	REAL(mpa_deframer_release)(deframer);
}

static void send_copy(void *stream, const uint8_t *data, size_t length)
{
	REAL(stream_send)(stream, &(struct iovec){(void *)data, length}, 1);
}

void WRAPPED(stream_send)(struct stream *stream, const struct iovec *parts, size_t count)
{
	static const char channels[SERVICE_END];
	bool is_tapped = tapped_services >> stream->service & 1;
	struct writer whole = {0};

	for (size_t i = 0; is_tapped && i < count; i++)
		if (parts[i].iov_len > 0)
			write_bytes(&whole, parts[i].iov_base, parts[i].iov_len);
	if (!is_tapped || !meddle(&channels[stream->service], reader_of(whole.data, whole.length),
				  send_copy, stream))
		REAL(stream_send)(stream, parts, count);
	free(whole.data);
}

void tap_tcp_writes(void)
{
	taps_tcp_writes = true;
}

void tap_ulpdus(void)
{
	taps_ulpdus = true;
}

void tap_streams(unsigned int services)
{
	tapped_services = services;
}

void taps_remove(void)
{
	taps_tcp_writes = false;
	taps_ulpdus = false;
	tapped_services = 0;
	forget_ulpdus();
}

#include "tcp/segment.h"

#include <string.h>

#include "net/net.h"

enum option_kind {
	OPTION_END = 0,
	OPTION_NOP = 1,
	OPTION_MSS = 2,
	OPTION_SCALE = 3,	   /* RFC 7323 */
	OPTION_SACK_PERMITTED = 4, /* RFC 2018 */
	OPTION_SACK = 5,
	OPTION_TIMESTAMP = 8, /* RFC 7323 */
};

#define OPTION_HEAD 2 /* its kind and length */

/* A SACK block, or a timestamp and its echo. */
struct wire_pair {
	rte_be32_t first;
	rte_be32_t second;
} PACKED;
static_assert(sizeof(struct wire_pair) == 8, "wire format");

static void decode_sacks(struct segment *segment, const void *blocks, size_t count)
{
	const struct wire_pair *pairs = blocks;

	segment->sack_count = (unsigned int)count;
	for (size_t i = 0; i < count; i++)
		segment->sacks[i] = (struct sack_block){rte_be_to_cpu_32(pairs[i].first),
							rte_be_to_cpu_32(pairs[i].second)};
}

/* An option that is unknown, or has the wrong size, is ignored. */
static void decode_option(struct segment *segment, uint8_t kind, const uint8_t *value, size_t size)
{
	const struct wire_pair *pair = (const void *)value;

	if (kind == OPTION_TIMESTAMP && size == sizeof(*pair)) {
		segment->options.timestamps = true;
		segment->timestamp = rte_be_to_cpu_32(pair->first);
		segment->timestamp_echo = rte_be_to_cpu_32(pair->second);
	} else if (kind == OPTION_SACK && size % sizeof(*pair) == 0) {
		decode_sacks(segment, value, size / sizeof(*pair));
	} else if (kind == OPTION_MSS && size == sizeof(uint16_t)) {
		segment->options.mss = (uint16_t)(value[0] << 8 | value[1]);
	} else if (kind == OPTION_SCALE && size == sizeof(uint8_t)) {
		segment->options.scale = MIN(value[0], TCP_SCALE_MAX);
	} else if (kind == OPTION_SACK_PERMITTED && size == 0) {
		segment->options.sack_permitted = true;
	}
}

static bool decode_options(struct segment *segment, const uint8_t *next, const uint8_t *end)
{
	segment->options = (struct tcp_options){.scale = TCP_NO_SCALE};
	while (next < end && next[0] != OPTION_END) {
		if (next[0] == OPTION_NOP) {
			next++;
			continue;
		}
		if (end - next < OPTION_HEAD || next[1] < OPTION_HEAD || next[1] > end - next)
			return false;
		decode_option(segment, next[0], next + OPTION_HEAD, next[1] - OPTION_HEAD);
		next += next[1];
	}
	return true;
}

/* Returns the header's size, or 0. */
static size_t decode_header(struct segment *segment, const uint8_t *data, size_t length)
{
	const struct rte_tcp_hdr *header = (const void *)data;

	if (length < sizeof(*header))
		return 0;

	size_t size = (header->data_off >> 4) * sizeof(uint32_t);

	if (size < sizeof(*header) || size > length ||
	    !decode_options(segment, data + sizeof(*header), data + size))
		return 0;
	segment->source_port = rte_be_to_cpu_16(header->src_port);
	segment->destination_port = rte_be_to_cpu_16(header->dst_port);
	segment->sequence = rte_be_to_cpu_32(header->sent_seq);
	segment->ack = rte_be_to_cpu_32(header->recv_ack);
	segment->window = rte_be_to_cpu_16(header->rx_win);
	segment->flags = header->tcp_flags;
	return size;
}

bool segment_decode_datagram(struct segment *segment, const struct datagram *datagram)
{
	const struct tcp_datagram_header *prefix = (const void *)datagram->data;

	if (datagram->length < sizeof(*prefix) || prefix->sack_count > DATAGRAM_SACKS_MAX)
		return false;

	size_t offset = sizeof(*prefix) + prefix->sack_count * sizeof(struct wire_pair);

	if (datagram->length < offset)
		return false;
	decode_sacks(segment, prefix + 1, prefix->sack_count);

	size_t size = decode_header(segment, datagram->data + offset, datagram->length - offset);

	segment->data = datagram->data + offset + size;
	segment->piece = segment->length = datagram->length - offset - size;
	segment->more = NULL;
	return size != 0;
}

bool segment_decode_ip(struct segment *segment, const struct ip_segment *packet)
{
	uint8_t copy[TCP_HEADER_MAX];
	size_t length = MIN(packet->length, sizeof(copy));
	const struct rte_mbuf *mbuf = packet->mbuf;
	const void *data = rte_pktmbuf_read(mbuf, (uint32_t)packet->offset, (uint32_t)length, copy);

	segment->sack_count = 0;

	size_t size = data != NULL ? decode_header(segment, data, length) : 0;
	size_t offset = packet->offset + size;

	if (size == 0)
		return false;
	for (; offset > mbuf->data_len; mbuf = mbuf->next)
		offset -= mbuf->data_len;
	segment->length = packet->length - size;
	segment->data = rte_pktmbuf_mtod_offset(mbuf, const uint8_t *, offset);
	segment->piece = MIN(mbuf->data_len - offset, segment->length);
	segment->more = mbuf->next;
	return true;
}

/* Pads in front, so that the option ends on a word. Returns where its value goes. */
static uint8_t *begin_option(uint8_t *out, enum option_kind kind, size_t size)
{
	for (size_t padded = OPTION_HEAD + size; padded % sizeof(uint32_t) != 0; padded++)
		*out++ = OPTION_NOP;
	*out++ = kind;
	*out++ = (uint8_t)(OPTION_HEAD + size);
	return out;
}

static uint8_t *encode_pair(uint8_t *out, uint32_t first, uint32_t second)
{
	struct wire_pair pair = {rte_cpu_to_be_32(first), rte_cpu_to_be_32(second)};

	return mempcpy(out, &pair, sizeof(pair));
}

static uint8_t *encode_sacks(uint8_t *out, const struct segment *segment)
{
	for (unsigned int i = 0; i < segment->sack_count; i++)
		out = encode_pair(out, segment->sacks[i].start, segment->sacks[i].end);
	return out;
}

static uint8_t *encode_syn_options(uint8_t *out, const struct tcp_options *options)
{
	rte_be16_t mss = rte_cpu_to_be_16(options->mss);

	out = mempcpy(begin_option(out, OPTION_MSS, sizeof(mss)), &mss, sizeof(mss));
	if (options->sack_permitted)
		out = begin_option(out, OPTION_SACK_PERMITTED, 0);
	if (options->scale != TCP_NO_SCALE) {
		out = begin_option(out, OPTION_SCALE, sizeof(options->scale));
		*out++ = options->scale;
	}
	return out;
}

static uint8_t *encode_prefix(uint8_t *out, const struct segment *segment)
{
	struct tcp_datagram_header prefix = {
		.datagram = {DATAGRAM_VERSION, DATAGRAM_TCP,
			     segment->destination_port % LCORES_MAX},
		.sack_count = (uint8_t)segment->sack_count,
	};

	return encode_sacks(mempcpy(out, &prefix, sizeof(prefix)), segment);
}

size_t segment_encode(const struct segment *segment, bool in_udp, uint8_t *out)
{
	uint8_t *header = in_udp ? encode_prefix(out, segment) : out;
	uint8_t *end = header + sizeof(struct rte_tcp_hdr);

	if (segment->flags & RTE_TCP_SYN_FLAG)
		end = encode_syn_options(end, &segment->options);
	if (segment->options.timestamps)
		end = encode_pair(begin_option(end, OPTION_TIMESTAMP, sizeof(struct wire_pair)),
				  segment->timestamp, segment->timestamp_echo);
	if (segment->sack_count > 0 && !in_udp) {
		end = begin_option(end, OPTION_SACK,
				   segment->sack_count * sizeof(struct wire_pair));
		end = encode_sacks(end, segment);
	}
	*(struct rte_tcp_hdr *)header = (struct rte_tcp_hdr){
		.src_port = rte_cpu_to_be_16(segment->source_port),
		.dst_port = rte_cpu_to_be_16(segment->destination_port),
		.sent_seq = rte_cpu_to_be_32(segment->sequence),
		.recv_ack = rte_cpu_to_be_32(segment->ack),
		.data_off = (uint8_t)((size_t)(end - header) / sizeof(uint32_t) << 4),
		.tcp_flags = segment->flags,
		.rx_win = rte_cpu_to_be_16(segment->window),
	};
	return (size_t)(end - out);
}

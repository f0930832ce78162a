/* TCP headers on the wire (RFC 9293 section 3.1), bare or inside a weft datagram. */
#pragma once

#include <rte_tcp.h>

#include "net/datagram.h"

#define TCP_HEADER_MAX 60
#define TCP_TIMESTAMP_SIZE 12 /* the option, with its padding */
#define TCP_SCALE_MAX 14      /* RFC 7323 section 2.3 */
#define TCP_NO_SCALE 15
#define OPTION_SACKS_MAX 3 /* what fits beside a timestamp */
#define DATAGRAM_SACKS_MAX 32

/* Begins a DATAGRAM_TCP. The SACK blocks follow, and then a TCP header with a checksum of 0. */
struct tcp_datagram_header {
	struct datagram_header datagram;
	uint8_t sack_count;
} PACKED;
static_assert(sizeof(struct tcp_datagram_header) == 4, "wire format");

/* What precedes the data in each datagram between two nodes. */
struct tcp_data_headers {
	struct tcp_datagram_header prefix;
	struct rte_tcp_hdr tcp;
	uint8_t timestamp[TCP_TIMESTAMP_SIZE];
} PACKED;
static_assert(sizeof(struct tcp_data_headers) == 36, "wire format");

struct sack_block {
	uint32_t start;
	uint32_t end;
};

struct tcp_options {
	uint16_t mss;  /* these three only in a SYN; 0 if absent */
	uint8_t scale; /* TCP_NO_SCALE if absent */
	bool sack_permitted;
	bool timestamps;
};

struct segment {
	uint16_t source_port;
	uint16_t destination_port;
	uint32_t sequence;
	uint32_t ack;
	uint16_t window;
	uint8_t flags;
	struct tcp_options options;
	uint32_t timestamp;
	uint32_t timestamp_echo;
	unsigned int sack_count;
	struct sack_block *sacks;

	/* The payload of one that arrived: `piece` bytes at `data`, and the rest from `more` on. */
	size_t length;
	const uint8_t *data;
	size_t piece;
	const struct rte_mbuf *more;
};

struct ip_segment;

/* Both return false for a malformed header. `segment->sacks` has room for DATAGRAM_SACKS_MAX. */
bool segment_decode_datagram(struct segment *segment, const struct datagram *datagram);
bool segment_decode_ip(struct segment *segment, const struct ip_segment *packet);

/* Returns the size of the headers. */
size_t segment_encode(const struct segment *segment, bool in_udp, uint8_t *out);

/* The sequence numbers that it occupies. */
static inline size_t segment_span(const struct segment *segment)
{
	return segment->length + !!(segment->flags & RTE_TCP_SYN_FLAG) +
	       !!(segment->flags & RTE_TCP_FIN_FLAG);
}

/*
 * On each stream, the initiator sends a perf_setup and the responder a perf_ready. Data follows.
 * An empty message ends it, and the responder answers that with a perf_tally.
 */
#pragma once

#include "perf/perf.h"

#define PERF_VERSION 1

struct perf_setup {
	uint8_t version;
	uint8_t mode;
	uint8_t paths;
	rte_be32_t size;
} PACKED;
static_assert(sizeof(struct perf_setup) == 7, "wire format");

struct perf_ready {
	rte_be32_t stag; /* for Writes and Reads */
} PACKED;
static_assert(sizeof(struct perf_ready) == 4, "wire format");

struct perf_tally {
	rte_be64_t sends; /* of the agreed size */
	rte_be64_t longest_pause_ns;
} PACKED;
static_assert(sizeof(struct perf_tally) == 16, "wire format");

static inline void perf_send(struct stream *stream, const void *data, size_t length)
{
	stream_send(stream, &(struct iovec){(void *)data, length}, 1);
}

/* Any byte but 0: untouched memory is all one page, which would always be in the cache. */
#define PERF_FILLER 0xa5

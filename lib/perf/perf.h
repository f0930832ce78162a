/*
 * Measures streams between two nodes. Every node responds, under the cluster key. All of it runs on
 * one lcore. doc/perf.md has the protocol.
 */
#pragma once

#include "base/error.h"
#include "perf/histogram.h"
#include "stream/stream.h"

#define PERF_SIZE_MAX ((size_t)64 << 20) /* of a Write or Read: the responder allocates it */

/* These numbers are on the wire. */
enum perf_mode {
	PERF_SEND,
	PERF_WRITE,
	PERF_READ,
	PERF_PING,
	PERF_MODES,
};

static inline size_t perf_size_max(enum perf_mode mode)
{
	return mode == PERF_WRITE || mode == PERF_READ ? PERF_SIZE_MAX : STREAM_MESSAGE_MAX;
}

struct perf_responder;

struct perf_responder *perf_responder_new(struct loop *loop, struct streams *streams);
/* Before streams_free(). */
void perf_responder_free(struct perf_responder *responder);

struct perf_result {
	struct error error;	   /* empty if it worked */
	uint64_t messages;	   /* that arrived; for pings, round trips */
	uint64_t elapsed_ns;	   /* from when all streams were open until the last had arrived */
	uint64_t longest_pause_ns; /* between two Sends of a stream, as they arrived */
	uint64_t bulk_bytes;	   /* that arrived on the bulk stream, which may end later */
	uint64_t bulk_ns;
	struct histogram round_trips;
};

struct perf_request {
	const char *peer;
	uint8_t home;
	enum perf_mode mode;
	size_t size; /* from 1 to perf_size_max() */
	uint64_t duration_ns;
	unsigned int streams;
	unsigned int paths;	    /* at most; 0 for all */
	bool beside_bulk;	    /* another stream sends all it can, at the lowest priority */
	struct perf_result *result; /* zeroed; filled in until `done` */
	/* Called once, and never from inside a call. Then the measurement is gone. */
	void (*done)(void *context);
	void *context;
};

struct perf;

struct perf *perf_start(struct loop *loop, struct streams *streams,
			const struct perf_request *request);
/* `done` follows. */
void perf_cancel(struct perf *perf, const char *cause);

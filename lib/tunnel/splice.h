/* Joins one TCP socket of the host to one stream. Private to this layer. */
#pragma once

#include "base/reactor.h"
#include "pipeline/pipeline.h"
#include "stream/stream.h"

/* One read from a socket is one message, and about one train. */
#define SPLICE_READ_SIZE 60000
#define SPLICES_MAX 10000

#define TUNNEL_COUNTERS(X)                                                            \
	X(TUNNEL_CONNECTIONS, "connections", "connections to tunnels and services")   \
	X(TUNNEL_FAILURES, "failures", "connections that were refused or broken off") \
	X(TUNNEL_SENT_BYTES, "sent_bytes", "bytes from programs on this host")        \
	X(TUNNEL_RECEIVED_BYTES, "received_bytes", "bytes for programs on this host")
enum {
	TUNNEL_COUNTERS(COUNTER_ID)
};

/* What the splices of one lcore share. */
struct splices {
	struct loop *loop;
	struct reactor *reactor;
	struct streams *streams;
	const struct pipeline *pipeline;
	uint64_t *counters;
	LIST_HEAD(, splice) all;
	size_t count;
	uint8_t buffer[SPLICE_READ_SIZE];
};

/* For a connection to a tunnel. Takes over the socket. */
void splice_from_socket(struct splices *splices, int fd, const struct pipeline_tunnel *tunnel);
/* For a stream from another node's tunnel. The context is the `struct splices`. */
void splice_from_stream(void *context, struct stream *stream);
void splices_reset(struct splices *splices, const char *cause);

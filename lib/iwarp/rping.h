/*
 * Both ends of rping, the test program of Linux's rdma-core, on one lcore. In each round the client
 * advertises a source, which the server Reads, and then a sink, to which the server Writes it back.
 * The server answers each advert with a Send when it is done.
 */
#pragma once

#include "iwarp/mpa_startup.h"
#include "tcp/tcp.h"

#define RPING_SIZE_MAX 65535 /* as in rdma-core */

struct rping_server;
struct rping_client;

struct rping_listen {
	const char *name; /* for the log; it outlives the server */
	rte_be32_t address;
	uint16_t tcp_port;
	bool markers; /* asks clients to send them */
};

struct rping_options {
	rte_be32_t address;
	uint16_t tcp_port;
	uint64_t count;
	size_t size;
	uint64_t pause_ns; /* before the first FPDU */
	bool markers;
	bool revision_1;
	unsigned int ready_types; /* not 0: peer-to-peer set-up */
};

struct rping_result {
	uint64_t rounds; /* whose bytes came back right */
	uint64_t total_ns;
	uint64_t fastest_ns;
	uint64_t slowest_ns;
	bool failed;
	struct error error;
};

/* On the lcore that the TCP port names. Free it before the TCP. */
struct rping_server *rping_serve(struct net *net, struct tcp *tcp,
				 const struct rping_listen *listen);
void rping_server_free(struct rping_server *server);

/* `done` is called once, from the loop, and the client is gone after it. */
struct rping_client *rping_start(struct net *net, struct tcp *tcp,
				 const struct rping_options *options,
				 void (*done)(void *context, const struct rping_result *result),
				 void *context);
/* `done` follows, with this cause. */
void rping_cancel(struct rping_client *client, const char *cause);

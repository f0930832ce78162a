/*
 * Hosts on wire rails, in seeded virtual time, for tests of the layers above net. It needs no EAL.
 *
 * Host i is named "n<i+1>", and its port r is on rail r with the address 10.r.0.0/16 + i + 1.
 * Shape, cut, tap and feed a port with drivers/wire/wire.h:
 *
 *	wire_link(fixture->hosts[1].ports[0])->loss = 0.05;
 */
#pragma once

#include "drivers/wire/wire.h"
#include "net/hello.h"
#include "net/stack.h"

#define FIXTURE_LCORES_MAX 4
#define FIXTURE_UDP_PORT 7447

/* Zero gives the default. */
struct fixture_config {
	uint64_t seed;
	unsigned int hosts;    /* 2 */
	unsigned int rails;    /* 1 */
	unsigned int lcores;   /* 1; all are owners, and port r is polled by lcore r % lcores */
	struct wire_link link; /* 10 Gbit/s, 5 us, queues of 1 MB */
	uint16_t mtu;	       /* 1,500 */
	bool hosted;	       /* ports carry only UDP, as the socket driver's do */
	bool no_offloads;      /* ports take only plain frames in one piece */
	bool link_local;       /* ports are given no address */
	bool neighbours;       /* hosts say hellos; see fixture_meet() */
	size_t small_bytes;    /* of each host's pools: 16 MB */
	size_t large_bytes;    /* 64 MB */
};

struct fixture_lcore {
	struct loop loop;
	struct timed_executor executor;
	struct net *net;
	struct neighbours *neighbours;
};

struct fixture_port {
	struct fixture_host *host;
	unsigned int index;
};

struct fixture_host {
	struct fixture *fixture;
	/* These four are read at each start. */
	char name[NODE_NAME_SIZE];
	struct secret key;
	const struct hello_peer *peers;
	size_t peer_count;

	struct pools *pools;
	struct log log;
	struct port *ports[PORTS_MAX];
	struct fixture_port port_contexts[PORTS_MAX];
	struct stack *stack; /* NULL while stopped */
	struct hellos *hellos;
	struct fixture_lcore lcores[FIXTURE_LCORES_MAX];
	/* Those of lcore 0. */
	struct loop *loop;
	struct net *net;
	struct neighbours *neighbours;
};

struct fixture {
	struct fixture_config config;
	struct timers timers;
	struct random random; /* for the test's own use */
	struct secret key;
	struct wire *rails[PORTS_MAX];
	struct fixture_host *hosts;
};

/* With every host started. WEFT_LOG=1 prints their logs. */
struct fixture *fixture_new(const struct fixture_config *config);
/* Free the layers above first. Fails the test unless every mbuf is back and no timer is set. */
void fixture_free(struct fixture *fixture);

/* A crash, unless hellos_goodbye() came first. Free the layers above first. */
void fixture_stop(struct fixture_host *host);
/* With a new net and neighbours, on the same ports and loops. */
void fixture_start(struct fixture_host *host);

void fixture_run(struct fixture *fixture, uint64_t duration_ns);
/* Runs until the condition holds, or for `limit_ns` at most. Yields whether it holds. */
#define FIXTURE_RUN_UNTIL(fixture, condition, limit_ns)                          \
	__extension__({                                                          \
		uint64_t end_ns_ = (fixture)->timers.now_ns + (limit_ns);        \
		while (!(condition) && timers_step(&(fixture)->timers, end_ns_)) \
			;                                                        \
		(bool)(condition);                                               \
	})
/* Runs until every running host has every other as a neighbour on every rail, or fails the test. */
void fixture_meet(struct fixture *fixture);

/* Gives every port on a rail this link. */
void fixture_shape(struct fixture *fixture, unsigned int rail, const struct wire_link *link);
/* How other hosts reach this one on a rail. */
struct endpoint fixture_endpoint(const struct fixture_host *host, unsigned int rail);
/* The sum of "layer.name" over a host's lcores. Fails the test if there is no such counter. */
uint64_t fixture_counter(const struct fixture_host *host, const char *name);
/* How many seeds a test should try: `usual`, or WEFT_SEEDS. */
unsigned int fixture_seeds(unsigned int usual);

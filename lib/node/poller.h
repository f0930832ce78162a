/* The thread of one lcore. It polls its ports under load, and sleeps when it is idle. */
#pragma once

#include <pthread.h>

#include "node/linger.h"
#include "node/node.h"

struct polled_port {
	struct port *port;
	unsigned int index;
	struct watch watch;
	bool ready;  /* frames may be waiting */
	bool steady; /* it is polled in every pass */
};

struct poller {
	struct reactor reactor;
	struct loop loop;
	uint64_t *counters;
	struct lcore *lcore;
	pthread_t thread;
	struct task end_task;
	bool running;

	struct polled_port ports[PORTS_MAX];
	unsigned int port_count;
	uint64_t spin_ns; /* how long it goes on polling after its last work */
	bool blind;	  /* a port has no descriptor to wake it */
	struct timer nap;
	struct lingerer linger;
	struct random sampler;
	uint64_t passes_to_sample;
	uint64_t worked_ns;
	uint64_t looked_ns; /* at the descriptors */
};

/* Makes the loop, which may be built on until the thread starts. */
bool poller_open(struct poller *poller, struct log *log, struct error *error);
bool poller_start(struct poller *poller, struct lcore *lcore, struct error *error);
/* On its own thread: polls as the node's pipeline says now. */
void poller_follow_plan(struct poller *poller);
/* Ends the thread, if it runs. */
void poller_stop(struct poller *poller);
void poller_close(struct poller *poller);

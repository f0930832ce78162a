/*
 * Tries a card or a cable, as testpmd does: forwards, swallows or makes up frames on stopped ports,
 * with none of the stack in between.
 */
#pragma once

#include <jansson.h>

#include "net/hook.h"

/* In the order of the choices of `set fwd`. */
enum trial_mode {
	TRIAL_IO,
	TRIAL_MAC,
	TRIAL_RXONLY,
	TRIAL_TXONLY,
};

/* What is done with one port's frames. While it is attached, it belongs to that port's lcore. */
struct trial_stream {
	struct borrower borrower;
	enum trial_mode mode;
	unsigned int from;
	unsigned int to;
	struct rte_ether_addr peer; /* the destination, for mac and txonly */
	bool sends_first;	    /* one burst, to set a loop going */

	struct net *net;
	bool from_kernel;
	struct timer timer;
	uint64_t received;
	uint64_t sent;
	uint64_t dropped;
};

/* What testpmd's commands have set up in a node. It belongs to the control loop. */
struct trial {
	bool stopped[PORTS_MAX];
	struct trial_stream plan[PORTS_MAX];
	size_t stream_count;
	struct trial_stream *running; /* a copy of the plan, or NULL */
	uint64_t started_ns;
	/* For each port's name, its statistics when they were last cleared, and last shown. */
	json_t *cleared;
	json_t *shown;
};

struct trial *trial_new(void);
/* When the lcores have stopped. */
void trial_free(struct trial *trial);

/* On the lcore that polls `from`. */
void trial_stream_attach(struct trial_stream *stream, struct net *net);
void trial_stream_detach(struct trial_stream *stream);

/* What an operator's tools hang on a port. A tool that is off costs one test for each burst. */
#pragma once

#include "net/stack.h"

/* Sees what one lcore receives and sends. It must not change or keep the frames. Embed it. */
struct tap {
	LIST_ENTRY(tap) link;
	void (*see)(struct tap *tap, unsigned int port, bool outgoing,
		    struct rte_mbuf *const *frames, unsigned int count);
};

void net_add_tap(struct net *net, struct tap *tap);
void net_remove_tap(struct tap *tap);

/* Has the use of a stopped port. Embed it. */
struct borrower {
	/* In place of net_poll(). */
	unsigned int (*poll)(struct borrower *borrower);
};

/* Whether this lcore receives from the port. Only that one may call the next three. */
bool net_polls(const struct net *net, unsigned int port);
/* To the layers above, a stopped port has no carrier. What it receives is dropped. */
void net_set_stopped(struct net *net, unsigned int port, bool stopped);
bool net_is_stopped(const struct net *net, unsigned int port);
/* NULL takes the port back. */
void net_lend(struct net *net, unsigned int port, struct borrower *borrower);

/* The driver's bursts, counted and shown to the taps. A train that is received counts once. */
unsigned int net_receive_frames(struct net *net, unsigned int port, struct rte_mbuf **frames,
				unsigned int count);
/* Takes over all the frames, and drops those that the port leaves. Returns how many it sent. */
unsigned int net_send_frames(struct net *net, unsigned int port, struct rte_mbuf **frames,
			     unsigned int count);
/* Both of those for one burst, with a third of the work per frame. Returns how many came. */
unsigned int net_relay_frames(struct net *net, unsigned int from, unsigned int to,
			      unsigned int *sent);

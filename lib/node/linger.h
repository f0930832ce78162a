/*
 * Whether an lcore that has run out of work should go on polling. Waking a sleeper takes longer
 * than a round trip, but a poller may keep the very thread that it waits for from running. So it
 * lingers only while work has been coming back soon, and no thread of the machine waits for a core.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lingerer {
	int load_fd;
	unsigned int cores;
	unsigned int quick_returns; /* of work, in a row */
	uint64_t worked_ns;
	bool idle;
};

/* Call it before the thread is pinned. Where /proc is hidden, it never lingers. */
void linger_open(struct lingerer *linger);
void linger_close(struct lingerer *linger);
/* For each pass that had traffic. */
void linger_on_work(struct lingerer *linger, uint64_t began_ns, uint64_t ended_ns);
/* For each that had none. */
bool linger_goes_on(struct lingerer *linger, uint64_t now_ns);

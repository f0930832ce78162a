/* What happens to packets between a port and the switch. Private to this driver. */
#pragma once

#include "base/random.h"
#include "drivers/wire/flights.h"
#include "drivers/wire/wire.h"

/* One direction of a link. */
struct way {
	struct flights flights;
	struct timer timer;
	uint64_t idle_ns; /* when the last that was queued will have been sent */
	wire_tap_fn *tap;
	void *tap_context;
};

struct link {
	struct wire_link shape;
	enum wire_state state;
	struct random random;
	struct way out;
	struct way in;
	uint64_t wake_after_ns;
	struct wire_counts counts;
	/* A run has reached the switch, and took `duration_ns` to do so. */
	void (*at_switch)(struct link *link, struct run run, uint64_t duration_ns);
	/* Runs have reached the port. Returns how long it should then be left in peace. */
	uint64_t (*at_port)(struct link *link);
};

/* Expects the fields that are not the ways' to be set. */
void link_init(struct link *link, struct timers *timers);
/* What the port has sent still reaches the switch. */
void link_release(struct link *link);

/* These three take their own hold on the run. */
void link_send(struct link *link, struct run run);
void link_deliver(struct link *link, struct run run, uint64_t duration_ns);
void link_inject(struct link *link, struct run run);

bool link_is_full(const struct link *link);
/* The caller releases the run. */
bool link_take_arrived(struct link *link, struct run *run);

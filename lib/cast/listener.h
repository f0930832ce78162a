/* The receiving end of a cast's lanes. Blocks are opened straight into the cache. */
#pragma once

#include "cast/state.h"

struct ear;

struct listener {
	struct cast *cast;
	struct ear *ears; /* one for each lane */
	bool joined;
	bool reminded; /* a probe has repeated a poll since this was cleared */
	uint64_t marked_ns;
	uint64_t lag_ns; /* how long polls wait, in queues and here, until they are acknowledged */
};

void listener_init(struct listener *listener, struct cast *cast);
void listener_release(struct listener *listener);
/* Joins or leaves the cast's group, on every port. */
void listener_join(struct listener *listener, bool joined);

/* Returns false if the packet is not this cast's. */
bool listener_take(struct listener *listener, const struct datagram *datagram);
void listener_on_mark(struct listener *listener);
/* Acknowledges the polls that have come, unless they are `withheld`. */
void listener_acknowledge(struct listener *listener, bool withheld);
/* Fills in the lanes, and which of them are not heard. Loss counts only while `pacing`. */
void listener_feedback(struct listener *listener, bool pacing, struct feedback *feedback);
/* What is missing before this block will not come on a lane. */
uint64_t listener_horizon(const struct listener *listener);

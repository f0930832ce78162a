/* Hosts that say hellos, for the tests of those. */
#pragma once

#include "support/fixture.h"

/* Counts what a table of neighbours tells. */
struct witness {
	struct neighbour_watch watch;
	unsigned int changes;
	unsigned int departures;
};

void witness_watch(struct witness *witness, struct neighbours *neighbours);

/* With hosts that have met. */
struct fixture *meeting_new(struct fixture_config config);
/* n2, as n1 sees it. */
const struct neighbour *meeting_second(const struct fixture *fixture);
/* Whether n1 has n2 in its latest incarnation. */
bool meeting_is_current(const struct fixture *fixture);
void meeting_restart(struct fixture_host *host);

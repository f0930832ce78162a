/* The groups of one lcore, for the node that builds it. */
#pragma once

#include "collective/collective.h"
#include "discovery/discovery.h"
#include "transfer/transfer.h"

/* What it points to outlives the collectives. */
struct collectives_setup {
	struct net *net;
	struct neighbours *neighbours;
	struct streams *streams;
	struct maps *maps;
	struct casts *casts;
	struct disks *disks;	      /* whose threads also make plans */
	_Atomic uint64_t *held_bytes; /* by the groups of all lcores of the node */
};

struct collectives *collectives_new(const struct collectives_setup *setup);
/* Fails every group, and takes no more. Run the loop until collectives_idle(), then free. */
void collectives_stop(struct collectives *collectives, const char *cause);
bool collectives_idle(const struct collectives *collectives);
/* After every member has left. */
void collectives_free(struct collectives *collectives);

/* What picks a group's lcore on every node. */
uint8_t group_home(const char *name);
/*
 * How long the member's plan says that the call takes on idle links, with headers and
 * acknowledgements. 0 unless it has been planned, on ports of known rate.
 */
uint64_t collective_predict_ns(const struct group_member *member,
			       const struct collective_call *call);

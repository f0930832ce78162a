/* What the manager knows, and what it is finding out. Private to manager.c and probe.c. */
#pragma once

#include "discovery/state.h"

/* Stamps count the records that the manager has learned, and so order what it knows. */
struct known {
	uint64_t learned; /* when this record came */
	uint64_t fresh;	  /* the node still said so at this stamp or later */
	uint64_t doubted; /* it is to be probed unless it is fresher than this */
	struct node_record record;
};

struct manager {
	struct discovery *discovery;
	struct record_set records; /* each in a `struct known` */
	uint64_t stamp;
	struct timer timer;
	uint64_t unpublished_ns; /* since when there has been news, or TIME_NEVER */
	uint64_t published_ns;
	uint64_t beat_ns;
	struct probe *probes;
	uint64_t round; /* of exploring */
	TAILQ_HEAD(, request) requests;
};

/* What a round of exploring leaves open. */
struct exploration {
	bool disputed;	   /* two nodes disagree on whether they are in contact */
	bool growing;	   /* a probe is out for a node that isn't reached, or is doubted */
	uint64_t retry_ns; /* of the earliest probe that is out, or TIME_NEVER */
};

static inline struct known *known_of(const struct node_record *record)
{
	return CONTAINER_OF(record, struct known, record);
}

/* Probes every node that the records give a reason to, and gives up the other probes. */
struct exploration probes_explore(struct manager *manager, const struct reach *reach);
void probes_answered(struct manager *manager, uint64_t target);
void probes_release(struct manager *manager);

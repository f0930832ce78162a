/*
 * The trees that an operation's data follows, hop by hop, as one site sees them. The same chart
 * gives every site the same trees in the same order. Any thread may make patterns.
 */
#pragma once

#include "collective/chart.h"

/* The load of one block. Loads are integers, so that every machine makes the same choices. */
#define PATTERN_BLOCK (UINT64_C(1) << 16)

/* A site that data goes to next, and the most hops that it has left from there. */
struct onward {
	uint16_t site;
	uint16_t hops;
};

/* Of data that is cut into `whole` equal shares, `count` from the `first` on. */
struct portion {
	uint16_t first, count, whole;
};

/* One tree at this site. A sum flows against it. */
struct branch {
	uint16_t origin;
	uint16_t target; /* NO_SITE if it is for all */
	struct portion portion;
	uint16_t parent;   /* NO_SITE at the origin */
	uint16_t sum_hops; /* that a sum has left from there, with its result's way back */
	uint16_t child_count;
	uint32_t first_child;
};

struct pattern {
	struct branch *branches;
	struct onward *children;
	size_t branch_count, child_count;
	size_t branch_capacity, child_capacity;
	/* These are of the whole, and the same at every site. */
	uint64_t load;	    /* on the directed link that is busy longest; see chart_scale() */
	uint64_t counter;   /* on that link's other direction */
	uint64_t grain;	    /* the least load of one tree */
	uint64_t digest;    /* of all trees, in order */
	uint32_t depth;	    /* the most hops that any byte takes */
	bool needs_scratch; /* some data stops where no member has a place for it */
	uint32_t fan;	    /* the most sites that send into one link */
};

enum pattern_kind {
	PATTERN_PLANNED,  /* the planner's few steps, with whole blocks */
	PATTERN_STRIPED,  /* each block parted over trees that share no link */
	PATTERN_SHORTEST, /* the fewest hops */
	PATTERN_DEALT,	  /* on a switch: a share to each site, which passes it to the rest */
	PATTERN_BALANCED, /* shares that keep unequal links busy equally long */
	PATTERN_KINDS,
};

struct pattern_request {
	const struct chart *chart;
	const struct lineup *lineup;
	enum plan_operation operation;
	uint32_t root; /* these two are sites */
	uint32_t site;
};

/* A kind that doesn't apply has no branches. Release them either way. */
bool patterns_make(const struct pattern_request *request, struct pattern patterns[PATTERN_KINDS],
		   struct error *error);
void patterns_release(struct pattern patterns[PATTERN_KINDS]);

/* The one that is done soonest, where a hop's delay is as long as sending `delay_bytes`. */
const struct pattern *patterns_choose(const struct pattern patterns[PATTERN_KINDS], uint64_t bytes,
				      uint64_t delay_bytes);
/* How much of each block one round takes, and how much of that is passed on at a time. */
uint64_t pattern_slice(const struct pattern *pattern, uint64_t left);
uint64_t pattern_piece(const struct pattern *pattern, uint64_t slice);
/* With headers and acknowledgements, and this delay on each hop. 0 if the chart has no rate. */
uint64_t pattern_predict_ns(const struct pattern *pattern, const struct chart *chart,
			    uint64_t bytes, uint64_t delay_ns);
/* What one piece puts on a link, with acknowledgements for as much that comes the other way. */
uint64_t piece_wire_bytes(const struct chart *chart, uint64_t length);

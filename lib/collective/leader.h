/*
 * A group's leader, on the node of rank 0. It hears from every site, so it alone decides when the
 * group starts, when a round may end and on which chart the next runs, and who is at fault. It
 * stays until the last site has gone.
 */
#pragma once

#include "collective/state.h"

struct seat {
	struct leader *leader;
	struct stream *stream; /* NULL before it joins, and after it goes */
	uint16_t site;
	bool ready;
	struct writer report; /* its last message of readiness */
};

struct leader {
	LIST_ENTRY(leader) link;
	struct collectives *collectives;
	struct lineup lineup;
	bool present[GROUP_MEMBERS_MAX];
	uint32_t present_count;
	uint32_t stream_count;
	bool castable;
	struct timer deadline;
	struct verdict verdict;

	uint64_t round;
	uint32_t ready_count;
	/* By rank. In a small operation, `send` points into a report. */
	struct collective_call calls[GROUP_MEMBERS_MAX];
	struct writer chart;
	uint64_t map_version; /* that was last looked at */
	uint32_t delay_ns;
	struct seat seats[];
};

/* leader.c */
/* Takes over the verdict, and tells every site. */
void leader_judge(struct leader *leader, struct verdict verdict);

/* leader_round.c */
/* Measures the delay, and sends all sites the chart if it has changed. */
void leader_survey(struct leader *leader);
bool leader_on_ready(struct seat *seat, struct reader *reader);

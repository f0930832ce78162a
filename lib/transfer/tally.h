/*
 * What a sender knows of its members from round to round, and in the end its report. One thread
 * uses it at a time: the lcore between chores, and the disk executor during one.
 */
#pragma once

#include "store/shipment.h"
#include "transfer/state.h"

struct tally_member {
	bool active;	  /* it is in the round in hand, or is to be in the next */
	bool returned;	  /* it has come to the network during this round; the lcore's alone */
	bool left_behind; /* it has missed a segment of a pipe */
	size_t answer;	  /* which of `answers` is its own, if it is active after a round */
	uint64_t lacking; /* bytes of the manifest in hand */
};

struct tally {
	struct transfer_report report; /* each part is an allocation of its own */
	struct tally_member *members;  /* like the report's results */
	struct writer *answers;	       /* the last round's, each once */
	size_t answer_count;
	size_t answer_capacity;
	struct answer needs; /* of all members together */
	size_t move_capacity;
	enum strain strain; /* the greatest of the last round's members */
};

void tally_init(struct tally *tally, const char *const *members, size_t count);
void tally_release(struct tally *tally);

size_t tally_count_active(const struct tally *tally);
/* The names of the active members. free() the array. */
const char **tally_active(const struct tally *tally);
void tally_note_return(struct tally *tally, const char *name);
/* Takes a round's results, in the order of tally_active(). */
void tally_take(struct tally *tally, const struct cast_result *results);
/* Makes sense of them. Those who need more stay active. */
void tally_review(struct tally *tally, const struct shipment *shipment);
/* Gives those who failed, but have come back since, another round. */
void tally_readmit(struct tally *tally, const struct neighbours *neighbours);

/* Counts the manifest in hand as done, and makes all who have it active for the next. */
void tally_end_manifest(struct tally *tally, const struct shipment *shipment);
void tally_fail_active(struct tally *tally, const char *cause);
/* Likewise, and it is the cause of the whole transfer's failure, if any member has failed. */
void tally_abort(struct tally *tally, const char *cause);

/*
 * What set a transfer's pace. Each round, and each pause before one, is charged to its cause, and
 * the cause with the most time is the verdict. Like the tally, one thread uses it at a time.
 */
#pragma once

#include "transfer/disk_store.h"

/* Ready for use when zeroed. */
struct pace_account {
	uint64_t charged_ns[PACE_RECEIVER_DISK + 1];
	struct effort mark; /* where the round or pause in hand began */
	/* The last round, as far as the sender can tell. */
	uint64_t round_ns;
	enum transfer_pace round_pace;
};

void pace_begin_round(struct pace_account *account, const struct disk_store *source);
void pace_end_round(struct pace_account *account, const struct disk_store *source,
		    const struct cast_progress *progress);
/* Follows the end of a round, with the greatest strain of its members. */
void pace_charge_round(struct pace_account *account, enum strain members, bool had_data);
enum transfer_pace pace_verdict(const struct pace_account *account);

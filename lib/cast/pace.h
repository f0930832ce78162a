/*
 * Whether a member sets the pace of its cast.
 *
 * One that lags far more than the others may be a tenth as fast as they are, or a hair slower:
 * while all wait for it, the two look the same. So it lets the cast run ahead for a moment. If it
 * keeps up it sets the pace again; if not, it leaves the lanes and is served by its parent until it
 * has caught up.
 */
#pragma once

#include "cast/state.h"

enum pace_state {
	PACE_SETTING,
	PACE_ON_TRIAL,
	PACE_BEHIND,
};

/* Ready for use when zeroed. */
struct pace {
	enum pace_state state;
	uint64_t since_ns; /* of the lag, or of the trial */
	uint64_t trusted_until_ns;
	uint64_t trust_ns;
	/* Where the lanes and the store were when the trial's measurement began. */
	bool measuring;
	uint64_t horizon;
	uint64_t written;
};

void pace_update(struct pace *pace, const struct cast *cast, uint64_t lag_ns, uint64_t horizon);

/* Progress, as one line that is drawn again and again on a terminal. */
#pragma once

#include <stdio.h>

#include "control/json.h"

/* Ready for use when zeroed but for `terminal`. */
struct progress_bar {
	FILE *terminal;
	uint64_t drawn_ns; /* on the host's clock */
	/* At the last sample, whose time may be simulated. */
	uint64_t elapsed_ns;
	uint64_t done_bytes;
	double bytes_per_ns; /* smoothed */
};

/* `context` is the bar. */
void progress_bar_draw(void *context, const json_t *progress);
/* Replaces the terminal's current line. */
void progress_show(FILE *terminal, const char *line);

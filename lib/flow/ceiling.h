/*
 * A ceiling on the window, for a buffer that overflows before its delay shows.
 *
 * Loss alone doesn't say whose fault it is, so this tries a smaller window. Loss that then falls
 * was the flow's own, and the ceiling stays. Loss that doesn't is random, and is tolerated.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CEILING_NONE UINT64_MAX

struct ceiling {
	uint64_t bytes;
	uint64_t before_trial;
	double trial_loss;  /* what the smaller window is compared with; 0 outside a trial */
	double random_loss; /* the fraction that no smaller window cures */
	unsigned int calm_samples;
	uint64_t settled; /* bytes of the current sample, delivered or lost */
	uint64_t lost;
};

/* Counts bytes that were sent under the current ceiling. Returns whether it came down. */
bool ceiling_count(struct ceiling *ceiling, uint64_t delivered, uint64_t lost, uint64_t window,
		   size_t packet_size);

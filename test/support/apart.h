/* Runs a trial in a process of its own, so that a crash, a leak or a hang is blamed on it alone. */
#pragma once

#include <stddef.h>

/* Returns the status of wait(). A failed assertion aborts, and so does a minute of computing. */
int apart_run(void (*trial)(void *context), void *context);
/* Zeroed memory that trials share with their caller. It lasts as long as the program. */
void *apart_share(size_t size);

/* Numbers to try: WEFT_SEEDS of them or `usual`, from WEFT_FIRST_SEED or 1. */
struct seeds {
	unsigned int first;
	unsigned int count;
};

struct seeds apart_seeds(unsigned int usual);
/* Says how to repeat one of them. */
void apart_blame(unsigned int seed, int status);

/* Remembers which recent nonces have been seen, so that each is accepted once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REPLAY_WINDOW 4096 /* anything this far behind the newest counts as seen */

/* Ready for use when zeroed. */
struct replay_window {
	uint64_t next; /* one past the newest */
	uint64_t seen[REPLAY_WINDOW / 64 + 1];
};

bool replay_seen(const struct replay_window *window, uint64_t nonce);
/* Only for a nonce whose packet has been authenticated. */
void replay_record(struct replay_window *window, uint64_t nonce);

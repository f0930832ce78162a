/* A ring of words with one to spare, so that moving on clears whole words (RFC 6479). */
#include "seal/replay.h"

#include "base/macros.h"

#define WORD_BITS 64

bool replay_seen(const struct replay_window *window, uint64_t nonce)
{
	if (nonce >= window->next)
		return false;
	if (window->next - nonce > REPLAY_WINDOW)
		return true;
	return window->seen[nonce / WORD_BITS % ARRAY_SIZE(window->seen)] >> nonce % WORD_BITS & 1;
}

void replay_record(struct replay_window *window, uint64_t nonce)
{
	const uint64_t words = ARRAY_SIZE(window->seen);
	uint64_t word = nonce / WORD_BITS;

	if (nonce >= window->next) {
		uint64_t fresh = MIN(word + 1 - howmany(window->next, WORD_BITS), words);

		for (uint64_t i = 0; i < fresh; i++)
			window->seen[(word - i) % words] = 0;
		window->next = nonce + 1;
	} else if (window->next - nonce > REPLAY_WINDOW) {
		return;
	}
	window->seen[word % words] |= UINT64_C(1) << nonce % WORD_BITS;
}

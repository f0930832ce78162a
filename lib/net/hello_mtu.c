/*
 * Tests each new link with a full-size hello. Each end asks the other for one, and concludes that
 * they are being dropped when, time after time, only small ones follow.
 */
#include "net/hello_internal.h"

/* With 5% of packets lost by chance, a sound link fails this often in a row once in 10^10. */
#define MISSES_MAX 10

size_t full_size_of(uint16_t mtu)
{
	return MIN(mtu, TRAIN_MAX_BYTES);
}

bool full_size_fails_here(const struct full_size_check *check)
{
	return !check->heard && check->misses == MISSES_MAX;
}

bool full_size_is_settled(const struct full_size_check *check)
{
	return check->heard || check->misses == MISSES_MAX;
}

/* Never twice in a row, so that a link which drops such answers still gets to give one. */
bool full_size_ask(struct full_size_check *check)
{
	if (check->heard || check->asked)
		return false;
	check->asked = true;
	return true;
}

void full_size_hear(struct full_size_check *check, const struct hello *hello, uint16_t mtu)
{
	if (hello->flags & HELLO_TO_GROUP)
		return;
	if (hello->size >= full_size_of(mtu))
		check->heard = true;
	else if (check->asked && check->misses < MISSES_MAX)
		check->misses++;
	check->asked = false;
	check->fails_there = hello->flags & HELLO_MTU_PROBLEM;
}

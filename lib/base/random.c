#include "base/random.h"

#include <err.h>
#include <string.h>
#include <unistd.h>

#include "base/macros.h"

#define GETENTROPY_MAX 256

static void fill_from_kernel(struct random *random UNUSED, void *bytes, size_t length)
{
	for (size_t done = 0; done < length; done += GETENTROPY_MAX)
		if (getentropy((char *)bytes + done, MIN(length - done, GETENTROPY_MAX)) != 0)
			err(1, "the kernel gives no random bytes");
}

/* SplitMix64 (Steele, Lea and Flood, 2014). */
static void fill_from_seed(struct random *random, void *bytes, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word = random->state += UINT64_C(0x9e3779b97f4a7c15);

		word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
		word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
		word ^= word >> 31;
		memcpy((char *)bytes + done, &word, MIN(length - done, sizeof(word)));
	}
}

struct random random_secure(void)
{
	return (struct random){.fill = fill_from_kernel};
}

struct random random_seeded(uint64_t seed)
{
	return (struct random){.fill = fill_from_seed, .state = seed};
}

uint64_t random_u64(struct random *random)
{
	uint64_t word;

	random_fill(random, &word, sizeof(word));
	return word;
}

uint64_t random_below(struct random *random, uint64_t limit)
{
	return (uint64_t)((__uint128_t)random_u64(random) * limit >> 64);
}

#include "fuzz/harness/regions.h"

#include "base/memory.h"
#include "support/tcp_user.h"
#include "support/test.h"

struct regions regions_new(void)
{
	struct regions regions = {{memory_copy(tcp_user_pattern(0), REGION_SIZE)}};

	for (size_t i = REGION_SOURCE + 1; i < REGION_COUNT; i++)
		regions.at[i] = memory_zeroed(1, REGION_SIZE);
	return regions;
}

bool region_is_filled(const struct regions *regions, enum region region)
{
	return memcmp(regions->at[region], tcp_user_pattern(0), REGION_SIZE) == 0;
}

void regions_release(struct regions *regions)
{
	assert_true(regions->at[REGION_SOURCE] == NULL || region_is_filled(regions, REGION_SOURCE));
	for (size_t i = 0; i < REGION_COUNT; i++)
		free(regions->at[i]);
	*regions = (struct regions){0};
}

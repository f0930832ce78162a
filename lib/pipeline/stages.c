#include "pipeline/stages.h"

void stage_map_add(struct stage_map *map, unsigned int lcore, unsigned int stages)
{
	for (unsigned int i = 0; i < STAGE_COUNT; i++)
		if (stages & 1U << i)
			map->lcores[i] |= htobe32(UINT32_C(1) << lcore);
}

struct stage_map stage_map_uniform(unsigned int lcore_count)
{
	struct stage_map map = {0};

	for (unsigned int lcore = 0; lcore < lcore_count; lcore++)
		stage_map_add(&map, lcore, STAGE_ANY);
	return map;
}

bool stage_map_is_sound(const struct stage_map *map)
{
	uint32_t all = stage_lcores(map, STAGE_ANY);

	for (unsigned int i = 0; i < STAGE_COUNT; i++)
		if (map->lcores[i] == 0)
			return false;
	return (all & (all + 1)) == 0;
}

uint8_t stage_home(const struct stage_map *map, enum lcore_stage stage, unsigned int lcore)
{
	return (uint8_t)__builtin_popcount(stage_lcores(map, stage) & ((UINT32_C(1) << lcore) - 1));
}

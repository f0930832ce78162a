#include "schedule/glow.h"

#include "base/memory.h"

/* PLAN_ALLGATHER_MAX copies of it fit in a level. */
#define FULL_SHINE (1 << 20)

struct glow glow_make(const struct fabric *fabric, uint32_t carry)
{
	size_t routers = fabric->routers;
	struct glow glow = {
		.routers = routers,
		.levels = NEW_ARRAY(uint32_t, fabric->processors * routers),
		.shine = NEW_ARRAY(uint32_t, routers * routers),
	};
	uint32_t faded[FABRIC_VERTICES_MAX];

	faded[0] = FULL_SHINE;
	for (uint32_t distance = 1; distance < fabric->vertices; distance++)
		faded[distance] = MAX(faded[distance - 1] * carry / GLOW_EIGHTHS, 1);
	for (uint32_t from = 0; from < routers; from++)
		for (uint32_t to = 0; to < routers; to++)
			glow.shine[from * routers + to] = faded[fabric_distances(fabric, from)[to]];
	return glow;
}

void glow_release(struct glow *glow)
{
	free(glow->levels);
	free(glow->shine);
}

void glow_add_copy(struct glow *glow, uint32_t origin, uint32_t router)
{
	size_t routers = glow->routers;
	uint32_t *levels = &glow->levels[origin * routers];
	const uint32_t *shine = &glow->shine[router * routers];

	for (size_t i = 0; i < routers; i++)
		levels[i] += shine[i];
}

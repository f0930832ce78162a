/*
 * Paths that share no arc, from routers that can send to routers chosen one at a time. It is a
 * maximum flow, so a new path moves earlier ones out of its way.
 */
#pragma once

#include "schedule/fabric.h"

struct fan {
	const struct fabric *fabric;
	uint32_t *supply; /* paths that each vertex may still start; the user sets it */
	uint32_t *started;
	bool *cut_off; /* beyond a full cut, as found when fan_extend() failed */
	int8_t *flow;  /* of each arc: 1, 0, or -1 if its opposite is in use */
	uint32_t *via;
	uint64_t work;
};

struct fan fan_make(const struct fabric *fabric);
void fan_release(struct fan *fan);
/* No paths, and no supply. */
void fan_clear(struct fan *fan);

/* Adds a path to the router, if there is room for one. */
bool fan_extend(struct fan *fan, uint32_t router);
/*
 * Once all are added, takes out one of the paths to the router. Returns its length and sets its
 * source. `arcs` has room for one arc for each vertex.
 */
size_t fan_take(struct fan *fan, uint32_t router, uint32_t *source, uint32_t *arcs);

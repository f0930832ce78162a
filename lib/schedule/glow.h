/*
 * How plentiful each message of an allgather is around each router: every copy adds to the glow,
 * and the nearer the more. A processor that takes the dimmest message gains what its neighbours
 * lack, which keeps its links busy in later steps.
 */
#pragma once

#include "schedule/fabric.h"

#define GLOW_EIGHTHS 8

struct glow {
	uint32_t routers;
	uint32_t *levels; /* by origin and router */
	uint32_t *shine;  /* by router and router: what a copy at one adds at the other */
};

/* `carry` is how many eighths of a copy's shine outlast each arc. */
struct glow glow_make(const struct fabric *fabric, uint32_t carry);
void glow_release(struct glow *glow);
void glow_add_copy(struct glow *glow, uint32_t origin, uint32_t router);

static inline uint32_t glow_level(const struct glow *glow, uint32_t origin, uint32_t router)
{
	return glow->levels[origin * glow->routers + router];
}

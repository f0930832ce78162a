/* Orders of all routers in which each is near the one before. */
#pragma once

#include "schedule/fabric.h"

/* The ring, if the cables form a Spidergon, however its nodes are numbered. */
bool tour_spidergon(const struct fabric *fabric, uint32_t *tour);
/* A ring of cables through every router, if one is found. A detour of two cables may close it. */
bool tour_ring(const struct fabric *fabric, uint32_t *tour);
void tour_depth_first(const struct fabric *fabric, uint32_t *tour);

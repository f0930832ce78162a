/*
 * The ways to find a plan, for two processors or more. Each fills an empty plan, in any order, and
 * stops searching at `bound` steps. Searches count their work and not time, so that they repeat.
 */
#pragma once

#include "schedule/fabric.h"

#define SEARCH_SEED 1

void synthesize_broadcast(const struct fabric *fabric, uint32_t bound, struct plan *plan);
void synthesize_scatter(const struct fabric *fabric, uint32_t bound, struct plan *plan);
void synthesize_allgather(const struct fabric *fabric, uint32_t bound, struct plan *plan);
void synthesize_alltoall(const struct fabric *fabric, uint32_t bound, struct plan *plan);

/* An allgather that passes messages round the tour. The plan stays empty if no paths are found. */
void synthesize_carousel(const struct fabric *fabric, struct plan *plan);
/* An allgather at the bound on a torus that is two wide. The plan stays empty on other cabling. */
void synthesize_ladder(const struct fabric *fabric, struct plan *plan);

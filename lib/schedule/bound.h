/* Steps that no plan can do without, for two processors or more. doc/plans.md derives them. */
#pragma once

#include "schedule/fabric.h"

struct plan_bound bound_broadcast(const struct fabric *fabric);
struct plan_bound bound_scatter(const struct fabric *fabric);
struct plan_bound bound_allgather(const struct fabric *fabric);
struct plan_bound bound_alltoall(const struct fabric *fabric);

/*
 * Proves a plan by playing it on the topology. It reads only the plan's data, and uses none of the
 * planner's code or tables, so that a fault there cannot hide itself here.
 */
#pragma once

#include "schedule/plan.h"

/* The error names the first rule that is broken, and where. */
bool plan_check(const struct topology *topology, const struct plan *plan, struct error *error);

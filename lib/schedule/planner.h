/* Makes proven plans. The same input always gives the same plan. Any thread may call this. */
#pragma once

#include "schedule/plan.h"

/*
 * With `ports` of 0, a processor has as many as the best-cabled router has links. The plan has
 * passed plan_check(). On failure there is nothing to release.
 */
bool plan_make(const struct topology *topology, const struct plan_request *request,
	       struct plan *plan, struct error *error);

const char *plan_operation_name(enum plan_operation operation);
bool plan_has_root(enum plan_operation operation);

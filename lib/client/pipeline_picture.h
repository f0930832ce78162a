/* The result of `show pipeline` in Graphviz's language, and figures that its tables show too. */
#pragma once

#include <stdio.h>

#include "control/json.h"

void pipeline_draw(FILE *out, const json_t *result);

bool stage_has_worked(const json_t *stage);
/* Of the cycles of its lcore; negative if none were measured. */
double stage_share(const json_t *stage, const json_t *lcore);

/* From the command line to a pipeline, at the start and at each reload. */
#pragma once

#include "arguments.h"

/* Returns a finished pipeline, or NULL. `misused` says whether the flags are to blame. */
struct pipeline *load_pipeline(const struct arguments *arguments, bool *misused,
			       struct error *error);

/* What a reload would change. */
#pragma once

#include "pipeline/pipeline.h"

/*
 * Adds a line to `changes` for each difference between two finished pipelines, such as
 * `[inbox] mode changed`. Fails, naming them, if there are any that need a restart.
 */
bool pipeline_compare(const struct pipeline *running, const struct pipeline *wanted,
		      struct word_list *changes, struct error *error);

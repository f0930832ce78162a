/* Help, made from the table of keys, and the summary of a pipeline. */
#pragma once

#include <stdio.h>

#include "pipeline/pipeline.h"

#define PIPELINE_FLAGS_MAX 32

/* The flags that pipeline_set_flag() takes. Returns how many. */
size_t pipeline_flags(const char *flags[PIPELINE_FLAGS_MAX]);
void pipeline_print_flags(FILE *out);
/* Every section and key, as the Markdown tables of doc/pipeline.md. */
void pipeline_print_keys(FILE *out);
/* What a finished pipeline comes to, with its defaults. */
void pipeline_print(const struct pipeline *pipeline, FILE *out);

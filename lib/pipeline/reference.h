/* Help, made from the table of keys. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#define PIPELINE_FLAGS_MAX 32

/* The flags that pipeline_set_flag() takes. Returns how many. */
size_t pipeline_flags(const char *flags[PIPELINE_FLAGS_MAX]);
void pipeline_print_flags(FILE *out);
/* Every section and key, as the Markdown tables of doc/pipeline.md. */
void pipeline_print_keys(FILE *out);

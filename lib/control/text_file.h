/* A small file that a user has typed: a pipeline, a topology, a list of nodes, or commands. */
#pragma once

#include "base/error.h"

#define TEXT_FILE_MAX (16 << 20)

/* All of it, without a byte-order mark, and with "\n" for each line's end. free() it. */
char *text_file_read(const char *path, struct error *error);
/* Does the same to text that is in memory. */
void text_file_tidy(char *text);

/* The command table, as text for people. */
#pragma once

#include <stdio.h>

#include "control/syntax.h"

/* Every command that can run in the lab, or outside it. */
void help_list(FILE *out, bool in_lab);
/* One line: "usage: cast PATH... [OPTION...]". */
void help_usage(FILE *out, const struct command *command);
void help_describe(FILE *out, const struct command *command);
/* The generated part of doc/commands.md. */
void help_markdown(FILE *out);

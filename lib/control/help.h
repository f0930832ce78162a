/* The command table, as text for people. */
#pragma once

#include <stdio.h>

#include "control/syntax.h"

/* Every command that can run in the lab, or outside it. */
void help_list(FILE *out, bool in_lab);
/* Only those whose names begin with `prefix`, and no heading. */
void help_group(FILE *out, const char *prefix, bool in_lab);
/* One line: "usage: cast PATH... [OPTION...]". */
void help_usage(FILE *out, const struct command *command);
void help_describe(FILE *out, const struct command *command);
/* The generated part of doc/commands.md. */
void help_markdown(FILE *out);

/* The parts, for other layouts. These two return the characters that they printed. */
int help_synopsis(FILE *out, const struct command *command);
int help_option_form(FILE *out, const struct parameter *option);
/* free() both. */
char *help_description(const struct command *command);
char *help_option_meaning(const struct parameter *option);
/* A term and its meaning, in two columns. */
void help_define(FILE *out, const char *term, const char *meaning);

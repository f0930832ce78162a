/* Finds typed words in the command table. An error suggests what was probably meant. */
#pragma once

#include "base/error.h"
#include "control/syntax.h"

/* Whether `word` is the first of a command's two, as "show" is. */
bool lookup_is_group(const char *word);
/* `second` counts only after such a word, and may be NULL. */
const struct command *lookup_command(const char *first, const char *second, struct error *error);
/* `word` has its dashes. A NULL command takes the common options. OPTION_NONE on failure. */
enum option_id lookup_option(const struct command *command, const char *word, size_t length,
			     struct error *error);

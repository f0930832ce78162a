/* The lines that a user has typed, kept in $XDG_STATE_HOME/weft/.history for later shells. */
#pragma once

#include <histedit.h>

/* With the saved lines, if there are any. history_end() it. */
History *history_open(void);
/* Adds a line here and to the file, which other shells may be adding to as well. */
void history_keep(History *lines, const char *line);

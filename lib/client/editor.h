/* Reads lines from a terminal, with editing, history, completion on Tab and help on '?'. */
#pragma once

#include "client/client.h"

struct editor;

struct editor *editor_new(struct client *client, const char *prompt);
/* The next line that is not blank, valid until the next call. NULL after Ctrl-D. */
const char *editor_read(struct editor *editor);
void editor_free(struct editor *editor);

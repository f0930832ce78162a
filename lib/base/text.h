/* Text that came from users or the network. */
#pragma once

#include "base/error.h"

/* Valid UTF-8 without control characters, with \xNN for every other byte. free() it. */
char *text_escape(const char *text);

/* The word that `typed` is most likely a slip for, or NULL if none is close. */
const char *text_nearest(const char *typed, const char *const *words, size_t count);

/* A node's name is 1 to 63 letters, digits, '-', '_' and '.', and starts with a letter or digit. */
bool text_check_node_name(const char *name, struct error *error);

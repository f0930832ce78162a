/* An error is a sentence for the user: the thing, the cause and the way out. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

struct error {
	char text[1024];
};

/* All three return false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Appends ": " and the text of errno. */
bool error_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts the text and ": " before what is there. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

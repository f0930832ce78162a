/*
 * Splits text into commands and words, as a POSIX shell does but without any expansion: lines and
 * ';' end commands, '#' begins a comment, and quotes and '\' keep words together.
 */
#pragma once

#include "base/error.h"

struct statement {
	char **words;
	size_t count; /* at least 1 */
	size_t capacity;
	unsigned int line;
};

struct script {
	struct statement *statements;
	size_t count;
	size_t capacity;
	unsigned int line; /* where parsing stopped */
};

/* Release the script even if this fails. */
bool script_parse(struct script *script, const char *text, struct error *error);
void script_release(struct script *script);

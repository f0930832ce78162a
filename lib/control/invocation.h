/* A command line, checked against the table. `weft` and the node parse the same words alike. */
#pragma once

#include "base/error.h"
#include "control/syntax.h"

struct value {
	size_t count;	    /* how often it was given */
	const char **texts; /* each of those */
	size_t capacity;
	const char *text; /* the last, or else the preset, or else NULL */
	uint64_t number;  /* `text` as a count, bits per second or nanoseconds; or 0 */
	double fraction;  /* `text` as a percentage; or 0 */
};

struct invocation {
	enum command_id id;
	const struct command *command;
	char **words;
	size_t word_count;
	struct value arguments[COMMAND_ARGUMENTS_MAX];
	struct value options[OPTION_COUNT];
};

/*
 * Copies the words, which don't include "weft". Options may stand anywhere before a "--". With
 * --help, arguments aren't checked. Release the invocation even if this fails.
 */
bool invocation_parse(struct invocation *invocation, const char *const *words, size_t count,
		      struct error *error);
void invocation_release(struct invocation *invocation);

static inline bool invocation_has(const struct invocation *invocation, enum option_id option)
{
	return invocation->options[option].count > 0;
}

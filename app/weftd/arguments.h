/* The command line of weftd. */
#pragma once

#include "pipeline/pipeline.h"

enum action {
	ACTION_RUN,
	ACTION_CHECK,
	ACTION_HELP,
	ACTION_KEYS,
	ACTION_VERSION,
};

struct flag {
	const char *name;
	const char *value;
};

/* Points into argv. free() `flags`. */
struct arguments {
	enum action action;
	const char *file;
	bool interactive;
	struct flag *flags;
	size_t flag_count;
	char *const *eal;
	size_t eal_count;
};

bool arguments_parse(struct arguments *arguments, int argc, char **argv, struct error *error);
void arguments_print_help(void);

/* What may come next on a half-typed line: from the command table, the node and the file system. */
#pragma once

#include "client/job.h"

struct candidate {
	char *word;
	const char *help; /* or NULL */
	bool unfinished;  /* more follows without a space, as after "folder/" */
};

struct completion {
	char *typed;		       /* the last word so far, without its quotes */
	char quote;		       /* that is open, or '\0' */
	const struct command *command; /* NULL until its name is complete */
	struct candidate *candidates;  /* sorted; each begins with `typed` */
	size_t count;
	size_t capacity;
};

void completion_find(struct completion *completion, struct client *client, const char *line);
void completion_release(struct completion *completion);
/* The first `length` bytes of `text`, as they must be typed inside that quote. free() it. */
char *completion_escape(const char *text, size_t length, char quote);

/* Takes over `word`, and keeps it if it begins with what is typed. */
void completion_offer(struct completion *completion, char *word, const char *help, bool unfinished);
/* Offers files and folders, for a path that begins after `lead` bytes of what is typed. */
void completion_offer_paths(struct completion *completion, size_t lead);

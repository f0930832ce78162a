/* A command as it was typed, which in the lab may begin with "on NODE". */
#pragma once

#include "client/client.h"

struct order {
	const char *node; /* points into the words; or NULL */
	struct invocation invocation;
	bool json; /* known even if the rest is misspelt */
};

/* Checks too that this client can run it. Release its invocation even if this fails. */
bool order_parse(struct order *order, const struct client *client, const char *const *words,
		 size_t count, struct error *error);

enum exit_status client_obey(struct client *client, const struct order *order);
/* Reports bad usage, and returns EXIT_USAGE. */
enum exit_status client_refuse(struct client *client, const struct order *order, const char *cause);
/* Runs a file, or else a text, or else the shell, under the --json and --socket of `invocation`. */
enum exit_status client_run_given(struct client *client, const struct invocation *invocation,
				  const char *file, const char *text);

/*
 * The user's side of commands: it reads and writes the user's files, asks a node, and prints. The
 * same code runs in `weft`, over the socket, and in the lab, in simulated time.
 */
#pragma once

#include <stdio.h>

#include "control/channel.h"

enum exit_status {
	EXIT_WORKED,
	EXIT_FAILED,
	EXIT_USAGE,
};

/* Embed it. */
struct client {
	/* `node` is the name after "on", or NULL. errno is ENOENT if it may yet start. */
	struct channel *(*connect)(struct client *client, const char *node,
				   const struct invocation *invocation, struct error *error);
	/* Runs a command of PLACE_ENGINE; NULL in the lab. */
	enum exit_status (*run_engine)(struct client *client, const struct invocation *invocation);
	/* Runs a command of PLACE_LAB; NULL outside the lab. */
	bool (*act)(struct client *client, const struct invocation *invocation,
		    struct error *error);
	FILE *out;
	FILE *err;
	const char *socket; /* as if every command had --socket */
	unsigned int depth; /* of command files that load each other */
	bool json;	    /* likewise --json */
	bool in_shell;	    /* standard input holds commands */
	bool interrupted;   /* the last command was, by Ctrl-C */
	bool quit;	    /* the user has asked to */
};

enum exit_status client_run(struct client *client, const char *const *words, size_t count);

/*
 * These run commands that are separated by lines or ';', and return the worst status. Those after a
 * failure still run, but a usage error in a text or file stops all of it before it starts.
 */
enum exit_status client_run_text(struct client *client, const char *text);
enum exit_status client_run_file(struct client *client, const char *path);
/* From standard input, with editing and history if that is a terminal. */
enum exit_status client_run_shell(struct client *client, const char *prompt);

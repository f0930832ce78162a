/* The user's end of one running command. Unlike the node's end, it blocks. */
#pragma once

#include "control/call.h"

struct channel {
	/* A failure shows in the next `receive`. */
	void (*send)(struct channel *channel, const struct message *message);
	/*
	 * The message is valid until the next `receive`. A broken channel yields a MESSAGE_FAILURE.
	 * Returns false instead, once, for each Ctrl-C that interrupt.h has caught.
	 */
	bool (*receive)(struct channel *channel, struct message *message);
	/* Cancels the command if it still runs. */
	void (*close)(struct channel *channel);
};

/* On failure, errno is that of connect(). */
struct channel *channel_open_socket(const char *path, struct error *error);

/* A node in this very thread, whose time passes only while a channel waits for it. */
struct local_node {
	call_start_fn *start;
	void *context;
	/* Runs the next event. False if none can come any more. */
	bool (*step)(void *world);
	void *world;
};

struct channel *channel_open_local(const struct local_node *node);

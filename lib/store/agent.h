/*
 * The user's end of a transfer. It runs in the `weft` process, with the user's rights, and does
 * all that touches the user's files: it walks and opens sources, reads a pipe, and creates what is
 * pulled. A thread of its own serves the node over a private socket.
 */
#pragma once

#include "base/error.h"
#include "base/log.h"

struct agent;

struct selection {
	const char *const *paths; /* at least one; "-" alone is standard input */
	size_t path_count;
	const char *into; /* the folder in the inbox, or NULL */
	const char *as;	  /* another name for the only path, or NULL; "-" needs one */
	const char *const *excludes;
	size_t exclude_count;
	bool follow; /* send the targets of links that leave the tree */
	const char
		*inbox; /* for a pull: the paths lie in this folder, and nothing outside is read */
};

/* Walks the paths before it returns. `log` is warned of what is left out, such as devices. */
struct agent *agent_send(const struct selection *selection, struct log *log, struct error *error);
/* Takes `remote_path` of another node into the local `folder`, which is made if it is missing. */
struct agent *agent_receive(const char *remote_path, const char *folder, struct error *error);

/* The node's end of the socket, for transfer_start(). Call it once; the caller closes it. */
int agent_take_socket(struct agent *agent);
/* Ends the thread. Call it when the node has answered, or to give up. */
void agent_free(struct agent *agent);

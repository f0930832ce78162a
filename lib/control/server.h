/*
 * The control socket of a daemon. It runs on the node's control loop and never waits for a client.
 * The process must raise its own limit on open files.
 */
#pragma once

#include "base/reactor.h"
#include "control/call.h"

struct server;

/*
 * Listens with mode 0600, in place of a socket that a dead daemon left, but not of a live one.
 * Makes the folder if it is missing. `start` is commands_start().
 */
struct server *server_open(struct reactor *reactor, const char *path, call_start_fn *start,
			   void *context, struct error *error);

/* Removes the socket and cancels every call. Run the loop until server_idle(), then close. */
void server_stop(struct server *server, const char *cause);
bool server_idle(const struct server *server);
void server_close(struct server *server);

/*
 * The control socket of a daemon. It runs on the node's control loop and never waits for a client.
 * The process must raise its own limit on open files.
 */
#pragma once

#include "control/call.h"

struct server;

/*
 * Listens with mode 0600, in place of a socket that a dead daemon left, but not of a live one.
 * `start` is commands_start().
 */
struct server *server_open(const char *path, call_start_fn *start, void *context,
			   struct error *error);
/* Readable when server_poll() has something to do. */
int server_fd(const struct server *server);
void server_poll(struct server *server);

/* Removes the socket and cancels every call. Run the loop until server_idle(), then close. */
void server_stop(struct server *server, const char *cause);
bool server_idle(const struct server *server);
void server_close(struct server *server);

/* The host's own TCP sockets, none of which blocks. A failure is -1, with errno. */
#pragma once

#include "pipeline/pipeline.h"

int host_socket_listen(const struct socket_address *address);
int host_socket_accept(int listener);
/* When it becomes writable, host_socket_error() has the outcome. */
int host_socket_connect(const struct socket_address *address);
int host_socket_error(int fd);

/*
 * Until this is called, closing a connection resets it, so that not even a crash lets part of the
 * data pass for all of it.
 */
void host_socket_end_in_order(int fd);

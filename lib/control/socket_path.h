/* Where control sockets are. free() the paths. */
#pragma once

#include <sys/un.h>

#include "base/error.h"

/*
 * NAME.sock in /run/weft for root, else in $XDG_RUNTIME_DIR/weft, or without that in /tmp/weft-UID.
 * Makes the folder, and refuses one that another user owns or can write to.
 */
char *socket_path_default(const char *node_name, struct error *error);

/*
 * `given` if not NULL, else $WEFT_SOCKET, else the socket of the only daemon that runs. On failure,
 * errno is ENOENT if none runs.
 */
char *socket_path_find(const char *given, struct error *error);

bool socket_path_address(const char *path, struct sockaddr_un *address, struct error *error);
/* A connected socket, or -1 with errno set too. */
int socket_path_connect(const char *path, struct error *error);

/* Who besides its owner may use a daemon's control socket. */
#pragma once

#include "base/error.h"

/* Whether this process could give a socket to the group, which is a name or a number. */
bool socket_group_check(const char *group, struct error *error);
/* With NULL, the socket is its owner's alone. Connections that are open stay so. */
bool socket_group_set(const char *path, const char *group, struct error *error);

/* A broadcast that a cast carries, so that a rail's switch makes the copies. */
#pragma once

#include "collective/script.h"

/* Whether the call should go so. The same at every site. */
bool multicast_suits(const struct group *group, const struct collective_call *call);
/* For the script of script_new_cast(), which is unfinished until the cast has ended. */
void multicast_prepare(struct group *group);
/* When all sites are prepared. Only the root's has anything to do. */
void multicast_start(struct group *group);
/* Lets go of the group and its members' memory. */
void multicast_abandon(struct multicast *multicast);

/* The context is the `struct collectives`. */
cast_accept_fn multicast_accept;

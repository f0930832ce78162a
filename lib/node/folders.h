/* The folders of a node: its inbox, and the state that it keeps across restarts. */
#pragma once

#include <sys/types.h>

#include "pipeline/pipeline.h"

/* Makes the missing folders above it too. Returns its real path, to free(), or NULL. */
char *folder_make(const char *path, mode_t mode, struct error *error);
/* Whether `path` is in `folder`, or is reached through it. Neither need exist; both are absolute.
 */
bool folder_holds(const char *folder, const char *path);

/* Gives `state` its default, and refuses folders that can't be used. Changes nothing on disk. */
bool folders_check(struct pipeline *pipeline, struct error *error);
/* Makes both folders. Returns a descriptor that keeps other daemons off the state, or -1. */
int folders_claim(struct pipeline *pipeline, struct error *error);
/* Makes only the inbox, if there is to be one. */
bool folders_make_inbox(struct pipeline *pipeline, struct error *error);

/* Folders of the host, by their paths. free() the paths that are returned. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Makes a folder and those above it, as `mkdir -p` does. A failure leaves its cause in errno. */
bool make_folders(const char *path, mode_t mode);
/* The same, but returns its real path, or NULL. */
char *folder_make(const char *path, mode_t mode, struct error *error);

/* These take absolute paths, which need not exist. */

/* The path without links, as it will be once its folders are made. */
char *folder_resolve(const char *path);
/* Whether `path` is in `folder`, or is reached through it. */
bool folder_holds(const char *folder, const char *path);
/* The folder, or else the nearest one above it that exists, must be ours to write to. */
bool folder_check_writable(const char *path, struct error *error);

/* $XDG_STATE_HOME/weft, or where that is by default. NULL for a user without a home. */
char *folder_of_state(void);

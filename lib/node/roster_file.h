/*
 * The file of remembered nodes. Each cluster key has its own, so that starting once under the
 * wrong key loses nothing. doc/weftd.md has the format.
 */
#pragma once

#include "node/roster.h"

/* free() the path, the nodes and the text. */
char *roster_file_path(const char *folder, const struct secret *key);
/* A file that is missing holds no nodes. */
bool roster_file_read(const char *path, struct known_node **nodes, size_t *count,
		      struct error *error);
char *roster_file_format(const struct known_node *nodes, size_t count);
/* Replaces the file whole, or not at all. Blocks. */
bool roster_file_write(const char *path, const char *text, bool sync, struct error *error);

/*
 * Opens the folders of a manifest under one top: the inbox, or a stage. It keeps the last one, or
 * the failure to open it, so that a file costs no look-up of its path.
 */
#pragma once

#include <sys/stat.h>

#include "store/manifest.h"

struct cursor {
	const struct manifest *manifest;
	int top;	 /* owned; may be -1 */
	uint32_t folder; /* 0: none is kept */
	int fd;
	int failure;
};

struct cursor cursor_at(const struct manifest *manifest, int top);
void cursor_close(struct cursor *cursor);
/* Call when folders have been made or moved. */
void cursor_forget(struct cursor *cursor);

/* A descriptor that is valid until the next call, or -1 with errno. */
int cursor_folder(struct cursor *cursor, uint32_t folder);
int cursor_parent(struct cursor *cursor, uint32_t index);
/* Follows no link. */
bool cursor_stat(struct cursor *cursor, uint32_t index, struct stat *status);
/* The caller closes it. */
int cursor_open_to_read(struct cursor *cursor, uint32_t index);
/* Gives an entry the same place under another top, in place of what is there. */
bool cursor_move(struct cursor *from, struct cursor *to, uint32_t index);

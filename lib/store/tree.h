/*
 * The files that a selection names, as a manifest, and the way back from an entry to its file.
 * Every place is known by its real path and is opened without following links, so what is opened
 * later is never somewhere else than what was checked.
 */
#pragma once

#include "store/agent.h"
#include "store/manifest.h"

struct tree {
	struct manifest manifest;
	char *fence; /* the real path of the folder that holds all that may be read */
	int fence_fd;
	/* For each entry: its real path if it is an item or a followed link, else NULL. */
	char **origins;
	size_t origin_count;
	size_t origin_capacity;
	uint32_t folder; /* the last that was opened, or 0 */
	int folder_fd;
};

struct tree *tree_new(const char *fence, struct error *error);
void tree_free(struct tree *tree);

/* Fills the tree. The selection is not used after the call. */
bool tree_walk(struct tree *tree, const struct selection *selection, struct log *log,
	       struct error *error);
bool tree_add(struct tree *tree, const struct entry *entry, const char *origin,
	      struct error *error);

/* The real path, after all links, or NULL with errno. Outside the fence it is EXDEV. free() it. */
char *tree_resolve(const struct tree *tree, const char *path);
int tree_open_real(const struct tree *tree, const char *real, int flags);
/* Opens an entry's file to read. */
int tree_open(struct tree *tree, uint32_t index, struct error *error);

/* Which places on this machine are part of what is sent, and so which links stay inside it. */
#pragma once

#include "store/tree.h"

/* A file or folder in both its worlds. */
struct place {
	const char *real;
	const char *sent; /* below --into */
};

/* Set the first two, and zero the rest. */
struct extent {
	const struct tree *tree;
	const struct selection *selection;
	struct root *roots;
};

/* Counts a place, and all under it, as sent. The first to claim a real path keeps it. */
void extent_add(struct extent *extent, struct place place);
void extent_release(struct extent *extent);

/* Whether --exclude, or the reserved name, leaves out a path whose folder is sent. */
bool extent_excludes(const struct extent *extent, const char *sent, bool is_folder);
/*
 * The target that a link in `folder` gets at a receiver, or NULL if it leaves what is sent. It is
 * the link's own, unless that would lead elsewhere there. free() it.
 */
char *extent_link_target(const struct extent *extent, struct place folder, const char *target);

/* Rules for names and paths, applied to the text alone. */
#pragma once

#include <limits.h>

#include "base/error.h"

/* The folder of an inbox where data waits for its final name. No transfer may name it. */
#define STAGING_FOLDER ".weft"

/* Whether a name may stand in a manifest. */
bool name_is_allowed(const char *name);
bool path_has_staging(const char *path);

/* A path in an inbox as a user typed it, without "." and needless slashes. The inbox is "". */
bool path_clean(const char *typed, char clean[PATH_MAX], struct error *error);
const char *path_last_name(const char *path);
/* Either may be "". free() it. */
char *path_join(const char *folder, const char *name);
/* What follows `folder` in `path`, or NULL if it lies elsewhere. */
const char *path_below(const char *folder, const char *path);

/*
 * How many folders a link's target climbs. It is -1 if that depends on other links, because the
 * target is absolute or has ".." after a name.
 */
int link_climb(const char *target);
/* Where a target with a known climb leads from `folder`, or NULL if above its top. free() it. */
char *link_resolve(const char *folder, const char *target);
/* The target that leads from `folder` to `path`. free() it. */
char *link_between(const char *folder, const char *path);

/* Whether an --exclude pattern covers this path, whose folders have been tested before. */
bool glob_excludes(const char *glob, const char *path, bool is_folder);

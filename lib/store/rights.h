/* Modes, groups, times and default ACLs of what arrives. Failures leave the cause in errno. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define ANY_GROUP ((gid_t)-1)

struct rights {
	mode_t mode;
	gid_t group;
	struct timespec mtime; /* UTIME_OMIT: leave it */
};

/* The mode under `[inbox] mode`: what could be run or entered can be, by all who may read it. */
mode_t mode_overridden(mode_t mode, mode_t override, bool is_folder);

bool rights_hold(const struct rights *rights, const struct stat *status);
/* Changes what differs from `status`, and brings that up to date. */
bool rights_apply(const struct rights *rights, int fd, struct stat *status);

/* The permission bits that a folder's default ACL lets new files have: all, if it has none. */
mode_t default_acl_allows(int folder);
/* Makes files that are created in `to` inherit what they would in `from`. */
bool default_acl_copy(int from, int to);

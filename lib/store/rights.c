#include "store/rights.h"

#include <endian.h>
#include <errno.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "store/manifest.h"

#define DEFAULT_ACL "system.posix_acl_default"
#define ACL_RULES_MAX 1024 /* twice what fits in a block of ext4 */
#define ALL_READ 0444
#define GROUP_SHIFT 3
#define OWNER_SHIFT 6

struct acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry rules[ACL_RULES_MAX];
};

mode_t mode_overridden(mode_t mode, mode_t override, bool is_folder)
{
	if (is_folder)
		override |= S_IRWXU;
	return is_folder || (mode & S_IXUSR) ? override | (override & ALL_READ) >> 2 : override;
}

static bool mode_holds(const struct rights *rights, const struct stat *status)
{
	return (status->st_mode & PERMISSIONS) == rights->mode;
}

static bool group_holds(const struct rights *rights, const struct stat *status)
{
	return rights->group == ANY_GROUP || rights->group == status->st_gid;
}

static bool mtime_holds(const struct rights *rights, const struct stat *status)
{
	return rights->mtime.tv_nsec == UTIME_OMIT ||
	       (rights->mtime.tv_sec == status->st_mtim.tv_sec &&
		rights->mtime.tv_nsec == status->st_mtim.tv_nsec);
}

bool rights_hold(const struct rights *rights, const struct stat *status)
{
	return mode_holds(rights, status) && group_holds(rights, status) &&
	       mtime_holds(rights, status);
}

bool rights_apply(const struct rights *rights, int fd, struct stat *status)
{
	const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, rights->mtime};
	/* A folder keeps the bit that it inherited, by which it hands its group down. */
	mode_t inherited = S_ISDIR(status->st_mode) ? status->st_mode & (S_ISGID | S_ISVTX) : 0;

	if (rights_hold(rights, status))
		return true;
	return (group_holds(rights, status) || fchown(fd, (uid_t)-1, rights->group) == 0) &&
	       (mode_holds(rights, status) || fchmod(fd, rights->mode | inherited) == 0) &&
	       (mtime_holds(rights, status) || futimens(fd, times) == 0) && fstat(fd, status) == 0;
}

/* As in acl(5), "Object creation and default ACLs". The kernel sorts the mask after the group. */
mode_t default_acl_allows(int folder)
{
	struct acl acl;
	ssize_t length = fgetxattr(folder, DEFAULT_ACL, &acl, sizeof(acl));
	mode_t owner = 0;
	mode_t group = 0;
	mode_t other = 0;

	if (length <= (ssize_t)sizeof(acl.header))
		return PERMISSIONS;
	for (size_t i = 0; i < ((size_t)length - sizeof(acl.header)) / sizeof(acl.rules[0]); i++) {
		unsigned int tag = le16toh(acl.rules[i].e_tag);
		mode_t bits = le16toh(acl.rules[i].e_perm);

		if (tag == ACL_USER_OBJ)
			owner = bits;
		else if (tag == ACL_GROUP_OBJ || tag == ACL_MASK)
			group = bits;
		else if (tag == ACL_OTHER)
			other = bits;
	}
	return owner << OWNER_SHIFT | group << GROUP_SHIFT | other;
}

bool default_acl_copy(int from, int to)
{
	struct acl acl;
	ssize_t length = fgetxattr(from, DEFAULT_ACL, &acl, sizeof(acl));

	if (length >= 0)
		return fsetxattr(to, DEFAULT_ACL, &acl, (size_t)length, 0) == 0;
	if (errno != ENODATA)
		return errno == ENOTSUP;
	return fremovexattr(to, DEFAULT_ACL) == 0 || errno == ENODATA;
}

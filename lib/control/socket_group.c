#include "control/socket_group.h"

#include <grp.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/units.h"

#define OWNER (S_IRUSR | S_IWUSR)
#define GROUP (S_IRGRP | S_IWGRP)

static bool find_group(const char *name, gid_t *id, struct error *error)
{
	const struct group *entry = getgrnam(name);
	uint64_t number = entry != NULL ? entry->gr_gid : 0;

	if (entry == NULL && !parse_count(name, 0, (gid_t)-2, &number, error))
		return error_set(error, "this host has no group \"%s\"", name);
	*id = (gid_t)number;
	return geteuid() == 0 || *id == getegid() || group_member(*id) ||
	       error_set(error, "weftd's user must itself be in the group \"%s\"", name);
}

bool socket_group_check(const char *group, struct error *error)
{
	gid_t id;

	return find_group(group, &id, error);
}

static bool check_folder(const char *path, gid_t id, struct error *error)
{
	char *copy = string_copy(path);
	const char *folder = dirname(copy);
	struct stat status;
	bool open = stat(folder, &status) == 0 &&
		    (status.st_mode & (status.st_gid == id ? S_IXGRP : S_IXOTH));

	if (!open)
		error_set(error, "the group cannot enter %s; chmod 755 it, or move the socket",
			  folder);
	free(copy);
	return open;
}

bool socket_group_set(const char *path, const char *group, struct error *error)
{
	gid_t id = (gid_t)-1;

	if (group != NULL && (!find_group(group, &id, error) || !check_folder(path, id, error)))
		return false;
	if (lchown(path, (uid_t)-1, id) < 0 ||
	    chmod(path, group != NULL ? OWNER | GROUP : OWNER) < 0)
		return error_errno(error, "cannot set who may use %s", path);
	return true;
}

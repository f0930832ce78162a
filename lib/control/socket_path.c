#include "control/socket_path.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define SYSTEM_FOLDER "/run/weft"

static char *own_folder(void)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");

	if (geteuid() == 0)
		return string_copy(SYSTEM_FOLDER);
	if (runtime != NULL && runtime[0] == '/')
		return string_format("%s/weft", runtime);
	return string_format("/tmp/weft-%u", geteuid());
}

/* Whoever can put a socket there is handed the user's files. */
static bool is_private(const char *folder)
{
	struct stat status;

	return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

char *socket_path_default(const char *node_name, struct error *error)
{
	char *folder = own_folder();
	char *path = NULL;

	if (mkdir(folder, S_IRWXU) < 0 && errno != EEXIST)
		error_errno(error, "no --socket is given, and %s cannot be created", folder);
	else if (!is_private(folder))
		error_set(error, "%s is not this user's alone; remove it, or give --socket",
			  folder);
	else
		path = string_format("%s/%s.sock", folder, node_name);
	free(folder);
	return path;
}

bool socket_path_address(const char *path, struct sockaddr_un *address, struct error *error)
{
	*address = (struct sockaddr_un){.sun_family = AF_UNIX};
	if (strlen(path) >= sizeof(address->sun_path)) {
		errno = ENAMETOOLONG;
		return error_set(error, "%s: a socket's path has at most %zu bytes", path,
				 sizeof(address->sun_path) - 1);
	}
	memcpy(address->sun_path, path, strlen(path));
	return true;
}

int socket_path_connect(const char *path, struct error *error)
{
	struct sockaddr_un address;

	if (!socket_path_address(path, &address, error))
		return -1;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;

	int cause = errno;

	if (cause == ENOENT || cause == ECONNREFUSED)
		error_set(error, "no weftd listens on %s; start one, or try \"weft doctor\"", path);
	else if (cause == EACCES)
		error_set(error,
			  "this user may not use %s; run weft as the user of weftd, or in its "
			  "socket's group",
			  path);
	else
		error_errno(error, "cannot connect to %s", path);
	if (fd >= 0)
		close(fd);
	errno = cause;
	return -1;
}

/* A killed daemon leaves its socket behind. One that refuses this user is still there. */
static bool is_live(const char *path)
{
	struct error unused;
	int fd = socket_path_connect(path, &unused);

	if (fd >= 0)
		close(fd);
	return fd >= 0 || (errno != ECONNREFUSED && errno != ENOENT);
}

/* Returns how many daemons run in `folder`, with their sockets' paths joined in `*paths`. */
static size_t find_in(const char *folder, char **paths)
{
	char *pattern = string_format("%s/*.sock", folder);
	glob_t found = {0};
	size_t count = 0;

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *before = *paths;

		if (!is_live(found.gl_pathv[i]))
			continue;
		*paths = count++ == 0 ? string_copy(found.gl_pathv[i])
				      : string_format("%s, %s", before, found.gl_pathv[i]);
		free(before);
	}
	globfree(&found);
	free(pattern);
	return count;
}

static char *find_only(struct error *error)
{
	char *folder = own_folder();
	char *paths = NULL;
	size_t count = is_private(folder) ? find_in(folder, &paths) : 0;

	if (count == 0)
		count = find_in(SYSTEM_FOLDER, &paths);
	if (count > 1) {
		error_set(error, "%zu daemons run; choose one with --socket or WEFT_SOCKET: %s",
			  count, paths);
		free(paths);
		paths = NULL;
	} else if (count == 0) {
		error_set(error,
			  "no weftd of this user runs (no socket in %s); start one, give --socket, "
			  "or try \"weft lab switch:4\"",
			  folder);
	}
	free(folder);
	errno = count == 0 ? ENOENT : ENOTUNIQ;
	return paths;
}

char *socket_path_find(const char *given, struct error *error)
{
	const char *path = given != NULL ? given : getenv("WEFT_SOCKET");

	return path != NULL && path[0] != '\0' ? string_copy(path) : find_only(error);
}

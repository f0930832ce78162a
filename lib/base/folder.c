#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

bool make_folders(const char *path, mode_t mode)
{
	char *prefix = string_format("%s/", path);
	bool ok = true;

	for (char *slash = prefix; ok && (slash = strchr(slash + 1, '/')) != NULL; *slash = '/') {
		*slash = '\0';
		ok = access(prefix, F_OK) == 0 || mkdir(prefix, mode) == 0 || errno == EEXIST;
	}
	free(prefix);
	return ok;
}

char *folder_make(const char *path, mode_t mode, struct error *error)
{
	/* With the slash, a file of that name is refused. */
	char *folder = string_format("%s/", path);
	char *real = make_folders(path, mode) ? realpath(folder, NULL) : NULL;

	if (real == NULL)
		error_errno(error, "cannot make the folder %s", path);
	free(folder);
	return real;
}

/* Takes one step from a path without links to another, which need not exist. Frees `from`. */
static char *step(char *from, const char *name)
{
	char *next = string_format("%s/%s", strcmp(from, "/") == 0 ? "" : from, name);
	char *real = realpath(next, NULL);

	if (real == NULL && strcmp(name, "..") == 0)
		real = string_format("%.*s", (int)MAX(strrchr(from, '/') - from, 1), from);
	else if (real == NULL)
		real = string_copy(strcmp(name, ".") == 0 ? from : next);
	free(from);
	free(next);
	return real;
}

/* Inodes are compared too, since a bind mount gives one folder two real paths. */
static bool is_under(const char *folder, const char *real)
{
	char *at = string_copy(real);
	struct stat wanted;
	struct stat seen;
	bool exists = stat(folder, &wanted) == 0;
	bool found = strcmp(folder, "/") == 0;

	for (; !found && at[0] != '\0'; *strrchr(at, '/') = '\0')
		found = strcmp(at, folder) == 0 ||
			(exists && stat(at, &seen) == 0 && seen.st_dev == wanted.st_dev &&
			 seen.st_ino == wanted.st_ino);
	free(at);
	return found;
}

/* Returns where `path` leads, and notes whether it takes a name from `folder` or ends in it. */
static char *follow(const char *path, const char *folder, bool *inside)
{
	char *names = string_copy(path);
	char *rest = names;
	char *at = string_copy("/");

	for (const char *name; (name = strtok_r(rest, "/", &rest)) != NULL;) {
		char *from = string_copy(at);

		at = step(at, name);
		/* A plain step down may be undone by "..", but a link there could be replaced. */
		if (folder != NULL && strcmp(name, "..") != 0 && is_under(folder, from) &&
		    !is_under(folder, at))
			*inside = true;
		free(from);
	}
	if (folder != NULL && is_under(folder, at))
		*inside = true;
	free(names);
	return at;
}

char *folder_resolve(const char *path)
{
	return follow(path, NULL, NULL);
}

bool folder_holds(const char *folder, const char *path)
{
	bool inside = false;
	char *real = folder_resolve(folder);

	free(follow(path, real, &inside));
	free(real);
	return inside;
}

bool folder_check_writable(const char *path, struct error *error)
{
	char *at = folder_resolve(path);
	struct stat status;
	int result;

	while ((result = stat(at, &status)) < 0 && (errno == ENOENT || errno == ENOTDIR))
		at = step(at, "..");

	bool ok = true;

	if (result == 0 && !S_ISDIR(status.st_mode))
		ok = error_set(error, "%s is not a folder", at);
	else if (result < 0 || faccessat(AT_FDCWD, at, W_OK | X_OK, AT_EACCESS) < 0)
		ok = error_errno(error, "%s: cannot write in %s", path, at);
	free(at);
	return ok;
}

char *folder_of_state(void)
{
	const char *base = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	/* The XDG base directory specification has relative paths ignored. */
	if (base != NULL && base[0] == '/')
		return string_format("%s/weft", base);
	if (home == NULL || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user != NULL ? user->pw_dir : NULL;
	}
	return home != NULL ? string_format("%s/.local/state/weft", home) : NULL;
}

#include "node/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

char *folder_make(const char *path, mode_t mode, struct error *error)
{
	char *prefix = string_format("%s/", path);
	bool ok = true;

	for (char *slash = prefix; ok && (slash = strchr(slash + 1, '/')) != NULL;) {
		*slash = '\0';
		ok = access(prefix, F_OK) == 0 || mkdir(prefix, mode) == 0 || errno == EEXIST;
		*slash = '/';
	}

	char *real = ok ? realpath(prefix, NULL) : NULL;

	if (real == NULL)
		error_errno(error, "cannot make the folder %s", path);
	free(prefix);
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

bool folder_holds(const char *folder, const char *path)
{
	bool inside = false;
	char *real = follow(folder, NULL, NULL);

	free(follow(path, real, &inside));
	free(real);
	return inside;
}

static bool check_outside_inbox(const struct pipeline *pipeline, struct error *error)
{
	char *here = getcwd(NULL, 0);
	char *file = pipeline->path == NULL
			     ? NULL
			     : string_format("%s/%s", pipeline->path[0] == '/' ? "" : here,
					     pipeline->path);
	const struct {
		const char *what;
		const char *path;
	} guarded[] = {
		{"cluster key", pipeline->node.key},
		{"second key", pipeline->node.second_key},
		{"pipeline file", file},
		{"control socket", pipeline->node.socket},
		{"state folder", pipeline->node.state},
	};
	bool ok = true;

	for (size_t i = 0; ok && i < ARRAY_SIZE(guarded); i++)
		if (guarded[i].path != NULL && folder_holds(pipeline->inbox.path, guarded[i].path))
			ok = error_set(error,
				       "the inbox %s holds the %s %s, which any node could then "
				       "replace; move one of them",
				       pipeline->inbox.path, guarded[i].what, guarded[i].path);
	free(file);
	free(here);
	return ok;
}

/* The folder, or else the nearest one above it that exists, must be ours to write to. */
static bool check_writable(const char *path, struct error *error)
{
	char *at = follow(path, NULL, NULL);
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

static char *default_state(const char *name, struct error *error)
{
	const char *base = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	/* The XDG base directory specification has relative paths ignored. */
	if (base != NULL && base[0] == '/')
		return string_format("%s/weft/%s", base, name);
	if (home == NULL || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());

		home = user != NULL ? user->pw_dir : NULL;
	}
	if (home != NULL)
		return string_format("%s/.local/state/weft/%s", home, name);
	error_set(error, "this user has no home folder to keep state in; give --state");
	return NULL;
}

/* Paths are kept without links, as they will be once the folders are made. */
static void resolve(char **path)
{
	char *real = follow(*path, NULL, NULL);

	free(*path);
	*path = real;
}

bool folders_check(struct pipeline *pipeline, struct error *error)
{
	struct pipeline_node *node = &pipeline->node;

	if (node->state == NULL && (node->state = default_state(node->name, error)) == NULL)
		return false;
	if (!check_writable(node->state, error)) {
		struct error cause = *error;

		error_set(error, "%s; give another folder with --state", cause.text);
		return pipeline_blame(pipeline, &node->section, "state", error);
	}
	if (pipeline->inbox.path != NULL) {
		if (!check_outside_inbox(pipeline, error) ||
		    !check_writable(pipeline->inbox.path, error))
			return pipeline_blame(pipeline, &pipeline->inbox.section, "path", error);
		resolve(&pipeline->inbox.path);
	}
	resolve(&node->state);
	return true;
}

static bool make_real(char **path, mode_t mode, struct error *error)
{
	char *real = folder_make(*path, mode, error);

	if (real != NULL) {
		free(*path);
		*path = real;
	}
	return real != NULL;
}

bool folders_make_inbox(struct pipeline *pipeline, struct error *error)
{
	return pipeline->inbox.path == NULL || make_real(&pipeline->inbox.path, ACCESSPERMS, error);
}

int folders_claim(struct pipeline *pipeline, struct error *error)
{
	if (!make_real(&pipeline->node.state, S_IRWXU, error))
		return -1;

	const char *state = pipeline->node.state;
	int fd = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		error_errno(error, "cannot open %s", state);
		return -1;
	}
	if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		error_set(
			error,
			"another weftd is running with the state folder %s; stop it, or give this "
			"one another --name or --state",
			state);
	else if (folders_make_inbox(pipeline, error))
		return fd;
	close(fd);
	return -1;
}

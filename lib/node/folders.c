#include "node/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/folder.h"
#include "base/memory.h"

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

static char *default_state(const char *name, struct error *error)
{
	char *base = folder_of_state();
	char *path = base != NULL ? string_format("%s/%s", base, name) : NULL;

	if (path == NULL)
		error_set(error, "this user has no home folder to keep state in; give --state");
	free(base);
	return path;
}

/* Paths are kept without links, as they will be once the folders are made. */
static void resolve(char **path)
{
	char *real = folder_resolve(*path);

	free(*path);
	*path = real;
}

bool folders_check(struct pipeline *pipeline, struct error *error)
{
	struct pipeline_node *node = &pipeline->node;

	if (node->state == NULL && (node->state = default_state(node->name, error)) == NULL)
		return false;
	if (!folder_check_writable(node->state, error)) {
		struct error cause = *error;

		error_set(error, "%s; give another folder with --state", cause.text);
		return pipeline_blame(pipeline, &node->section, "state", error);
	}
	if (pipeline->inbox.path != NULL) {
		if (!check_outside_inbox(pipeline, error) ||
		    !folder_check_writable(pipeline->inbox.path, error))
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
